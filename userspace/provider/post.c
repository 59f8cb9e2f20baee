// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting: write descriptors, and ring at most once for the list. */
#include <sys/ioctl.h>

#include "provider.h"

#define MU_SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

_Static_assert((int)MU_OP_WRITE == IBV_WR_RDMA_WRITE && (int)MU_OP_SEND == IBV_WR_SEND &&
	       (int)MU_OP_READ == IBV_WR_RDMA_READ &&
	       (int)MU_OP_FETCH_ADD == IBV_WR_ATOMIC_FETCH_AND_ADD, "opcodes pass unchanged");
_Static_assert((int)MU_DESC_SIGNALED == IBV_SEND_SIGNALED &&
	       (int)MU_DESC_INLINE == IBV_SEND_INLINE, "flags pass unchanged");

/* The state is the kernel's: it moves a QP to an error state by itself. */
static inline uint32_t mu_queue_state(const struct mu_queue *queue)
{
	return __atomic_load_n(&queue->ctrl->qp_state, __ATOMIC_RELAXED);
}

/* Returns the next free slot, or NULL. It counts only once the head moves. */
static inline void *mu_queue_slot(struct mu_queue *queue, uint64_t wr_id)
{
	uint32_t slot = queue->head & (queue->depth - 1);

	/* Pairs with the release in mu_wc_fill(). */
	if (unlikely(queue->head - __atomic_load_n(&queue->tail, __ATOMIC_ACQUIRE) >= queue->depth))
		return NULL;

	queue->wr_ids[slot] = wr_id;
	return queue->slots + (size_t)slot * queue->stride;
}

/*
 * Hands over the descriptors from @first on, and unlocks the queue before a
 * doorbell that may copy for milliseconds. Returns 0, or the doorbell's errno.
 */
static inline int mu_queue_submit(struct mu_qp *qp, struct mu_queue *queue, uint32_t first,
				  unsigned long doorbell)
{
	uint32_t head = queue->head;

	/* (A), pairs with (B). */
	__atomic_store_n(&queue->ctrl->producer, head, __ATOMIC_RELEASE);
	mu_unlock(&queue->lock);
	if (unlikely(head == first))
		return 0;

	/* (C), pairs with (D). A doorbell too many does no harm, so it needs no fence. */
	if (!(__atomic_load_n(&queue->ctrl->flags, __ATOMIC_RELAXED) & MU_FIFO_DOORBELL)) {
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!(__atomic_load_n(&queue->ctrl->flags, __ATOMIC_RELAXED) & MU_FIFO_DOORBELL))
			return 0;
	}
	return ioctl(qp->doorbell, doorbell, (unsigned long)qp->verbs.qp.qp_num) ? errno : 0;
}

/* The device is gone. Returns how many requests from @first on it had flushed. */
static uint32_t mu_queue_flushed(const struct mu_queue *queue, uint32_t first)
{
	uint32_t count = __atomic_load_n(&queue->ctrl->consumer, __ATOMIC_RELAXED) - first;

	return count <= queue->depth ? count : 0;
}

static inline void mu_sges_fill(struct mu_sge *to, const struct ibv_sge *from, int count)
{
	for (; count; count--, from++)
		*to++ = (struct mu_sge){ from->addr, from->length, from->lkey };
}

