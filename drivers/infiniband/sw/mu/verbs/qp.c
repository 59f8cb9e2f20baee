// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying QPs. */
#include "core/guard.h"
#include "diag/fault_inject.h"
#include "engine/pager.h"
#include "engine/progress.h"
#include "kverbs/kverbs.h"
#include "mailbox/mailbox.h"
#include "verbs/verbs.h"
#include "wire/conn.h"

#define MU_QP_NUMBERS	XA_LIMIT(MU_QPN_FIRST, BIT(MU_QPN_BITS) - 1)

#define MU_SEND_ALIGN	64

static DEFINE_IDA(mu_qp_numbers);

/* Return: the mask of opcodes that a QP of @type may send, which is 0 for an unknown type. */
static u32 mu_qp_opcodes(enum ib_qp_type type, bool user)
{
	u32 reg_mr = user ? 0 : BIT(MU_OP_REG_MR);

	switch (type) {
	case IB_QPT_RC:
		return MU_OPS_RC | reg_mr;
	case IB_QPT_XRC_INI:
		return user ? MU_OPS_RC : 0;
	case IB_QPT_UC:
		return MU_OPS_UC | reg_mr;
	case IB_QPT_UD:
		return MU_OPS_UD;
	case IB_QPT_GSI:
		return user ? 0 : MU_OPS_UD;
	default:
		return 0;
	}
}

