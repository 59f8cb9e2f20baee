// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Decides when a mailbox opens and closes. A mailbox has no error path: it opens only where a short
 * SEND cannot fail in transit. Any other event closes it, and the engine takes over.
 */
#include <rdma/mu-abi.h>

#include "compat.h"
#include "diag/fault_inject.h"
#include "engine/inject.h"
#include "engine/local.h"
#include "engine/progress.h"
#include "engine/retire.h"
#include "mailbox/mailbox.h"

#define MU_OPS_MAILBOX	(BIT(MU_OP_SEND) | BIT(MU_OP_SEND_IMM))

static bool mu_mailbox_usable(const struct mu_qp *qp, struct ib_cq *cq)
{
	return qp->features & MU_QP_FEATURE_MAILBOX &&
	       !qp->counters[MU_COUNTED_SENDS] && !qp->counters[MU_COUNTED_RECEIVES] &&
	       qp->attrs.transport == &mu_local_reliable && !to_mu_cq(cq)->timestamps;
}

bool mu_inbox_is_possible(const struct mu_qp *qp)
{
	lockdep_assert_held(&qp->rx.lock);
	return mu_mailbox_usable(qp, qp->ibqp.recv_cq);
}

static bool mu_mailbox_is_allowed(const struct mu_qp *qp, const struct mu_qp *peer)
{
	return READ_ONCE(qp->dev->use_mailbox) && READ_ONCE(peer->dev->use_mailbox) &&
	       !mu_fi_enabled(qp) && !mu_fi_enabled(peer);
}

/* Finds the QP to which @qp could send mailbox messages. */
int mu_outbox_find_peer(struct mu_qp *qp, struct mu_qp **peer)
{
	if (!mu_mailbox_usable(qp, qp->ibqp.send_cq))
		return -EOPNOTSUPP;
	if (READ_ONCE(qp->state) != IB_QPS_RTS || mu_local_find(qp, MU_MAILBOX_MSG_MAX, peer) ||
	    !mu_mailbox_is_allowed(qp, *peer))
		return -EAGAIN;
	return 0;
}

/* Checks that @peer can accept mailbox messages from @qp. */
int mu_outbox_check_peer(const struct mu_qp *qp, const struct mu_qp *peer)
{
	if (mu_local_check_peer(qp, peer))
		return -EAGAIN;
	/* An SRQ can give no credits, and only endless RNR retries match a message that waits. */
	if (peer->rx.srq && qp->attrs.rnr_retry != MU_RNR_RETRY_FOREVER)
		return -EOPNOTSUPP;
	return mu_inbox_is_possible(peer) && peer->attrs.path_mtu == qp->attrs.path_mtu ?
	       0 : -EOPNOTSUPP;
}

static int mu_outbox_open_to(struct mu_qp *qp, struct mu_qp *peer)
{
	struct mu_mailbox *mailbox = peer->rx.mbox.inbox;
	struct mu_rx *rx = &peer->rx;
	int err;

	if (!mailbox || mu_end_number(mailbox->receiver.end) == MU_CQ_MAILBOXES) {
		u64 now = get_jiffies_64();

		/* Rate-limit mailbox requests, since each costs the receiver a new mapping. */
		if (time_after64(now, rx->mbox.requested_at))
			rx->mbox.request = MU_CQE_MBOX_REQUEST;
		rx->mbox.requested_at = now;
		return -EAGAIN;
	}
	if (mailbox != qp->tx.mbox.outbox || mu_end_number(mailbox->sender.end) == MU_CQ_MAILBOXES)
		return -ENXIO;

	/* A message must not bypass a check or event that the next request would meet. */
	if (rx->psn != qp->tx.psn || rx->active || rx->claimed || rx->mbox.copying ||
	    (peer->state != IB_QPS_RTS && !(peer->state == IB_QPS_RTR && rx->established)) ||
	    (rx->srq && !mu_srq_share(rx->srq)))
		return -EAGAIN;
	/* Set the flag before the peer can reply. mu_mailbox_activate() publishes it. */
	WRITE_ONCE(peer->peer_outbox_open, true);
	err = mu_mailbox_activate(mailbox);
	if (err)
		WRITE_ONCE(peer->peer_outbox_open, false);
	return err;
}

/* Any other kind of request must close the mailbox, so this turns the doorbell back on. */
static bool mu_outbox_queue_is_idle(struct mu_qp *qp)
{
	bool watched = qp->tx.poll.watched;

	mu_qp_unwatch(qp);
	if (!qp->tx.deferred && !mu_fifo_refresh(&qp->tx.fifo))
		return true;
	if (watched)
		mu_qp_schedule(qp);
	return false;
}

