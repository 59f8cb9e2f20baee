// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making, changing and destroying queue pairs. */
#include "provider.h"

#define MU_PSN_MASK 0xffffff

static int mu_queue_init(struct mu_queue *queue, const struct mu_map *map,
			 const struct mu_fifo_info *info, uint32_t max_sge)
{
	queue->ctrl = (struct mu_fifo_ctrl *)(map->base + info->ctrl_offset);
	queue->slots = map->base + info->slots_offset;
	queue->depth = info->depth;
	queue->stride = info->stride;
	queue->max_sge = max_sge;
	queue->wr_ids = calloc(info->depth, sizeof(*queue->wr_ids));
	return queue->wr_ids ? 0 : ENOMEM;
}

static void mu_qp_unmap(struct mu_qp *qp)
{
	mu_unmap(&qp->map);
	free(qp->sq.wr_ids);
	free(qp->rq.wr_ids);
}

static int mu_qp_map(struct mu_qp *qp, const struct mu_create_qp_resp *resp,
		     const struct ibv_qp_cap *cap)
{
	struct ibv_context *context = qp->verbs.qp.context;
	int err = mu_map(context, &resp->map, &qp->map);

	if (err)
		return err;

	qp->max_inline = cap->max_inline_data;
	qp->doorbell = to_mu_context(context)->doorbell;
	err = mu_queue_init(&qp->sq, &qp->map, &resp->sq, cap->max_send_sge);
	if (!err)
		err = mu_queue_init(&qp->rq, &qp->map, &resp->rq, cap->max_recv_sge);
	if (err)
		mu_qp_unmap(qp);
	return err;
}

struct ibv_qp *mu_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct { VERBS_CMD(create_qp); struct mu_create_qp_cmd mu; } cmd = {};
	struct { VERBS_RESP(create_qp); struct mu_create_qp_resp mu; } resp;
	struct mu_qp *qp;
	int err;

	/* The library would follow a null pointer, or take another context's handle. */
	if (!attr->send_cq || attr->send_cq->context != pd->context ||
	    !attr->recv_cq || attr->recv_cq->context != pd->context)
		return mu_fail(NULL, EINVAL);

	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	cmd.mu.cookie = (uintptr_t)qp;
	err = ibv_cmd_create_qp(pd, &qp->verbs.qp, attr, &cmd, sizeof(cmd), &resp, sizeof(resp));
	if (err)
		return mu_fail(qp, err);

	err = mu_qp_map(qp, &resp.mu, &attr->cap);
	if (err) {
		ibv_cmd_destroy_qp(&qp->verbs.qp);
		return mu_fail(qp, err);
	}
	return &qp->verbs.qp;
}

static void mu_qp_purge(struct mu_qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.qp;

	mu_cq_purge(ibv->send_cq, qp);
	if (ibv->recv_cq != ibv->send_cq)
		mu_cq_purge(ibv->recv_cq, qp);
}

int mu_destroy_qp(struct ibv_qp *ibv)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	int err = ibv_cmd_destroy_qp(ibv);

	if (err)
		return err;
	mu_qp_purge(qp);
	mu_qp_unmap(qp);
	free(qp);
	return 0;
}

/* The kernel has passed over all that was posted; those slots are free. */
static void mu_queue_reset(struct mu_queue *queue)
{
	__atomic_store_n(&queue->tail, __atomic_load_n(&queue->ctrl->consumer, __ATOMIC_RELAXED),
			 __ATOMIC_RELAXED);
}

int mu_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct { VERBS_EX_CMD(modify_qp); struct mu_modify_qp_cmd mu; } cmd = {};
	struct ib_uverbs_ex_modify_qp_resp resp;
	struct mu_qp *qp = to_mu_qp(ibv);
	struct ibv_qp_attr for_core = {};
	bool replaced = false;
	int err;

	/* Programs built before rate_limit was added pass a shorter structure. */
	if (mask & IBV_QP_RATE_LIMIT)
		return EOPNOTSUPP;
	memcpy(&for_core, attr, offsetof(struct ibv_qp_attr, rate_limit));

	/* The core masks these too, but logs a warning each time. */
	for_core.sq_psn &= MU_PSN_MASK;
	for_core.rq_psn &= MU_PSN_MASK;

	if (mask & IBV_QP_AV) {
		err = mu_path_prepare(ibv->context, &for_core.ah_attr, &replaced);
		if (err)
			return errno = err;
		cmd.mu.hop_limit = attr->ah_attr.grh.hop_limit;
		if (replaced)
			memcpy(cmd.mu.dgid, &attr->ah_attr.grh.dgid, sizeof(cmd.mu.dgid));
	}

	err = ibv_cmd_modify_qp_ex(ibv, &for_core, mask, &cmd, sizeof(cmd), &resp, sizeof(resp));
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		mu_qp_purge(qp);
		mu_queue_reset(&qp->sq);
		mu_queue_reset(&qp->rq);
	}
	return err;
}

int mu_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		struct ibv_qp_init_attr *init)
{
	struct { VERBS_CMD(query_qp); } cmd;

	return ibv_cmd_query_qp(ibv, attr, mask, init, &cmd, sizeof(cmd));
}
