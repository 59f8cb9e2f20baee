// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posts the work requests of kernel consumers, as the provider does for a process. */
#include "core/guard.h"
#include "core/mr.h"
#include "engine/progress.h"
#include "kverbs/kverbs.h"
#include "trace.h"

/* The most sections that a post runs before it leaves the rest to the worker. */
#define MU_POST_SECTIONS	(SZ_256K / MU_CHUNK)

#define MU_SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_INLINE)

/* Opcodes and flags are copied from a work request to its WQE unchanged. */
static_assert(MU_OP_SEND_INV == (int)IB_WR_SEND_WITH_INV);
static_assert(MU_DESC_INLINE == (int)IB_SEND_INLINE);

/* @shared: the queue is an SRQ. Return: a queue to be freed with kvfree(), or NULL. */
struct mu_kernel_queue *mu_kernel_queue_create(const struct mu_fifo *fifo, u32 max_sge, bool shared)
{
	struct mu_kernel_queue *queue;

	queue = kvzalloc(struct_size(queue, wr_ids, fifo->depth) + shared * fifo->depth,
			 GFP_KERNEL);
	if (!queue)
		return NULL;

	spin_lock_init(&queue->lock);
	queue->fifo = fifo;
	queue->max_sge = max_sge;
	if (shared)
		queue->busy = (bool *)(queue->wr_ids + fifo->depth);
	return queue;
}

/* The caller must call mu_kernel_queues_free() even after a failure. */
int mu_kernel_queues_create(struct mu_qp *qp)
{
	struct mu_kernel_queues *queues = kzalloc(sizeof(*queues), GFP_KERNEL);

	if (!queues)
		return -ENOMEM;

	qp->kernel = queues;
	queues->sq = mu_kernel_queue_create(&qp->tx.fifo, qp->cap.max_send_sge, false);
	queues->rq = qp->ibqp.srq ? to_mu_srq(qp->ibqp.srq)->kernel :
				    mu_kernel_queue_create(&qp->rx.fifo, qp->rx.max_sge, false);
	return queues->sq && queues->rq ? 0 : -ENOMEM;
}

void mu_kernel_queues_free(struct mu_qp *qp)
{
	if (!qp->kernel)
		return;

	kvfree(qp->kernel->sq);
	if (!qp->ibqp.srq)
		kvfree(qp->kernel->rq);
	kfree(qp->kernel);
}

/* Return: the next free slot, or NULL. The slot is taken only when the caller advances @head. */
static void *mu_kernel_slot(struct mu_kernel_queue *queue, u64 wr_id)
{
	/* Pairs with the release in mu_cqe_release(). */
	if (queue->head - smp_load_acquire(&queue->tail) >= queue->fifo->depth)
		return NULL;

	queue->wr_ids[queue->head & (queue->fifo->depth - 1)] = wr_id;
	return mu_fifo_slot(queue->fifo, queue->head);
}

/* Like mu_kernel_slot(), for an SRQ. A free tag implies that the next slot is free too. */
static struct mu_recv_desc *mu_kernel_tag(struct mu_kernel_queue *queue, u64 wr_id)
{
	struct mu_recv_desc *desc = mu_fifo_slot(queue->fifo, queue->head);
	u32 left;

	for (left = queue->fifo->depth; left; left--) {
		u32 tag = queue->next_tag++ & (queue->fifo->depth - 1);

		/* Pairs with the release in mu_cqe_release(). */
		if (smp_load_acquire(&queue->busy[tag]))
			continue;
		queue->busy[tag] = true;
		queue->wr_ids[tag] = wr_id;
		desc->tag = tag;
		return desc;
	}
	return NULL;
}

static void mu_kernel_publish(struct mu_kernel_queue *queue)
{
	/* (A), pairs with (B). */
	smp_store_release(&queue->fifo->ctrl->producer, queue->head);
}

