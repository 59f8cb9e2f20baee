/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The memory that the members of one host share.
 *
 * Each word that a member waits on only grows, and has one writer at a time. That
 * stores it with release, after whatever it stands for, and readers load it with
 * acquire: mu_store_release() and mu_load_acquire() are the two ends of every such pair. The leaders
 * of other hosts write by RDMA, whose messages land in order and last word last.
 */
#ifndef MUDV_SEGMENT_H
#define MUDV_SEGMENT_H

#include <sched.h>
#include <stddef.h>

#include "tree.h"

#define mu_store_release(word, value)	__atomic_store_n(word, value, __ATOMIC_RELEASE)
#define mu_load_acquire(word)		__atomic_load_n(word, __ATOMIC_ACQUIRE)

/* Two cache lines, since processors fetch them in pairs. */
#define MU_CACHE_ALIGNED	__attribute__((aligned(128)))

#define MU_SLOTS	32
#define MU_FRAGMENT	16384

/* The one cache line that a member spins on. Each neighbour has a word of each kind. */
struct mu_inbox {
	uint64_t fragments[MU_EDGES];	/* so many are in the ring, or have been */
	uint32_t barriers[MU_EDGES];	/* all on that side have entered so many */
} MU_CACHE_ALIGNED;

/* What a member tells anyone who looks. Few do, unless they have had to wait. */
struct mu_status {
	uint64_t steps;		/* barriers and broadcasts that it has finished */
	uint64_t consumed;	/* fragments for which it needs the ring no more */
	uint32_t entered;
	uint32_t passed;	/* good only for a leader that has links */
	bool has_lock;		/* it holds its lock for as long as it lives */
} MU_CACHE_ALIGNED;

/* The fragments of all broadcasts are numbered in one run, and n takes slot n % MU_SLOTS. */
struct mu_slot {
	uint64_t total;
	uint32_t root;
	char data[MU_FRAGMENT] __attribute__((aligned(32)));
} MU_CACHE_ALIGNED;

/* All that the leaders of other hosts can write. */
struct mu_remote_area {
	struct mu_inbox inbox;
	uint64_t credit[MU_EDGES];	/* that host has room for the fragments before this */
	uint64_t left[MU_EDGES];	/* 0; or one more than the steps after which it left */
	struct mu_slot ring[MU_SLOTS];
};

struct mu_segment {
	/* No step after so many can finish. Any member may lower it. */
	uint64_t limit;
	/* On which any member may run; complete after the first barrier. */
	cpu_set_t cpus;
	/* As in an inbox, for one whose neighbours are slow to pass it on. */
	uint64_t fragments MU_CACHE_ALIGNED;

	struct mu_remote_area area;
	struct {
		struct mu_inbox inbox;
		struct mu_status status;
	} members[];
};

/* These return 0 or an errno. */
int mu_segment_create(uint32_t members, int *fd);
int mu_segment_map(int fd, uint32_t members, uint32_t member, struct mu_segment **segment);

void mu_segment_unmap(struct mu_segment *segment, uint32_t members);
bool mu_segment_member_died(const struct mu_segment *segment, int fd, uint32_t member);
void mu_segment_limit(struct mu_segment *segment, uint64_t steps);
uint64_t mu_segment_room(const struct mu_segment *segment, uint32_t members);

#endif /* MUDV_SEGMENT_H */
