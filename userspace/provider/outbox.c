// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending through a mailbox, and deciding when one is worth opening. */

#include "mailbox.h"

/*
 * A QP keeps an account of the doorbells that its outbox has saved. While the account can pay for
 * it, the outbox opens again at once after whatever closed it. Otherwise it gets a trial after a
 * run of short SENDs, and the run that is needed doubles with each trial until the account fills.
 */
#define MU_SAVED_MAX	256
#define MU_COST_OPEN	2
#define MU_COST_WASTE	2	/* for a message that the kernel must deliver after all */
#define MU_COST_STALL	32
#define MU_RUN_MIN	8
#define MU_RUN_MAX	65536

/* Resets the backoff, as when the connection is new or has changed. */
void mu_outbox_init(struct mu_qp *qp)
{
	uint32_t run = mu_qp_context(qp)->mbox.mode == MU_MAILBOXES_ALWAYS ? 1 : MU_RUN_MIN;

	__atomic_store_n(&qp->mbox.run_needed, qp->mbox.enabled ? run : 0, __ATOMIC_RELAXED);
}

/* Returns whether the account had all of @cost. */
static inline bool mu_outbox_pay(struct mu_qp *qp, uint32_t cost)
{
	bool paid = qp->mbox.saved >= cost;

	qp->mbox.saved = paid ? qp->mbox.saved - cost : 0;
	return paid;
}

/* Returns whether the outbox has earned another opening, and if so pays for that. */
static bool mu_outbox_has_earned(struct mu_qp *qp)
{
	struct mu_mailbox_end *end = &qp->sq.ctrl->outbox;

	if (qp->mbox.saved == MU_SAVED_MAX)
		mu_outbox_init(qp);
	if (__atomic_load_n(&end->stalled, __ATOMIC_RELAXED)) {
		__atomic_store_n(&end->stalled, false, __ATOMIC_RELAXED);
		mu_outbox_pay(qp, MU_COST_STALL);
	}
	qp->mbox.msgs_tried = 0;
	return mu_outbox_pay(qp, MU_COST_OPEN);
}

static bool mu_outbox_trial_is_due(struct mu_qp *qp)
{
	uint32_t needed = __atomic_load_n(&qp->mbox.run_needed, __ATOMIC_RELAXED);

	if (++qp->mbox.run < needed)
		return false;

	qp->mbox.run = 0;
	if (needed < MU_RUN_MAX && mu_qp_context(qp)->mbox.mode != MU_MAILBOXES_ALWAYS)
		__atomic_store_n(&qp->mbox.run_needed, 2 * needed, __ATOMIC_RELAXED);
	return true;
}

/* The outbox is closed and @desc is about to be posted. Returns true if this opened it. */
static __attribute__((noinline)) bool mu_outbox_try_open(struct mu_qp *qp,
							 const struct mu_desc *desc)
{
	int err;

	if (!mu_opcode_fits_mailbox(desc->opcode) || mu_desc_length(desc) > MU_MAILBOX_MSG_MAX) {
		qp->mbox.run = 0;
		return false;
	}
	if (!mu_outbox_has_earned(qp) && !mu_outbox_trial_is_due(qp))
		return false;

	err = mu_doorbell(qp, MU_DOORBELL_MAILBOX);
	if (err == ENXIO && mu_mailbox_map(qp, true))
		err = mu_doorbell(qp, MU_DOORBELL_MAILBOX);
	if (err == EOPNOTSUPP)
		__atomic_store_n(&qp->mbox.run_needed, 0, __ATOMIC_RELAXED);
	if (err)
		qp->mbox.saved = 0;
	return !err;
}

static inline bool mu_msg_gather(struct mu_mailbox *box, uint8_t *to, const struct mu_desc *desc)
{
	if (desc->flags & MU_DESC_INLINE) {
		mu_copy(to, desc->sge, desc->inline_length);
		return true;
	}

	for (const struct mu_sge *sge = desc->sge; sge < desc->sge + desc->num_sge; sge++) {
		const char *from;

		if (!sge->length)
			continue;
		from = mu_mailbox_translate(box, sge, sge->length);
		if (!from)
			return false;
		mu_copy(to, from, sge->length);
		to += sge->length;
	}
	return true;
}

