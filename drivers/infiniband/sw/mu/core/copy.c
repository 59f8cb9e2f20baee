// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>
#include <linux/string.h>
#include <asm/barrier.h>

#include "compat.h"
#include "core/copy.h"

/* How many of the next @len bytes of @seg lie side by side in memory. */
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

static __always_inline struct mu_seg *mu_seg_advance(struct mu_seg *seg, u32 len)
{
	seg->pos += len;
	seg->len -= len;
	return seg->len ? seg : seg + 1;
}

/* Return: where the source goes on. */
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

/* The widest aligned store, of up to 8 bytes, that ends @seg. */
static __always_inline u32 mu_tail_size(const struct mu_seg *seg)
{
	u32 bits = (seg->pos + seg->len) | sizeof(u64);
	u32 size = bits & -bits;

	while (size > seg->len)
		size /= 2;
	return size;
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

	/* Body before tail; pairs with a program's acquiring load of the tail. */
	smp_wmb();
	if (size == sizeof(u64))
		WRITE_ONCE(*(u64 *)to, get_unaligned((const u64 *)from));
	else if (size == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, get_unaligned((const u32 *)from));
	else if (size == sizeof(u16))
		WRITE_ONCE(*(u16 *)to, get_unaligned((const u16 *)from));
	else
		WRITE_ONCE(*(u8 *)to, *(const u8 *)from);
	/* Tail before any byte of the next message; pairs with the same. */
	smp_wmb();
}

/**
 * mu_copy() - copy between two lists, and use them up
 * @dst: at least @len bytes, or exactly that many if @last; no empty segment
 * @src: at least @len bytes; no empty segment
 * @len: how many bytes
 * @last: these bytes end a message
 *
 * Programs spin on the end of a buffer to see a message arrive, and memcpy()
 * promises no order. So the last aligned word is stored last, in one piece.
 */
void mu_copy(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last)
{
	struct mu_seg *end = dst;
	u32 left, tail;

	if (!last || !len) {
		mu_copy_bytes(dst, src, len);
		return;
	}

	for (left = len; end->len < left; end++)
		left -= end->len;
	tail = mu_tail_size(end);

	if (len > tail)
		src = mu_copy_bytes(dst, src, len - tail);
	mu_copy_tail(mu_seg_address(end), src, tail);
}