static int mu_qp_check_init(struct ib_qp *ibqp, struct ib_qp_init_attr *init, bool user)
{
	bool target = init->qp_type == IB_QPT_XRC_TGT;
	bool xrc = target || init->qp_type == IB_QPT_XRC_INI;
	struct ib_qp_cap *cap = &init->cap;

	if ((!target && !mu_qp_opcodes(init->qp_type, user)) || init->create_flags ||
	    init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (target ? !init->xrcd : !init->send_cq || (!xrc && !init->recv_cq))
		return -EINVAL;
	if (init->srq && (xrc || init->srq->srq_type != IB_SRQT_BASIC))
		return -EINVAL;

	/* A QP ignores the capacities of the queues that it lacks. */
	if (target)
		*cap = (struct ib_qp_cap){};
	if (init->srq || xrc) {
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
	}
	if (cap->max_send_wr > MU_MAX_WR || cap->max_recv_wr > MU_MAX_WR ||
	    cap->max_send_sge > MU_MAX_SGE || cap->max_recv_sge > MU_MAX_SGE ||
	    cap->max_inline_data > MU_MAX_INLINE) {
		ibdev_dbg(ibqp->device,
			  "asked for %u+%u WRs, %u+%u SGEs, %u inline; the limits are %u, %u, %u\n",
			  cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge,
			  cap->max_recv_sge, cap->max_inline_data, MU_MAX_WR, MU_MAX_SGE,
			  MU_MAX_INLINE);
		return -EINVAL;
	}
	return 0;
}

/* Sizes the FIFOs for @asked, and grants any extra capacity that the rounding leaves. */
static void mu_qp_shape(struct mu_qp *qp, const struct ib_qp_cap *asked)
{
	struct ib_qp_cap *cap = &qp->cap;
	u32 room;

	room = max_t(u32, asked->max_send_sge * sizeof(struct mu_sge), asked->max_inline_data);
	room = mu_fifo_shape(&qp->tx.fifo, asked->max_send_wr, sizeof(struct mu_desc), room,
			     MU_SEND_ALIGN);
	cap->max_send_wr = qp->tx.fifo.depth;
	cap->max_send_sge = min_t(u32, room / sizeof(struct mu_sge), MU_MAX_SGE);
	cap->max_inline_data = min_t(u32, room, MU_MAX_INLINE);

	qp->rx.max_sge = mu_fifo_shape_recv(&qp->rx.fifo, asked->max_recv_wr, asked->max_recv_sge);
	qp->rx.pd = qp->ibqp.pd;
	qp->rx.cq = mu_qp_is_xrc(qp) ? NULL : to_mu_cq(qp->ibqp.recv_cq);
	if (qp->xrcd) {
		/* The private copy of a WQE must suit any SRQ. */
		qp->rx.max_sge = MU_MAX_SGE;
		*cap = (struct ib_qp_cap){};
	} else if (qp->ibqp.srq) {
		mu_qp_use_srq(qp, to_mu_srq(qp->ibqp.srq));
	} else if (!mu_qp_is_xrc(qp)) {
		cap->max_recv_wr = qp->rx.fifo.depth;
		cap->max_recv_sge = qp->rx.max_sge;
	}
}

/* The mapping holds the two control blocks, then the send and receive slots. */
static int mu_qp_alloc_fifos(struct mu_qp *qp, struct ib_ucontext *ucontext)
{
	struct mu_fifo *sq = &qp->tx.fifo, *rq = &qp->rx.fifo;

	qp->mapping = mu_mapping_create(ucontext, 2 * sizeof(struct mu_fifo_ctrl) +
						  sq->depth * sq->stride + rq->depth * rq->stride);
	if (!qp->mapping)
		return -ENOMEM;

	sq->ctrl = qp->mapping->base;
	rq->ctrl = sq->ctrl + 1;
	sq->slots = rq->ctrl + 1;
	rq->slots = sq->slots + sq->depth * sq->stride;
	return 0;
}

/* Return: room for a private copy of a WQE of @size bytes, followed by its translation. */
static void *mu_qp_alloc_side(size_t size, u32 sges, struct mu_seg **segs, struct mu_pager *pager)
{
	void *desc = kmalloc(size + sges * sizeof(**segs) +
			     MU_PAGER_PAGES(sges) * sizeof(*pager->pages), GFP_KERNEL_ACCOUNT);

	if (desc) {
		*segs = desc + size;
		pager->pages = (void *)(*segs + sges);
	}
	return desc;
}

static int mu_qp_alloc_scratch(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_rx *rx = &qp->rx;

	tx->op.desc = mu_qp_alloc_side(tx->fifo.stride, qp->cap.max_send_sge, &tx->segs,
				       &tx->pager);
	rx->desc = mu_qp_alloc_side(struct_size(rx->desc, sge, rx->max_sge), rx->max_sge, &rx->segs,
				    &rx->pager);
	return tx->op.desc && rx->desc ? 0 : -ENOMEM;
}

/* RC QPs share the limit of their destination or rail instead. */
static int mu_qp_alloc_tsq(struct mu_qp *qp)
{
	if (mu_qp_is_reliable(qp))
		return 0;
	qp->tx.tsq = mu_tsq_create();
	return qp->tx.tsq ? 0 : -ENOMEM;
}

/* The effective UID hides a set-user-ID program's addresses from the user who started it. */
static void mu_qp_note_creator(struct mu_qp *qp)
{
	qp->creator = MU_KERNEL_CREATOR;
	if (!qp->is_user)
		return;

	qp->creator.pid = get_pid(task_tgid(current));
	qp->creator.uid = current_euid();
	qp->creator.undumpable = !mu_current_is_dumpable();
	get_task_comm(qp->creator.command, current->group_leader);
}

static void mu_qp_free(struct mu_qp *qp)
{
	put_pid(qp->creator.pid);
	put_pid(qp->maker);
	mu_kernel_queues_free(qp);
	mu_mapping_destroy(qp->mapping);
	kfree(qp->tx.op.desc);
	kfree(qp->rx.desc);
	mu_tsq_destroy(qp->tx.tsq);
	mu_quota_return(qp->ibqp.device, MU_OBJECT_QP);
}

static int mu_qp_respond(const struct mu_qp *qp, struct ib_udata *udata)
{
	struct mu_create_qp_resp resp = {
		.map = mu_mapping_info(qp->mapping),
		.sq = mu_fifo_info(qp->mapping, &qp->tx.fifo),
		.rq = mu_fifo_info(qp->mapping, &qp->rx.fifo),
		.features = qp->features,
	};

	return mu_udata_out(udata, &resp, sizeof(resp));
}

/* Several devices may have one address, so a QP's number must tell them apart. */
static int mu_qp_reserve_number(struct mu_qp *qp)
{
	int err;

	do {
		err = mu_table_reserve(&qp->dev->qps, &qp->entry, MU_QP_NUMBERS);
		if (err)
			return err;
		err = ida_alloc_range(&mu_qp_numbers, qp->entry.id, qp->entry.id, GFP_KERNEL);
		if (err < 0)
			xa_erase(&qp->dev->qps.entries, qp->entry.id);
	} while (err == -ENOSPC);
	return min(err, 0);
}

static int mu_qp_publish(struct mu_qp *qp)
{
	int err = qp->ibqp.qp_type != IB_QPT_GSI ? mu_qp_reserve_number(qp) :
		  mu_table_reserve(&qp->dev->qps, &qp->entry, XA_LIMIT(MU_GSI_QPN, MU_GSI_QPN));

	if (err)
		return err;

	qp->ibqp.qp_num = qp->entry.id;
	mu_table_publish(&qp->dev->qps, &qp->entry);
	return 0;
}

static void mu_qp_forbid_mailbox(struct mu_qp *qp)
{
	mu_progress_lock(qp);
	qp->features &= ~MU_QP_FEATURE_MAILBOX;
	mu_qp_unlock(qp);
}

/* Adds an XRC target to its domain, or removes it. */
static void mu_qp_list_in_xrcd(struct mu_qp *qp, bool listed)
{
	mutex_lock(&qp->xrcd->lock);
	if (listed)
		list_add(&qp->xrcd_node, &qp->xrcd->targets);
	else
		list_del(&qp->xrcd_node);
	mutex_unlock(&qp->xrcd->lock);
}

/* The RDMA core passes no @udata for an XRC target, although it calls in the creator's task. */
int mu_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct ib_ucontext *ucontext = mu_udata_context(udata);
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_create_qp_cmd cmd;
	int err;

	err = mu_udata_in(udata, &cmd, sizeof(cmd)) ?: mu_qp_check_init(ibqp, init, udata) ?:
	      mu_quota_take(ibqp->device, MU_OBJECT_QP);
	if (err)
		return err;

	qp->dev = to_mu_dev(ibqp->device);
	qp->owner = ucontext;
	qp->helpers = ucontext ? to_mu_ucontext(ucontext)->helpers : NULL;
	qp->home = mu_home(ucontext);
	qp->peer_type = init->qp_type == IB_QPT_XRC_INI ? IB_QPT_XRC_TGT : init->qp_type;
	if (init->qp_type == IB_QPT_XRC_TGT) {
		qp->xrcd = to_mu_xrcd(init->xrcd);
		qp->home = mu_gid_home(qp->dev, current->nsproxy->net_ns);
	}
	qp->is_user = udata || qp->xrcd;
	qp->cookie = udata ? cmd.cookie : (uintptr_t)qp;
	qp->rx.cookie = qp->cookie;
	if (init->qp_type == IB_QPT_RC)
		qp->features = cmd.features & MU_QP_FEATURE_MAILBOX;
	else if (init->qp_type == IB_QPT_UD)
		qp->features = cmd.features & MU_QP_FEATURE_SOURCE;
	qp->opcodes = mu_qp_opcodes(init->qp_type, udata);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	mu_qp_shape(qp, &init->cap);
	mu_qp_note_creator(qp);
	mu_fi_attach(qp, ucontext ? &to_mu_ucontext(ucontext)->faults : NULL);

	err = mu_qp_alloc_fifos(qp, ucontext) ?: mu_qp_alloc_scratch(qp) ?: mu_qp_alloc_tsq(qp);
	if (err)
		goto err_free;
	mu_qp_init(qp);
	mu_progress_init(qp);
	qp->maker = qp->is_user ? NULL : get_pid(task_pid(current));

	err = qp->is_user ? mu_qp_respond(qp, udata) : mu_kernel_queues_create(qp);
	err = err ?: mu_qp_publish(qp);
	if (err)
		goto err_free;

	if (qp->xrcd)
		mu_qp_list_in_xrcd(qp, true);
	/* Publish the QP before reading the flag. Pairs with the barrier in mu_query_ucontext(). */
	smp_mb();
	if (ucontext && READ_ONCE(to_mu_ucontext(ucontext)->imported))
		mu_qp_forbid_mailbox(qp);

	/* A datagram always names its source QP, so only the users of RC and UC are tracked. */
	if (!mu_qp_is_datagram(qp))
		mu_users_add(&qp->creator);
	init->cap = qp->cap;
	return 0;

err_free:
	mu_qp_free(qp);
	return err;
}