static void mu_sges_fill(struct mu_sge *to, const struct ib_sge *from, int count)
{
	for (; count; count--, from++)
		*to++ = (struct mu_sge){ from->addr, from->length, from->lkey };
}

static int mu_desc_fill_data(const struct mu_qp *qp, struct mu_desc *desc,
			     const struct ib_send_wr *wr)
{
	int i;

	if ((u32)wr->num_sge > qp->cap.max_send_sge)
		return -EINVAL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		desc->num_sge = wr->num_sge;
		mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
		for (i = 0; i < wr->num_sge; i++)
			if (desc->sge[i].lkey != qp->ibqp.pd->local_dma_lkey)
				qp->kernel->sq->frmr_lkeys = true;
		return 0;
	}

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->cap.max_inline_data - desc->inline_length)
			return -EINVAL;
		memcpy((void *)desc->sge + desc->inline_length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		desc->inline_length += sge->length;
	}
	return 0;
}

static int mu_desc_fill(const struct mu_qp *qp, struct mu_desc *desc, const struct ib_send_wr *wr)
{
	u32 opcode = wr->opcode == IB_WR_REG_MR ? MU_OP_REG_MR : wr->opcode;

	/* Kernel consumers have no MWs. */
	if ((wr->opcode > IB_WR_SEND_WITH_INV && wr->opcode != IB_WR_REG_MR) ||
	    opcode == MU_OP_BIND_MW || !mu_op_in(opcode, qp->opcodes) ||
	    wr->send_flags & ~MU_SEND_FLAGS)
		return -EINVAL;

	*desc = (struct mu_desc){
		.opcode = opcode,
		.flags = wr->send_flags,
		.imm = wr->ex.imm_data,
	};
	if (mu_qp_is_datagram(qp)) {
		desc->ud.av = to_mu_ah(ud_wr(wr)->ah)->av;
		desc->ud.remote_qpn = ud_wr(wr)->remote_qpn;
		desc->ud.remote_qkey = ud_wr(wr)->remote_qkey;
	} else if (mu_op_in(opcode, MU_OPS_ATOMIC)) {
		desc->rdma.remote_addr = atomic_wr(wr)->remote_addr;
		desc->rdma.compare_add = atomic_wr(wr)->compare_add;
		desc->rdma.swap = atomic_wr(wr)->swap;
		desc->rdma.rkey = atomic_wr(wr)->rkey;
	} else if (mu_op_in(opcode, MU_OPS_WRITE | BIT(MU_OP_READ))) {
		desc->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		desc->rdma.rkey = rdma_wr(wr)->rkey;
	} else if (opcode == MU_OP_LOCAL_INV && qp->kernel->sq->frmr_lkeys) {
		/* An earlier request may use the lkey, and may yet be retransmitted. */
		desc->flags |= MU_DESC_FENCE;
	} else if (opcode == MU_OP_REG_MR) {
		if (reg_wr(wr)->key >> MU_KEY_ID_SHIFT != to_mu_mr(reg_wr(wr)->mr)->mkey.id)
			return -EINVAL;
		desc->bind.addr = reg_wr(wr)->mr->iova;
		desc->bind.length = reg_wr(wr)->mr->length;
		desc->bind.key = reg_wr(wr)->key;
		desc->bind.access = reg_wr(wr)->access;
	}
	return mu_op_in(opcode, MU_OPS_KEY) ? 0 : mu_desc_fill_data(qp, desc, wr);
}

static int mu_post_one_send(struct mu_qp *qp, const struct ib_send_wr *wr)
{
	enum ib_qp_state state = READ_ONCE(qp->state);
	struct mu_desc *desc;
	int err;

	if (state < IB_QPS_RTS)
		return -EINVAL;

	desc = mu_kernel_slot(qp->kernel->sq, wr->wr_id);
	if (!desc)
		return -ENOMEM;

	/* The WQE is only flushed, so skip the checks: ib_drain_sq() posts a WRITE to any QP. */
	if (state == IB_QPS_ERR)
		return 0;

	err = mu_desc_fill(qp, desc, wr);
	return !err && qp->ibqp.qp_type == IB_QPT_GSI ? mu_cm_filter(qp->dev, desc) : err;
}

