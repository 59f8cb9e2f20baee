// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Runs a send queue, in guard sections of about MU_CHUNK bytes. No lock is held between them, so
 * the task that runs the queue may be preempted or killed there, and any other can continue.
 */
#include "core/guard.h"
#include "diag/fault_inject.h"
#include "diag/report.h"
#include "engine/inject.h"
#include "engine/keys.h"
#include "engine/progress.h"
#include "engine/retire.h"
#include "engine/target.h"
#include "engine/transport.h"
#include "mailbox/mailbox.h"

/* The most sections that the worker runs before it yields to other work items. */
#define MU_WORKER_SECTIONS	(SZ_1M / MU_CHUNK)

/* Tries the next chunk of the oldest request. Return: how many bytes moved. */
static u32 mu_progress_step(struct mu_qp *qp)
{
	enum mu_reason reason = mu_inject_oldest(qp);
	u32 left, len = 0;

	qp->tx.response_error = MU_REASON_NONE;
	if (unlikely(reason) && mu_inject_fails_at_response(&qp->tx.op, reason))
		swap(qp->tx.response_error, reason);
	if (unlikely(!reason && mu_op_in(qp->tx.op.request.opcode, MU_OPS_KEY))) {
		reason = mu_keys_change(qp, &qp->tx.op);
		if (!reason)
			goto done;
	}
	if (unlikely(reason)) {
		mu_report_send(qp, reason, &qp->tx.op);
		goto error;
	}

	/* A message's last word is written in one store, so it must not span two chunks. */
	left = qp->tx.op.request.length - qp->tx.op.offset;
	len = left < MU_CHUNK + sizeof(u64) ? left : MU_CHUNK;
	reason = qp->attrs.transport->transmit(qp, len);
	if (unlikely(reason))
		goto error;
done:
	mu_retire_advance(qp, len);
	return len;

error:
	mu_retire_error(qp, reason);
	return 0;
}

/* Return: whether a QP in SQD has drained. SQD never rereads the producer index, so it will. */
static bool mu_progress_drained(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;

	if (tx->fifo.consumer != tx->fifo.producer)
		return false;

	if (tx->draining && tx->notify_drained)
		mu_qp_raise(qp, IB_EVENT_SQ_DRAINED);
	tx->draining = false;
	return true;
}

/* Return: whether the section ended with work left. */
static __always_inline bool mu_progress_run(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	u32 spent = 0;

	lockdep_assert(mu_guard_held());
	lockdep_assert_held(&tx->lock);

	mu_outbox_close(qp);
	for (;;) {
		enum ib_qp_state state = READ_ONCE(qp->state);
		u32 cost = 0;
		int pending;

		if (unlikely(state != IB_QPS_RTS)) {
			if (state == IB_QPS_ERR || state == IB_QPS_SQE)
				mu_qp_flush_sends(qp, MU_FLUSH_BATCH);
			if (state != IB_QPS_SQD || mu_progress_drained(qp))
				return false;
		}
		if (unlikely(tx->retry.resume_at) && !mu_retire_resume(qp))
			return false;
		if (qp->attrs.transport->run)
			return qp->attrs.transport->run(qp) ||
			       (state == IB_QPS_SQD && tx->fifo.consumer == tx->fifo.producer);

		pending = tx->fifo.producer - tx->fifo.consumer ?: mu_fi_sq_refresh(qp);
		if (pending <= 0) {
			if (unlikely(pending))
				mu_retire_fatal(qp, MU_REASON_BAD_INDEX);
			return false;
		}

		if (spent >= MU_CHUNK)
			return true;
		/* Avoid mu_qp_defer(), where one short request would wait behind bulk transfers. */
		if (mu_inbox_blocks_sends(qp)) {
			mu_qp_schedule(qp);
			return false;
		}
		if (qp->attrs.transport->burst)
			cost = qp->attrs.transport->burst(qp, MU_CHUNK - spent);
		spent += cost ?: mu_progress_step(qp) + MU_DESC_COST;
	}
}

/* Leaves the rest to the worker. Return: false, as the caller has no more to do. */
static bool mu_progress_defer(struct mu_qp *qp)
{
	qp->tx.deferred = true;
	mu_qp_defer(qp);
	return false;
}

/* Runs one section; @final defers the rest. Return: whether to call again in a new section. */
bool mu_progress_send(struct mu_qp *qp, bool final)
{
	bool more;

	mu_inbox_acknowledge(qp);
	spin_lock(&qp->tx.lock);
	more = !qp->tx.deferred && mu_progress_run(qp);
	if (more && final)
		more = mu_progress_defer(qp);
	spin_unlock(&qp->tx.lock);
	return more;
}

/*
 * Leaves a queue that a thread has stopped polling to the worker. Doorbells go on running it too,
 * or the process could keep the worker busy for ever, at nobody's cost.
 */
void mu_progress_hand_over(struct mu_qp *qp)
{
	spin_lock(&qp->tx.lock);
	qp->tx.stands_in = true;
	mu_qp_defer(qp);
	spin_unlock(&qp->tx.lock);
}

/*
 * Sends what an ACK or response has made room for, even if the worker is queued: the worker may be
 * waiting for a CPU on which the process spins. A softirq cannot yield between sections, so they
 * share the caller's guard. Return: the number of sections run, from 1 to @limit.
 */
