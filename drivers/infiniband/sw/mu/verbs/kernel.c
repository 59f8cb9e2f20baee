// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What the provider does for a process, done for the kernel's own consumer,
 * QP 1. The MAD layer posts with interrupts off, and before it is ready for the
 * completion, so a post only fills the FIFO and leaves the rest to the worker.
 */
#include "verbs/verbs.h"

struct mu_kernel_queue {
	/* Guards @head and the slots that it passes, from any context. */
	spinlock_t lock;
	u32 head;
	u32 tail;	/* moved by polling, under the CQ's poll_lock */
	u64 *wr_ids;
};

struct mu_kernel_queues {
	struct mu_kernel_queue sq;
	struct mu_kernel_queue rq;
	u64 wr_ids[];
};

int mu_kernel_queues_create(struct mu_qp *qp)
{
	struct mu_kernel_queues *queues;

	queues = kvzalloc(struct_size(queues, wr_ids, qp->tx.fifo.depth + qp->rx.fifo.depth),
			  GFP_KERNEL);
	if (!queues)
		return -ENOMEM;

	spin_lock_init(&queues->sq.lock);
	spin_lock_init(&queues->rq.lock);
	queues->sq.wr_ids = queues->wr_ids;
	queues->rq.wr_ids = queues->wr_ids + qp->tx.fifo.depth;
	qp->kernel = queues;
	qp->cookie = (uintptr_t)qp;
	return 0;
}

/* Return: the entry for @index if it has been written, or NULL. */
static struct mu_cqe *mu_cq_entry(const struct mu_cq *cq, u32 index)
{
	struct mu_cqe *cqe = mu_cq_fifo_slot(&cq->fifo, index);

	/* (F), pairs with (E). */
	return smp_load_acquire(&cqe->generation) == mu_cq_fifo_generation(&cq->fifo, index) ?
	       cqe : NULL;
}

/* Has polling skip the entries of @qp, which makes no more of them. */
static void mu_cq_purge(struct ib_cq *ibcq, const struct mu_qp *qp)
{
	struct mu_cq *cq = to_mu_cq(ibcq);
	unsigned long flags;
	struct mu_cqe *cqe;
	u32 index;

	spin_lock_irqsave(&cq->poll_lock, flags);
	for (index = cq->fifo.ctrl->consumer; (cqe = mu_cq_entry(cq, index)); index++)
		if (cqe->cookie == qp->cookie)
			cqe->cookie = 0;
	spin_unlock_irqrestore(&cq->poll_lock, flags);
}

/* The FIFOs have just been emptied. */
void mu_kernel_queues_reset(struct mu_qp *qp)
{
	mu_cq_purge(qp->ibqp.send_cq, qp);
	mu_cq_purge(qp->ibqp.recv_cq, qp);
	WRITE_ONCE(qp->kernel->sq.tail, qp->tx.fifo.consumer);
	WRITE_ONCE(qp->kernel->rq.tail, qp->rx.fifo.consumer);
}

