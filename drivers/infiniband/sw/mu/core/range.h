/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The address range behind a key, and the checks of an access to it. */
#ifndef MU_CORE_RANGE_H
#define MU_CORE_RANGE_H

#include <linux/nospec.h>

#include "core/copy.h"

struct mu_range {
	const struct ib_pd *pd;
	union {
		void **pages;		/* kernel addresses of the pages, or NULL */
		struct mu_odp *odp;	/* if @access has IB_ACCESS_ON_DEMAND */
	};
	u64 start;	/* the offset of the first byte in @pages; without them, its address */
	u64 iova;
	u64 length;
	u32 access;
};

/* Each group of key reasons in enum mu_reason has this order; see mu_key_reason(). */
enum mu_key_err {
	MU_KEY_OK,
	MU_KEY_UNKNOWN,
	MU_KEY_PD,
	MU_KEY_RIGHTS,
	MU_KEY_BOUNDS,
	MU_KEY_ON_DEMAND,	/* no error, but the segments need mu_page_in() */
};

enum mu_key_err mu_pd_mismatch(const struct ib_pd *own, const struct ib_pd *other);

static __always_inline enum mu_key_err
mu_range_check(const struct mu_range *range, const struct ib_pd *pd, u32 access, u64 addr, u64 len)
{
	if (unlikely(range->pd != pd))
		return mu_pd_mismatch(pd, range->pd);
	if (unlikely(access & ~range->access))
		return MU_KEY_RIGHTS;
	if (unlikely(!mu_in_bounds(range->iova, range->length, addr, len)))
		return MU_KEY_BOUNDS;
	return MU_KEY_OK;
}

/* Return: the offset in range->pages of @addr, which the caller has checked. */
static __always_inline u64 mu_range_position(const struct mu_range *range, u64 addr)
{
	u64 offset = addr - range->iova;

	/* A DMA MR or an implicit MR has no end to speculate past. */
	if (range->length != U64_MAX)
		offset = array_index_nospec(offset, range->length + 1);
	return range->start + offset;
}

static __always_inline enum mu_key_err
mu_range_translate(const struct mu_range *range, const struct ib_pd *pd, u32 access,
		   u64 addr, u32 len, struct mu_seg *seg)
{
	enum mu_key_err err = mu_range_check(range, pd, access, addr, len);

	if (unlikely(err))
		return err;

	seg->pages = range->pages;
	seg->pos = mu_range_position(range, addr);
	seg->len = len;
	seg->on_demand = range->access & IB_ACCESS_ON_DEMAND;
	return unlikely(seg->on_demand) ? MU_KEY_ON_DEMAND : MU_KEY_OK;
}

#endif /* MU_CORE_RANGE_H */