unsigned int mu_progress_acked(struct mu_qp *qp, unsigned int limit)
{
	unsigned int sections = 0;
	bool more;

	do {
		spin_lock(&qp->tx.lock);
		more = mu_progress_run(qp);
		if (++sections == limit && more)
			more = mu_progress_defer(qp);
		spin_unlock(&qp->tx.lock);
	} while (more);
	return sections;
}

/* Runs WQEs that were posted with no doorbell, while the thread polled or the outbox was open. */
void mu_progress_catch_up(struct mu_qp *qp)
{
	bool doorbell_off;

	lockdep_assert(mu_guard_held());
	spin_lock(&qp->tx.lock);
	doorbell_off = qp->tx.poll.watched || mu_outbox_is_open(qp);
	spin_unlock(&qp->tx.lock);
	if (doorbell_off)
		mu_progress_send(qp, true);
}

/* Like mu_qp_lock(), but also closes the mailboxes, for a caller that will modify the QP. */
void mu_progress_lock(struct mu_qp *qp)
	__acquires(&qp->tx.lock) __acquires(&qp->rx.lock)
{
	spin_lock_bh(&qp->tx.lock);
	if (mu_outbox_is_open(qp)) {
		mu_outbox_close(qp);
		mu_qp_schedule(qp);
	}
	spin_lock(&qp->rx.lock);
	mu_inbox_close(qp);
}

/* Starts to drain the send queue of a QP that has just moved from RTS to SQD. */
void mu_progress_drain(struct mu_qp *qp, bool notify)
{
	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&qp->rx.lock);
	qp->tx.draining = true;
	qp->tx.notify_drained = notify;
	mu_progress_drained(qp);
}

/* Injects a fatal error, as of a broken adapter. Return: false if the QP is in RESET or ERR. */
bool mu_progress_fail(struct mu_qp *qp)
{
	enum ib_qp_state state;
	bool used;

	spin_lock_bh(&qp->tx.lock);
	state = READ_ONCE(qp->state);
	used = state != IB_QPS_RESET && state != IB_QPS_ERR;
	if (used) {
		mu_outbox_close(qp);
		mu_retire_fatal(qp, MU_REASON_INJECTED_ERROR);
	}
	spin_unlock_bh(&qp->tx.lock);
	return used;
}

/* Handles new receives: flushes them in ERR, or else wakes a sender that is waiting for one. */
void mu_progress_recv(struct mu_qp *qp)
{
	lockdep_assert_in_softirq();
	if (READ_ONCE(qp->state) != IB_QPS_ERR && !READ_ONCE(qp->rx.starved))
		return;

	spin_lock(&qp->rx.lock);
	if (qp->state == IB_QPS_ERR)
		mu_qp_flush_recvs(qp, MU_FLUSH_BATCH);
	else
		mu_waiter_check(qp);
	spin_unlock(&qp->rx.lock);
}

/* Runs one section in a worker. Return: whether there is more, for mu_qp_defer(). */
static bool mu_progress_section(struct mu_qp *qp)
{
	bool more;

	mu_guard_enter();
	mu_progress_recv(qp);
	if (unlikely(READ_ONCE(qp->rx.paging))) {
		spin_lock(&qp->rx.lock);
		mu_target_resume(qp);
		spin_unlock(&qp->rx.lock);
	}
	mu_inbox_acknowledge(qp);
	spin_lock(&qp->tx.lock);
	if (qp->attrs.transport && qp->attrs.transport->wakeup)
		qp->attrs.transport->wakeup(qp);
	more = mu_progress_run(qp);
	if (qp->tx.deferred && !more && qp->helpers && qp->ibqp.send_cq)
		mu_cq_set_backlog(to_mu_cq(qp->ibqp.send_cq), false);
	if (qp->tx.stands_in && !qp->tx.deferred)
		more = more && !qp->tx.poll.watched;
	else
		qp->tx.deferred = more;
	qp->tx.stands_in &= more;
	spin_unlock(&qp->tx.lock);
	mu_guard_exit();
	cond_resched();
	return more;
}

static void mu_progress_wake_work(struct work_struct *work)
{
	struct mu_qp *qp = container_of(work, struct mu_qp, tx.wake_work);

	if (mu_progress_section(qp))
		mu_qp_defer(qp);
}

static void mu_progress_work(struct work_struct *work)
{
	struct mu_qp *qp = container_of(work, struct mu_qp, tx.work);
	unsigned int sections = 0;

	while (mu_progress_section(qp)) {
		if (++sections == MU_WORKER_SECTIONS) {
			mu_qp_defer(qp);
			break;
		}
	}
}

static enum hrtimer_restart mu_progress_timer(struct hrtimer *timer)
{
	mu_qp_schedule(container_of(timer, struct mu_qp, tx.timer));
	return HRTIMER_NORESTART;
}

void mu_progress_init(struct mu_qp *qp)
{
	INIT_WORK(&qp->tx.wake_work, mu_progress_wake_work);
	INIT_WORK(&qp->tx.work, mu_progress_work);
	hrtimer_setup(&qp->tx.timer, mu_progress_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

/* The QP must be in RESET and unpublished, so that nothing restarts the timer. */
void mu_progress_stop(struct mu_qp *qp)
{
	hrtimer_cancel(&qp->tx.timer);
	cancel_work_sync(&qp->tx.wake_work);
	cancel_work_sync(&qp->tx.work);
}
