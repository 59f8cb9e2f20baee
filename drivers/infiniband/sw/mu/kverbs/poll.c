// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polls and arms the CQs of kernel consumers, as the provider does for a process. */
#include "kverbs/kverbs.h"
#include "trace.h"

/* Return: the CQE at @index if it has been written, or NULL. */
static struct mu_cqe *mu_cq_peek(const struct mu_cq *cq, u32 index)
{
	struct mu_cqe *cqe = mu_cq_fifo_slot(&cq->fifo, index);

	/* (F), pairs with (E). */
	return smp_load_acquire(&cqe->generation) == mu_cq_fifo_generation(&cq->fifo, index) ?
	       cqe : NULL;
}

/* Frees the slot of a completed request. Return: its wr_id. */
static u64 mu_cqe_release(const struct mu_cqe *cqe, struct mu_qp *qp)
{
	struct mu_kernel_queue *queue = cqe->opcode & MU_CQE_OP_RECV ? qp->kernel->rq :
								       qp->kernel->sq;
	u32 slot = cqe->index & (queue->fifo->depth - 1);
	u64 wr_id = queue->wr_ids[slot];

	if (queue->busy) {
		/* Read the wr_id first; pairs with the acquire in mu_kernel_tag(). */
		smp_store_release(&queue->busy[slot], false);
	} else {
		/* Frees unsignalled WQEs too; pairs with the acquire in mu_kernel_slot(). */
		smp_store_release(&queue->tail, cqe->index + 1);
	}
	return wr_id;
}

/* Removes the CQEs of @qp, which must be idle, and compacts the rest towards the producer. */
static void mu_cq_purge(struct ib_cq *ibcq, struct mu_qp *qp)
{
	struct mu_cq *cq = to_mu_cq(ibcq);
	unsigned long flags;
	u32 oldest, from, to;

	spin_lock_irqsave(&cq->poll_lock, flags);
	oldest = cq->fifo.ctrl->consumer;
	for (from = oldest; mu_cq_peek(cq, from);)
		from++;

	for (to = from; from != oldest;) {
		const struct mu_cqe *cqe = mu_cq_fifo_slot(&cq->fifo, --from);

		if (cqe->cookie == qp->cookie)
			mu_cqe_release(cqe, qp);
		else if (--to != from)
			mu_cq_fifo_write(&cq->fifo, to, cqe);
	}
	/* (G), pairs with (H). */
	smp_store_release(&cq->fifo.ctrl->consumer, to);
	spin_unlock_irqrestore(&cq->poll_lock, flags);
}

/* Drops the CQEs and frees the slots of a QP whose FIFOs have just been emptied. */
void mu_kernel_queues_reset(struct mu_qp *qp)
{
	mu_cq_purge(qp->ibqp.send_cq, qp);
	mu_cq_purge(qp->ibqp.recv_cq, qp);
	WRITE_ONCE(qp->kernel->sq->tail, qp->tx.fifo.consumer);
	if (!qp->ibqp.srq)
		WRITE_ONCE(qp->kernel->rq->tail, qp->rx.fifo.consumer);
}

/* Waits for the CQ handlers that may still use @qp, which must produce no more CQEs. */
void mu_kernel_queues_drain(struct mu_qp *qp)
{
	mu_kernel_queues_reset(qp);
	mu_cq_await_ipis(to_mu_cq(qp->ibqp.send_cq));
	mu_cq_await_ipis(to_mu_cq(qp->ibqp.recv_cq));

	/* The MAD layer destroys QP 1 while a CQ handler may still be about to post to it. */
	if (qp->ibqp.qp_type == IB_QPT_GSI &&
	    qp->ibqp.recv_cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		flush_work(&qp->ibqp.recv_cq->work);
}

static void mu_wc_fill(struct ib_wc *wc, const struct mu_cqe *cqe)
{
	struct mu_qp *qp = (struct mu_qp *)(uintptr_t)cqe->cookie;

	*wc = (struct ib_wc){
		.wr_id = mu_cqe_release(cqe, qp),
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->reason,
		.byte_len = cqe->byte_len,
		.qp = &qp->ibqp,
		.ex.imm_data = cqe->imm,
		.src_qp = cqe->src_qp,
		.wc_flags = cqe->flags & (MU_CQE_GRH | MU_CQE_IMM),
		.port_num = MU_PORT,
		.vlan_id = cqe->vlan_id,
	};
	if (cqe->flags & MU_CQE_GRH) {
		wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = cqe->flags & MU_CQE_IPV4 ? RDMA_NETWORK_IPV4 :
								  RDMA_NETWORK_IPV6;
	}
	if (cqe->flags & MU_CQE_VLAN)
		wc->wc_flags |= IB_WC_WITH_VLAN;
	if (cqe->flags & MU_CQE_INV)
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
	trace_mu_completion(wc);
}

int mu_poll_cq(struct ib_cq *ibcq, int entries, struct ib_wc *wc)
{
	struct mu_cq *cq = to_mu_cq(ibcq);
	const struct mu_cqe *cqe;
	unsigned long flags;
	int polled = 0;
	u32 index;

	spin_lock_irqsave(&cq->poll_lock, flags);
	index = cq->fifo.ctrl->consumer;
	while (polled < entries && (cqe = mu_cq_peek(cq, index))) {
		struct mu_cqe copy = *cqe;

		/* (G), pairs with (H). Free the CQE first, so a new request has CQ room. */
		smp_store_release(&cq->fifo.ctrl->consumer, ++index);
		mu_wc_fill(&wc[polled++], &copy);
	}
	spin_unlock_irqrestore(&cq->poll_lock, flags);
	return polled;
}

int mu_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct mu_cq *cq = to_mu_cq(ibcq);
	struct mu_cq_ctrl *ctrl = cq->fifo.ctrl;

	if ((flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED)
		cmpxchg(&ctrl->arm, 0, MU_CQ_ARM_SOLICITED);
	else
		WRITE_ONCE(ctrl->arm, MU_CQ_ARM_NEXT);

	/* (I), pairs with (J). */
	smp_mb();
	return flags & IB_CQ_REPORT_MISSED_EVENTS && mu_cq_peek(cq, READ_ONCE(ctrl->consumer));
}
