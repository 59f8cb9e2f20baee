// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, modifying and destroying QPs. */
#include "lid.h"
#include "mailbox.h"
#include "monitor/hooks.h"
#include "refuse_post.h"

#define MU_PSN_MASK 0xffffff

#define MU_QP_INIT_ATTRS (IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |	\
			  IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | IBV_QP_INIT_ATTR_XRCD)

static void mu_qp_unmap(struct mu_qp *qp)
{
	mu_queue_free(&qp->sq);
	mu_queue_free(&qp->rq);
	mu_unmap(&qp->map);
}

static int mu_qp_map(struct mu_qp *qp, const struct mu_create_qp_resp *resp,
		     const struct ibv_qp_cap *cap)
{
	struct ibv_qp *ibv = &qp->verbs.qp;
	int err = mu_map(ibv->context, &resp->map, &qp->map);

	if (err)
		return err;

	qp->max_inline = cap->max_inline_data;
	qp->doorbell = to_mu_context(ibv->context)->doorbell;
	qp->receives = ibv->srq ? &to_mu_srq(ibv->srq)->queue : &qp->rq;
	err = mu_queue_init(&qp->sq, ibv->pd, &qp->map, &resp->sq, cap->max_send_sge, false);
	if (ibv->qp_type == IBV_QPT_XRC_SEND)
		mu_queue_init_absent(&qp->rq);
	else if (!err)
		err = mu_queue_init(&qp->rq, ibv->pd, &qp->map, &resp->rq, cap->max_recv_sge, false);
	if (err)
		mu_qp_unmap(qp);
	return err;
}

static uint32_t mu_qp_opcodes(enum ibv_qp_type type)
{
	switch (type) {
	case IBV_QPT_RC:
	case IBV_QPT_XRC_SEND:
		return MU_OPS_RC;
	case IBV_QPT_UC:
		return MU_OPS_UC;
	case IBV_QPT_UD:
		return MU_OPS_UD;
	default:
		return 0;
	}
}

/* The bits of send_ops_flags match the opcodes, except for the two that RC got last. */
static uint64_t mu_qp_send_ops(enum ibv_qp_type type)
{
	uint64_t opcodes = mu_qp_opcodes(type), late = 0;

#if MU_RDMA_CORE >= 44
	late |= IBV_QP_EX_WITH_ATOMIC_WRITE;
#endif
#if MU_RDMA_CORE >= 45
	late |= IBV_QP_EX_WITH_FLUSH;
#endif
	return opcodes & 1U << MU_OP_FLUSH ? (opcodes & ((1U << MU_OP_FLUSH) - 1)) | late : opcodes;
}

static int mu_qp_check_flags(const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->comp_mask & ~MU_QP_INIT_ATTRS ||
	    (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags))
		return EOPNOTSUPP;
	if (attr->qp_type == IBV_QPT_XRC_RECV)
		return 0;
	return !mu_qp_opcodes(attr->qp_type) ||
	       (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
		attr->send_ops_flags & ~mu_qp_send_ops(attr->qp_type)) ? EOPNOTSUPP : 0;
}

static int mu_qp_check_objects(struct ibv_context *context, const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_cq *recv_cq = attr->qp_type == IBV_QPT_XRC_SEND ? attr->send_cq : attr->recv_cq;

	/* libibverbs would follow a null pointer, or use another context's handle. */
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context ||
	    !attr->send_cq || attr->send_cq->context != context ||
	    !recv_cq || recv_cq->context != context || (attr->srq && attr->srq->context != context))
		return EINVAL;
	if (mu_inherited(to_mu_cq(attr->send_cq)->creator) ||
	    mu_inherited(to_mu_cq(recv_cq)->creator) ||
	    (attr->srq && mu_inherited(to_mu_srq(attr->srq)->creator)))
		return EPERM;
	return 0;
}

static uint64_t mu_qp_features(const struct mu_context *context)
{
	bool mailbox = MU_HAS_ALIASES && context->mbox.mode != MU_MAILBOXES_OFF &&
		       !mu_inherited(context->creator);

	return (mailbox ? MU_QP_FEATURE_MAILBOX : 0) |
	       (context->infiniband ? MU_QP_FEATURE_SOURCE : 0);
}

static struct ibv_qp_cap mu_qp_cap(const struct mu_qp *qp)
{
	bool srq = qp->verbs.qp.srq;

