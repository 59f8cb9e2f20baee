// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC domains. The RDMA core shares them, and their target QPs, between processes. */
#include "engine/target.h"
#include "verbs/verbs.h"

int mu_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct mu_xrcd *xrcd = to_mu_xrcd(ibxrcd);

	if (!udata)
		return -EOPNOTSUPP;

	mutex_init(&xrcd->lock);
	INIT_LIST_HEAD(&xrcd->targets);
	return mu_udata_none(udata) ?: mu_quota_take(ibxrcd->device, MU_OBJECT_XRCD);
}

int mu_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	mu_quota_return(ibxrcd->device, MU_OBJECT_XRCD);
	return 0;
}

/* Takes @srq away from the target QPs that used it last. No request can find it any more. */
void mu_xrcd_forget_srq(struct mu_srq *srq)
{
	struct mu_xrcd *xrcd = to_mu_xrcd(srq->ibsrq.ext.xrc.xrcd);
	struct mu_qp *qp;

	mutex_lock(&xrcd->lock);
	list_for_each_entry(qp, &xrcd->targets, xrcd_node) {
		mu_guard_enter();
		spin_lock(&qp->rx.lock);
		if (qp->rx.srq == srq)
			mu_target_leave_srq(qp);
		spin_unlock(&qp->rx.lock);
		mu_guard_exit();
		cond_resched();
	}
	mutex_unlock(&xrcd->lock);
}
