// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, resizing and destroying CQs. */
#include "mailbox.h"
#include "monitor/hooks.h"

static struct mu_cq_slots mu_cq_slots(const struct mu_map *map, const struct mu_fifo_info *info)
{
	return (struct mu_cq_slots){ map->base + info->slots_offset, info->depth, info->stride };
}

struct ibv_cq_ex *mu_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct { VERBS_EX_CMD(create_cq); struct mu_create_cq_cmd mu; } cmd = {
		.mu.flags = (attr->channel ? 0 : MU_CREATE_CQ_POLL_ONLY) |
			    (to_mu_context(context)->checks ? MU_CREATE_CQ_EXACT : 0),
	};
	struct { VERBS_EX_RESP(create_cq); struct mu_create_cq_resp mu; } resp;
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	bool has_parent = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD;
	struct mu_cq *cq;
	int err;

	if (attr->wc_flags & ~(IBV_WC_STANDARD_FLAGS | MU_WC_TIMESTAMPS) ||
	    flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
		return mu_fail(NULL, EOPNOTSUPP);
	if (has_parent && (!attr->parent_domain || !to_mu_pd(attr->parent_domain)->parent.pd))
		return mu_fail(NULL, EINVAL);

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	err = ibv_cmd_create_cq_ex(context, attr, &cq->verbs, &cmd, sizeof(cmd), &resp,
				   sizeof(resp), 0);
	if (err)
		return mu_fail(cq, err);

	err = mu_map(context, &resp.mu.map, &cq->map);
	if (err) {
		ibv_cmd_destroy_cq(&cq->verbs.cq);
		return mu_fail(cq, err);
	}

	cq->creator = mu_this_process();
	cq->ctrl = (struct mu_cq_ctrl *)(cq->map.base + resp.mu.fifo.ctrl_offset);
	cq->first = mu_cq_slots(&cq->map, &resp.mu.fifo);
	cq->slots = cq->first;
	cq->mbox.pool = to_mu_context(context)->mbox.pool;
	if (has_parent) {
		cq->parent = attr->parent_domain;
		mu_pd_get(cq->parent);
	}
	cq->lock.single_thread = flags || (has_parent && to_mu_pd(cq->parent)->parent.td);
	err = mu_monitor_add_cq(cq);
	if (err) {
		mu_destroy_cq(&cq->verbs.cq);
		return mu_fail(NULL, err);
	}
	mu_poll_extend(cq, attr->wc_flags);
	return &cq->verbs.cq_ex;
}

struct ibv_cq *mu_create_cq(struct ibv_context *context, int cqe,
			    struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = cqe, .channel = channel, .comp_vector = vector };

	return ibv_cq_ex_to_cq(mu_create_cq_ex(context, &attr));
}

int mu_modify_cq(struct ibv_cq *ibv, struct ibv_modify_cq_attr *attr)
{
	struct { VERBS_EX_CMD(modify_cq); } cmd = {};

	if (mu_inherited(to_mu_cq(ibv)->creator))
		return errno = EPERM;
	return ibv_cmd_modify_cq(ibv, attr, &cmd, sizeof(cmd));
}

int mu_destroy_cq(struct ibv_cq *ibv)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	int err;

	if (mu_inherited(cq->creator))
		return 0;

	err = ibv_cmd_destroy_cq(ibv);
	if (err)
		return err;
	mu_monitor_remove_cq(cq);
	if (cq->parent)
		mu_pd_put(cq->parent);
	mu_unmap(&cq->resized_map);
	mu_unmap(&cq->map);
	free(cq);
	return 0;
}

/* Copies the CQE at index @from of @slots to index @to of @into, which may be the same ring. */
static void mu_cq_move(const struct mu_cq_slots *into, uint32_t to, const struct mu_cq_slots *slots,
		       uint32_t from)
{
	struct mu_cqe *cqe = mu_cq_slot(into, to);

	memcpy(cqe, mu_cq_slot(slots, from), slots->stride);
	cqe->generation = mu_cq_generation(into, to);
}

static int mu_resize_step(struct mu_cq *cq, int cqe, enum mu_resize_step step,
			  struct mu_resize_resp *result)
{
	struct { VERBS_CMD(resize_cq); struct mu_resize_cmd mu; } cmd = { .mu.step = step };
	struct { VERBS_RESP(resize_cq); struct mu_resize_resp mu; } resp = {};
	int err = ibv_cmd_resize_cq(&cq->verbs.cq, cqe, &cmd, sizeof(cmd), &resp, sizeof(resp));

	*result = resp.mu;
	return err;
}

static int mu_resize_locked(struct mu_cq *cq, int cqe)
{
	struct mu_resize_resp resp;
	struct mu_cq_slots slots;
	struct mu_map map;
	uint32_t index;
	int err;

	err = mu_resize_step(cq, cqe, MU_RESIZE_PREPARE, &resp) ?:
	      mu_map(cq->verbs.cq.context, &resp.map, &map);
	if (err)
		return err;

	slots = mu_cq_slots(&map, &resp.fifo);
	for (index = cq->consumer; index != cq->consumer + slots.depth; index++)
		mu_cq_slot(&slots, index)->generation = !mu_cq_generation(&slots, index);

	/* Stop lockless polls before the kernel writes to the new slots. Pairs with fence (I). */
	__atomic_store_n(&cq->needs_lock, true, __ATOMIC_SEQ_CST);
	err = mu_resize_step(cq, cqe, MU_RESIZE_COMMIT, &resp);
	if (err) {
		mu_unmap(&map);
		return err;
	}

	for (index = cq->consumer; mu_cq_entry(&cq->slots, index); index++)
		mu_cq_move(&slots, index, &cq->slots, index);
	mu_unmap(&cq->resized_map);
	cq->resized_map = map;
	cq->slots = slots;
	return 0;
}

int mu_resize_cq(struct ibv_cq *ibv, int cqe)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	int err;

	if (mu_inherited(cq->creator))
		return errno = EPERM;

	mu_lock(&cq->lock);
	/* The CQEs that mailboxes hold back must fit in the new size too. */
	mu_mailboxes_close(cq);
	mu_monitor_pause(cq, NULL);
	err = mu_resize_locked(cq, cqe);
	mu_monitor_resume(cq);
	mu_unlock(&cq->lock);
	return err ? (errno = err) : 0;
}

/*
 * Removes the CQEs of @qp, which must produce no more of them. The other CQEs move towards
 * the producer, so that the freed slots go back to the kernel.
 */
void mu_cq_purge(struct ibv_cq *ibv, const struct mu_qp *qp)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	uint32_t from, to;

	mu_lock(&cq->lock);
	mu_monitor_pause(cq, qp);
	from = cq->consumer;
	while (mu_cq_entry(&cq->slots, from))
		from++;

	for (to = from; from != cq->consumer;) {
		const struct mu_cqe *cqe = mu_cq_slot(&cq->slots, --from);

		if (mu_cqe_qp(cqe) == qp) {
			mu_monitor_discard(cqe);
			mu_cqe_release(cqe);
		} else if (--to != from) {
			mu_cq_move(&cq->slots, to, &cq->slots, from);
		}
	}
	mu_cq_consume(cq, to);
	mu_monitor_resume(cq);
	mu_unlock(&cq->lock);
}
