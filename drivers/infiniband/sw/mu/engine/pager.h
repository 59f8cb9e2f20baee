/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finds the pages of on-demand segments for one side of a QP, or starts a page fault. */
#ifndef MU_ENGINE_PAGER_H
#define MU_ENGINE_PAGER_H

#include "core/odp.h"
#include "core/qp.h"

/* The most bytes that any transport moves at a time. */
#define MU_PAGER_BYTES		(MU_CHUNK + sizeof(u64))
/* The length of pager->pages, for a list of @sges. Each SGE may begin and end inside a page. */
#define MU_PAGER_PAGES(sges)	(DIV_ROUND_UP(MU_PAGER_BYTES, MU_PAGE_SIZE) + 2 * (sges))

/* What is about to be done with a list of segments. */
struct mu_page_need {
	u32 len;		/* the bytes that move now; at most MU_PAGER_BYTES */
	u32 ahead;		/* those that are likely to follow the last segment's */
	bool write;
	enum mu_reason unmapped;	/* the error if a page cannot be had */
};

/* A datagram that waits for a page fault at its target; see engine/target_ud.c. */
struct mu_parked {
	struct list_head node;
};

enum mu_reason __mu_page_in(struct mu_qp *qp, struct mu_pager *pager, struct mu_seg *seg,
			    struct mu_page_need need);
void mu_parked_free(struct mu_qp *qp, struct mu_parked *parked);
void mu_pagers_reset(struct mu_qp *qp);

/* Like __mu_page_in(). Small requests often use the page that the one before them used. */
static __always_inline enum mu_reason mu_page_in(struct mu_qp *qp, struct mu_pager *pager,
						 struct mu_seg *seg, struct mu_page_need need)
{
	const struct mu_last_page *last = &pager->last;
	u32 offset = seg->pos % MU_PAGE_SIZE;

	if (!seg->on_demand || need.len > seg->len || need.len > MU_PAGE_SIZE - offset ||
	    last->index != seg->pos >> MU_PAGE_SHIFT || need.write > last->writable ||
	    !last->version || last->version != READ_ONCE(seg->odp->version))
		return __mu_page_in(qp, pager, seg, need);

	*seg = mu_seg_linear(last->address + offset, seg->len);
	return MU_REASON_NONE;
}

/* Whether a page fault is being served. Its end schedules the QP. */
static inline bool mu_pager_is_busy(const struct mu_pager *pager)
{
	return READ_ONCE(pager->fault);
}

#endif /* MU_ENGINE_PAGER_H */
