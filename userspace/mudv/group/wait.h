/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for other members, with a timeout and with detection of their death. */
#ifndef MUDV_WAIT_H
#define MUDV_WAIT_H

#include "group.h"

void mu_wait_configure(struct mudv_group *group, bool oversubscribed);
int mu_group_fail(struct mudv_group *group, int err);

/* Both return 0 if the caller should check again, or else the errno that failed the group. */
int mu_wait_briefly(struct mudv_group *group);
int mu_wait_slowly(struct mudv_group *group);

static inline void mu_wait_begin(struct mudv_group *group)
{
	group->spins = 0;
	group->began_ns = 0;
}

/* Whether the wait has gone on long enough to justify reading other members' cache lines. */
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
