// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Retries or fails a request. Only the oldest can wait or fail, which keeps CQEs in order. */
#include "diag/report.h"
#include "engine/pager.h"
#include "engine/retire.h"
#include "engine/transport.h"

/* After 7 consecutive RNR NAKs, the wait backs off exponentially from this value. */
#define MU_RNR_BACKOFF_US	1000
#define MU_RNR_DOUBLINGS	10
/* The longest RNR wait that a target can ask for. */
#define MU_RNR_TIMER_MAX_US	655360U

/* The pause after this host's queues had no room for a packet. */
#define MU_STALL_NS		(500 * NSEC_PER_USEC)

/*
 * If a pause ends late, at most this much of the delay counts as time stalled. Whatever keeps the
 * sender off the CPU for longer may also keep the host's queues from draining.
 */
#define MU_STALL_LATE_NS	(25 * NSEC_PER_MSEC)

/* Decodes the RNR NAK timer: 10, 20, 30, 40, 60, 80, 120 us and so on. Code 0 counts as 32. */
static u32 mu_rnr_timer_us(u8 code)
{
	if (code == 1)
		return 10;
	if (!code)
		code = 32;
	return (code & 1 ? 30 : 20) << (code / 2 - 1);
}

/* Fails the QP with IB_EVENT_QP_FATAL, for a reason that no CQE can report. */
void mu_retire_fatal(struct mu_qp *qp, enum mu_reason reason)
{
	lockdep_assert_held(&qp->tx.lock);
	mu_report_fatal(qp, reason);
	spin_lock(&qp->rx.lock);
	/* Raise the fatal event before the events that the flush raises. */
	mu_qp_set_state(qp, IB_QPS_ERR);
	mu_qp_raise(qp, IB_EVENT_QP_FATAL);
	mu_qp_set_error(qp, MU_FLUSH_BATCH);
	spin_unlock(&qp->rx.lock);
}

/* Completes the oldest request in error, and moves the QP to ERR or SQE. */
void mu_retire_fail(struct mu_qp *qp, enum mu_reason reason)
{
	bool reported;

	/* Change the state first, since a program may query it as soon as it polls the CQE. */
	spin_lock(&qp->rx.lock);
	if (!mu_qp_is_reliable(qp) && qp->state != IB_QPS_ERR)
		mu_qp_set_state(qp, IB_QPS_SQE);
	else
		mu_qp_set_state(qp, IB_QPS_ERR);

	/* The error CQE must precede the flush CQEs, which may share its CQ. */
	reported = mu_qp_complete_send(qp, NULL, reason);
	mu_qp_flush_sends(qp, MU_FLUSH_BATCH);
	if (qp->state == IB_QPS_ERR)
		mu_qp_flush_recvs(qp, MU_FLUSH_BATCH);
	spin_unlock(&qp->rx.lock);

	if (!reported)
		mu_retire_fatal(qp, MU_REASON_CQ_OVERRUN);
}

static void mu_retire_wait(struct mu_qp *qp, u64 ns)
{
	qp->tx.retry.resume_at = ktime_add_ns(ktime_get(), ns);
	mu_qp_wake_at(qp, qp->tx.retry.resume_at);
}

/* Pauses the send queue because this host had no room for a packet. */
void mu_retire_stall(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	qp->tx.retry.stalled_ns += MU_STALL_NS;
	mu_retire_wait(qp, MU_STALL_NS);
}

static void mu_retire_rnr(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_tx *tx = &qp->tx;
	u32 us = mu_rnr_timer_us(tx->retry.rnr_timer), backoff = 0;

	if (qp->attrs.rnr_retry != MU_RNR_RETRY_FOREVER &&
	    tx->retry.rnr_count >= qp->attrs.rnr_retry) {
		mu_retire_fail(qp, reason);
		return;
	}

	/* The RNR timer is only a minimum. Back off, or endless retries would occupy a CPU. */
	if (tx->retry.rnr_count >= MU_RNR_RETRY_FOREVER)
		backoff = MU_RNR_BACKOFF_US << min(tx->retry.rnr_count - MU_RNR_RETRY_FOREVER,
						   MU_RNR_DOUBLINGS);
	if (tx->retry.rnr_count < U8_MAX)
		tx->retry.rnr_count++;
	/* An RNR NAK shows that packets do reach the peer. */
	tx->retry.count = 0;
	tx->retry.stalled_ns = 0;
	tx->retry.rnr_until = ktime_add_us(ktime_get(), us);
	if (tx->retry.awaits_target) {
		tx->retry.resume_at = tx->retry.rnr_until;
		return;
	}
	mu_retire_wait(qp, (u64)clamp(backoff, us, MU_RNR_TIMER_MAX_US) * NSEC_PER_USEC);
}

/* The target has reported a new receive, so cancel the backoff and wait only for the RNR timer. */
void mu_retire_rnr_release(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	if (qp->tx.retry.rnr_count)
		qp->tx.retry.resume_at = min(qp->tx.retry.resume_at, qp->tx.retry.rnr_until);
}

/* An adapter would learn of a drop only by its ACK timeout, so wait equally long. */
static void mu_retire_dropped(struct mu_qp *qp, enum mu_reason reason)
{
	if (!qp->attrs.timeout) {
		qp->tx.retry.resume_at = KTIME_MAX;
		return;
	}

	if (!mu_retire_spend_retry(qp))
		qp->tx.retry.pending_error = reason;
	mu_retire_wait(qp, mu_qp_timeout(qp));
}

/* Retries or fails the oldest request, which has made no progress because of @reason. */
void mu_retire_error(struct mu_qp *qp, enum mu_reason reason)
{
	lockdep_assert_held(&qp->tx.lock);
	/* Nothing was sent, so there is no ACK to time out. */
	if (reason == MU_REASON_HOST_CONGESTED) {
		mu_retire_stall(qp);
		return;
	}

	/* The end of the page fault wakes the QP, which spends no retry. */
	if (reason == MU_REASON_PAGE_FAULT) {
		qp->tx.retry.resume_at = ktime_get();
		return;
	}

	switch (mu_reasons[reason].send_status) {
	case IB_WC_RNR_RETRY_EXC_ERR:
		mu_retire_rnr(qp, reason);
		break;
	case IB_WC_RETRY_EXC_ERR:
		mu_retire_dropped(qp, reason);
		break;
	default:
		mu_retire_fail(qp, reason);
	}
}

/* Ends a pause that has expired. Return: whether to retry the request. */
bool mu_retire_resume(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	ktime_t now = ktime_get();

	if (!qp->attrs.transport->run && mu_pager_is_busy(&tx->pager))
		return false;
	/* No timer is needed: the code that unlinks a waiter also schedules it. */
	if (tx->retry.awaits_target && READ_ONCE(qp->waiter.target))
		return false;
	tx->retry.awaits_target = false;

	if (ktime_before(now, tx->retry.resume_at)) {
		if (tx->retry.resume_at != KTIME_MAX)
			mu_qp_wake_at(qp, tx->retry.resume_at);
		return false;
	}

	/* On a busy host, each pause lasts much longer than requested. */
	if (tx->retry.stalled_ns)
		tx->retry.stalled_ns += min_t(s64, ktime_sub(now, tx->retry.resume_at),
					      MU_STALL_LATE_NS);
	tx->retry.resume_at = 0;
	if (!tx->retry.pending_error)
		return true;

	mu_retire_fail(qp, tx->retry.pending_error);
	return false;
}
