// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Opens and closes a mailbox's two sides. Each side's queue and PSN follow only that side's word,
 * so a process that forges its word upsets only its own queue, and then gets a PSN error.
 */
#include <linux/nospec.h>

#include "engine/retire.h"
#include "mailbox/mailbox.h"

static atomic_t mu_mailbox_epoch;
static DEFINE_PER_CPU(atomic_t, mu_open_mailboxes);

static void mu_side_activate(struct mu_mailbox_side *side, u32 index, u32 psn)
{
	side->open = true;
	side->index = index;
	/* Open after the kernel's CQEs; pairs with the acquire in the provider's poll. */
	smp_store_release(&side->end->word, (u64)index << MU_MAILBOX_INDEX_SHIFT |
					    psn << MU_MAILBOX_PSN_SHIFT | MU_MAILBOX_OPEN);
}

/* Marks @side as open in @cq, and describes the connection of the sender @qp in its end. */
static bool mu_side_prepare(struct mu_mailbox_side *side, struct ib_cq *cq, const struct mu_qp *qp,
			    u32 epoch)
{
	u32 number = mu_end_number(side->end);

	if (number >= MU_CQ_MAILBOXES)
		return false;

	side->number = array_index_nospec(number, MU_CQ_MAILBOXES);
	WRITE_ONCE(side->end->epoch, epoch);
	WRITE_ONCE(side->end->mtu_shift, mu_qp_mtu_shift(qp));
	WRITE_ONCE(side->end->needs_credit, qp->attrs.rnr_retry != MU_RNR_RETRY_FOREVER);
	return mu_cq_add_mailbox(to_mu_cq(cq), side->number);
}

/* Opens both sides. Return: -EAGAIN if this CPU or a CQ allows no more open mailboxes. */
int mu_mailbox_activate(struct mu_mailbox *mailbox)
{
	struct mu_qp *qp = mailbox->sender.qp, *peer = mailbox->receiver.qp;
	u32 index = qp->tx.fifo.consumer, epoch;

	lockdep_assert_held(&qp->tx.lock);
	lockdep_assert_held(&peer->rx.lock);
	/* A new ring is all zeros, and must not seem to hold a message. */
	epoch = atomic_add_return(2, &mu_mailbox_epoch) | 1;
	mailbox->cpu = smp_processor_id();
	if (atomic_inc_return(this_cpu_ptr(&mu_open_mailboxes)) > MU_MAX_CPU_MAILBOXES ||
	    !mu_side_prepare(&mailbox->sender, qp->ibqp.send_cq, qp, epoch))
		goto err_count;
	if (!mu_side_prepare(&mailbox->receiver, peer->ibqp.recv_cq, qp, epoch))
		goto err_send_cq;

	if (qp->attrs.rnr_retry != MU_RNR_RETRY_FOREVER)
		WRITE_ONCE(mailbox->receiver.end->credit,
			   index + max(mu_fifo_refresh(&peer->rx.fifo), 0));
	mu_side_activate(&mailbox->receiver, index, qp->tx.psn);
	mu_outbox_resume(qp);
	mu_stat_add(qp->dev, MU_STAT_MAILBOX_OPENS, 1);
	return 0;

err_send_cq:
	mu_cq_remove_mailbox(to_mu_cq(qp->ibqp.send_cq), mailbox->sender.number);
err_count:
	atomic_dec(per_cpu_ptr(&mu_open_mailboxes, mailbox->cpu));
	return -EAGAIN;
}

/* Return: the bytes that the process has reported since the last call. */
static u32 mu_side_take_bytes(struct mu_mailbox_side *side)
{
	u32 bytes = READ_ONCE(side->end->bytes) - side->bytes;

	side->bytes += bytes;
	return bytes;
}

/* Skips the WQEs of @fifo, if any, that the process has completed. Return: their number. */
static u32 mu_side_sync(struct mu_mailbox_side *side, u64 word, struct mu_fifo *fifo, u32 *psn)
{
	u32 count = (word >> MU_MAILBOX_INDEX_SHIFT) - side->index;

	side->index += count;
	*psn = word >> MU_MAILBOX_PSN_SHIFT & MU_PSN_MASK;
	if (fifo) {
		/* The ring may have wrapped many times. Any index is a safe place to restart. */
		fifo->consumer += count;
		fifo->producer = fifo->consumer;
	}
	return count;
}

/* Closes one side's word. Return: its last value. */
static u64 mu_side_close(struct mu_mailbox_side *side)
{
	/* (N) and (P). Clearing only one bit would need a loop, which a process could prolong. */
	return xchg(&side->end->word, 0);
}

