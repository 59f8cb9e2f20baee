// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Modifying and querying a QP's attributes and state. */
#include "core/guard.h"
#include "engine/local.h"
#include "engine/progress.h"
#include "kverbs/kverbs.h"
#include "mailbox/mailbox.h"
#include "verbs/verbs.h"
#include "wire/ext/ext.h"

#define MU_QP_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |	\
			 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC |	\
			 IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT)

/* A new destination, which is prepared first because that cannot be done under the QP's locks. */
struct mu_new_dest {
	struct mu_av av;
	struct mu_reach reach;
	struct mu_conn *conn;
};

/* Resolves a placeholder GID, and allocates a connection if the destination is not local. */
static int mu_new_dest_prepare(struct mu_qp *qp, const struct ib_qp_attr *attr,
			       const struct mu_modify_qp_cmd *cmd, struct mu_new_dest *new)
{
	struct mu_av *av = &new->av;
	int err;

	mu_av_from_attr(av, &attr->ah_attr);
	av->hop_limit = cmd->hop_limit ?: av->hop_limit;
	if (mu_av_is_placeholder(av)) {
		memcpy(av->dgid, cmd->dgid, sizeof(av->dgid));
		av->sgid_index = cmd->sgid_index ?: av->sgid_index;
	} else if (memchr_inv(cmd->dgid, 0, sizeof(cmd->dgid)) || cmd->sgid_index) {
		return -EINVAL;
	}

	if (mu_gid_is_multicast(av->dgid))
		return mu_modify_refuse(qp, -EINVAL,
					"has ah_attr.grh.dgid %pI6c, which is not unicast",
					av->dgid);
	err = mu_av_check(qp->dev, qp->home, av, attr->dest_qp_num ?: qp->attrs.dest_qpn,
			  &new->reach);
	if (err)
		return mu_modify_refuse(qp, err,
					"has ah_attr.grh.dgid %pI6c, which GID %u cannot reach",
					av->dgid, av->sgid_index);
	if (new->reach.local)
		return 0;

	new->conn = mu_conn_create(qp, new->reach.scope.net_cookie, av);
	return new->conn ? mu_ext_attach(new->conn, av) : -ENOMEM;
}

/* Sets the destination, or changes it while idle in SQD. The caller then frees @new->conn. */
static void mu_modify_dest(struct mu_qp *qp, struct mu_new_dest *new)
{
	struct mu_qp_attrs *to = &qp->attrs;

	if (!qp->conn || !new->conn) {
		swap(qp->conn, new->conn);
		qp->tx.psn &= MU_PSN_MASK;
		if (qp->conn)
			mu_conn_start(qp);
	} else {
		mu_conn_redirect(qp, new->conn);
	}

	if (mu_qp_is_reliable(qp))
		to->transport = qp->conn ? &mu_rc_transport : &mu_local_reliable;
	else
		to->transport = qp->conn ? &mu_uc_transport : &mu_local_unreliable;
	to->av = new->av;
	to->sgid = new->reach.sgid;
	to->scope = new->reach.scope;
	qp->tx.route.generation = 0;
}

static void mu_modify_attrs(struct mu_qp *qp, const struct ib_qp_attr *attr, int mask,
			    struct mu_new_dest *new)
{
	struct mu_qp_attrs *to = &qp->attrs;

	if (mu_qp_is_datagram(qp))
		to->transport = &mu_ud_transport;
	if (mask & IB_QP_AV)
		mu_modify_dest(qp, new);
	if (mask & IB_QP_DEST_QPN)
		to->dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_QKEY)
		to->qkey = attr->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->access = attr->qp_access_flags & MU_QP_ACCESS;
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = attr->path_mtu;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_SQ_PSN)
		qp->tx.psn = attr->sq_psn & MU_PSN_MASK;
	if (mask & IB_QP_SQ_PSN && qp->conn)
		mu_conn_start(qp);
	if (mask & IB_QP_RQ_PSN)
		qp->rx.psn = attr->rq_psn & MU_PSN_MASK;
	if (qp->conn)
		mu_conn_update(qp);
}

