/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Copies between lists of translated memory. */
#ifndef MU_CORE_COPY_H
#define MU_CORE_COPY_H

#include <linux/mm.h>
#include <linux/string.h>
#include <linux/types.h>
#include <asm/barrier.h>
#include <rdma/mu-rules.h>

#include "compat.h"

/* The unit of a page list. NVMe registers in these, whatever the CPU's pages. */
#ifndef MU_PAGE_SHIFT
#define MU_PAGE_SHIFT	12
#endif
#define MU_PAGE_SIZE	BIT(MU_PAGE_SHIFT)

/*
 * @len bytes, starting @pos bytes into @pages; or, with no @pages, at the
 * kernel address @pos. Good only in the guard section that translated it.
 */
struct mu_seg {
	void *const *pages;
	unsigned long pos;
	u32 len;
};

static inline struct mu_seg mu_seg_linear(const void *addr, u32 len)
{
	return (struct mu_seg){ .pos = (unsigned long)addr, .len = len };
}

static inline void *mu_seg_address(const struct mu_seg *seg)
{
	if (!seg->pages)
		return (void *)seg->pos;
	return seg->pages[seg->pos >> MU_PAGE_SHIFT] + seg->pos % MU_PAGE_SIZE;
}

/* Whether the next @len bytes of @seg are sure to lie side by side. */
static __always_inline bool mu_seg_holds(const struct mu_seg *seg, u32 len)
{
	return len <= seg->len && (!seg->pages || len <= MU_PAGE_SIZE - seg->pos % MU_PAGE_SIZE);
}

static __always_inline void mu_store_tail(void *to, const void *from, u32 size)
{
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

void mu_copy_lists(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last);

/**
 * mu_copy() - copy between two lists, and use them up
 * @dst: at least @len bytes, or exactly that many if @last; no empty segment
 * @src: at least @len bytes; no empty segment
 * @len: how many bytes
 * @last: these bytes end a message, and the lists are of no more use
 *
 * Programs spin on the end of a buffer to see a message arrive, and memcpy()
 * promises no order. So the last aligned word is stored last, in one piece.
 */
static __always_inline void mu_copy(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last)
{
	void *to, *from;
	u32 body;

	if (!last || !len || !mu_seg_holds(dst, len) || !mu_seg_holds(src, len)) {
		mu_copy_lists(dst, src, len, last);
		return;
	}

	to = mu_seg_address(dst);
	from = mu_seg_address(src);
	body = len - mu_tail_size(dst->pos, len);
	if (body)
		memcpy(to, from, body);
	mu_store_tail(to + body, from + body, len - body);
}

#endif /* MU_CORE_COPY_H */
