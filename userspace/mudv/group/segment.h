/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The segment: the memory that a group's members on one host share.
 *
 * Each word that a member waits on only increases, and has one writer at a time. The writer
 * calls mu_store_release() after it has written the data that the word announces, and that
 * pairs with mu_load_acquire() in each reader. The leaders of other hosts write by RDMA,
 * which places messages in order and the last word of each last.
 */
#ifndef MUDV_SEGMENT_H
#define MUDV_SEGMENT_H

#include <sched.h>
#include <stddef.h>

#include "tree.h"

#define mu_store_release(word, value)	__atomic_store_n(word, value, __ATOMIC_RELEASE)
#define mu_load_acquire(word)		__atomic_load_n(word, __ATOMIC_ACQUIRE)

/* Aligns to two cache lines, since processors prefetch lines in pairs. */
#define MU_CACHE_ALIGNED	__attribute__((aligned(128)))

#define MU_SLOTS	32
#define MU_FRAGMENT	16384

/* The one cache line that a member spins on. Each neighbour writes one word of each array. */
struct mu_inbox {
	uint64_t fragments[MU_EDGES];	/* how many have been put in the ring so far */
	uint32_t barriers[MU_EDGES];	/* how many all members on that side have entered */
} MU_CACHE_ALIGNED;

/* A member's public progress. Other members seldom read it, unless they have had to wait. */
struct mu_status {
	uint64_t steps;		/* barriers and broadcasts finished */
	uint64_t consumed;	/* fragments whose slots the member has released */
	uint32_t entered;
	uint32_t passed;	/* valid only for a leader that has links */
	bool has_lock;		/* the member holds its file lock until it dies */
} MU_CACHE_ALIGNED;

/* Fragments are numbered across all broadcasts, and fragment n takes slot n % MU_SLOTS. */
struct mu_slot {
	uint64_t total;
	uint32_t root;
	char data[MU_FRAGMENT] __attribute__((aligned(32)));
} MU_CACHE_ALIGNED;

/* The part of the segment that the leaders of other hosts can write by RDMA. */
struct mu_remote_area {
	struct mu_inbox inbox;
	uint64_t credit[MU_EDGES];	/* that host has room for fragments below this */
	uint64_t left[MU_EDGES];	/* 0, or 1 + its steps when that host left */
	struct mu_slot ring[MU_SLOTS];
};

struct mu_segment {
	/* No step beyond this count can finish. Any member may lower it. */
	uint64_t limit;
	/* The union of the members' CPU affinities, complete after the first barrier. */
	cpu_set_t cpus;
	/* The fragments that have reached this host, for a member whose neighbours are slow. */
	uint64_t fragments MU_CACHE_ALIGNED;

	struct mu_remote_area area;
	struct {
		struct mu_inbox inbox;
		struct mu_status status;
	} members[];
};

/* Both return 0 or an errno. */
int mu_segment_create(uint32_t members, int *fd);
int mu_segment_map(int fd, uint32_t members, uint32_t member, struct mu_segment **segment);

void mu_segment_unmap(struct mu_segment *segment, uint32_t members);
bool mu_segment_member_died(const struct mu_segment *segment, int fd, uint32_t member);
void mu_segment_limit(struct mu_segment *segment, uint64_t steps);
uint64_t mu_segment_room(const struct mu_segment *segment, uint32_t members);

#endif /* MUDV_SEGMENT_H */