/* The engine disables and enables softirqs, which is not allowed with interrupts off. */
static bool mu_post_may_run_engine(void)
{
	/* On PREEMPT_RT an irqsave spinlock forbids that too, but shows only as an RCU lock. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && rcu_preempt_depth())
		return false;
	return !irqs_disabled() && !in_hardirq() && !mu_guard_held();
}

static void mu_post_ring(struct mu_qp *qp)
{
	unsigned int sections = 0;
	bool more;

	/* The MAD layer is not ready for a completion until its post returns. */
	if (!mu_post_may_run_engine() || qp->ibqp.qp_type == IB_QPT_GSI) {
		mu_qp_schedule(qp);
		return;
	}

	do {
		mu_guard_enter();
		more = mu_progress_send(qp, ++sections == MU_POST_SECTIONS);
		mu_guard_exit();
	} while (more);
}

/* Consumers leave the SGL of a key operation or of a drain uninitialised. */
static void mu_post_trace(const struct mu_qp *qp, const struct ib_send_wr *wr)
{
	bool has_data = wr->opcode < IB_WR_LOCAL_INV || wr->opcode == IB_WR_SEND_WITH_INV;

	trace_mu_post(qp->ibqp.device, qp->ibqp.qp_num, wr->wr_id, wr->opcode, wr->sg_list,
		      has_data && READ_ONCE(qp->state) != IB_QPS_ERR ? wr->num_sge : 0);
}

int mu_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_kernel_queue *sq = qp->kernel->sq;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&sq->lock, flags);
	for (; wr; wr = wr->next, sq->head++) {
		err = mu_post_one_send(qp, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
		mu_post_trace(qp, wr);
	}
	mu_kernel_publish(sq);
	spin_unlock_irqrestore(&sq->lock, flags);

	mu_post_ring(qp);
	return err;
}

static int mu_post_one_recv(struct mu_kernel_queue *queue, const struct ib_recv_wr *wr)
{
	struct mu_recv_desc *desc;

	if ((u32)wr->num_sge > queue->max_sge)
		return -EINVAL;

	desc = queue->busy ? mu_kernel_tag(queue, wr->wr_id) : mu_kernel_slot(queue, wr->wr_id);
	if (!desc)
		return -ENOMEM;

	desc->num_sge = wr->num_sge;
	mu_sges_fill(desc->sge, wr->sg_list, wr->num_sge);
	return 0;
}

/* @qpn is 0 for an SRQ. */
static int mu_post_recvs(const struct ib_device *ibdev, u32 qpn, struct mu_kernel_queue *queue,
			 const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&queue->lock, flags);
	for (; wr; wr = wr->next, queue->head++) {
		err = mu_post_one_recv(queue, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
		trace_mu_post(ibdev, qpn, wr->wr_id, -1, wr->sg_list, wr->num_sge);
	}
	mu_kernel_publish(queue);
	spin_unlock_irqrestore(&queue->lock, flags);
	return err;
}

int mu_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}
	err = mu_post_recvs(ibqp->device, ibqp->qp_num, qp->kernel->rq, wr, bad_wr);

	/* (C), pairs with (D). */
	smp_mb();
	if (READ_ONCE(qp->rx.fifo.ctrl->flags) & MU_FIFO_DOORBELL)
		mu_qp_schedule(qp);
	return err;
}

int mu_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);
	int err = mu_post_recvs(ibsrq->device, 0, srq->kernel, wr, bad_wr);

	/* (C), pairs with (D). */
	smp_mb();
	if (READ_ONCE(srq->fifo.ctrl->flags) & MU_FIFO_DOORBELL)
		mu_srq_schedule(srq, 0);
	return err;
}
