// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending through a mailbox, and deciding when one is worth opening. */

#include "mailbox.h"

/*
 * An outbox opens after a run of small SENDs, with exponential backoff: the run that is
 * needed doubles whenever the outbox fails to open, or closes before MU_RUN_WORTH uses have
 * paid for it.
 */
#define MU_RUN_MIN	8
#define MU_RUN_MAX	65536
#define MU_RUN_WORTH	64

/* How long a polling sender waits for the receiver, and the polls between reads of the clock. */
#define MU_OUTBOX_TIMEOUT_NS	20000
#define MU_CLOCK_POLLS	16

/* Resets the backoff, as when the connection is new or has changed. */
void mu_outbox_init(struct mu_qp *qp)
{
	uint32_t run = mu_qp_context(qp)->mbox.always ? 1 : MU_RUN_MIN;

	__atomic_store_n(&qp->mbox.run_needed, qp->mbox.enabled ? run : 0, __ATOMIC_RELAXED);
}

static void mu_outbox_back_off(struct mu_qp *qp)
{
	uint32_t run = __atomic_load_n(&qp->mbox.run_needed, __ATOMIC_RELAXED);

	if (run < MU_RUN_MAX && !mu_qp_context(qp)->mbox.always)
		__atomic_store_n(&qp->mbox.run_needed, 2 * run, __ATOMIC_RELAXED);
}

static inline uint64_t mu_desc_length(const struct mu_desc *desc)
{
	uint64_t length = 0;

	if (desc->flags & MU_DESC_INLINE)
		return desc->inline_length;
	for (int i = 0; i < desc->num_sge; i++)
		length += desc->sge[i].length;
	return length;
}

/* Returns 0 or an errno. */
static __attribute__((noinline, cold)) int mu_outbox_open(struct mu_qp *qp)
{
	int err = mu_doorbell(qp, MU_DOORBELL_MAILBOX);

	/*
	 * The outbox opened, but its mapping was evicted. A thread that arms the CQ could
	 * not find it, so close it until it is mapped again.
	 */
	if (!err && !__atomic_load_n(&qp->mbox.outbox, __ATOMIC_RELAXED))
		err = mu_doorbell(qp, MU_DOORBELL_SEND) ?: ENXIO;
	if (err == ENXIO && mu_mailbox_map(qp, true))
		err = mu_doorbell(qp, MU_DOORBELL_MAILBOX);
	return err;
}

