// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receiving from a mailbox. A message that needs more than a plain copy is left to the kernel. */
#include "mailbox.h"

/* Returns how many receives have been posted and not yet polled. */
static uint32_t mu_inbox_receives(const struct mu_mailbox *box)
{
	const struct mu_queue *rq = &box->qp->rq;

	/* (B), pairs with (A). */
	return __atomic_load_n(&rq->ctrl->producer, __ATOMIC_ACQUIRE) - rq->tail;
}

/* Returns whether the QP's oldest receive can take @msg, and if so sets *@to to its buffer. */
static bool mu_inbox_find_room(struct mu_mailbox *box, const struct mu_mailbox_msg *msg, char **to)
{
	const struct mu_recv_desc *desc = mu_queue_at(&box->qp->rq, box->qp->rq.tail);

	if (!msg->length)
		return true;
	if (!desc->num_sge || desc->sge[0].length < msg->length)
		return false;

	*to = mu_mailbox_translate(box, desc->sge, msg->length);
	return *to;
}

/*
 * An upper bound on the CQEs that the kernel would have written by now. The caller holds
 * the CQ's lock and the mailbox's.
 */
uint32_t mu_inbox_pending(const struct mu_mailbox *box)
{
	return mu_ring_waiting(&box->ring, mu_inbox_receives(box));
}

/* The message may be a reply to one of our SENDs, whose CQE the program expects first. */
static bool mu_inbox_outbox_first(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	struct mu_mailbox *outbox = __atomic_load_n(&box->qp->mbox.outbox, __ATOMIC_RELAXED);
	bool found;

	if (!outbox || box->qp->verbs.qp.send_cq != &box->cq->verbs.cq ||
	    !__atomic_load_n(&outbox->needs_poll, __ATOMIC_RELAXED))
		return false;

	mu_lock(&outbox->lock);
	found = outbox->qp == box->qp && outbox->outgoing && mu_outbox_poll(outbox, cqe);
	mu_unlock(&outbox->lock);
	return found;
}

/* Receives the next message and fills @cqe. The caller holds the CQ's lock and the mailbox's. */
bool mu_inbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe)
{
	struct mu_qp *qp = box->qp;
	struct mu_mailbox_msg msg;
	char *to = NULL;
	bool imm;

	if (!mu_ring_read(&box->ring, &msg))
		return false;
	if (mu_inbox_outbox_first(box, cqe))
		return true;

	/* The tail is at the oldest receive only once the kernel's CQEs have all been polled. */
	if (!mu_cq_drained(box->cq) || !mu_inbox_receives(box))
		return false;
	if (unlikely(!mu_opcode_fits_mailbox(msg.opcode) || !mu_inbox_find_room(box, &msg, &to))) {
		mu_doorbell(qp, MU_DOORBELL_RECV);
		return false;
	}

	if (!mu_ring_claim(&box->ring, &msg))
		return false;
	if (to)
		mu_msg_place(&msg, to);
	if (unlikely(!mu_ring_commit(&box->ring, &msg)))
		mu_doorbell(qp, MU_DOORBELL_COMMIT);

	imm = msg.opcode == MU_OP_SEND_IMM;
	*cqe = (struct mu_cqe){
		.cookie = (uintptr_t)qp,
		.index = qp->rq.tail,
		.byte_len = msg.length,
		.imm = imm ? msg.imm : 0,
		.src_qp = qp->mbox.dest_qpn,
		.opcode = IBV_WC_RECV,
		.flags = imm ? MU_CQE_IMM : 0,
	};
	return true;
}
