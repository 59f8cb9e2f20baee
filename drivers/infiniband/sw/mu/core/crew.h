/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A crew lets other CPUs copy parts of one chunk. The leader holds the guard and every lock that
 * the copy needs until all parts are done, so the members need none.
 */
#ifndef MU_CORE_CREW_H
#define MU_CORE_CREW_H

#include <linux/atomic.h>
#include <linux/cache.h>

#include "core/copy.h"

struct mu_crew {
	/* The tasks that are waiting for parts. */
	atomic_t members;
	/* Bit 0 is the leader's lock, which guards the offer: the members from @dst to @len. */
	unsigned long led;

	atomic_t unclaimed ____cacheline_aligned_in_smp;
	atomic_t unfinished;
	atomic_t back;		/* members take parts from the end, and the leader from the start */
	struct mu_seg dst;
	struct mu_seg src;
	u32 len;
};

u32 mu_crew_copy(struct mu_crew *crew, struct mu_seg *dst, struct mu_seg *src, u32 len, bool last);
bool mu_crew_help(struct mu_crew *crew);

#endif /* MU_CORE_CREW_H */
