// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receiving from a mailbox. A message that needs more than a plain copy is left to the kernel. */
#include "mailbox.h"

/* The oldest receive of a QP's own queue, or of its SRQ. */
struct mu_receive {
	uint32_t index;
	uint32_t posted;	/* this one and those behind it */
};

/* For the QP's own queue, this holds only once the kernel's CQEs have all been polled. */
static inline struct mu_receive mu_inbox_oldest(const struct mu_mailbox *box)
{
	const struct mu_queue *queue = box->queue;
	uint32_t index = queue->tail;

	if (queue->tags) {
		/* (T), pairs with (U). */
		uint64_t head = __atomic_load_n(&queue->ctrl->head, __ATOMIC_ACQUIRE);

		if (!(head & MU_MAILBOX_OPEN))
			return (struct mu_receive){};
		index = mu_word_index(head);
	}
	/* (B), pairs with (A). */
	return (struct mu_receive){
		index, __atomic_load_n(&queue->ctrl->producer, __ATOMIC_ACQUIRE) - index
	};
}

/* Returns false if the kernel or another CQ's poll has taken the SRQ's receive at @index. */
static inline bool mu_srq_take(const struct mu_queue *queue, uint32_t index)
{
	__u64 head = mu_word(MU_MAILBOX_OPEN, index);

	/* (T), pairs with (U). */
	return __atomic_compare_exchange_n(&queue->ctrl->head, &head,
					   mu_word(MU_MAILBOX_OPEN, index + 1), false,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

/* Returns whether @receive can take @length bytes, and if so sets *@to to its buffer. */
static inline bool mu_inbox_find_room(struct mu_mailbox *box, struct mu_receive receive,
				      uint32_t length, char **to)
{
	const struct mu_queue *queue = box->queue;
	const struct mu_recv_desc *desc = mu_queue_at(queue, receive.index);
	struct mu_sge sge = desc->sge[0];

	/* An SRQ's slot may be in use again by now, so the compiler must not reread it. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	/* Only the kernel can raise the limit event. */
	if (queue->tags &&
	    receive.posted <= __atomic_load_n(&queue->ctrl->srq_limit, __ATOMIC_RELAXED))
		return false;
	if (!length)
		return true;
	if (!desc->num_sge || sge.length < length)
		return false;

	*to = mu_mailbox_translate(box, &sge, length);
	return *to;
}

/*
 * An upper bound on the CQEs that the kernel would have written by now. The caller holds
 * the CQ's lock and the mailbox's.
 */
uint32_t mu_inbox_pending(const struct mu_mailbox *box)
{
	return mu_ring_waiting(&box->ring, box->queue->tags ? MU_MAILBOX_DEPTH :
							      mu_inbox_oldest(box).posted);
}

/* Tells the sender how many messages from @index on have receives. */
static inline void mu_inbox_grant(const struct mu_mailbox *box, uint32_t index)
{
	struct mu_mailbox_end *end = box->ring.receiver;
	uint32_t credit = index + mu_inbox_oldest(box).posted;

	if (credit != __atomic_load_n(&end->credit, __ATOMIC_RELAXED) && mu_cq_drained(box->cq))
		__atomic_store_n(&end->credit, credit, __ATOMIC_RELAXED);
}

/* The message may be a reply to one of our SENDs, whose CQE the program expects first. */
static inline bool mu_inbox_outbox_first(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	struct mu_mailbox *outbox = __atomic_load_n(&box->qp->mbox.outbox, __ATOMIC_RELAXED);
	bool found;

	if (!outbox || box->qp->verbs.qp.send_cq != &box->cq->verbs.cq ||
	    !__atomic_load_n(&outbox->signalled, __ATOMIC_RELAXED))
		return false;

	mu_lock(&outbox->lock);
	found = outbox->qp == box->qp && mu_outbox_poll_now(outbox, cqe);
	mu_unlock(&outbox->lock);
	return found;
}

/* Receives the message that @word names, and fills @cqe. */
static inline bool mu_inbox_take(struct mu_mailbox *box, uint64_t word, struct mu_cqe *cqe)
{
	struct mu_receive receive = mu_inbox_oldest(box);
	struct mu_mailbox_end *end = box->ring.receiver;
	const struct mu_queue *queue = box->queue;
	struct mu_mailbox_header header;
	uint32_t packets, index;
	const uint8_t *payload;
	uint64_t claim;
	char *to = NULL;
	bool imm;

	if (!receive.posted)
		return false;
	payload = mu_ring_read(&box->ring, mu_word_index(word), &header);
	if (unlikely(!payload || !mu_opcode_fits_mailbox(header.opcode) ||
		     !mu_inbox_find_room(box, receive, header.length, &to))) {
		mu_doorbell(box->qp, MU_DOORBELL_RECV);
		return false;
	}

	index = queue->tags ? ((struct mu_recv_desc *)mu_queue_at(queue, receive.index))->tag :
			      receive.index;
	packets = mu_end_packets(end, header.length);
	claim = word | packets << MU_MAILBOX_CLAIM_SHIFT;
	if (!mu_end_move(end, word, claim))
		return false;
	if (queue->tags && unlikely(!mu_srq_take(queue, receive.index))) {
		if (!mu_end_move(end, claim, word))
			mu_doorbell(box->qp, MU_DOORBELL_RELEASE);
		return false;
	}

	mu_end_count(end, header.length);
	if (to)
		mu_msg_place(to, payload, header.length);
	if (unlikely(!mu_ring_commit(&box->ring, word, claim, packets)))
		mu_doorbell(box->qp, MU_DOORBELL_COMMIT);

	imm = header.opcode == MU_OP_SEND_IMM;
	*cqe = (struct mu_cqe){
		.cookie = (uintptr_t)box->qp,
		.index = index,
		.byte_len = header.length,
		.imm = imm ? header.imm : 0,
		.src_qp = box->qp->mbox.dest_qpn,
		.opcode = IBV_WC_RECV,
		.flags = imm ? MU_CQE_IMM : 0,
	};
	return true;
}

/* Receives the next message and fills @cqe. The caller holds the CQ's lock and the mailbox's. */
bool mu_inbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	uint64_t word = mu_end_word(box->ring.receiver);

	if (!(word & MU_MAILBOX_OPEN))
		return false;
	if (unlikely(mu_end_needs_credit(box->ring.receiver)))
		mu_inbox_grant(box, mu_word_index(word));
	if (!mu_ring_has(&box->ring, mu_word_index(word)))
		return false;
	if (mu_inbox_outbox_first(box, cqe))
		return true;

	/* The kernel's CQEs are older, and must be polled first. */
	return mu_cq_drained(box->cq) && mu_inbox_take(box, word, cqe);
}