	return (struct ibv_qp_cap){ qp->sq.limit, srq ? 0 : qp->rq.limit, qp->sq.max_sge,
				    qp->rq.max_sge, qp->max_inline };
}

/* The checker grants no more than was @asked for. */
static void mu_qp_shrink(struct mu_qp *qp, const struct ibv_qp_cap *asked)
{
	qp->sq.limit = asked->max_send_wr;
	qp->sq.max_sge = asked->max_send_sge;
	qp->max_inline = asked->max_inline_data;
	if (qp->verbs.qp.srq || !qp->rq.depth)
		return;
	qp->rq.limit = asked->max_recv_wr;
	qp->rq.max_sge = asked->max_recv_sge;
}

struct ibv_qp *mu_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct { VERBS_EX_CMD(create_qp); struct mu_create_qp_cmd mu; } cmd = {};
	struct { VERBS_EX_RESP(create_qp); struct mu_create_qp_resp mu; } resp = {};
	struct ibv_qp_init_attr_ex for_kernel = {};
	int err = mu_qp_check_flags(attr);
	struct mu_qp *qp;

	if (!err && attr->qp_type == IBV_QPT_XRC_RECV)
		return mu_create_target(context, attr);

	/* A caller's structure may end after the last member that comp_mask names. */
	memcpy(&for_kernel, attr, offsetof(struct ibv_qp_init_attr_ex, xrcd));
	for_kernel.comp_mask &= IBV_QP_INIT_ATTR_PD;
	if (attr->qp_type == IBV_QPT_XRC_SEND) {
		for_kernel.recv_cq = NULL;
		for_kernel.srq = NULL;
	}
	err = err ?: mu_qp_check_objects(context, &for_kernel);
	if (err)
		return mu_fail(NULL, err);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	mu_monitor_shape_qp(context, &for_kernel);
	cmd.mu.cookie = (uintptr_t)qp;
	cmd.mu.features = mu_qp_features(to_mu_context(context));
	err = ibv_cmd_create_qp_ex2(context, &qp->verbs, &for_kernel, &cmd, sizeof(cmd), &resp,
				    sizeof(resp));
	if (err)
		return mu_fail(qp, err);

	err = mu_qp_map(qp, &resp.mu, &for_kernel.cap);
	if (err) {
		ibv_cmd_destroy_qp(&qp->verbs.qp);
		return mu_fail(qp, err);
	}

	qp->opcodes = mu_qp_opcodes(attr->qp_type);
	qp->creator = mu_this_process();
	qp->signal_all = attr->sq_sig_all;
	qp->mbox.enabled = resp.mu.features & MU_QP_FEATURE_MAILBOX;
	mu_qp_add_demand(qp);
	if (to_mu_context(context)->checks)
		mu_qp_shrink(qp, &attr->cap);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		mu_batch_extend(qp);

	err = mu_monitor_add_qp(qp);
	if (err) {
		mu_destroy_qp(&qp->verbs.qp);
		return mu_fail(NULL, err);
	}
	attr->cap = mu_qp_cap(qp);
	return &qp->verbs.qp;
}

struct ibv_qp *mu_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {};
	struct ibv_qp *qp;

	/*
	 * The plain structure is a prefix of the extended one, but its padding overlays
	 * comp_mask.
	 */
	memcpy(&extended, attr, sizeof(*attr));
	extended.comp_mask = IBV_QP_INIT_ATTR_PD;
	extended.pd = pd;

	qp = mu_create_qp_ex(pd->context, &extended);
	if (qp)
		attr->cap = extended.cap;
	return qp;
}

static void mu_qp_purge(struct mu_qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.qp;

	if (ibv->send_cq)
		mu_cq_purge(ibv->send_cq, qp);
	if (ibv->recv_cq && ibv->recv_cq != ibv->send_cq)
		mu_cq_purge(ibv->recv_cq, qp);

	/* Unmap last, since polling one of the purged CQEs could have mapped an inbox. */
	mu_mailbox_unmap(qp, false);
	mu_mailbox_unmap(qp, true);
}

int mu_destroy_qp(struct ibv_qp *ibv)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	int err;

	if (mu_inherited(qp->creator))
		return 0;

	mu_monitor_catch_up(ibv->context);
	err = ibv_cmd_destroy_qp(ibv);
	if (err)
		return err;
	mu_qp_purge(qp);
	mu_qp_remove_demand(qp);
	mu_monitor_remove_queue(&qp->sq);
	mu_monitor_remove_queue(&qp->rq);
	mu_qp_unmap(qp);
	free(qp);
	return 0;
}

