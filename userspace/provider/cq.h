/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The consumer's side of a CQ's FIFO. */
#ifndef MU_CQ_H
#define MU_CQ_H

#include "queue.h"

#define MU_WC_TIMESTAMPS (IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |	\
			  IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static inline struct mu_cqe *mu_cq_slot(const struct mu_cq_slots *slots, uint32_t index)
{
	size_t offset = (size_t)(index & (slots->depth - 1)) * slots->stride;

	return (struct mu_cqe *)(slots->base + offset);
}

static inline uint8_t mu_cq_generation(const struct mu_cq_slots *slots, uint32_t index)
{
	return !(index & slots->depth);
}

/* Returns the CQE at @index, or NULL if the kernel has not written it yet. */
static inline struct mu_cqe *mu_cq_entry(const struct mu_cq_slots *slots, uint32_t index)
{
	struct mu_cqe *cqe = mu_cq_slot(slots, index);

	/* (F), pairs with (E). */
	return __atomic_load_n(&cqe->generation, __ATOMIC_ACQUIRE) ==
	       mu_cq_generation(slots, index) ? cqe : NULL;
}

/* Whether every CQE that the kernel wrote has been polled. The caller holds the CQ's lock. */
static inline bool mu_cq_drained(const struct mu_cq *cq)
{
	return !mu_cq_entry(&cq->slots, cq->consumer);
}

/* Call this before looking for CQEs, so that those written before the overrun are seen. */
static inline bool mu_cq_overrun(const struct mu_cq *cq)
{
	/* Pairs with the release by which the kernel sets MU_CQ_OVERRUN. */
	return __atomic_load_n(&cq->ctrl->flags, __ATOMIC_ACQUIRE) & MU_CQ_OVERRUN;
}

/* Whether @count more CQEs would fit. The caller holds the CQ's lock. */
static inline bool mu_cq_has_room(const struct mu_cq *cq, uint32_t count)
{
	return count <= cq->slots.depth &&
	       (!count || mu_cq_drained(cq) ||
		!mu_cq_entry(&cq->slots, cq->consumer + cq->slots.depth - count));
}

static inline void mu_cq_consume(struct mu_cq *cq, uint32_t index)
{
	__atomic_store_n(&cq->consumer, index, __ATOMIC_RELAXED);
	/* (G), pairs with (H). */
	__atomic_store_n(&cq->ctrl->consumer, index, __ATOMIC_RELEASE);
}

static inline struct mu_qp *mu_cqe_qp(const struct mu_cqe *cqe)
{
	return (struct mu_qp *)(uintptr_t)cqe->cookie;
}

/* A QP with no number stands for an XRC target, and then the CQE has the number. */
static inline uint32_t mu_cqe_qp_num(const struct mu_cqe *cqe)
{
	return mu_cqe_qp(cqe)->verbs.qp.qp_num ?: cqe->src_qp;
}

/* Frees the WQE slot of a completed WR, and returns its wr_id. */
static inline uint64_t mu_cqe_release(const struct mu_cqe *cqe)
{
	struct mu_qp *qp = mu_cqe_qp(cqe);
	struct mu_queue *queue = cqe->opcode & MU_CQE_OP_RECV ? qp->receives : &qp->sq;
	uint64_t wr_id = mu_queue_wr_id(queue, cqe->index);

	/*
	 * These releases order the read of the wr_id before the slot's reuse, and pair with
	 * the acquires in mu_queue_tag() and mu_queue_slot(). Advancing the tail also frees
	 * the unsignalled WQEs before this one.
	 */
	if (queue->tags)
		__atomic_store_n(&mu_queue_tag_at(queue, cqe->index)->busy, false, __ATOMIC_RELEASE);
	else
		__atomic_store_n(&queue->tail, cqe->index + 1, __ATOMIC_RELEASE);
	return wr_id;
}

#endif /* MU_CQ_H */