/* Handles MU_DOORBELL_MAILBOX. */
int mu_outbox_open(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_qp *peer;
	int err;

	spin_lock(&tx->lock);
	err = mu_outbox_find_peer(qp, &peer);
	if (!err && (mu_outbox_is_open(qp) || !mu_outbox_queue_is_idle(qp)))
		err = -EAGAIN;
	if (err)
		goto out;

	spin_lock(&peer->rx.lock);
	err = mu_outbox_check_peer(qp, peer) ?: mu_outbox_open_to(qp, peer);
	spin_unlock(&peer->rx.lock);
	if (err)
		goto out;

	tx->mbox.outbox->tick_index = tx->fifo.consumer;
	mod_timer(&tx->mbox.outbox->timer, jiffies + 1);
out:
	spin_unlock(&tx->lock);
	return err;
}

/* Completes the oldest send without running it, if its WQE could have been a mailbox message. */
static bool mu_outbox_retire(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_op *op = &tx->op;

	if (mu_fifo_pending(&tx->fifo) <= 0 || mu_inject(qp, op, tx->fifo.consumer) ||
	    !mu_op_in(op->request.opcode, MU_OPS_MAILBOX) ||
	    op->request.length > MU_MAILBOX_MSG_MAX)
		return false;

	tx->psn = (tx->psn + mu_qp_packets(qp, op->request.length)) & MU_PSN_MASK;
	return mu_retire(qp, op);
}

/* Completes the messages before @index that the sending process has not completed itself. */
static void mu_outbox_retire_to(struct mu_qp *qp, u32 index)
{
	s32 count = min_t(s32, index - qp->tx.mbox.outbox->sender.index, qp->tx.fifo.depth);

	while (count-- > 0 && mu_outbox_retire(qp))
		;
}

/* Return: the index of the first message that has not been placed. */
static u32 mu_mailbox_landed(const struct mu_mailbox *mailbox)
{
	lockdep_assert_held(&mailbox->receiver.qp->rx.lock);
	return mailbox->receiver.index - !!mailbox->receiver.qp->rx.mbox.copying;
}

/* Like mu_mailbox_landed(), but takes the receiver's rx.lock and first rereads its word. */
static u32 mu_outbox_delivered(struct mu_mailbox *mailbox)
{
	struct mu_qp *peer = mailbox->receiver.qp;
	u32 index;

	spin_lock(&peer->rx.lock);
	mu_inbox_sync(peer);
	index = mu_mailbox_landed(mailbox);
	spin_unlock(&peer->rx.lock);
	return index;
}

/* Ends the wait for a commit. Return: whether the QP was waiting. */
bool mu_outbox_end_wait(struct mu_qp *qp, bool landed)
{
	lockdep_assert_held(&qp->tx.lock);
	if (!qp->tx.mbox.awaits_commit)
		return false;

	qp->tx.mbox.awaits_commit = false;
	qp->tx.retry.resume_at = 0;
	/* Otherwise the engine runs the SEND, which fails as usual if its target has gone. */
	if (landed)
		mu_outbox_retire(qp);
	return true;
}

/* Return: false, with only the receiver's side closed, if over @limit SENDs would complete. */
static bool mu_outbox_close_within(struct mu_qp *qp, s32 limit)
{
	struct mu_mailbox *mailbox = qp->tx.mbox.outbox;
	struct mu_qp *peer = mailbox->receiver.qp;
	bool copying;
	u32 landed;

	spin_lock(&peer->rx.lock);
	mu_inbox_deactivate(peer);
	landed = mu_mailbox_landed(mailbox);
	copying = peer->rx.mbox.copying;
	spin_unlock(&peer->rx.lock);

	mu_outbox_pause(qp);
	if ((s32)(landed - mailbox->sender.index) > limit) {
		mu_outbox_resume(qp);
		return false;
	}

	mu_outbox_deactivate(qp);
	timer_delete(&mailbox->timer);
	mu_outbox_retire_to(qp, landed);
	if (copying && mu_fifo_pending(&qp->tx.fifo) > 0) {
		/* Pause until the receiver commits or abandons the message that it has claimed. */
		qp->tx.mbox.awaits_commit = true;
		qp->tx.retry.resume_at = KTIME_MAX;
		mu_stat_add(qp->dev, MU_STAT_MAILBOX_WAITS, 1);
	}

	/* Until the CQEs are written, a polling process must still see the mailbox and ring. */
	mu_cq_remove_mailbox(to_mu_cq(qp->ibqp.send_cq), mailbox->sender.number);
	/* Clear after the CQEs; pairs with the acquire in mu_inbox_blocks_sends(). */
	smp_store_release(&peer->peer_outbox_open, false);
	return true;
}

void __mu_outbox_close(struct mu_qp *qp)
{
	mu_outbox_close_within(qp, S32_MAX);
}

