// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. Polling and arming never enter the kernel. */
#include "provider.h"

/* Where adapters report an IPv4 datagram, and where UCX looks. */
#define MU_WC_SL_IPV4 2

struct ibv_cq *mu_create_cq(struct ibv_context *context, int cqe,
			    struct ibv_comp_channel *channel, int vector)
{
	struct { VERBS_CMD(create_cq); struct mu_create_cq_cmd mu; } cmd = {
		.mu.flags = channel ? 0 : MU_CREATE_CQ_POLL_ONLY,
	};
	struct { VERBS_RESP(create_cq); struct mu_create_cq_resp mu; } resp;
	struct mu_cq *cq = calloc(1, sizeof(*cq));
	int err;

	if (!cq)
		return NULL;

	err = ibv_cmd_create_cq(context, cqe, channel, vector, &cq->ibv, &cmd, sizeof(cmd), &resp,
				sizeof(resp));
	if (err)
		return mu_fail(cq, err);

	err = mu_map(context, &resp.mu.map, &cq->map);
	if (err) {
		ibv_cmd_destroy_cq(&cq->ibv);
		return mu_fail(cq, err);
	}

	cq->ctrl = (struct mu_cq_ctrl *)(cq->map.base + resp.mu.fifo.ctrl_offset);
	cq->slots = cq->map.base + resp.mu.fifo.slots_offset;
	cq->depth = resp.mu.fifo.depth;
	cq->stride = resp.mu.fifo.stride;
	return &cq->ibv;
}

int mu_destroy_cq(struct ibv_cq *ibv)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	int err = ibv_cmd_destroy_cq(ibv);

	if (err)
		return err;
	mu_unmap(&cq->map);
	free(cq);
	return 0;
}

static inline struct mu_cqe *mu_cq_slot(const struct mu_cq *cq, uint32_t index)
{
	return (struct mu_cqe *)(cq->slots + (size_t)(index & (cq->depth - 1)) * cq->stride);
}

/* Returns the entry for @index if it has been written, or NULL. */
static inline struct mu_cqe *mu_cq_entry(const struct mu_cq *cq, uint32_t index)
{
	struct mu_cqe *cqe = mu_cq_slot(cq, index);

	/* (F), pairs with (E). */
	return __atomic_load_n(&cqe->generation, __ATOMIC_ACQUIRE) == !(index & cq->depth) ?
	       cqe : NULL;
}

static inline void mu_cq_consume(struct mu_cq *cq, uint32_t index)
{
	__atomic_store_n(&cq->consumer, index, __ATOMIC_RELAXED);
	/* (G), pairs with (H). */
	__atomic_store_n(&cq->ctrl->consumer, index, __ATOMIC_RELEASE);
}

static inline void mu_wc_fill(struct ibv_wc *wc, const struct mu_cqe *cqe)
{
	struct mu_qp *qp = (struct mu_qp *)(uintptr_t)cqe->cookie;
	struct mu_queue *queue = cqe->opcode & MU_CQE_OP_RECV ? &qp->rq : &qp->sq;

	*wc = (struct ibv_wc){
		.wr_id = queue->wr_ids[cqe->index & (queue->depth - 1)],
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->reason,
		.byte_len = cqe->byte_len,
		.imm_data = cqe->imm,
		.qp_num = qp->verbs.qp.qp_num,
		.src_qp = cqe->src_qp,
		.wc_flags = cqe->flags & (MU_CQE_GRH | MU_CQE_IMM),
		.sl = cqe->flags & MU_CQE_IPV4 ? MU_WC_SL_IPV4 : 0,
	};

	/* Frees the unsignalled requests before it too; pairs with mu_queue_slot(). */
	__atomic_store_n(&queue->tail, cqe->index + 1, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) int mu_poll_locked(struct mu_cq *cq, int entries,
						    struct ibv_wc *wc, bool overrun)
{
	const struct mu_cqe *cqe;
	uint32_t index;
	int polled = 0;

	mu_lock(&cq->lock);
	index = cq->consumer;
	for (; polled < entries && (cqe = mu_cq_entry(cq, index)); index++)
		mu_wc_fill(&wc[polled++], cqe);
	mu_cq_consume(cq, index);
	mu_unlock(&cq->lock);

	return unlikely(overrun && !polled && entries > 0) ? -EOVERFLOW : polled;
}

int mu_poll_cq(struct ibv_cq *ibv, int entries, struct ibv_wc *wc)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	/* First, so that the entries that did fit are seen; pairs with the kernel's release. */
	bool overrun = __atomic_load_n(&cq->ctrl->flags, __ATOMIC_ACQUIRE) & MU_CQ_OVERRUN;
	uint32_t index = __atomic_load_n(&cq->consumer, __ATOMIC_RELAXED);

	/* An empty CQ is seen without the lock, unless another thread has moved on. */
	if (!mu_cq_entry(cq, index) && !overrun &&
	    index == __atomic_load_n(&cq->consumer, __ATOMIC_RELAXED))
		return 0;
	return mu_poll_locked(cq, entries, wc, overrun);
}

int mu_req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	__atomic_fetch_or(&to_mu_cq(ibv)->ctrl->arm,
			  solicited_only ? MU_CQ_ARM_SOLICITED : MU_CQ_ARM_NEXT, __ATOMIC_RELEASE);
	/* (I), pairs with (J). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return 0;
}

/*
 * Takes out the entries of @qp, which makes no more of them. The others move
 * towards the producer, so that the slots come free.
 */
void mu_cq_purge(struct ibv_cq *ibv, const struct mu_qp *qp)
{
	struct mu_cq *cq = to_mu_cq(ibv);
	uint32_t from, to;

	mu_lock(&cq->lock);
	from = cq->consumer;
	while (mu_cq_entry(cq, from))
		from++;

	for (to = from; from != cq->consumer;) {
		const struct mu_cqe *cqe = mu_cq_slot(cq, --from);

		if (cqe->cookie != (uintptr_t)qp && --to != from)
			memcpy(mu_cq_slot(cq, to), cqe, offsetof(struct mu_cqe, generation));
	}
	mu_cq_consume(cq, to);
	mu_unlock(&cq->lock);
}
