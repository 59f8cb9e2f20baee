/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * One member's view of a group.
 *
 * The members of a host form a tree, whose top is that host's leader, and the
 * leaders form another. So all make one tree, with edges of two kinds.
 */
#ifndef MUDV_GROUP_H
#define MUDV_GROUP_H

#include "links.h"
#include "wait_params.h"

struct mu_neighbour {
	/* Its words in our inbox, and unless it is on another host, ours in its. */
	const uint32_t *barriers;
	const uint64_t *fragments;
	uint32_t *our_barriers;
	uint64_t *our_fragments;
	uint32_t number;	/* its place on this host, or the edge of its link */
};

struct mudv_group {
	struct mu_segment *segment;
	struct mu_status *status;
	struct mu_links *links;		/* of a leader, if there are other hosts */
	int error;			/* stays, once a step has failed */

	/* Sets of neighbours have a bit for each. */
	struct mu_neighbour neighbours[2 * MU_EDGES];
	uint32_t all;
	uint32_t local;
	bool leaf;			/* it has one, and that is on this host */

	uint64_t steps;

	/* The latest barrier, if it has been entered and not passed. */
	bool in_barrier;
	uint32_t barriers;
	uint32_t to_recv;
	uint32_t to_send;
	uint32_t seen;			/* members whose status says that they are in it */

	uint64_t fragment;		/* the next */
	uint64_t consumed;
	uint64_t room;			/* the last that mu_segment_room() gave */

	/* How it waits, and the wait that it is in. */
	struct mu_wait_params wait;
	uint32_t eager_spins;
	uint64_t spin_ns;
	uint32_t spins;
	uint64_t began_ns;
	uint64_t checked_ns;

	uint32_t rank;
	uint32_t size;
	uint32_t member;		/* its place on this host; the leader has 0 */
	uint32_t members;
	uint32_t hosts;
	int segment_fd;
};

/* A child of fork() is no member, and sees the structure as zeros. */
static inline bool mu_group_is_inherited(const struct mudv_group *group)
{
	return !group->size;
}

#define mu_for_each_bit(bit, set) \
	for (uint32_t left_ = (set), bit; left_ && ((bit) = __builtin_ctz(left_), true); \
	     left_ &= left_ - 1)

static inline void mu_group_finish_step(struct mudv_group *group)
{
	mu_store_release(&group->status->steps, ++group->steps);
}

/* Gives up the slots that it has passed, and that no link is still reading. */
static inline void mu_group_consume(struct mudv_group *group)
{
	if (!group->links)
		group->consumed = group->fragment;
	while (group->consumed != group->fragment &&
	       !group->links->sending[group->consumed % MU_SLOTS])
		group->consumed++;
	mu_store_release(&group->status->consumed, group->consumed);
}

#endif /* MUDV_GROUP_H */