/* Completes the messages that the receiver has taken, and keeps the mailbox open if it can. */
static void mu_outbox_collect(struct mu_qp *qp)
{
	u32 delivered = mu_outbox_delivered(qp->tx.mbox.outbox);

	mu_outbox_sync(qp);
	if (delivered == qp->tx.mbox.outbox->sender.index)
		return;

	mu_outbox_pause(qp);
	mu_outbox_retire_to(qp, delivered);
	mu_outbox_resume(qp);
	if (READ_ONCE(qp->state) != IB_QPS_RTS)
		mu_outbox_close(qp);
}

/*
 * @qp's next sends may be replies to mailbox messages, whose sender expects the messages' CQEs
 * before the reply's. So read the producer index, complete those messages, and only then let the
 * WQEs before that index run. The caller holds no lock, and must run the queue afterwards.
 */
void __mu_inbox_acknowledge(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_qp *sender;
	u32 producer;

	lockdep_assert(mu_guard_held());
	spin_lock(&tx->lock);
	mu_outbox_close(qp);
	if (READ_ONCE(qp->state) == IB_QPS_RTS && tx->fifo.producer == tx->fifo.consumer)
		mu_fi_sq_refresh(qp);
	producer = tx->fifo.producer;
	spin_lock(&qp->rx.lock);
	sender = mu_inbox_sender(qp);
	spin_unlock(&qp->rx.lock);
	spin_unlock(&tx->lock);

	if (sender) {
		spin_lock(&sender->tx.lock);
		if (mu_outbox_is_open(sender))
			mu_outbox_collect(sender);
		spin_unlock(&sender->tx.lock);
	}

	spin_lock(&tx->lock);
	tx->mbox.acknowledged = producer;
	spin_unlock(&tx->lock);
}

/* Whether the route and the settings still allow the mailbox, and the send CQ has not overrun. */
static bool mu_mailbox_may_stay(const struct mu_qp *qp, const struct mu_qp *peer)
{
	return mu_route_is_current(&qp->tx.route) && mu_mailbox_is_allowed(qp, peer) &&
	       !READ_ONCE(to_mu_cq(qp->ibqp.send_cq)->overrun);
}

/* Closes the mailbox after a tick with no message taken: the mailbox is idle, or not polled. */
static void mu_mailbox_tick(struct timer_list *timer)
{
	struct mu_mailbox *mailbox = container_of(timer, struct mu_mailbox, timer);
	struct mu_qp *qp = mailbox->sender.qp, *peer = mailbox->receiver.qp;
	u32 index;

	spin_lock(&qp->tx.lock);
	if (!mailbox->sender.open)
		goto out;

	mu_outbox_sync(qp);
	index = mu_outbox_delivered(mailbox);
	/* CPU hotplug, or an opening during this tick, leaves the timer where it is not counted. */
	if (index != mailbox->tick_index && mailbox->cpu == smp_processor_id() &&
	    mu_mailbox_may_stay(qp, peer)) {
		mailbox->tick_index = index;
		mod_timer(timer, jiffies);
	} else if (!mu_outbox_close_within(qp, MU_MAILBOX_DEPTH)) {
		/* One tick may run many of these timers, so a worker completes a long queue. */
		mu_qp_schedule(qp);
	} else if (mu_fifo_peek(&qp->tx.fifo)) {
		WRITE_ONCE(mailbox->sender.end->stalled, true);
		mu_qp_schedule(qp);
	}
out:
	spin_unlock(&qp->tx.lock);
}

void mu_mailbox_init(struct mu_mailbox *mailbox)
{
	/* Unpinned, the timers of all idle CPUs would gather on one that is busy. */
	timer_setup(&mailbox->timer, mu_mailbox_tick, TIMER_PINNED);
}

/* Handles MU_DOORBELL_RECV: the process will take no more messages, so the kernel delivers them. */
void mu_inbox_doorbell_recv(struct mu_qp *qp)
{
	struct mu_qp *sender;

	lockdep_assert(mu_guard_held());
	spin_lock(&qp->rx.lock);
	sender = mu_inbox_is_open(qp) ? mu_inbox_sender(qp) : NULL;
	mu_inbox_deactivate(qp);
	spin_unlock(&qp->rx.lock);

	if (sender)
		mu_progress_send(sender, true);
}

/* Handles MU_DOORBELL_COMMIT if @placed, and otherwise MU_DOORBELL_RELEASE. */
void mu_inbox_doorbell_claim(struct mu_qp *qp, bool placed)
{
	struct mu_qp *sender;

	lockdep_assert(mu_guard_held());
	spin_lock(&qp->rx.lock);
	sender = mu_inbox_end_claim(qp, placed) ? mu_inbox_sender(qp) : NULL;
	spin_unlock(&qp->rx.lock);
	if (!sender)
		return;

	spin_lock(&sender->tx.lock);
	mu_outbox_close(sender);
	/* Complete the send at once, since the receiver may next reply or destroy its QP. */
	mu_outbox_end_wait(sender, placed);
	spin_unlock(&sender->tx.lock);
	mu_progress_send(sender, true);
}
