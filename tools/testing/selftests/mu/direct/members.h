/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The members of a group, each in a process of its own.
 *
 *   MU_TEST_HOSTS  if set, they are spread over the namespaces host0, host1 and so on;
 *                  it is host0's address
 */
#ifndef MU_TEST_MEMBERS_H
#define MU_TEST_MEMBERS_H

#include <sys/types.h>
#include <infiniband/mudv.h>

#include "util.h"

#define MAX_MEMBERS 64

struct members {
	/* A test may change these before it starts a member. */
	struct mudv_group_attr attr;
	uint32_t host_of[MAX_MEMBERS];

	char name[40];
	pid_t pids[MAX_MEMBERS];
	uint64_t *words;	/* one for each member, and shared by all */
};

typedef void member_fn(struct members *members);

bool across_hosts(void);
void members_init(struct members *members, uint32_t size, uint32_t hosts);
void enter_host(uint32_t host);
/* In the child, members->attr.rank is @rank. */
pid_t member_start(struct members *members, uint32_t rank, member_fn *run);
bool member_succeeds(pid_t pid);
void members_start(struct members *members, member_fn *run);
bool members_succeed(struct members *members);
bool members_run(struct members *members, member_fn *run);

struct mudv_group *try_join(struct members *members);
struct mudv_group *join(struct members *members);

#define SUCCEED(call) REQUIRE(!(errno = (call)))

#endif /* MU_TEST_MEMBERS_H */
