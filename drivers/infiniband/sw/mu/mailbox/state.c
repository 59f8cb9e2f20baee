// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Opens and closes a mailbox's two sides. Each side's queue and PSN follow only that side's word,
 * so a process that forges its word upsets only its own queue, and then gets a PSN error.
 */
#include "mailbox/mailbox.h"

static atomic_t mu_mailbox_epoch;

static void mu_side_activate(struct mu_mailbox_side *side, u32 index, u32 epoch)
{
	side->open = true;
	side->index = index;
	/* Open after the kernel's CQEs; pairs with the acquire in the provider's poll. */
	smp_store_release(&side->end->word, (u64)index << MU_MAILBOX_INDEX_SHIFT |
					    epoch << MU_MAILBOX_EPOCH_SHIFT | MU_MAILBOX_OPEN);
}

/* Opens both sides. Return: -EAGAIN if the device or a CQ allows no more open mailboxes. */
int mu_mailbox_activate(struct mu_mailbox *mailbox)
{
	struct mu_qp *qp = mailbox->sender.qp;
	struct mu_cq *send_cq = to_mu_cq(qp->ibqp.send_cq);

	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&mailbox->receiver.qp->rx.lock);
	if (mu_quota_take(qp->ibqp.device, MU_OBJECT_OPEN_MAILBOX))
		return -EAGAIN;
	if (!mu_cq_add_mailbox(send_cq))
		goto err_quota;
	if (!mu_cq_add_mailbox(to_mu_cq(mailbox->receiver.qp->ibqp.recv_cq)))
		goto err_send_cq;

	mailbox->epoch = atomic_inc_return(&mu_mailbox_epoch);
	mu_side_activate(&mailbox->receiver, qp->tx.fifo.consumer, mailbox->epoch);
	mu_outbox_resume(qp);
	mu_stat_add(qp->dev, MU_STAT_MAILBOX_OPENS, 1);
	return 0;

err_send_cq:
	mu_cq_remove_mailbox(send_cq);
err_quota:
	mu_quota_return(qp->ibqp.device, MU_OBJECT_OPEN_MAILBOX);
	return -EAGAIN;
}

/* Skips the WQEs that the process has completed itself. Return: their number and bytes. */
static struct mu_traffic mu_side_sync(struct mu_mailbox_side *side, u64 word,
				      struct mu_fifo *fifo, u32 *psn)
{
	u32 count = (word >> MU_MAILBOX_INDEX_SHIFT) - side->index;
	u32 bytes = READ_ONCE(side->end->bytes) - side->bytes;

	side->index += count;
	side->bytes += bytes;

	/* The ring may have wrapped many times. Any index is a safe place to restart. */
	fifo->consumer += count;
	fifo->producer = fifo->consumer;
	*psn = (*psn + count) & MU_PSN_MASK;
	return (struct mu_traffic){ count, bytes };
}

/* Closes one side. Return: the last value of its word. */
static u64 mu_side_deactivate(struct mu_mailbox_side *side)
{
	/* (N) and (P). Clearing only one bit would need a loop, which a process could prolong. */
	u64 word = xchg(&side->end->word, 0);

	side->open = false;
	return word;
}

static void mu_outbox_advance(struct mu_qp *qp, u64 word)
{
	struct mu_tx *tx = &qp->tx;
	struct mu_traffic done;

	lockdep_assert_held(&tx->lock);

	done = mu_side_sync(&tx->mbox.outbox->sender, word, &tx->fifo, &tx->psn);
	mu_qp_account_sent(qp, done.requests, done.bytes, false);
}

static void mu_inbox_advance(struct mu_qp *qp, u64 word)
{
	struct mu_rx *rx = &qp->rx;
	struct mu_traffic done;

	lockdep_assert_held(&rx->lock);

	done = mu_side_sync(&rx->mbox.inbox->receiver, word, &rx->fifo, &rx->psn);
	mu_qp_account_served(qp, done.requests, done.bytes, false);
	mu_stat_add(qp->dev, MU_STAT_MAILBOX_MESSAGES, done.requests);
}

/* Brings the send queue's index, its PSN and the statistics up to date. */
void mu_outbox_sync(struct mu_qp *qp)
{
	if (mu_outbox_is_open(qp))
		mu_outbox_advance(qp, READ_ONCE(qp->tx.mbox.outbox->sender.end->word));
}

void mu_inbox_sync(struct mu_qp *qp)
{
	if (mu_inbox_is_open(qp))
		mu_inbox_advance(qp, READ_ONCE(qp->rx.mbox.inbox->receiver.end->word));
}

/* Stops the sending process from completing WQEs, so that the kernel can complete them. */
void mu_outbox_pause(struct mu_qp *qp)
{
	/* (N), pairs with (M). */
	mu_outbox_advance(qp, xchg(&qp->tx.mbox.outbox->sender.end->word, 0));
}

void mu_outbox_resume(struct mu_qp *qp)
{
	mu_side_activate(&qp->tx.mbox.outbox->sender, qp->tx.fifo.consumer,
			 qp->tx.mbox.outbox->epoch);
}

/* Closes the sender's side, after the receiver's. The caller then removes it from the send CQ. */
void mu_outbox_deactivate(struct mu_qp *qp)
{
	mu_outbox_advance(qp, mu_side_deactivate(&qp->tx.mbox.outbox->sender));
	mu_quota_return(qp->ibqp.device, MU_OBJECT_OPEN_MAILBOX);
}

/* Closes the receiver's side. The caller must then have the sender's side closed. */
void mu_inbox_deactivate(struct mu_qp *qp)
{
	u64 word;

	if (!mu_inbox_is_open(qp))
		return;

	/* The process will complete a claimed message itself, so that receive is consumed. */
	word = mu_side_deactivate(&qp->rx.mbox.inbox->receiver);
	qp->rx.mbox.copying = word & MU_MAILBOX_CLAIMED;
	mu_inbox_advance(qp, word + ((u64)qp->rx.mbox.copying << MU_MAILBOX_INDEX_SHIFT));
	mu_cq_remove_mailbox(to_mu_cq(qp->ibqp.recv_cq));
}

/* Records that the claimed message has been placed. Return: false if there was no claim. */
bool mu_inbox_commit(struct mu_qp *qp)
{
	struct mu_rx *rx = &qp->rx;

	if (!rx->mbox.copying)
		return false;

	rx->mbox.copying = false;
	/* The message is counted already, but its bytes may not be. */
	if (rx->mbox.inbox)
		mu_inbox_advance(qp, (u64)rx->mbox.inbox->receiver.index << MU_MAILBOX_INDEX_SHIFT);
	return true;
}

/* Undoes the claim of a receiver that is being reset, since the message may never be placed. */
void mu_inbox_cancel_claim(struct mu_qp *qp)
{
	if (qp->rx.mbox.copying && qp->rx.mbox.inbox)
		qp->rx.mbox.inbox->receiver.index--;
	qp->rx.mbox.copying = false;
}

/* A holder of rx.lock must not take a tx.lock, so the sender's worker closes the other side. */
void mu_inbox_close(struct mu_qp *qp)
{
	if (!mu_inbox_is_open(qp))
		return;

	mu_inbox_deactivate(qp);
	mu_qp_schedule(qp->rx.mbox.inbox->sender.qp);
}
