/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for other members, and giving up on them. */
#ifndef MUDV_WAIT_H
#define MUDV_WAIT_H

#include "group.h"

void mu_wait_configure(struct mudv_group *group, bool oversubscribed);
int mu_group_fail(struct mudv_group *group, int err);

/* These two return 0 if the member is to look again, or else why the group has failed. */
int mu_wait_briefly(struct mudv_group *group);
int mu_wait_slowly(struct mudv_group *group);

static inline void mu_wait_begin(struct mudv_group *group)
{
	group->spins = 0;
	group->began_ns = 0;
}

/* Whether the wait is long enough already to look beyond the member's own cache line. */
static inline bool mu_wait_is_long(const struct mudv_group *group)
{
	return group->spins >= group->eager_spins;
}

static inline int mu_wait(struct mudv_group *group)
{
	if (mu_wait_is_long(group))
		return mu_wait_slowly(group);
	group->spins++;
	return 0;
}

#endif /* MUDV_WAIT_H */
