// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The general case of mu_copy(), in which either side may span several pages or segments. */
#include <linux/minmax.h>

#include "core/copy.h"

/* Return: how many of the next @len bytes of @seg are contiguous in kernel memory. */
static __always_inline u32 mu_seg_run(const struct mu_seg *seg, u32 len)
{
	void *const *page;
	u32 run;

	len = min(len, seg->len);
	if (!seg->pages)
		return len;

	page = &seg->pages[seg->pos >> MU_PAGE_SHIFT];
	run = MU_PAGE_SIZE - seg->pos % MU_PAGE_SIZE;
	for (; run < len && page[1] == page[0] + MU_PAGE_SIZE; page++)
		run += MU_PAGE_SIZE;
	return min(run, len);
}

/* Return: the source segment at which a further copy would continue. */
static struct mu_seg *mu_copy_bytes(struct mu_seg *dst, struct mu_seg *src, u32 len)
{
	while (len) {
		u32 run = mu_seg_run(dst, mu_seg_run(src, len));

		memcpy(mu_seg_address(dst), mu_seg_address(src), run);
		dst = mu_seg_advance(dst, run);
		src = mu_seg_advance(src, run);
		len -= run;
	}
	return src;
}

static __always_inline void mu_copy_tail(void *to, struct mu_seg *src, u32 size)
{
	const void *from = mu_seg_address(src);
	u64 gathered = 0;

	if (unlikely(mu_seg_run(src, size) < size)) {
		struct mu_seg bounce = mu_seg_linear(&gathered, size);

		mu_copy_bytes(&bounce, src, size);
		from = &gathered;
	}
	mu_store_tail(to, from, size);
}

void mu_copy_lists(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last)
{
	struct mu_seg *end = dst;
	u32 left, tail;

	if (!last || !len) {
		mu_copy_bytes(dst, src, len);
		return;
	}

	for (left = len; end->len < left; end++)
		left -= end->len;
	tail = mu_tail_size(end->pos, end->len);

	if (len > tail)
		src = mu_copy_bytes(dst, src, len - tail);
	mu_copy_tail(mu_seg_address(end), src, tail);
}
