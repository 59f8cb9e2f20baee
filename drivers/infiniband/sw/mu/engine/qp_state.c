// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Changes a QP's state, writes its CQEs, and flushes its queues. */
#include "compat.h"
#include "diag/errlog.h"
#include "engine/pager.h"
#include "engine/qp_state.h"
#include "mailbox/mailbox.h"
#include "trace.h"

void mu_qp_set_state(struct mu_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->rx.lock);

	mu_inbox_close(qp);
	mu_waiter_wake(qp);
	if (state != qp->state)
		trace_mu_qp_state(&qp->ibqp, qp->state, state);
	WRITE_ONCE(qp->state, state);
	WRITE_ONCE(qp->tx.fifo.ctrl->qp_state, state);
	WRITE_ONCE(qp->rx.fifo.ctrl->qp_state, state);

	/* In ERR nothing arrives, so only a doorbell can flush a new receive. */
	WRITE_ONCE(qp->rx.fifo.ctrl->flags, state == IB_QPS_ERR ? MU_FIFO_DOORBELL : 0);
	/* (D), pairs with (C). */
	smp_mb();
}

static void mu_tx_clear_request(struct mu_tx *tx)
{
	tx->active = false;
	tx->retry.count = 0;
	tx->retry.stalled_ns = 0;
	tx->retry.rnr_count = 0;
	tx->retry.resume_at = 0;
	tx->retry.pending_error = MU_REASON_NONE;
	tx->retry.awaits_target = false;
	tx->mbox.awaits_commit = false;
}

/* Discards all requests without completing them. The caller frees the connection. */
void mu_qp_reset(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);

	mu_qp_set_state(qp, IB_QPS_RESET);
	memset(&qp->attrs, 0, sizeof(qp->attrs));

	mu_fifo_discard(&qp->tx.fifo);
	mu_tx_clear_request(&qp->tx);
	mu_pagers_reset(qp);
	qp->tx.psn = 0;
	qp->tx.route.generation = 0;
	WRITE_ONCE(qp->cm_id, 0);

	/* A claimed SRQ receive belongs to the SRQ, so it must still complete. */
	if (qp->rx.srq)
		mu_qp_flush_claimed(qp);
	mu_fifo_discard(&qp->rx.fifo);
	qp->rx.psn = 0;
	qp->rx.established = false;
	qp->rx.mbox.request = 0;
	mu_inbox_cancel_claim(qp);
	qp->rx.last_wqe_reached = false;
	qp->rx.active = false;
	qp->rx.claimed = false;
}

/* Moves to ERR and flushes both queues. The worker flushes any WQEs beyond @limit per queue. */
void mu_qp_set_error(struct mu_qp *qp, u32 limit)
{
	lockdep_assert_held(&qp->tx.lock);
	mu_qp_set_state(qp, IB_QPS_ERR);
	mu_qp_flush_sends(qp, limit);
	mu_qp_flush_recvs(qp, limit);
}

static noinline void mu_qp_log_failure(struct mu_qp *qp, const struct mu_cqe *cqe)
{
	bool recv = cqe->opcode & MU_CQE_OP_RECV;
	struct mu_error error;

	trace_mu_request_failed(&qp->ibqp, cqe);
	if (cqe->reason == MU_REASON_FLUSHED) {
		mu_stat_add(qp->dev, MU_REASON_FLUSHED, 1);
		return;
	}

	mu_stat_add(qp->dev, recv ? MU_STAT_RECV_ERRORS : MU_STAT_SEND_ERRORS, 1);
	error = mu_error_of(qp, recv ? MU_QUEUE_RECV : MU_QUEUE_SEND, cqe->reason, cqe->index);
	mu_errlog_close(qp->dev->errlog, &error, cqe->status,
			"A request failed, and later errors have pushed out the details");
}

/* A flushed request may never have been injected, so read its opcode from the slot. */
static noinline void mu_qp_count_failure(struct mu_qp *qp, u32 index)
{
	const struct mu_desc *slot = mu_fifo_slot(&qp->tx.fifo, index);
	u8 opcode = READ_ONCE(slot->opcode);

	if (opcode <= MU_OP_LAST)
		mu_counter_fail(mu_qp_counter(qp, opcode));
}