int mu_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_conn *conn;

	mu_guard_enter();
	mu_progress_catch_up(qp);
	mu_guard_exit();

	/* Make the QP unreachable for doorbells and peers. */
	mu_table_remove(&qp->dev->qps, &qp->entry);
	if (qp->entry.id != MU_GSI_QPN)
		ida_free(&mu_qp_numbers, qp->entry.id);
	mu_mailboxes_detach(qp);
	mu_conn_close(qp);

	/* Only the QP's own workers can still reach it, and they do nothing in RESET. */
	mu_qp_lock(qp);
	/* Do not tell the process: if the device is being removed, posts must still ring. */
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	conn = qp->conn;
	qp->conn = NULL;
	qp->attrs.transport = NULL;
	mu_waiter_cancel(qp);
	mu_waiter_wake(qp);
	/* A claimed SRQ slot is freed only when the consumer purges its flush CQE. */
	if (qp->rx.srq)
		mu_qp_flush_claimed(qp);
	mu_pagers_reset(qp);
	mu_qp_unlock(qp);
	if (qp->xrcd)
		mu_qp_list_in_xrcd(qp, false);
	if (qp->kernel)
		mu_kernel_queues_drain(qp);
	mu_conn_destroy(conn);
	mu_progress_stop(qp);

	/* Nothing can raise an event any more. */
	cancel_work_sync(&qp->event_work);
	mu_qp_bind_counter(qp, ULONG_MAX, NULL);
	mu_qp_free(qp);
	return 0;
}

