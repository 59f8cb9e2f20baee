// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completing the SENDs that a mailbox has delivered. Every caller holds the mailbox's lock. */
#include "mailbox.h"

/*
 * How long a polling sender waits for the receiver. A program that polls slowly has a peer that
 * does too, so within these bounds the wait is a number of polls.
 */
#define MU_WAIT_MIN_NS	20000
#define MU_WAIT_MAX_NS	200000
#define MU_WAIT_POLLS	256
/* The polls between two readings of the clock. */
#define MU_CLOCK_POLLS	16

/* Whether the sender's @word is open, in the ring's epoch, and has SENDs left to complete. */
static inline bool mu_outbox_is_pending(const struct mu_mailbox *box, uint64_t word)
{
	return word & MU_MAILBOX_OPEN &&
	       mu_end_epoch(&box->queue->ctrl->outbox) == box->ring.epoch &&
	       box->ring.next - mu_word_index(word) - 1 < box->queue->depth;
}

/* Whether the receiver has taken the SEND at @word, which is pending. */
static inline bool mu_outbox_is_delivered(struct mu_mailbox *box, uint64_t word)
{
	if (box->ring.delivered != box->ring.next)
		mu_ring_refresh(&box->ring);
	return (int32_t)(box->ring.delivered - mu_word_index(word)) > 0;
}

/*
 * Completes the delivered SENDs from @word on, up to the first that is signalled. With a @cqe it
 * completes that one too, and returns true.
 */
static inline bool mu_outbox_complete(struct mu_mailbox *box, uint64_t word, struct mu_cqe *cqe)
{
	struct mu_mailbox_end *end = &box->queue->ctrl->outbox;
	uint32_t index = mu_word_index(word), length = 0, bytes = 0, packets = 0;
	bool signalled = false;

	for (; !signalled && (int32_t)(box->ring.delivered - index) > 0; index++) {
		const struct mu_desc *desc = mu_queue_at(box->queue, index);

		if (mu_desc_is_signalled(box->qp, desc)) {
			if (!cqe)
				break;
			signalled = true;
		}
		length = mu_desc_length(desc);
		bytes += length;
		packets += mu_end_packets(end, length);
	}
	if (!packets ||
	    !mu_end_move(end, word, mu_word_after(word, index - mu_word_index(word), packets)))
		return false;

	mu_end_count(end, bytes);
	box->waiting_since = 0;
	if (index == box->ring.next)
		mu_outbox_set_idle(box);
	else if (signalled)
		__atomic_store_n(&box->signalled, box->signalled - 1, __ATOMIC_RELAXED);
	if (signalled)
		*cqe = (struct mu_cqe){
			.cookie = (uintptr_t)box->qp,
			.index = index - 1,
			.byte_len = length,
			.opcode = IBV_WC_SEND,
		};
	return signalled;
}

/* Spares the kernel what it can before a doorbell. Returns how many messages are undelivered. */
__attribute__((noinline)) uint32_t mu_outbox_settle(struct mu_mailbox *box)
{
	uint64_t word = mu_end_word(&box->queue->ctrl->outbox);
	struct mu_ring *ring = &box->ring;

	if (!mu_outbox_is_pending(box, word))
		return 0;
	mu_ring_refresh(ring);
	mu_outbox_complete(box, word, NULL);
	return ring->next - ring->delivered;
}

/* The receiver may not be polling at all. After a timeout, have the kernel deliver instead. */
static __attribute__((noinline)) void mu_outbox_wait(struct mu_mailbox *box)
{
	uint32_t polls = __atomic_load_n(&box->polls, __ATOMIC_RELAXED);
	uint64_t now = mu_now_ns();

	__atomic_store_n(&box->polls, 1, __ATOMIC_RELAXED);
	if (!box->waiting_since) {
		box->waiting_since = now;
		box->waited = 0;
	}
	box->waited += polls;
	if (now - box->waiting_since <
	    (box->waited < MU_WAIT_POLLS ? MU_WAIT_MAX_NS : MU_WAIT_MIN_NS))
		return;

	/* The wait has cost the sender nothing, unless it was for a CQE. */
	if (box->signalled)
		__atomic_store_n(&box->queue->ctrl->outbox.stalled, true, __ATOMIC_RELAXED);
	mu_doorbell(box->qp, MU_DOORBELL_SEND);
}

/* An upper bound on the CQEs that the kernel would have written by now. */
uint32_t mu_outbox_pending(const struct mu_mailbox *box)
{
	uint64_t word = mu_end_word(&box->queue->ctrl->outbox);
	uint32_t pending = 0;

	if (!mu_outbox_is_pending(box, word))
		return 0;
	for (uint32_t index = mu_word_index(word); index != box->ring.next; index++)
		pending += mu_desc_is_signalled(box->qp, mu_queue_at(box->queue, index));
	return pending;
}

/* Fills @cqe for the next signalled SEND that the receiver has taken. The CQ's lock is held. */
bool mu_outbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	uint64_t word = mu_end_word(&box->queue->ctrl->outbox);

	/* The kernel is completing these SENDs itself. */
	if (unlikely(!(word & MU_MAILBOX_OPEN)))
		return false;
	if (unlikely(!mu_outbox_is_pending(box, word))) {
		mu_outbox_set_idle(box);
		return false;
	}
	if (mu_outbox_is_delivered(box, word)) {
		/* The kernel's CQEs are older, and must be polled first. */
		return mu_cq_drained(box->cq) && mu_outbox_complete(box, word, cqe);
	}
	if (__atomic_load_n(&box->polls, __ATOMIC_RELAXED) > MU_CLOCK_POLLS)
		mu_outbox_wait(box);
	return false;
}

/* Like mu_outbox_poll(), but on a drained CQ it completes any SEND that has been delivered. */
__attribute__((noinline, flatten)) bool mu_outbox_poll_now(struct mu_mailbox *box,
							   struct mu_cqe *cqe)
{
	const struct mu_mailbox_end *end = &box->queue->ctrl->outbox;
	uint64_t before, after;

	/* The kernel may pause and resume the outbox under a poll, which then finds nothing. */
	do {
		before = mu_end_word(end);
		if (mu_outbox_poll(box, cqe))
			return true;
		after = mu_end_word(end);
	} while (unlikely(mu_outbox_is_pending(box, after) && mu_outbox_is_delivered(box, after) &&
			  mu_cq_drained(box->cq)));

	/* A doorbell waits for the kernel, if that is still closing the outbox. */
	if (unlikely(!(before & after & MU_MAILBOX_OPEN))) {
		if (mu_cq_mailbox_is_open(box->cq, box->number))
			mu_doorbell(box->qp, MU_DOORBELL_SEND);
		mu_outbox_set_idle(box);
	}
	return false;
}