static int mu_desc_fill_inline(const struct mu_qp *qp, struct mu_desc *desc,
			       const struct ibv_send_wr *wr)
{
	uint32_t length = 0;

	if (unlikely(wr->opcode >= IBV_WR_RDMA_READ))
		return EINVAL;

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *sge = &wr->sg_list[i];

		if (unlikely(sge->length > qp->max_inline - length))
			return EINVAL;
		memcpy((char *)desc->sge + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	desc->inline_length = length;
	return 0;
}

static inline int mu_desc_fill_target(const struct mu_qp *qp, struct mu_desc *desc,
				      const struct ibv_send_wr *wr)
{
	if (qp->verbs.qp.qp_type == IBV_QPT_UD) {
		if (unlikely((wr->opcode != IBV_WR_SEND && wr->opcode != IBV_WR_SEND_WITH_IMM) ||
			     !wr->wr.ud.ah || wr->wr.ud.ah->pd != qp->verbs.qp.pd))
			return EINVAL;
		desc->ud.av = to_mu_ah(wr->wr.ud.ah)->av;
		desc->ud.remote_qpn = wr->wr.ud.remote_qpn;
		desc->ud.remote_qkey = wr->wr.ud.remote_qkey;
	} else if (wr->opcode >= IBV_WR_ATOMIC_CMP_AND_SWP) {
		desc->rdma.remote_addr = wr->wr.atomic.remote_addr;
		desc->rdma.compare_add = wr->wr.atomic.compare_add;
		desc->rdma.swap = wr->wr.atomic.swap;
		desc->rdma.rkey = wr->wr.atomic.rkey;
	} else {
		desc->rdma.remote_addr = wr->wr.rdma.remote_addr;
		desc->rdma.rkey = wr->wr.rdma.rkey;
	}
	return 0;
}

static inline int mu_post_one_send(struct mu_qp *qp, const struct ibv_send_wr *wr)
{
	struct mu_desc *desc;
	int err;

	if (unlikely((uint32_t)wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD ||
		     wr->send_flags & ~MU_SEND_FLAGS || (uint32_t)wr->num_sge > qp->sq.max_sge ||
		     mu_queue_state(&qp->sq) < IBV_QPS_RTS))
		return EINVAL;

	desc = mu_queue_slot(&qp->sq, wr->wr_id);
	if (unlikely(!desc))
		return ENOMEM;

	desc->opcode = wr->opcode;
	desc->flags = wr->send_flags;
	desc->num_sge = wr->num_sge;
	desc->imm = wr->imm_data;
	err = mu_desc_fill_target(qp, desc, wr);
	if (unlikely(err))
		return err;

	if (wr->send_flags & IBV_SEND_INLINE)
		return mu_desc_fill_inline(qp, desc, wr);
	mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
	return 0;
}

int mu_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	struct ibv_send_wr *stop;
	int err = 0, lost;
	uint32_t first;

	mu_lock(&qp->sq.lock);
	first = qp->sq.head;
	for (stop = wr; stop; stop = stop->next, qp->sq.head++) {
		err = mu_post_one_send(qp, stop);
		if (unlikely(err))
			break;
	}

	lost = mu_queue_submit(qp, &qp->sq, first, MU_DOORBELL_SEND);
	if (unlikely(lost)) {
		for (uint32_t n = mu_queue_flushed(&qp->sq, first); n && wr != stop; n--)
			wr = wr->next;
		if (wr != stop) {
			stop = wr;
			err = lost;
		}
	}
	if (unlikely(err))
		*bad_wr = stop;
	return err;
}

static inline int mu_post_one_recv(struct mu_qp *qp, const struct ibv_recv_wr *wr)
{
	struct mu_recv_desc *desc;

	if (unlikely((uint32_t)wr->num_sge > qp->rq.max_sge ||
		     mu_queue_state(&qp->rq) == IBV_QPS_RESET))
		return EINVAL;

	desc = mu_queue_slot(&qp->rq, wr->wr_id);
	if (unlikely(!desc))
		return ENOMEM;

	desc->num_sge = wr->num_sge;
	mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
	return 0;
}

int mu_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	struct ibv_recv_wr *stop;
	int err = 0, lost;
	uint32_t first;

	mu_lock(&qp->rq.lock);
	first = qp->rq.head;
	for (stop = wr; stop; stop = stop->next, qp->rq.head++) {
		err = mu_post_one_recv(qp, stop);
		if (unlikely(err))
			break;
	}

	lost = mu_queue_submit(qp, &qp->rq, first, MU_DOORBELL_RECV);
	if (unlikely(lost)) {
		for (uint32_t n = mu_queue_flushed(&qp->rq, first); n && wr != stop; n--)
			wr = wr->next;
		if (wr != stop) {
			stop = wr;
			err = lost;
		}
	}
	if (unlikely(err))
		*bad_wr = stop;
	return err;
}
