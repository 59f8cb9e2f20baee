// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, modifying and destroying SRQs. */
#include "mailbox.h"
#include "monitor/hooks.h"

#define MU_SRQ_INIT_ATTRS (IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |	\
			   IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)

static enum ibv_srq_type mu_srq_type(const struct ibv_srq_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? attr->srq_type : IBV_SRQT_BASIC;
}

static int mu_srq_check(struct ibv_context *context, const struct ibv_srq_init_attr_ex *attr)
{
	enum ibv_srq_type type = mu_srq_type(attr);

	if (attr->comp_mask & ~MU_SRQ_INIT_ATTRS || (type != IBV_SRQT_BASIC && type != IBV_SRQT_XRC))
		return EOPNOTSUPP;
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd || attr->pd->context != context)
		return EINVAL;
	if (type == IBV_SRQT_BASIC)
		return 0;
	if (attr->comp_mask != MU_SRQ_INIT_ATTRS || !attr->cq || attr->cq->context != context)
		return EINVAL;
	return mu_inherited(to_mu_cq(attr->cq)->creator) ? EPERM : mu_xrcd_check(context, attr->xrcd);
}

static void mu_srq_free(struct mu_srq *srq)
{
	mu_queue_free(&srq->queue);
	mu_unmap(&srq->map);
	mu_unmap(&srq->resized_map);
	free(srq->target);
	free(srq);
}

/* Sets up the process's side of @srq, which the kernel has created as @attr says. */
static int mu_srq_init(struct mu_srq *srq, const struct mu_create_srq_resp *resp,
		       const struct ibv_srq_attr *asked, struct ibv_srq_init_attr_ex *attr)
{
	int err = mu_map(attr->pd->context, &resp->map, &srq->map);

	if (err)
		return err;
	srq->id = resp->id;
	srq->creator = mu_this_process();
	err = mu_queue_init(&srq->queue, attr->pd, &srq->map, &resp->fifo, attr->attr.max_sge, true);
	/* The checker grants no more than was asked for. */
	if (!err && to_mu_context(attr->pd->context)->checks) {
		srq->queue.limit = asked->max_wr;
		srq->queue.max_sge = asked->max_sge;
		attr->attr = *asked;
	}
	return err ?: mu_monitor_add_srq(&srq->queue);
}

struct ibv_srq *mu_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct { VERBS_CMD(create_xsrq); struct mu_create_srq_cmd mu; } cmd = {};
	struct { VERBS_RESP(create_srq); struct mu_create_srq_resp mu; } resp;
	struct ibv_srq_attr asked = attr->attr;
	int err = mu_srq_check(context, attr);
	struct mu_srq *srq = err ? NULL : calloc(1, sizeof(*srq));

	if (!srq)
		return mu_fail(NULL, err ?: ENOMEM);
	if (mu_srq_type(attr) == IBV_SRQT_XRC) {
		srq->target = mu_target_alloc(context);
		if (!srq->target)
			return mu_fail(srq, ENOMEM);
		srq->target->receives = &srq->queue;
		cmd.mu.cookie = (uintptr_t)srq->target;
	}

	err = ibv_cmd_create_srq_ex(context, &srq->verbs, attr, &cmd, sizeof(cmd), &resp,
				    sizeof(resp));
	if (!err) {
		srq->verbs.srq.srq_context = attr->srq_context;
		srq->verbs.srq.pd = attr->pd;
		err = mu_srq_init(srq, &resp.mu, &asked, attr);
		if (!err) {
			mu_cq_add_demand(srq->target ? attr->cq : NULL, srq->queue.first_tags);
			return &srq->verbs.srq;
		}
		ibv_cmd_destroy_srq(&srq->verbs.srq);
	}
	mu_srq_free(srq);
	return mu_fail(NULL, err);
}

struct ibv_srq *mu_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = attr->srq_context,
		.attr = attr->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = mu_create_srq_ex(pd->context, &extended);

	if (srq)
		attr->attr = extended.attr;
	return srq;
}

int mu_get_srq_num(struct ibv_srq *ibv, uint32_t *number)
{
	const struct mu_srq *srq = to_mu_srq(ibv);

	if (!srq->target)
		return EOPNOTSUPP;
	*number = srq->id;
	return 0;
}

