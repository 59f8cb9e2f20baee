/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The state of one member of a group.
 *
 * The members on a host share a memory segment (segment.h) and form a tree, whose top is
 * the host's leader. The leaders form a second tree, whose edges are RC QPs (links.h).
 * Together these make one tree with two kinds of edge. A step is one barrier or one
 * broadcast.
 */
#ifndef MUDV_GROUP_H
#define MUDV_GROUP_H

#include "links.h"
#include "wait_params.h"

struct mu_neighbour {
	/* The words that the neighbour writes, in our inbox. */
	const uint32_t *barriers;
	const uint64_t *fragments;
	/* The words that we write, in the neighbour's inbox. NULL if it is on another host. */
	uint32_t *our_barriers;
	uint64_t *our_fragments;
	uint32_t number;	/* its index on this host, or the edge of its link */
};

struct mudv_group {
	struct mu_segment *segment;
	struct mu_status *status;
	struct mu_links *links;		/* only for a leader in a group that spans hosts */
	int error;			/* sticky: set by the first step that fails */

	/* A set of neighbours is a mask, with a bit for each entry of this array. */
	struct mu_neighbour neighbours[2 * MU_EDGES];
	uint32_t all;
	uint32_t local;
	bool leaf;			/* there is one neighbour, and it is local */

	uint64_t steps;

	/* The current barrier. @to_recv and @to_send are sets of neighbours. */
	bool in_barrier;
	uint32_t barriers;
	uint32_t to_recv;
	uint32_t to_send;
	uint32_t seen;			/* members whose status shows that they entered */

	uint64_t fragment;		/* the number of the next broadcast fragment */
	uint64_t consumed;
	uint64_t room;			/* the last result of mu_segment_room() */

	/* How this member waits, and the state of the current wait. */
	struct mu_wait_params wait;
	uint32_t eager_spins;
	uint64_t spin_ns;
	uint32_t spins;
	uint64_t began_ns;
	uint64_t checked_ns;

	uint32_t rank;
	uint32_t size;
	uint32_t member;		/* the index on this host; the leader has 0 */
	uint32_t members;
	uint32_t hosts;
	int segment_fd;
};

/* A child of fork() is not a member. MADV_WIPEONFORK shows it the structure as zeros. */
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

/* Releases the ring slots that this member has passed and that no RDMA WRITE still reads. */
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
