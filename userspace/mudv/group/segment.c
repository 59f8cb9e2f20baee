// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creates and maps the segment. It is a memfd, so it is freed with its last member however
 * that member ends. Each member holds an OFD lock on one byte, by which others detect its
 * death.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "segment.h"

static size_t mu_segment_size(uint32_t members)
{
	return offsetof(struct mu_segment, members[members]);
}

int mu_segment_create(uint32_t members, int *fd)
{
	const uint64_t limit = UINT64_MAX;

	*fd = memfd_create("mudv-group", MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, (off_t)mu_segment_size(members)) ||
	    pwrite(*fd, &limit, sizeof(limit), offsetof(struct mu_segment, limit)) < 0)
		return errno;
	return 0;
}

static struct flock mu_segment_lock(uint32_t member)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = member, .l_len = 1 };
}

/* Reopens the memfd and takes @member's lock. Returns -1 on failure, as when /proc is absent. */
static int mu_segment_reopen(int fd, uint32_t member)
{
	struct flock lock = mu_segment_lock(member);
	char path[40];

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0 || !fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	close(fd);
	return -1;
}

static void mu_segment_add_cpus(struct mu_segment *segment)
{
	unsigned char *all = (unsigned char *)&segment->cpus;
	cpu_set_t own;

	/* The call fails on a machine with more CPUs than a cpu_set_t holds. */
	if (sched_getaffinity(0, sizeof(own), &own))
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, &own);
	for (size_t i = 0; i < sizeof(own); i++)
		__atomic_fetch_or(&all[i], ((unsigned char *)&own)[i], __ATOMIC_RELAXED);
}

/* Only the mapping keeps the locked file open, and a child of fork() does not inherit it. */
int mu_segment_map(int fd, uint32_t members, uint32_t member, struct mu_segment **segment)
{
	int locked = mu_segment_reopen(fd, member), err;
	size_t size = mu_segment_size(members);
	struct mu_segment *mapped;

	mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, locked < 0 ? fd : locked, 0);
	err = errno;
	if (locked >= 0)
		close(locked);
	if (mapped == MAP_FAILED)
		return err;

	madvise(mapped, size, MADV_DONTFORK);
	mu_segment_add_cpus(mapped);
	mu_store_release(&mapped->members[member].status.has_lock, locked >= 0);
	*segment = mapped;
	return 0;
}

void mu_segment_unmap(struct mu_segment *segment, uint32_t members)
{
	munmap(segment, mu_segment_size(members));
}

/* Returns true only if @member is known to have exited or left. */
bool mu_segment_member_died(const struct mu_segment *segment, int fd, uint32_t member)
{
	struct flock lock = mu_segment_lock(member);

	return mu_load_acquire(&segment->members[member].status.has_lock) &&
	       !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;
}

/* Records that some member takes part in no more than @steps steps. */
void mu_segment_limit(struct mu_segment *segment, uint64_t steps)
{
	uint64_t limit = mu_load_acquire(&segment->limit);

	while (steps < limit && !__atomic_compare_exchange_n(&segment->limit, &limit, steps, false,
							     __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
}

/* Returns the first fragment that has no free slot yet. */
uint64_t mu_segment_room(const struct mu_segment *segment, uint32_t members)
{
	uint64_t least = UINT64_MAX;

	for (uint32_t member = 0; member < members; member++) {
		uint64_t consumed = mu_load_acquire(&segment->members[member].status.consumed);

		if (consumed < least)
			least = consumed;
	}
	return least + MU_SLOTS;
}
