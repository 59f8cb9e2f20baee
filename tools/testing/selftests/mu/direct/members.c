// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starts a group's members, each in a process and perhaps in a namespace of its own. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "members.h"

bool across_hosts(void)
{
	return getenv("MU_TEST_HOSTS");
}

void members_init(struct members *members, uint32_t size, uint32_t hosts)
{
	static unsigned int made;

	*members = (struct members){
		.attr = { .name = members->name, .size = size, .timeout_ms = 3000 * TIMEOUT_S },
	};
	snprintf(members->name, sizeof(members->name), "test %d.%u", getpid(), made++);
	members->words = mmap(NULL, MAX_MEMBERS * sizeof(uint64_t), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(members->words != MAP_FAILED);
	if (!across_hosts())
		return;

	members->attr.address = getenv("MU_TEST_HOSTS");
	fill_random(members->attr.key, sizeof(members->attr.key));
	/* Spread the ranks over the hosts as evenly as possible, and in no order. */
	for (uint32_t rank = 0; rank < size; rank++) {
		uint32_t other = random_below(rank + 1);

		members->host_of[rank] = members->host_of[other];
		members->host_of[other] = rank % hosts;
	}
}

void enter_host(uint32_t host)
{
	char path[32];
	int fd;

	if (!across_hosts())
		return;
	snprintf(path, sizeof(path), "/run/netns/host%u", host);
	fd = open(path, O_RDONLY);
	REQUIRE(fd >= 0 && !setns(fd, CLONE_NEWNET));
	close(fd);
}

pid_t member_start(struct members *members, uint32_t rank, member_fn *run)
{
	pid_t pid = fork();

	REQUIRE(pid >= 0);
	if (pid)
		return pid;

	enter_host(members->host_of[rank]);
	members->attr.rank = rank;
	run(members);
	_exit(0);
}

bool member_succeeds(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && !status;
}

void members_start(struct members *members, member_fn *run)
{
	for (uint32_t rank = 0; rank < members->attr.size; rank++)
		members->pids[rank] = member_start(members, rank, run);
}

bool members_succeed(struct members *members)
{
	bool all = true;

	for (uint32_t rank = 0; rank < members->attr.size; rank++)
		all &= !members->pids[rank] || member_succeeds(members->pids[rank]);
	return all;
}

bool members_run(struct members *members, member_fn *run)
{
	members_start(members, run);
	return members_succeed(members);
}

struct mudv_group *try_join(struct members *members)
{
	return mudv_group_join(&members->attr, sizeof(members->attr));
}

struct mudv_group *join(struct members *members)
{
	struct mudv_group *group = try_join(members);

	REQUIRE(group);
	return group;
}
