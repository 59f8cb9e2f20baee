// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fills skbs from a small ring of pages on each CPU. A page has usually been sent by the time that
 * its turn comes again, and reusing it saves a pass over the memory under init_on_alloc.
 */
#include <net/sock.h>

#include "core/guard.h"
#include "wire/frags.h"

#define MU_FRAG_PAGES	16

/* Guard sections exclude each other on a CPU, so this needs no lock. */
struct mu_frags {
	unsigned int filling;
	struct page_frag ring[MU_FRAG_PAGES];
};

static DEFINE_PER_CPU(struct mu_frags, mu_frags);

/* Return: a page with room for @len bytes, or NULL. @begins means that the skb has no page yet. */
static struct page_frag *mu_frags_find(u32 len, bool begins)
{
	struct mu_frags *frags = this_cpu_ptr(&mu_frags);
	struct page_frag *frag = &frags->ring[frags->filling];
	bool has_room = frag->page && frag->size - frag->offset >= len;

	/* A page that the skb is filling cannot be recycled. */
	if (has_room && !begins)
		return frag;
	if (!has_room && frag->page && page_ref_count(frag->page) > 1) {
		/* Nothing takes the rest, because many scraps would use up an skb's fragments. */
		frag->offset = frag->size;
		frags->filling = (frags->filling + 1) % MU_FRAG_PAGES;
		frag = &frags->ring[frags->filling];
	}
	return skb_page_frag_refill(len, frag, GFP_ATOMIC | __GFP_NOWARN) ? frag : NULL;
}

/*
 * Appends between @min_len and *@len contiguous bytes, and sets *@len. @min_len is at most a page.
 * The caller must fill or trim them all, because they hold old data.
 *
 * Return: the bytes, or NULL if memory is short.
 */
void *mu_frags_append(struct sk_buff *skb, u32 min_len, u32 *len)
{
	int next = skb_shinfo(skb)->nr_frags;
	struct page_frag *frag;
	void *data;

	lockdep_assert(mu_guard_held());
	frag = mu_frags_find(min_len, !next);
	if (!frag)
		return NULL;

	*len = min(*len, frag->size - frag->offset);
	if (skb_can_coalesce(skb, next, frag->page, frag->offset)) {
		skb_frag_size_add(&skb_shinfo(skb)->frags[next - 1], *len);
	} else if (likely(next < MAX_SKB_FRAGS)) {
		get_page(frag->page);
		skb_fill_page_desc(skb, next, frag->page, frag->offset, *len);
	} else {
		return NULL;
	}
	skb_len_add(skb, *len);

	data = page_address(frag->page) + frag->offset;
	frag->offset += *len;
	return data;
}

void mu_frags_exit(void)
{
	int cpu, i;

	for_each_possible_cpu(cpu) {
		const struct page_frag *ring = per_cpu_ptr(&mu_frags, cpu)->ring;

		for (i = 0; i < MU_FRAG_PAGES; i++)
			if (ring[i].page)
				put_page(ring[i].page);
	}
}