/* The outbox is closed and @desc is about to be posted. Returns true if this opened it. */
static bool mu_outbox_try_open(struct mu_qp *qp, const struct mu_desc *desc)
{
	int err;

	if (qp->mbox.msgs_tried >= MU_RUN_WORTH)
		mu_outbox_init(qp);
	else if (qp->mbox.msgs_tried)
		mu_outbox_back_off(qp);
	qp->mbox.msgs_tried = 0;

	qp->mbox.run = mu_desc_length(desc) <= MU_MAILBOX_MSG_MAX ? qp->mbox.run + 1 : 0;
	if (!qp->mbox.run || qp->mbox.run < __atomic_load_n(&qp->mbox.run_needed, __ATOMIC_RELAXED))
		return false;

	qp->mbox.run = 0;
	err = mu_outbox_open(qp);
	if (err == EOPNOTSUPP)
		__atomic_store_n(&qp->mbox.run_needed, 0, __ATOMIC_RELAXED);
	else if (err)
		mu_outbox_back_off(qp);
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

static inline bool mu_outbox_fill(struct mu_mailbox *box, uint32_t index)
{
	const struct mu_desc *desc = mu_queue_at(&box->qp->sq, index);
	struct mu_mailbox_msg *msg = mu_ring_slot(&box->ring, index);
	uint64_t length = mu_desc_length(desc);

	if (!msg || !mu_opcode_fits_mailbox(desc->opcode) || length > MU_MAILBOX_MSG_MAX ||
	    !mu_msg_gather(box, msg->data, desc))
		return false;

	/* The receiver can read every field, so no stale data may go in. */
	msg->imm = desc->opcode == MU_OP_SEND_IMM ? desc->imm : 0;
	msg->length = length;
	msg->opcode = desc->opcode;
	return true;
}

/* Sends all WQEs from @first on as messages, or none. @word is the sender's, and was open. */
static inline bool mu_outbox_send(struct mu_mailbox *box, uint64_t word, uint32_t first)
{
	struct mu_queue *sq = &box->qp->sq;
	struct mu_ring *ring = &box->ring;

	if (ring->epoch != (uint32_t)word) {
		mu_ring_begin(ring, word);
		box->waits = 0;
	}
	/* Another thread may have posted a different kind of WQE, and be about to ring. */
	if (ring->next != first || mu_queue_state(sq) != IBV_QPS_RTS)
		return false;

	/* Copy before publishing: a published WQE may complete, and its buffer be reused. */
	for (uint32_t index = first; index != sq->head; index++)
		if (!mu_outbox_fill(box, index))
			return false;

	__atomic_store_n(&box->needs_poll, true, __ATOMIC_RELAXED);
	mu_queue_publish(sq);
	while (ring->next != sq->head)
		mu_ring_send(ring);
	return true;
}

/*
 * Publishes the WQEs from @first on. Returns true if they all went through the mailbox, and
 * so need no doorbell. The caller holds the send queue's lock.
 */
__attribute__((flatten)) bool mu_outbox_submit(struct mu_qp *qp, uint32_t first)
{
	struct mu_mailbox_end *end = &qp->sq.ctrl->outbox;
	uint64_t word = mu_end_word(end);
	struct mu_mailbox *box;
	bool sent = false;

	if (!(word & MU_MAILBOX_OPEN) && mu_outbox_try_open(qp, mu_queue_at(&qp->sq, first)))
		word = mu_end_word(end);

	box = __atomic_load_n(&qp->mbox.outbox, __ATOMIC_RELAXED);
	if (word & MU_MAILBOX_OPEN && box) {
		qp->mbox.msgs_tried++;
		mu_lock(&box->lock);
		sent = box->qp == qp && box->outgoing && mu_outbox_send(box, word, first);
		mu_unlock(&box->lock);
	}
	if (!sent) {
		mu_queue_publish(&qp->sq);
		return false;
	}

	/* (M), pairs with (N). If the outbox closes after this, the kernel sees the WQEs. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return mu_end_word(end) & MU_MAILBOX_OPEN;
}

/* The receiver may not be polling at all. After a timeout, have the kernel deliver instead. */
static void mu_outbox_wait(struct mu_mailbox *box)
{
	uint64_t now;

	if (++box->waits % MU_CLOCK_POLLS)
		return;

	now = mu_now_ns();
	if (box->waits == MU_CLOCK_POLLS)
		box->waiting_since = now;
	else if (now - box->waiting_since > MU_OUTBOX_TIMEOUT_NS)
		mu_doorbell(box->qp, MU_DOORBELL_SEND);
}

static inline bool mu_desc_is_signalled(const struct mu_qp *qp, const struct mu_desc *desc)
{
	return qp->signal_all || desc->flags & MU_DESC_SIGNALED;
}

/*
 * An upper bound on the CQEs that the kernel would have written by now. The caller holds
 * the CQ's lock and the mailbox's.
 */
uint32_t mu_outbox_pending(const struct mu_mailbox *box)
{
	const struct mu_qp *qp = box->qp;
	uint64_t word = mu_end_word(&qp->sq.ctrl->outbox);
	uint32_t index = mu_word_index(word), pending = 0;

	if (!(word & MU_MAILBOX_OPEN) || (uint32_t)word != box->ring.epoch ||
	    box->ring.next - index > qp->sq.depth)
		return 0;
	for (; index != box->ring.next; index++)
		pending += mu_desc_is_signalled(qp, mu_queue_at(&qp->sq, index));
	return pending;
}

/*
 * Fills @cqe for the next signalled SEND that the receiver has taken. The caller holds the
 * CQ's lock and the mailbox's.
 */
bool mu_outbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	struct mu_qp *qp = box->qp;
	struct mu_mailbox_end *end = &qp->sq.ctrl->outbox;
	uint64_t word = mu_end_word(end);
	uint32_t first = mu_word_index(word), index = first, length = 0, bytes = 0;
	struct mu_ring *ring = &box->ring;
	bool signalled = false;

	if (unlikely((uint32_t)word != ring->epoch ||
		     (ring->delivered != ring->next && !mu_ring_refresh(ring)))) {
		/*
		 * The mailbox is closing. After the doorbell, the kernel has completed what
		 * it can.
		 */
		mu_doorbell(qp, MU_DOORBELL_SEND);
		first = ring->next;
	}
	if (first == ring->next) {
		__atomic_store_n(&box->needs_poll, false, __ATOMIC_RELAXED);
		return false;
	}

	if ((int32_t)(ring->delivered - first) <= 0) {
		mu_outbox_wait(box);
		return false;
	}
	box->waits = 0;

	/* The kernel's CQEs are older, and must be polled first. */
	if (!mu_cq_drained(box->cq) || ring->delivered - first > qp->sq.depth)
		return false;

	while (!signalled && index != ring->delivered) {
		const struct mu_desc *desc = mu_queue_at(&qp->sq, index++);

		signalled = mu_desc_is_signalled(qp, desc);
		length = mu_desc_length(desc);
		bytes += length;
	}
	if (!mu_end_commit(end, word, index - first, bytes))
		return false;
	__atomic_store_n(&box->needs_poll, index != ring->next, __ATOMIC_RELAXED);
	if (!signalled)
		return false;

	*cqe = (struct mu_cqe){
		.cookie = (uintptr_t)qp,
		.index = index - 1,
		.byte_len = length,
		.opcode = IBV_WC_SEND,
	};
	return true;
}
