// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A request that meets an absent page moves no byte, and is tried again when the page fault ends.
 * If the fault has failed, the request meets the same page again, and then gets the error.
 */
#include "engine/pager.h"

/* The most that one page fault makes present. */
#define MU_FAULT_BYTES	SZ_2M

struct mu_qp_fault {
	struct mu_page_fault fault;
	/* Both are NULL once the QP has been reset. */
	struct mu_qp *qp;
	struct mu_pager *pager;
};

/* Guards the links between pagers and faults. Taken with softirqs off, inside any other lock. */
static DEFINE_SPINLOCK(mu_pagers_lock);

static void mu_pager_done(struct mu_page_fault *fault, int err)
{
	struct mu_qp_fault *own = container_of(fault, struct mu_qp_fault, fault);

	spin_lock_bh(&mu_pagers_lock);
	if (own->qp) {
		own->pager->failed = err == -EFAULT;
		WRITE_ONCE(own->pager->fault, NULL);
		mu_qp_schedule(own->qp);
	}
	spin_unlock_bh(&mu_pagers_lock);
	kfree(own);
}

static void mu_pager_start(struct mu_qp *qp, struct mu_pager *pager, struct mu_odp *odp,
			   struct mu_odp_span span)
{
	struct mu_qp_fault *own = kzalloc(sizeof(*own), GFP_ATOMIC | __GFP_NOWARN);

	if (!own) {
		mu_qp_wake_at(qp, ktime_add_ms(ktime_get(), 1));
		return;
	}

	own->qp = qp;
	own->pager = pager;
	own->fault.odp = odp;
	own->fault.span = span;
	own->fault.done = mu_pager_done;
	WRITE_ONCE(pager->fault, own);
	mu_stat_add(qp->dev, MU_REASON_PAGE_FAULT, 1);
	mu_page_fault_queue(&own->fault);
}

/* The first of the @len bytes at @pos is absent. */
static enum mu_reason mu_pager_miss(struct mu_qp *qp, struct mu_pager *pager, struct mu_odp *odp,
				    u64 pos, u64 len, const struct mu_page_need *need)
{
	struct mu_odp_span span = mu_odp_span(pos, min_t(u64, len, MU_FAULT_BYTES),
					      need->write ? FOLL_WRITE : 0, MU_ODP_FAULTS);
	bool receives = pager == &qp->rx.pager, failed;
	u32 request = receives ? qp->rx.served.requests : qp->tx.fifo.consumer;

	spin_lock(&mu_pagers_lock);
	/* The program may have mapped the page since an earlier request failed there. */
	failed = pager->failed && pager->request == request && pager->odp == odp &&
		 pager->page == span.first && pager->write == need->write;
	pager->failed = false;
	if (!failed && !pager->fault) {
		pager->request = request;
		pager->odp = odp;
		pager->page = span.first;
		pager->write = need->write;
		mu_pager_start(qp, pager, odp, span);
	}
	/* The fault cannot end until the lock is free, so the QP's worker will see the flag. */
	if (!failed && receives)
		WRITE_ONCE(qp->rx.paging, true);
	spin_unlock(&mu_pagers_lock);
	return failed ? need->unmapped : MU_REASON_PAGE_FAULT;
}

/**
 * __mu_page_in() - give page lists to the on-demand segments among the first @need.len bytes
 * @qp: the QP, with the lock of @pager's side held
 * @pager: that side's pager
 * @seg: the segments, just translated
 * @need: how they are to be used
 *
 * Return: MU_REASON_NONE, MU_REASON_PAGE_FAULT or @need.unmapped.
 */
enum mu_reason __mu_page_in(struct mu_qp *qp, struct mu_pager *pager, struct mu_seg *seg,
			    struct mu_page_need need)
{
	void **pages = pager->pages;
	u32 left, len, found;
	u64 version;

	for (left = need.len; left; left -= len, seg++) {
		len = min(left, seg->len);
		if (!seg->on_demand)
			continue;

		/* A new version shows its removals. Pairs with the release in mu_odp_zap(). */
		version = smp_load_acquire(&seg->odp->version);
		found = mu_odp_lookup(seg->odp, seg->pos, len, need.write, pages);
		if (unlikely(found < len))
			return mu_pager_miss(qp, pager, seg->odp, seg->pos + found,
					     (u64)seg->len - found + need.ahead, &need);
		pager->last = (struct mu_last_page){
			version, seg->pos >> MU_PAGE_SHIFT, *pages, need.write,
		};
		seg->pages = pages;
		seg->pos %= MU_PAGE_SIZE;
		pages += DIV_ROUND_UP(seg->pos + len, MU_PAGE_SIZE);
	}
	return MU_REASON_NONE;
}

void mu_parked_free(struct mu_qp *qp, struct mu_parked *parked)
{
	lockdep_assert_held(&qp->rx.lock);
	list_del(&parked->node);
	qp->rx.parked_count--;
	mu_quota_return(qp->ibqp.device, MU_OBJECT_PARKED_DATAGRAM);
	kfree(parked);
}

static void mu_pager_cancel(struct mu_pager *pager)
{
	if (pager->fault) {
		WRITE_ONCE(pager->fault->fault.cancelled, true);
		pager->fault->qp = NULL;
		pager->fault->pager = NULL;
	}
	WRITE_ONCE(pager->fault, NULL);
	pager->failed = false;
}

/* Forgets the QP's page faults and what waits for them. They will not schedule the QP. */
void mu_pagers_reset(struct mu_qp *qp)
{
	struct mu_parked *parked, *next;

	lockdep_assert_held(&qp->tx.lock);
	spin_lock(&mu_pagers_lock);
	mu_pager_cancel(&qp->tx.pager);
	mu_pager_cancel(&qp->rx.pager);
	spin_unlock(&mu_pagers_lock);

	WRITE_ONCE(qp->rx.paging, false);
	list_for_each_entry_safe(parked, next, &qp->rx.parked, node)
		mu_parked_free(qp, parked);
}