static void mu_outbox_advance(struct mu_qp *qp, u64 word)
{
	struct mu_mailbox_side *side = &qp->tx.mbox.outbox->sender;
	u32 count;

	lockdep_assert_held(&qp->tx.lock);
	count = mu_side_sync(side, word, &qp->tx.fifo, &qp->tx.psn);
	mu_qp_account_sent(qp, count, mu_side_take_bytes(side), false);
}

static void mu_inbox_account(struct mu_qp *qp, u32 count)
{
	struct mu_mailbox *mailbox = qp->rx.mbox.inbox;
	u32 bytes = mailbox ? mu_side_take_bytes(&mailbox->receiver) : 0;

	mu_qp_account_served(qp, count, bytes, false);
	mu_stat_add(qp->dev, MU_STAT_MAILBOX_MESSAGES, count);
}

/* An SRQ's own head shows which of its receives the process has taken. */
static u32 mu_inbox_advance(struct mu_qp *qp, u64 word)
{
	struct mu_rx *rx = &qp->rx;

	lockdep_assert_held(&rx->lock);
	return mu_side_sync(&rx->mbox.inbox->receiver, word, rx->srq ? NULL : &rx->fifo, &rx->psn);
}

/* Brings the send queue's index, its PSN and the statistics up to date. */
void mu_outbox_sync(struct mu_qp *qp)
{
	if (mu_outbox_is_open(qp))
		mu_outbox_advance(qp, READ_ONCE(qp->tx.mbox.outbox->sender.end->word));
}

void mu_inbox_sync(struct mu_qp *qp)
{
	u64 word;

	if (!mu_inbox_is_open(qp))
		return;
	word = READ_ONCE(qp->rx.mbox.inbox->receiver.end->word);
	mu_inbox_account(qp, mu_inbox_advance(qp, word));
}

/* Stops the sending process from completing WQEs, so that the kernel can complete them. */
void mu_outbox_pause(struct mu_qp *qp)
{
	mu_outbox_advance(qp, mu_side_close(&qp->tx.mbox.outbox->sender));
}

void mu_outbox_resume(struct mu_qp *qp)
{
	mu_side_activate(&qp->tx.mbox.outbox->sender, qp->tx.fifo.consumer, qp->tx.psn);
}

/* Closes the paused sender's side. The caller then removes it from the send CQ. */
void mu_outbox_deactivate(struct mu_qp *qp)
{
	qp->tx.mbox.outbox->sender.open = false;
	atomic_dec(per_cpu_ptr(&mu_open_mailboxes, qp->tx.mbox.outbox->cpu));
}

/* Closes the receiver's side. The caller must then have the sender's side closed. */
void mu_inbox_deactivate(struct mu_qp *qp)
{
	struct mu_rx *rx = &qp->rx;
	bool claimed;
	u64 word;

	if (!mu_inbox_is_open(qp))
		return;

	word = mu_side_close(&rx->mbox.inbox->receiver);
	rx->mbox.inbox->receiver.open = false;
	rx->mbox.copying = (word & MU_MAILBOX_CLAIM) >> MU_MAILBOX_CLAIM_SHIFT;
	claimed = rx->mbox.copying;

	/* The process is to complete a claimed message itself, so its receive and PSNs are used. */
	word += (u64)claimed << MU_MAILBOX_INDEX_SHIFT;
	mu_inbox_account(qp, mu_inbox_advance(qp, word) - claimed);
	rx->psn = (rx->psn + rx->mbox.copying) & MU_PSN_MASK;
	mu_cq_remove_mailbox(to_mu_cq(qp->ibqp.recv_cq), rx->mbox.inbox->receiver.number);
}

/* Undoes a claim whose message may never be placed. */
void mu_inbox_cancel_claim(struct mu_qp *qp)
{
	if (qp->rx.mbox.copying && qp->rx.mbox.inbox)
		qp->rx.mbox.inbox->receiver.index--;
	qp->rx.mbox.copying = 0;
}

/* Records what became of the claimed message. Return: false if there was no claim. */
bool mu_inbox_end_claim(struct mu_qp *qp, bool placed)
{
	struct mu_rx *rx = &qp->rx;

	if (!rx->mbox.copying)
		return false;

	if (placed) {
		rx->mbox.copying = 0;
		mu_inbox_account(qp, 1);
	} else {
		rx->psn = (rx->psn - rx->mbox.copying) & MU_PSN_MASK;
		mu_inbox_cancel_claim(qp);
	}
	return true;
}

/* A holder of rx.lock must not take a tx.lock, so the sender's worker closes the other side. */
void mu_inbox_close(struct mu_qp *qp)
{
	if (!mu_inbox_is_open(qp))
		return;

	mu_inbox_deactivate(qp);
	mu_qp_schedule(qp->rx.mbox.inbox->sender.qp);
}