static int mu_srq_grow_step(struct mu_srq *srq, uint32_t max_wr, enum mu_resize_step step,
			    struct mu_resize_resp *resp)
{
	struct { VERBS_CMD(modify_srq); struct mu_modify_srq_cmd mu; } cmd = {
		.mu = { .resize.step = step, .response = (uintptr_t)resp },
	};
	struct ibv_srq_attr attr = { .max_wr = max_wr };

	return ibv_cmd_modify_srq(&srq->verbs.srq, &attr, IBV_SRQ_MAX_WR, &cmd, sizeof(cmd));
}

/* The kernel goes on taking receives from the old slots, so those are copied and not moved. */
static int mu_srq_grow(struct mu_srq *srq, uint32_t max_wr)
{
	struct mu_queue *queue = &srq->queue;
	struct mu_resize_resp resp = {};
	struct mu_map map;
	int err;

	if (!queue->more_tags)
		queue->more_tags = calloc(MU_MAX_TAGS - queue->first_tags, sizeof(struct mu_tag));
	if (!queue->more_tags)
		return ENOMEM;
	mu_mailboxes_leave_srq(srq);
	err = mu_srq_grow_step(srq, max_wr, MU_RESIZE_PREPARE, &resp) ?:
	      mu_map(srq->verbs.srq.context, &resp.map, &map);
	if (err)
		return err;

	for (uint32_t index = queue->head - queue->depth; index != queue->head; index++)
		memcpy(map.base + (size_t)(index & (resp.fifo.depth - 1)) * queue->stride,
		       mu_queue_at(queue, index), queue->stride);
	err = mu_srq_grow_step(srq, max_wr, MU_RESIZE_COMMIT, NULL);
	if (err) {
		mu_unmap(&map);
		return err;
	}

	mu_unmap(&srq->resized_map);
	srq->resized_map = map;
	queue->slots = map.base;
	queue->depth = resp.fifo.depth;
	return 0;
}

static int mu_srq_resize(struct mu_srq *srq, uint32_t max_wr)
{
	struct mu_queue *queue = &srq->queue;
	uint32_t posted = 0;
	int err;

	for (uint32_t tag = 0; tag < queue->depth; tag++)
		posted += __atomic_load_n(&mu_queue_tag_at(queue, tag)->busy, __ATOMIC_RELAXED);
	if (!max_wr || max_wr < posted || max_wr > MU_MAX_TAGS)
		return EINVAL;

	err = max_wr > queue->depth ? mu_srq_grow(srq, max_wr) : 0;
	if (!err)
		queue->limit = to_mu_context(srq->verbs.srq.context)->checks ? max_wr : queue->depth;
	return err;
}

int mu_modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask)
{
	struct { VERBS_CMD(modify_srq); } cmd;
	struct mu_srq *srq = to_mu_srq(ibv);
	int err = 0;

	if (mu_inherited(srq->creator))
		return errno = EPERM;
	if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return errno = EOPNOTSUPP;

	mu_lock(&srq->queue.lock);
	mu_monitor_pause_srq(&srq->queue);
	if (mask & IBV_SRQ_LIMIT &&
	    attr->srq_limit > (mask & IBV_SRQ_MAX_WR ? attr->max_wr : srq->queue.limit))
		err = EINVAL;
	if (!err && mask & IBV_SRQ_MAX_WR)
		err = mu_srq_resize(srq, attr->max_wr);
	if (!err && mask & IBV_SRQ_MAX_WR)
		attr->max_wr = srq->queue.limit;
	mu_monitor_resume_srq(&srq->queue);
	mu_unlock(&srq->queue.lock);

	if (!err && mask & IBV_SRQ_LIMIT)
		err = ibv_cmd_modify_srq(ibv, attr, IBV_SRQ_LIMIT, &cmd, sizeof(cmd));
	return err ? (errno = err) : 0;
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
	if (srq->target) {
		mu_cq_purge(srq->verbs.cq, srq->target);
		mu_cq_add_demand(srq->verbs.cq, -(int64_t)srq->queue.first_tags);
	}
	mu_monitor_remove_queue(&srq->queue);
	mu_srq_free(srq);
	return 0;
}