/* Both locks are needed, since the data path can also move a QP to an error state. */
static int mu_modify_locked(struct mu_qp *qp, const struct ib_qp_attr *attr, int mask,
			    struct mu_new_dest *new)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	enum ib_qp_state was = qp->state;
	bool notify = mask & IB_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify;
	int err;

	/* The QP must not leave the error state in which mu_fail_user_qps() has put it. */
	if (qp->is_user && READ_ONCE(qp->dev->dying))
		return -EIO;
	err = mu_modify_check_step(qp, next, attr, mask);
	if (err)
		return err;

	switch (next) {
	case IB_QPS_RESET:
		new->conn = qp->conn;
		qp->conn = NULL;
		mu_qp_reset(qp);
		if (qp->kernel)
			mu_kernel_queues_reset(qp);
		break;
	case IB_QPS_ERR:
		mu_qp_set_error(qp, MU_MAX_WR);
		break;
	default:
		/* Flush all WQEs posted in SQE, even if no doorbell was rung for them. */
		if (was == IB_QPS_SQE)
			mu_qp_flush_sends(qp, MU_MAX_WR);
		mu_modify_attrs(qp, attr, mask, new);
		mu_qp_set_state(qp, next);

		if (was == IB_QPS_RTS && next == IB_QPS_SQD)
			mu_progress_drain(qp, notify);
		if (was == IB_QPS_SQD && next == IB_QPS_RTS)
			mu_qp_schedule(qp);
	}
	return 0;
}

int mu_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	bool resets = mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET;
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_new_dest new = {};
	struct mu_modify_qp_cmd cmd;
	int err;

	err = mu_modify_check_values(qp, attr, mask) ?: mu_udata_in(udata, &cmd, sizeof(cmd));
	if (!err && memchr_inv(cmd.reserved, 0, sizeof(cmd.reserved)))
		err = -EOPNOTSUPP;
	if (!err && mask & IB_QP_AV)
		err = mu_new_dest_prepare(qp, attr, &cmd, &new);
	if (err)
		goto out;

	mu_guard_enter();
	mu_progress_catch_up(qp);
	mu_guard_exit();
	if (resets || (mask & IB_QP_STATE && attr->qp_state == IB_QPS_ERR))
		mu_conn_close(qp);

	mu_progress_lock(qp);
	err = mu_modify_locked(qp, attr, mask, &new);
	mu_qp_unlock(qp);
	if (!err && (resets || mask & IB_QP_AV))
		mu_mailboxes_detach(qp);

out:
	/* Free the connection that the QP has given up, or did not take. */
	mu_conn_destroy(new.conn);
	return err;
}

int mu_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	const struct mu_qp_attrs *from = &qp->attrs;

	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = qp->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = MU_PORT,
	};

	mu_qp_lock(qp);
	mu_outbox_sync(qp);
	mu_inbox_sync(qp);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.sq_draining = qp->state == IB_QPS_SQD && qp->tx.draining,
		.cap = qp->cap,
		.port_num = MU_PORT,
		.sq_psn = qp->tx.psn & MU_PSN_MASK,
		.rq_psn = qp->rx.psn,
		.dest_qp_num = from->dest_qpn,
		.qkey = from->qkey,
		.qp_access_flags = from->access,
		.path_mtu = mu_qp_is_datagram(qp) ? READ_ONCE(qp->dev->active_mtu) : from->path_mtu,
		.max_rd_atomic = from->max_rd_atomic,
		.max_dest_rd_atomic = from->max_dest_rd_atomic,
		.min_rnr_timer = from->min_rnr_timer,
		.timeout = from->timeout,
		.retry_cnt = from->retry_cnt,
		.rnr_retry = from->rnr_retry,
	};
	if (from->path_mtu)
		mu_av_to_attr(&from->av, &attr->ah_attr);
	mu_qp_unlock(qp);

	/* Any user can query with no mask, by "rdma resource". PSNs would help to forge packets. */
	if (!mask && !mu_current_may_act_for(&qp->creator)) {
		attr->sq_psn = 0;
		attr->rq_psn = 0;
	}
	return 0;
}
