// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, modifying and destroying SRQs. */
#include "monitor/hooks.h"

/* The checker grants no more than was @asked for. The other tags are never free. */
static void mu_srq_shrink(struct mu_queue *queue, const struct ibv_srq_attr *asked)
{
	queue->limit = asked->max_wr;
	queue->max_sge = asked->max_sge;
	memset(queue->busy + queue->limit, true, queue->depth - queue->limit);
}

struct ibv_srq *mu_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct { VERBS_CMD(create_srq); } cmd;
	struct { VERBS_RESP(create_srq); struct mu_create_srq_resp mu; } resp;
	struct mu_srq *srq = calloc(1, sizeof(*srq));
	struct ibv_srq_attr asked = attr->attr;
	int err;

	if (!srq)
		return NULL;

	err = ibv_cmd_create_srq(pd, &srq->ibv, attr, &cmd, sizeof(cmd), &resp, sizeof(resp));
	if (err)
		return mu_fail(srq, err);

	srq->creator = mu_this_process();
	srq->id = resp.mu.id;
	err = mu_map(pd->context, &resp.mu.map, &srq->map);
	if (err)
		goto err_destroy;

	err = mu_queue_init(&srq->queue, pd, &srq->map, &resp.mu.fifo, attr->attr.max_sge, true);
	if (!err && to_mu_context(pd->context)->checks) {
		mu_srq_shrink(&srq->queue, &asked);
		attr->attr = asked;
	}
	err = err ?: mu_monitor_add_srq(&srq->queue);
	if (!err)
		return &srq->ibv;

	mu_queue_free(&srq->queue);
	mu_unmap(&srq->map);
err_destroy:
	ibv_cmd_destroy_srq(&srq->ibv);
	return mu_fail(srq, err);
}

int mu_modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask)
{
	struct { VERBS_CMD(modify_srq); } cmd;

	if (mu_inherited(to_mu_srq(ibv)->creator))
		return errno = EPERM;
	return ibv_cmd_modify_srq(ibv, attr, mask, &cmd, sizeof(cmd));
}

int mu_query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr)
{
	struct { VERBS_CMD(query_srq); } cmd;
	int err = ibv_cmd_query_srq(ibv, attr, &cmd, sizeof(cmd));

	if (err)
		return err;
	attr->max_wr = to_mu_srq(ibv)->queue.limit;
	attr->max_sge = to_mu_srq(ibv)->queue.max_sge;
	return 0;
}

int mu_destroy_srq(struct ibv_srq *ibv)
{
	struct mu_srq *srq = to_mu_srq(ibv);
	int err;

	if (mu_inherited(srq->creator))
		return 0;

	err = ibv_cmd_destroy_srq(ibv);
	if (err)
		return err;
	mu_monitor_remove_queue(&srq->queue);
	mu_queue_free(&srq->queue);
	mu_unmap(&srq->map);
	free(srq);
	return 0;
}
