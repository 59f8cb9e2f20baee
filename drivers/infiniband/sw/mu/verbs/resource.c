// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The driver's details in "rdma resource show". Any user may ask, so they include no key or
 * address. Older kernels may also ask about an object just destroyed, whose mapping is gone.
 */
#include <net/netlink.h>

#include "core/odp.h"
#include "mailbox/mailbox.h"
#include "verbs/verbs.h"
#include "wire/conn.h"

static int mu_fill_end(struct sk_buff *msg, struct nlattr *table, bool full)
{
	if (full) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, table);
	return 0;
}

enum mu_qp_path mu_qp_path(const struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	if (mu_qp_is_datagram(qp))
		return qp->tx.datagram_path;
	if (qp->conn)
		return mu_conn_state(qp->conn).extended ? MU_QP_PATH_EXTENDED : MU_QP_PATH_STANDARD;
	if (mu_outbox_is_open(qp) || mu_inbox_is_open(qp))
		return MU_QP_PATH_MAILBOX;
	return qp->attrs.transport ? MU_QP_PATH_LOCAL : MU_QP_PATH_NONE;
}

static bool mu_fill_connection(struct sk_buff *msg, const struct mu_qp *qp)
{
	static const char *const paths[] = {
		[MU_QP_PATH_NONE] = "none",
		[MU_QP_PATH_LOCAL] = "local",
		[MU_QP_PATH_MAILBOX] = "mailbox",
		[MU_QP_PATH_STANDARD] = "standard",
		[MU_QP_PATH_EXTENDED] = "extended",
	};
	struct mu_conn_state state;

	if (rdma_nl_put_driver_string(msg, "path", paths[mu_qp_path(qp)]))
		return true;
	if (!mu_qp_is_reliable(qp))
		return false;
	if (rdma_nl_put_driver_u32(msg, "retries", qp->tx.retry.count) ||
	    rdma_nl_put_driver_u32(msg, "rnr_retries", qp->tx.retry.rnr_count))
		return true;
	if (!qp->conn)
		return false;

	state = mu_conn_state(qp->conn);
	return rdma_nl_put_driver_u32(msg, "window", state.cwnd) ||
	       rdma_nl_put_driver_u64(msg, "round_trip_ns", state.srtt_ns) ||
	       rdma_nl_put_driver_u32(msg, "rails", state.paths);
}

int mu_fill_res_qp(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mu_qp *qp = to_mu_qp(ibqp);
	bool full;

	mu_qp_lock(qp);
	mu_outbox_sync(qp);
	mu_inbox_sync(qp);
	full = !table || rdma_nl_put_driver_u32(msg, "sq_depth", qp->cap.max_send_wr) ||
	       rdma_nl_put_driver_u32(msg, "rq_depth", qp->cap.max_recv_wr);
	if (!full && qp->state != IB_QPS_RESET)
		full = rdma_nl_put_driver_u32(msg, "sq_pending", mu_fifo_peek(&qp->tx.fifo)) ||
		       rdma_nl_put_driver_u32(msg, "rq_pending", mu_fifo_peek(&qp->rx.fifo)) ||
		       (qp->attrs.path_mtu && mu_fill_connection(msg, qp));
	if (!full && READ_ONCE(qp->diag.last_error))
		full = rdma_nl_put_driver_string(msg, "last_fault",
						 mu_reasons[READ_ONCE(qp->diag.last_error)].name);
	mu_qp_unlock(qp);
	return mu_fill_end(msg, table, full);
}

int mu_fill_res_cq(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mu_cq *cq = to_mu_cq(ibcq);
	const struct mu_cq_ctrl *ctrl;
	bool full = !table;

	spin_lock_bh(&cq->lock);
	ctrl = cq->fifo.ctrl;
	if (!full && ctrl)
		full = rdma_nl_put_driver_u32(msg, "unpolled",
					      cq->fifo.producer - READ_ONCE(ctrl->consumer)) ||
		       rdma_nl_put_driver_u32(msg, "armed", !!READ_ONCE(ctrl->arm)) ||
		       rdma_nl_put_driver_u32(msg, "overrun", cq->overrun);
	spin_unlock_bh(&cq->lock);
	return mu_fill_end(msg, table, full);
}

int mu_fill_res_srq(struct sk_buff *msg, struct ib_srq *ibsrq)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct mu_srq *srq = to_mu_srq(ibsrq);
	bool full = !table;

	spin_lock_bh(&srq->lock);
	if (!full && srq->fifo.ctrl)
		full = rdma_nl_put_driver_u32(msg, "depth", srq->fifo.depth) ||
		       rdma_nl_put_driver_u32(msg, "pending", mu_srq_peek(srq)) ||
		       rdma_nl_put_driver_u32(msg, "limit", srq->limit);
	spin_unlock_bh(&srq->lock);
	return mu_fill_end(msg, table, full);
}

/* The names are those of mlx5. An MR that is not on demand has no statistics. */
int mu_fill_stat_mr(struct sk_buff *msg, struct ib_mr *ibmr)
{
	static const char *const names[MU_ODP_STATS] = {
		[MU_ODP_FAULTS] = "page_faults",
		[MU_ODP_INVALIDATIONS] = "page_invalidations",
		[MU_ODP_PREFETCHES] = "page_prefetch",
	};
	const struct mu_mkey *mkey;
	struct nlattr *table;
	bool full = false;
	int i;

	/* The key keeps a reregistration from freeing the page table. */
	mu_guard_enter();
	mkey = mu_bat_find_lkey(&to_mu_dev(ibmr->device)->bat, ibmr->lkey);
	if (!mkey || !(mkey->range.access & IB_ACCESS_ON_DEMAND)) {
		mu_guard_exit();
		return 0;
	}

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (i = 0; i < MU_ODP_STATS && !full; i++)
		full = !table ||
		       rdma_nl_stat_hwcounter_entry(msg, names[i],
						    atomic64_read(&mkey->range.odp->stats[i]));
	mu_guard_exit();
	return mu_fill_end(msg, table, full);
}

int mu_fill_res_mr(struct sk_buff *msg, struct ib_mr *ibmr)
{
	const struct mu_mkey *mkey = &to_mu_mr(ibmr)->mkey;
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	bool full;

	full = !table || rdma_nl_put_driver_u32_hex(msg, "access", READ_ONCE(mkey->range.access));
	if (!full && mkey->kind == MU_MKEY_FRMR)
		full = rdma_nl_put_driver_u32(msg, "registered", !!READ_ONCE(mkey->rkey));
	else if (!full)
		full = rdma_nl_put_driver_u32(msg, "windows",
					      max(atomic_read(&mkey->bound_mws), 0));
	return mu_fill_end(msg, table, full);
}