static const u8 mu_wc_opcodes[] = {
	[MU_OP_WRITE] = IB_WC_RDMA_WRITE,
	[MU_OP_WRITE_IMM] = IB_WC_RDMA_WRITE,
	[MU_OP_SEND] = IB_WC_SEND,
	[MU_OP_SEND_IMM] = IB_WC_SEND,
	[MU_OP_READ] = IB_WC_RDMA_READ,
	[MU_OP_CMP_SWAP] = IB_WC_COMP_SWAP,
	[MU_OP_FETCH_ADD] = IB_WC_FETCH_ADD,
	[MU_OP_LOCAL_INV] = IB_WC_LOCAL_INV,
	[MU_OP_BIND_MW] = IB_WC_BIND_MW,
	[MU_OP_SEND_INV] = IB_WC_SEND,
	[MU_OP_REG_MR] = IB_WC_REG_MR,
	[MU_OP_FLUSH] = IB_WC_FLUSH,
	[MU_OP_ATOMIC_WRITE] = IB_UVERBS_WC_ATOMIC_WRITE,
};

/* Completes the oldest send. @done is used only on success. Return: false on CQ overrun. */
bool mu_qp_complete_send(struct mu_qp *qp, const struct mu_request *done, enum mu_reason reason)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_cqe cqe = {
		.cookie = qp->cookie,
		.index = tx->fifo.consumer++,
	};

	lockdep_assert_held(&tx->lock);

	if (likely(!reason)) {
		cqe.opcode = mu_wc_opcodes[done->opcode];
		cqe.byte_len = done->length;
	} else {
		cqe.status = mu_reasons[reason].send_status;
		cqe.reason = reason;
		mu_qp_log_failure(qp, &cqe);
		mu_qp_count_failure(qp, cqe.index);
		tx->after_failure = tx->fifo.consumer;
	}
	mu_tx_clear_request(tx);
	return mu_cq_push(to_mu_cq(qp->ibqp.send_cq), &cqe);
}

/* Completes the claimed receive with the partly filled @cqe. Return: false on CQ overrun. */
bool mu_qp_complete_recv(struct mu_qp *qp, struct mu_cqe *cqe, enum mu_reason reason)
{
	bool pushed;

	lockdep_assert_held(&qp->rx.lock);
	qp->rx.claimed = false;
	cqe->cookie = qp->rx.cookie;
	if (unlikely(qp->xrcd))
		cqe->src_qp = qp->ibqp.qp_num;
	cqe->index = qp->rx.index;
	cqe->opcode |= MU_CQE_OP_RECV;
	if (unlikely(reason)) {
		cqe->status = mu_reasons[reason].recv_status;
		cqe->reason = reason;
		mu_qp_log_failure(qp, cqe);
	}

	/* A program that has seen the count finds the CQE. */
	pushed = mu_cq_push(qp->rx.cq, cqe);
	if (unlikely(reason))
		mu_counter_fail(qp->counters[MU_COUNTED_RECEIVES]);
	else
		mu_counter_add(qp->counters[MU_COUNTED_RECEIVES], cqe->byte_len, 1);
	return pushed;
}

void mu_qp_flush_claimed(struct mu_qp *qp)
{
	struct mu_cqe cqe = {};

	if (qp->rx.claimed)
		mu_qp_complete_recv(qp, &cqe, MU_REASON_FLUSHED);
}

static void mu_qp_end_flush(struct mu_qp *qp, struct mu_fifo *fifo)
{
	mu_fifo_publish_consumer(fifo);
	if (fifo->consumer != fifo->producer)
		mu_qp_defer(qp);
}

/* Flushes up to @limit sends, and leaves the rest to the worker. */
void mu_qp_flush_sends(struct mu_qp *qp, u32 limit)
{
	struct mu_fifo *fifo = &qp->tx.fifo;

	/* Read the index once, so a process cannot prolong the flush. Ignore a bad index. */
	mu_fifo_refresh(fifo);
	while (fifo->consumer != fifo->producer && limit--) {
		const struct mu_desc *desc = mu_fifo_slot(fifo, fifo->consumer);

		if (READ_ONCE(desc->flags) & MU_DESC_CONTINUES &&
		    fifo->consumer == qp->tx.after_failure)
			fifo->consumer++;
		else
			mu_qp_complete_send(qp, NULL, MU_REASON_FLUSHED);
	}
	mu_qp_end_flush(qp, fifo);
}

void mu_qp_flush_recvs(struct mu_qp *qp, u32 limit)
{
	struct mu_rx *rx = &qp->rx;

	rx->active = false;
	mu_qp_flush_claimed(qp);
	if (qp->ibqp.qp_type == IB_QPT_XRC_INI)
		return;
	if (rx->srq || qp->xrcd) {
		if (!rx->last_wqe_reached)
			mu_qp_raise(qp, IB_EVENT_QP_LAST_WQE_REACHED);
		rx->last_wqe_reached = true;
		return;
	}

	mu_fifo_refresh(&rx->fifo);
	while (rx->fifo.consumer != rx->fifo.producer && limit--) {
		rx->index = rx->fifo.consumer++;
		rx->claimed = true;
		mu_qp_flush_claimed(qp);
	}
	mu_qp_end_flush(qp, &rx->fifo);
}
