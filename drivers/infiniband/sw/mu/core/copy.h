/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Copies between arrays of segments, which are pieces of translated memory. */
#ifndef MU_CORE_COPY_H
#define MU_CORE_COPY_H

#include <linux/string.h>
#include <linux/types.h>
#include <asm/barrier.h>
#include <rdma/mu-rules.h>

#include "compat.h"

/* The page size of an MR's page list. NVMe registers 4 KiB pages whatever PAGE_SIZE is. */
#ifndef MU_PAGE_SHIFT
#define MU_PAGE_SHIFT	12
#endif
#define MU_PAGE_SIZE	BIT(MU_PAGE_SHIFT)

/* A segment: @len bytes at @pos. It is valid only in the guard section that translated it. */
struct mu_seg {
	union {
		void *const *pages;
		struct mu_odp *odp;	/* if @on_demand; mu_page_in() replaces it */
	};
	unsigned long pos;	/* an offset into @pages, or a kernel address if @pages is NULL */
	u32 len;
	bool on_demand;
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

/* Consumes @len bytes of @seg. Return: the segment that has the next byte. */
static __always_inline struct mu_seg *mu_seg_advance(struct mu_seg *seg, u32 len)
{
	seg->pos += len;
	seg->len -= len;
	return seg->len ? seg : seg + 1;
}

/* Whether the next @len bytes of @seg are known to be contiguous without a look at @pages. */
static __always_inline bool mu_seg_holds(const struct mu_seg *seg, u32 len)
{
	return len <= seg->len && (!seg->pages || len <= MU_PAGE_SIZE - seg->pos % MU_PAGE_SIZE);
}

static __always_inline void mu_store_tail(void *to, const void *from, u32 size)
{
	/* Store the body before the tail. Pairs with the program's load-acquire of the tail. */
	smp_wmb();
	if (size == sizeof(u64))
		WRITE_ONCE(*(u64 *)to, get_unaligned((const u64 *)from));
	else if (size == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, get_unaligned((const u32 *)from));
	else if (size == sizeof(u16))
		WRITE_ONCE(*(u16 *)to, get_unaligned((const u16 *)from));
	else
		WRITE_ONCE(*(u8 *)to, *(const u8 *)from);
	/* Store the tail before the next message. Pairs with that load-acquire too. */
	smp_wmb();
}

void mu_copy_lists(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last);

/**
 * mu_copy() - copy between two arrays of segments, consuming both
 * @dst: at least @len bytes, or exactly that many if @last; no empty segment
 * @src: at least @len bytes; no empty segment
 * @len: the number of bytes to copy
 * @last: these bytes end a message, and both arrays are undefined afterwards
 *
 * Programs poll the end of a buffer to see a message arrive, but memcpy() may store in any order.
 * The message's last aligned word (its tail) is therefore written last, in a single store.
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