/* Calls @fn in a guard section for each user QP of @owner, or of the device if that is NULL. */
static void mu_visit_user_qps(struct mu_dev *dev, const struct ib_ucontext *owner,
			      void (*fn)(struct mu_qp *qp))
{
	unsigned long qpn;
	void *unguarded;

	xa_for_each(&dev->qps.entries, qpn, unguarded) {
		struct mu_qp *qp;

		mu_guard_enter();
		qp = mu_qp_find(dev, qpn);
		if (qp && qp->is_user && (!owner || qp->owner == owner))
			fn(qp);
		mu_guard_exit();
		cond_resched();
	}
}

static void mu_qp_flush_all(struct mu_qp *qp)
{
	mu_progress_lock(qp);
	mu_qp_unwatch(qp);
	mu_qp_set_error(qp, MU_MAX_WR);
	mu_qp_unlock(qp);
}

/* Flushes every user QP, so that no program waits for a device that is gone. */
void mu_fail_user_qps(struct mu_dev *dev)
{
	mu_visit_user_qps(dev, NULL, mu_qp_flush_all);
}

void mu_forbid_mailboxes(struct ib_ucontext *ucontext)
{
	mu_visit_user_qps(to_mu_dev(ucontext->device), ucontext, mu_qp_forbid_mailbox);
}
