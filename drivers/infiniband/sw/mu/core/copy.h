/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Copies between lists of translated memory. */
#ifndef MU_CORE_COPY_H
#define MU_CORE_COPY_H

#include <linux/mm.h>
#include <linux/types.h>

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

void mu_copy(struct mu_seg *dst, struct mu_seg *src, u32 len, bool last);

#endif /* MU_CORE_COPY_H */
