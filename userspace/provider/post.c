// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting lists of WRs. Each call writes the WQEs, and rings the doorbell at most once. */
#include "post.h"

static inline int mu_rq_submit(struct mu_qp *qp, uint32_t first)
{
	bool any = qp->rq.head != first;

	if (unlikely(qp->rq.followed))
		mu_monitor_recvs(&qp->rq, first);
	mu_queue_publish(&qp->rq);
	mu_unlock(&qp->rq.lock);
	return any ? mu_queue_doorbell(qp, &qp->rq, MU_DOORBELL_RECV) : 0;
}

/* After the device has gone: returns how many WQEs from @first on it flushed. */
static uint32_t mu_queue_flushed(const struct mu_queue *queue, uint32_t first)
{
	uint32_t count = __atomic_load_n(&queue->ctrl->consumer, __ATOMIC_RELAXED) - first;

	return count <= queue->depth ? count : 0;
}

/*
 * The doorbell failed with errno @lost for the WRs from @wr up to @stop, which were
 * posted at index @first. If one of them will get no CQE, this sets @stop to the first
 * such WR and @err to @lost. It is a macro because send and receive WRs differ in type.
 */
#define mu_unwind_list(queue, first, lost, wr, stop, err) do {					\
		for (uint32_t n_ = mu_queue_flushed(queue, first); n_ && (wr) != (stop); n_--)	\
			(wr) = (wr)->next;							\
		if ((wr) != (stop)) {								\
			(stop) = (wr);								\
			(err) = (lost);								\
		}										\
	} while (0)

static inline int mu_post_one_send(struct mu_qp *qp, const struct ibv_send_wr *wr)
{
	struct mu_desc *desc;
	int err;

	if (unlikely((uint32_t)wr->opcode > MU_OP_LAST_OF_WR))
		return mu_refuse_send(qp, wr->wr_id, wr->opcode, wr->send_flags);

	err = mu_desc_begin(qp, wr->wr_id, wr->opcode, wr->send_flags, &desc);
	return unlikely(err) ? err : mu_desc_fill(qp, desc, wr);
}

__attribute__((flatten)) int mu_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr,
					  struct ibv_send_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	struct ibv_send_wr *stop;
	int err = 0, lost;
	uint32_t first;

	if (mu_inherited(qp->creator)) {
		*bad_wr = wr;
		return mu_refuse_inherited(ibv->context);
	}

	mu_lock(&qp->sq.lock);
	first = qp->sq.head;
	for (stop = wr; stop; stop = stop->next, qp->sq.head++) {
		err = mu_post_one_send(qp, stop);
		if (unlikely(err))
			break;
	}

	lost = mu_sq_submit(qp, first);
	if (unlikely(lost))
		mu_unwind_list(&qp->sq, first, lost, wr, stop, err);
	if (unlikely(err))
		*bad_wr = stop;
	return err;
}

int mu_bind_mw(struct ibv_qp *ibv, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct mu_qp *qp = to_mu_qp(ibv);
	struct mu_desc *desc;
	uint32_t first;
	int err;

	if (mu_inherited(qp->creator))
		return mu_refuse_inherited(ibv->context);

	mu_lock(&qp->sq.lock);
	first = qp->sq.head;
	err = mu_desc_begin(qp, bind->wr_id, MU_OP_BIND_MW, bind->send_flags, &desc) ?:
	      mu_desc_set_bind(qp, desc, mw, IBV_MW_TYPE_1, rkey, &bind->bind_info);
	if (!err) {
		qp->sq.head++;
		mw->rkey = rkey;
	}
	return mu_sq_submit(qp, first) ?: err;
}

/* Like mu_queue_slot(), for an SRQ. If any tag is free, then so is the next slot. */
static inline struct mu_recv_desc *mu_queue_tag(struct mu_queue *queue, uint64_t wr_id)
{
	struct mu_recv_desc *desc = mu_queue_at(queue, queue->head);

	for (uint32_t left = queue->limit; left; left--) {
		uint32_t number = queue->next_tag < queue->limit ? queue->next_tag : 0;
		struct mu_tag *tag = mu_queue_tag_at(queue, number);

		queue->next_tag = number + 1;
		/* Pairs with the release in mu_cqe_release(). */
		if (__atomic_load_n(&tag->busy, __ATOMIC_ACQUIRE))
			continue;
		__atomic_store_n(&tag->busy, true, __ATOMIC_RELAXED);
		tag->wr_id = wr_id;
		desc->tag = number;
		return desc;
	}
	return NULL;
}

/* Posts WRs until one fails, and leaves *@wr at that one. Returns 0 or an errno. */
static inline __attribute__((always_inline)) int mu_queue_post_recvs(struct mu_queue *queue,
								     struct ibv_recv_wr **wr)
{
	for (; *wr; *wr = (*wr)->next, queue->head++) {
		const struct ibv_recv_wr *one = *wr;
		struct mu_recv_desc *desc;

		if (unlikely((uint32_t)one->num_sge > queue->max_sge))
			return EINVAL;

		desc = queue->tags ? mu_queue_tag(queue, one->wr_id) :
				     mu_queue_slot(queue, one->wr_id);
		if (unlikely(!desc))
			return ENOMEM;

		desc->num_sge = one->num_sge;
		mu_sges_fill(desc->sge, one->sg_list, one->num_sge);
	}
	return 0;
}

int mu_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	struct ibv_recv_wr *stop = wr;
	uint32_t first;
	int err, lost;

	if (unlikely(mu_inherited(qp->creator) || ibv->srq ||
		     mu_queue_state(&qp->rq) == IBV_QPS_RESET)) {
		*bad_wr = wr;
		return mu_refuse_recv_qp(qp, wr);
	}

	mu_lock(&qp->rq.lock);
	first = qp->rq.head;
	err = mu_queue_post_recvs(&qp->rq, &stop);
	if (unlikely(err))
		mu_refuse_recv(&qp->rq, ibv->qp_num, stop, err);

	lost = mu_rq_submit(qp, first);
	if (unlikely(lost))
		mu_unwind_list(&qp->rq, first, lost, wr, stop, err);
	if (unlikely(err))
		*bad_wr = stop;
	return err;
}

int mu_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mu_queue *queue = &to_mu_srq(ibv)->queue;
	uint32_t first;
	int err;

	if (mu_inherited(to_mu_srq(ibv)->creator)) {
		*bad_wr = wr;
		return mu_refuse_inherited(ibv->context);
	}

	mu_lock(&queue->lock);
	first = queue->head;
	err = mu_queue_post_recvs(queue, &wr);
	if (unlikely(queue->followed))
		mu_monitor_recvs(queue, first);
	mu_queue_publish(queue);
	mu_unlock(&queue->lock);
	/* The doorbell fails only if the device is gone, and then no sender is waiting. */
	if (unlikely(mu_queue_wants_doorbell(queue)))
		mu_ring(to_mu_context(ibv->context)->doorbell, MU_DOORBELL_SRQ, to_mu_srq(ibv)->id);

	if (unlikely(err)) {
		mu_refuse_recv(queue, 0, wr, err);
		*bad_wr = wr;
	}
	return err;
}