/* After a reset the kernel has skipped every posted WQE, so all slots are free. */
static void mu_queue_reset(struct mu_queue *queue)
{
	__atomic_store_n(&queue->tail, __atomic_load_n(&queue->ctrl->consumer, __ATOMIC_RELAXED),
			 __ATOMIC_RELAXED);
}

static void mu_qp_modified(struct mu_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	mu_inbox_wait(qp);
	if (mask & IBV_QP_DEST_QPN)
		qp->mbox.dest_qpn = attr->dest_qp_num;
	if (mask & IBV_QP_AV) {
		qp->by_lid = !attr->ah_attr.is_global;
		qp->dlid = attr->ah_attr.dlid;
	}
	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		qp->by_lid = false;
		qp->dlid = 0;
		mu_qp_purge(qp);
		mu_queue_reset(&qp->sq);
		mu_queue_reset(&qp->rq);
	}
	mu_monitor_modified(qp, attr, mask);

	mu_outbox_init(qp);
	if (mask & IBV_QP_AV && qp->mbox.enabled &&
	    mu_qp_context(qp)->mbox.mode == MU_MAILBOXES_ALWAYS)
		mu_mailbox_map(qp, false);
}

static int mu_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct { VERBS_EX_CMD(modify_qp); struct mu_modify_qp_cmd mu; } cmd = {};
	struct ib_uverbs_ex_modify_qp_resp resp;
	struct ibv_qp_attr for_core = {};
	bool replaced = false;
	int err;

	/* libibverbs' ABI lets a caller's structure end before rate_limit, so read no further. */
	if (mask & IBV_QP_RATE_LIMIT)
		return EOPNOTSUPP;
	memcpy(&for_core, attr, offsetof(struct ibv_qp_attr, rate_limit));

	/* The RDMA core masks the PSNs too, but logs a warning each time. */
	for_core.sq_psn &= MU_PSN_MASK;
	for_core.rq_psn &= MU_PSN_MASK;

	if (mask & IBV_QP_AV) {
		struct ibv_global_route grh;

		if (mu_lid_route(ibv->context, &for_core.ah_attr))
			return EINVAL;
		grh = for_core.ah_attr.grh;
		cmd.mu.hop_limit = grh.hop_limit;
		err = mu_path_prepare(ibv->context, &for_core.ah_attr, &replaced);
		if (err)
			return err;
		if (replaced)
			memcpy(cmd.mu.dgid, &grh.dgid, sizeof(cmd.mu.dgid));
		if (grh.sgid_index != for_core.ah_attr.grh.sgid_index)
			cmd.mu.sgid_index = grh.sgid_index;
	}

	return ibv_cmd_modify_qp_ex(ibv, &for_core, mask, &cmd, sizeof(cmd), &resp, sizeof(resp));
}

int mu_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	int err;

	if (mu_inherited(to_mu_qp(ibv)->creator))
		return errno = mu_refuse_inherited(ibv->context);

	mu_monitor_catch_up(ibv->context);
	err = mu_qp_modify(ibv, attr, mask);
	if (err) {
		mu_explain_refusal(to_mu_qp(ibv), attr, mask, err);
		return errno = err;
	}
	mu_qp_modified(to_mu_qp(ibv), attr, mask);
	return 0;
}

int mu_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init)
{
	const struct mu_qp *qp = to_mu_qp(ibv);
	struct { VERBS_CMD(query_qp); } cmd;
	int err = ibv_cmd_query_qp(ibv, attr, mask, init, &cmd, sizeof(cmd));

	if (err)
		return err;

	/* The kernel knows neither what the checker has granted, nor LIDs. */
	attr->cap = mu_qp_cap(qp);
	init->cap = attr->cap;
	init->sq_sig_all = qp->signal_all;
	if (to_mu_context(ibv->context)->infiniband) {
		attr->ah_attr.is_global &= !qp->by_lid;
		attr->ah_attr.dlid = qp->dlid;
	}
	return 0;
}

int mu_attach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	if (mu_inherited(to_mu_qp(ibv)->creator))
		return errno = EPERM;
	return ibv_cmd_attach_mcast(ibv, gid, lid);
}

int mu_detach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, uint16_t lid)
{
	return mu_inherited(to_mu_qp(ibv)->creator) ? 0 : ibv_cmd_detach_mcast(ibv, gid, lid);
}
