// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Divides a copy among CPUs. tools/testing/model/crew.pml is a model of the protocol. */
#include <linux/bottom_half.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "core/crew.h"

#define MU_CREW_PART	SZ_16K

static void mu_crew_copy_part(const struct mu_crew *crew, u32 part)
{
	struct mu_seg dst = crew->dst, src = crew->src;
	u32 offset = part * MU_CREW_PART;

	dst.pos += offset;
	src.pos += offset;
	mu_copy_lists(&dst, &src, min_t(u32, crew->len - offset, MU_CREW_PART), false);
}

/* A successful claim is fully ordered, and pairs with the release in mu_crew_lead(). */
static bool mu_crew_claim(struct mu_crew *crew)
{
	return atomic_dec_if_positive(&crew->unclaimed) >= 0;
}

/* Return: the bytes that the members copied. */
static u32 mu_crew_lead(struct mu_crew *crew)
{
	u32 parts = DIV_ROUND_UP(crew->len, MU_CREW_PART), own = 0;

	atomic_set(&crew->back, parts);
	atomic_set(&crew->unfinished, parts);
	/* The first part is the leader's. Pairs with mu_crew_claim(). */
	atomic_set_release(&crew->unclaimed, parts - 1);
	do {
		mu_crew_copy_part(crew, own++);
	} while (mu_crew_claim(crew));

	/* A member cannot be preempted within a part. Pairs with the release in mu_crew_help(). */
	atomic_cond_read_acquire(&crew->unfinished, VAL == own);
	return own == parts ? 0 : crew->len - own * MU_CREW_PART;
}

/* Like mu_copy(), but offers parts to the crew. Return: the bytes that its members copied. */
u32 mu_crew_copy(struct mu_crew *crew, struct mu_seg *dst, struct mu_seg *src, u32 len, bool last)
{
	u32 body = last ? len - sizeof(u64) : len, shared;

	/* SGEs may overlap, so only a copy from one segment into one is shared. */
	if (len < 2 * MU_CREW_PART || dst->len < len || src->len < len ||
	    test_and_set_bit_lock(0, &crew->led)) {
		mu_copy_lists(dst, src, len, last);
		return 0;
	}

	crew->dst = *dst;
	crew->src = *src;
	crew->len = body;
	shared = mu_crew_lead(crew);
	clear_bit_unlock(0, &crew->led);

	mu_seg_advance(dst, body);
	mu_seg_advance(src, body);
	if (last)
		mu_copy_lists(dst, src, len - body, true);
	return shared;
}

/* Copies one part, if any is on offer. Return: whether it did. */
bool mu_crew_help(struct mu_crew *crew)
{
	bool claimed;

	if (atomic_read(&crew->unclaimed) <= 0)
		return false;

	/* The leader waits for this part, with locks held that a softirq could want. */
	local_bh_disable();
	claimed = mu_crew_claim(crew);
	if (claimed) {
		mu_crew_copy_part(crew, atomic_dec_return_relaxed(&crew->back));
		/* Pairs with the acquire in mu_crew_lead(). */
		atomic_dec_return_release(&crew->unfinished);
	}
	local_bh_enable();
	return claimed;
}