static void mu_cq_await_handlers(struct ib_cq *ibcq)
{
	flush_work(&to_mu_cq(ibcq)->work);
	if (ibcq->poll_ctx == IB_POLL_WORKQUEUE || ibcq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		flush_work(&ibcq->work);
}

/*
 * The QP makes no more completions. The MAD layer destroys it while a handler
 * may still be about to post, and ib_free_cq() does not expect an interrupt.
 */
void mu_kernel_queues_drain(struct mu_qp *qp)
{
	mu_kernel_queues_reset(qp);
	mu_cq_await_handlers(qp->ibqp.send_cq);
	mu_cq_await_handlers(qp->ibqp.recv_cq);
}

/* Return: the next free slot, or NULL. It counts only once @head moves. */
static void *mu_kernel_slot(struct mu_kernel_queue *queue, const struct mu_fifo *fifo, u64 wr_id)
{
	/* Pairs with the release in mu_wc_fill(). */
	if (queue->head - smp_load_acquire(&queue->tail) >= fifo->depth)
		return NULL;

	queue->wr_ids[queue->head & (fifo->depth - 1)] = wr_id;
	return mu_fifo_slot(fifo, queue->head);
}

static void mu_kernel_publish(struct mu_kernel_queue *queue, const struct mu_fifo *fifo)
{
	/* (A), pairs with (B). */
	smp_store_release(&fifo->ctrl->producer, queue->head);
}

static void mu_sges_fill(struct mu_sge *to, const struct ib_sge *from, int count)
{
	for (; count; count--, from++)
		*to++ = (struct mu_sge){ from->addr, from->length, from->lkey };
}

static int mu_post_one_send(struct mu_qp *qp, const struct ib_send_wr *wr)
{
	struct mu_desc *desc;

	if (READ_ONCE(qp->state) < IB_QPS_RTS || wr->opcode != IB_WR_SEND ||
	    wr->send_flags & ~(IB_SEND_SIGNALED | IB_SEND_SOLICITED) ||
	    (u32)wr->num_sge > qp->cap.max_send_sge)
		return -EINVAL;

	desc = mu_kernel_slot(&qp->kernel->sq, &qp->tx.fifo, wr->wr_id);
	if (!desc)
		return -ENOMEM;

	*desc = (struct mu_desc){
		.opcode = MU_OP_SEND,
		.flags = wr->send_flags,
		.num_sge = wr->num_sge,
		.ud.av = to_mu_ah(ud_wr(wr)->ah)->av,
		.ud.remote_qpn = ud_wr(wr)->remote_qpn,
		.ud.remote_qkey = ud_wr(wr)->remote_qkey,
	};
	mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
	qp->kernel->sq.head++;
	return 0;
}

int mu_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		 const struct ib_send_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_kernel_queue *sq = &qp->kernel->sq;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sq->lock, flags);
	for (; wr; wr = wr->next) {
		err = mu_post_one_send(qp, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	mu_kernel_publish(sq, &qp->tx.fifo);
	spin_unlock_irqrestore(&sq->lock, flags);

	mu_qp_schedule(qp);
	return err;
}

static int mu_post_one_recv(struct mu_qp *qp, const struct ib_recv_wr *wr)
{
	struct mu_recv_desc *desc;

	if (READ_ONCE(qp->state) == IB_QPS_RESET || (u32)wr->num_sge > qp->cap.max_recv_sge)
		return -EINVAL;

	desc = mu_kernel_slot(&qp->kernel->rq, &qp->rx.fifo, wr->wr_id);
	if (!desc)
		return -ENOMEM;

	desc->num_sge = wr->num_sge;
	mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
	qp->kernel->rq.head++;
	return 0;
}

int mu_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		 const struct ib_recv_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_kernel_queue *rq = &qp->kernel->rq;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->lock, flags);
	for (; wr; wr = wr->next) {
		err = mu_post_one_recv(qp, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	mu_kernel_publish(rq, &qp->rx.fifo);
	spin_unlock_irqrestore(&rq->lock, flags);

	/* (C), pairs with (D). */
	smp_mb();
	if (READ_ONCE(qp->rx.fifo.ctrl->flags) & MU_FIFO_DOORBELL)
		mu_qp_schedule(qp);
	return err;
}

static void mu_wc_fill(struct ib_wc *wc, const struct mu_cqe *cqe)
{
	struct mu_qp *qp = (struct mu_qp *)(uintptr_t)cqe->cookie;
	bool recv = cqe->opcode & MU_CQE_OP_RECV;
	struct mu_kernel_queue *queue = recv ? &qp->kernel->rq : &qp->kernel->sq;
	u32 depth = recv ? qp->rx.fifo.depth : qp->tx.fifo.depth;

	*wc = (struct ib_wc){
		.wr_id = queue->wr_ids[cqe->index & (depth - 1)],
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

	/* The wr_id has been read; pairs with the acquire in mu_kernel_slot(). */
	smp_store_release(&queue->tail, cqe->index + 1);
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
	for (; polled < entries && (cqe = mu_cq_entry(cq, index)); index++)
		if (cqe->cookie)
			mu_wc_fill(&wc[polled++], cqe);
	/* (G), pairs with (H). */
	smp_store_release(&cq->fifo.ctrl->consumer, index);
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
	return flags & IB_CQ_REPORT_MISSED_EVENTS && mu_cq_entry(cq, READ_ONCE(ctrl->consumer));
}
