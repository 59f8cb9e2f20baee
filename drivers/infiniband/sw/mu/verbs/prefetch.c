// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibv_advise_mr(), which makes pages of on-demand MRs present before a request needs them. */
#include <linux/sched/signal.h>

#include "core/guard.h"
#include "core/odp.h"
#include "verbs/verbs.h"

/* Advice is only a hint, and is dropped while an MR has this many prefetches queued. */
#define MU_MAX_PREFETCHES	64

static void mu_prefetch_done(struct mu_page_fault *fault, int err)
{
	atomic_dec(&fault->odp->prefetches);
	kfree(fault);
}

static int mu_prefetch_later(struct mu_odp *odp, struct mu_odp_span span)
{
	struct mu_page_fault *fault = kzalloc(sizeof(*fault), GFP_KERNEL_ACCOUNT);

	if (!fault)
		return -ENOMEM;

	fault->odp = odp;
	fault->span = span;
	fault->done = mu_prefetch_done;
	if (atomic_inc_return(&odp->prefetches) <= MU_MAX_PREFETCHES)
		mu_page_fault_queue(fault);
	else
		mu_prefetch_done(fault, -EBUSY);
	return 0;
}

static int mu_prefetch_now(struct mu_dev *dev, struct mu_odp *odp, struct mu_odp_span span)
{
	while (span.count) {
		int err = mu_odp_populate(odp, &span);

		if (err == -EAGAIN)
			schedule_timeout_killable(1);
		else if (err)
			return err;

		/* The removal of the device waits for this call. */
		if (fatal_signal_pending(current) || READ_ONCE(dev->dying))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

/* Return: the page table of @sge's MR, with a reference held and *@pos set; or an ERR_PTR(). */
static struct mu_odp *mu_prefetch_find(struct ib_pd *pd, const struct ib_sge *sge, u32 access,
				       u64 *pos)
{
	static const int errors[] = {
		[MU_KEY_OK] = -EINVAL,	/* the MR is not on demand */
		[MU_KEY_UNKNOWN] = -ENOENT,
		[MU_KEY_PD] = -EPERM,
		[MU_KEY_RIGHTS] = -EPERM,
		[MU_KEY_BOUNDS] = -EFAULT,
	};
	enum mu_key_err err = MU_KEY_UNKNOWN;
	const struct mu_mkey *mkey;
	struct mu_seg seg;

	mu_guard_enter();
	mkey = mu_bat_find_lkey(&to_mu_dev(pd->device)->bat, sge->lkey);
	if (mkey)
		err = mu_range_translate(&mkey->range, pd, access, sge->addr, sge->length, &seg);
	if (err == MU_KEY_ON_DEMAND)
		refcount_inc(&seg.odp->users);
	mu_guard_exit();

	if (err != MU_KEY_ON_DEMAND)
		return ERR_PTR(errors[err]);
	*pos = seg.pos;
	return seg.odp;
}

int mu_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		 struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs)
{
	static const unsigned int gup_flags[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = 0,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = FOLL_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = FOLL_NOFAULT,
	};
	unsigned int how;
	int err = 0;

	if (advice >= ARRAY_SIZE(gup_flags))
		return -EOPNOTSUPP;
	how = gup_flags[array_index_nospec(advice, ARRAY_SIZE(gup_flags))];

	for (; count && !err; count--, sges++) {
		struct mu_odp_span span;
		struct mu_odp *odp;
		u64 pos;

		odp = mu_prefetch_find(pd, sges, how & FOLL_WRITE ? IB_ACCESS_LOCAL_WRITE : 0,
				       &pos);
		if (IS_ERR(odp))
			return PTR_ERR(odp);

		span = mu_odp_span(pos, sges->length, how, MU_ODP_PREFETCHES);
		if (sges->length)
			err = flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH ?
			      mu_prefetch_now(to_mu_dev(pd->device), odp, span) :
			      mu_prefetch_later(odp, span);
		mu_odp_put(odp);
	}
	return err;
}