static inline bool mu_outbox_fill(struct mu_mailbox *box, const struct mu_desc *desc,
				  uint32_t index)
{
	struct mu_mailbox_header *header = &mu_ring_at(&box->ring, index)->header;
	uint64_t length;
	uint8_t *payload;

	if (!mu_opcode_fits_mailbox(desc->opcode))
		return false;
	length = mu_desc_length(desc);
	if (length > MU_MAILBOX_MSG_MAX ||
	    (unlikely(mu_end_needs_credit(&box->queue->ctrl->outbox)) &&
	     !mu_ring_has_credit(&box->ring, index)))
		return false;
	payload = mu_ring_reserve(&box->ring, index, length);
	if (!payload || !mu_msg_gather(box, payload, desc))
		return false;

	/* The receiver can read every field, so no stale data may go in. */
	header->imm = desc->opcode == MU_OP_SEND_IMM ? desc->imm : 0;
	header->length = length;
	header->opcode = desc->opcode;
	return true;
}

/* Sends all WQEs from @first on as messages, or none. @word is the sender's, and was open. */
static inline bool mu_outbox_send(struct mu_mailbox *box, uint64_t word, uint32_t first)
{
	struct mu_queue *sq = box->queue;
	uint32_t epoch = mu_end_epoch(&sq->ctrl->outbox), signalled;
	struct mu_ring *ring = &box->ring;

	if (unlikely(ring->epoch != epoch)) {
		mu_ring_begin(ring, epoch, mu_word_index(word));
		mu_outbox_set_idle(box);
	}
	/* Another thread may have posted a different kind of WQE, and be about to ring. */
	if (ring->next != first || mu_queue_state(sq) != IBV_QPS_RTS)
		return false;

	/* Copy before publishing: a published WQE may complete, and its buffer be reused. */
	signalled = box->signalled;
	for (uint32_t index = first; index != sq->head; index++) {
		const struct mu_desc *desc = mu_queue_at(sq, index);

		if (!mu_outbox_fill(box, desc, index))
			return false;
		signalled += mu_desc_is_signalled(box->qp, desc);
	}

	/* A poll that finds a reply must know of these, so they precede the release of (K). */
	__atomic_store_n(&box->signalled, signalled, __ATOMIC_RELAXED);
	__atomic_store_n(&box->polls, 1, __ATOMIC_RELAXED);
	mu_queue_publish(sq);
	while (ring->next != sq->head)
		mu_ring_send(ring);
	return true;
}

/* Returns the doorbell for a request that the open outbox cannot carry. */
static __attribute__((noinline)) uint32_t mu_outbox_interrupt(struct mu_qp *qp)
{
	/* An outbox that has carried nothing since the last such request stays closed. */
	return qp->mbox.msgs_tried > 1 && mu_outbox_has_earned(qp) ? MU_DOORBELL_REOPEN :
								     MU_DOORBELL_SEND;
}

/*
 * Publishes the WQEs from @first on. Returns 0 if they all went through the mailbox, and
 * otherwise the doorbell to ring. The caller holds the send queue's lock.
 */
__attribute__((flatten)) uint32_t mu_outbox_submit(struct mu_qp *qp, uint32_t first)
{
	struct mu_mailbox_end *end = &qp->sq.ctrl->outbox;
	uint64_t word = mu_end_word(end);
	struct mu_mailbox *box;
	bool sent = false;
	uint32_t epoch;

	if (!(word & MU_MAILBOX_OPEN) && mu_outbox_try_open(qp, mu_queue_at(&qp->sq, first)))
		word = mu_end_word(end);

	box = __atomic_load_n(&qp->mbox.outbox, __ATOMIC_RELAXED);
	if (!(word & MU_MAILBOX_OPEN) || !box) {
		mu_queue_publish(&qp->sq);
		return MU_DOORBELL_SEND;
	}

	qp->mbox.msgs_tried++;
	mu_lock(&box->lock);
	if (box->qp == qp) {
		sent = mu_outbox_send(box, word, first);
		if (unlikely(!sent))
			mu_outbox_pay(qp, mu_outbox_settle(box) * MU_COST_WASTE);
	}
	epoch = box->ring.epoch;
	mu_unlock(&box->lock);
	if (unlikely(!sent)) {
		mu_queue_publish(&qp->sq);
		return mu_outbox_interrupt(qp);
	}

	qp->mbox.saved += qp->mbox.saved < MU_SAVED_MAX;
	/* (M), pairs with (N). If the outbox closes after this, the kernel sees the WQEs. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	word = mu_end_word(end);
	/* Another thread's doorbell may have closed the outbox and opened it again. */
	return word & MU_MAILBOX_OPEN && mu_end_epoch(end) == epoch ? 0 : MU_DOORBELL_SEND;
}
