/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Retire, the last step of a request: complete it, wait to retry it, or fail the QP. */
#ifndef MU_ENGINE_RETIRE_H
#define MU_ENGINE_RETIRE_H

#include "engine/qp_state.h"

#define MU_RNR_RETRY_FOREVER	7

void mu_retire_fail(struct mu_qp *qp, enum mu_reason reason);
void mu_retire_fatal(struct mu_qp *qp, enum mu_reason reason);
void mu_retire_error(struct mu_qp *qp, enum mu_reason reason);
void mu_retire_rnr_release(struct mu_qp *qp);
void mu_retire_stall(struct mu_qp *qp);
bool mu_retire_resume(struct mu_qp *qp);

/* Counts an ACK timeout. Return: false if retry_cnt allows no further retry. */
static inline bool mu_retire_spend_retry(struct mu_qp *qp)
{
	return qp->tx.retry.count++ < qp->attrs.retry_cnt;
}

/* Retries are counted only since the last progress. */
static inline void mu_retire_progress(struct mu_qp *qp)
{
	qp->tx.retry.count = 0;
	qp->tx.retry.rnr_count = 0;
	qp->tx.retry.stalled_ns = 0;
}

static inline bool mu_retire_signals(const struct mu_qp *qp, const struct mu_op *op)
{
	return qp->signal_all || op->desc->flags & MU_DESC_SIGNALED;
}

/* Whether a CQE or counter will report @op, so that the program may be waiting for it. */
static inline bool mu_retire_is_awaited(const struct mu_qp *qp, const struct mu_op *op)
{
	return mu_retire_signals(qp, op) || mu_qp_counter(qp, op->request.opcode);
}

/* mu_retire() for a holder of an rx.lock, who cannot fail the QP. Return: false on CQ overrun. */
static __always_inline bool __mu_retire(struct mu_qp *qp, const struct mu_op *op)
{
	mu_qp_account_sent(qp, 1, op->request.length, op->request.opcode == MU_OP_READ);
	mu_counter_add(mu_qp_counter(qp, op->request.opcode), op->request.length,
		       mu_request_count(&op->request));
	if (mu_retire_signals(qp, op))
		return mu_qp_complete_send(qp, &op->request, MU_REASON_NONE);

	qp->tx.active = false;
	qp->tx.fifo.consumer++;
	return true;
}

/* Completes @op, the oldest request. Return: false if a CQ overrun has failed the QP. */
static __always_inline bool mu_retire(struct mu_qp *qp, const struct mu_op *op)
{
	if (likely(__mu_retire(qp, op)))
		return true;

	mu_retire_fatal(qp, MU_REASON_CQ_OVERRUN);
	return false;
}

/* Records that @len more bytes of tx.op have moved, and retires tx.op after its last byte. */
static __always_inline void mu_retire_advance(struct mu_qp *qp, u32 len)
{
	struct mu_op *op = &qp->tx.op;

	mu_retire_progress(qp);
	op->offset += len;
	if (op->offset == op->request.length)
		mu_retire(qp, op);
}

/* Whether a fence holds @op back. @unanswered: a request that the fence covers is outstanding. */
static inline bool mu_retire_fenced(const struct mu_op *op, bool unanswered)
{
	return unanswered && op->desc->flags & MU_DESC_FENCE;
}

#endif /* MU_ENGINE_RETIRE_H */
