// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a requester does with acknowledgements and responses, under tx.lock. */
#include "engine/inject.h"
#include "diag/report.h"
#include "engine/retire.h"
#include "wire/conn.h"

static struct mu_wire_op *mu_answer_oldest(struct mu_qp *qp)
{
	return mu_requester_op(&qp->attrs.wire->requester, qp->tx.fifo.consumer);
}

/* Retires the oldest operation, and the changes of keys that waited for it. */
static bool mu_answer_retire(struct mu_qp *qp)
{
	do {
		if (!mu_retire(qp, &mu_answer_oldest(qp)->op))
			return false;
	} while (qp->tx.fifo.consumer != qp->attrs.wire->requester.injected &&
		 mu_answer_oldest(qp)->done);
	return true;
}

/* @packets more of the oldest operation are done. Return: false if the QP failed. */
static bool mu_answer_advance(struct mu_qp *qp, u32 packets)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	struct mu_wire_op *op = mu_answer_oldest(qp);
	/* An answer to what was sent before we went back. */
	bool overtaken = req->next - req->unacked < packets;

	req->unacked += packets;
	mu_answer_note(req, req->unacked);
	if (req->unacked == op->psn + op->packets && !mu_answer_retire(qp))
		return false;

	if (overtaken) {
		mu_window_late(&req->window);
		req->next = req->unacked;
	}
	if (req->next == req->unacked)
		req->sending = qp->tx.fifo.consumer;
	return true;
}

/*
 * The responder has dealt with all that is before @psn. That says nothing of a
 * READ or atomic there, whose own response is then lost.
 *
 * Return: whether @psn is now the oldest packet.
 */
static bool mu_answer_acknowledge(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	while (req->unacked != psn) {
		struct mu_wire_op *op = mu_answer_oldest(qp);

		if (mu_op_fetches(op) ||
		    !mu_answer_advance(qp, min(psn - req->unacked,
					       op->psn + op->packets - req->unacked)))
			return false;
	}
	return true;
}

static void mu_answer_fail(struct mu_qp *qp, enum mu_reason reason)
{
	mu_requester_fail(qp, qp->tx.fifo.consumer, reason);
}

/* Places a response for the oldest packet, which is a READ's or an atomic's. */
static enum mu_reason mu_answer_place(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	const struct mu_packet *packet = &arrival->packet;
	struct mu_wire_op *op = mu_answer_oldest(qp);
	bool last = req->unacked + packet->psns == op->psn + op->packets;
	u32 offset = (req->unacked - op->psn) << mu_qp_mtu_shift(qp);
	u32 span = mu_requester_span(op, req->unacked);
	struct mu_seg original = mu_seg_linear(&packet->original, sizeof(u64));
	struct mu_seg *src = &original;
	u32 len = sizeof(u64);
	enum mu_reason reason;

	if (unlikely(op->op.request.opcode == MU_OP_ATOMIC_WRITE)) {
		if (packet->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY || packet->len)
			return MU_REASON_BAD_RESPONSE;
		len = 0;
	} else if (packet->flags & MU_PACKET_ATOMIC_ACK) {
		if (!mu_op_in(op->op.request.opcode, MU_OPS_ATOMIC))
			return MU_REASON_BAD_RESPONSE;
	} else {
		if (op->op.request.opcode != MU_OP_READ || packet->psns > span ||
		    packet->flags & MU_PACKET_MISCUT ||
		    packet->len != min(op->op.request.length - offset,
				       packet->psns << mu_qp_mtu_shift(qp)))
			return MU_REASON_BAD_RESPONSE;
		src = mu_arrival_take(arrival, &req->carry, last, &len);
	}

	/* The first response checks the whole list, so that it fails before a byte is placed. */
	reason = mu_inject_translate(qp, &op->op, op->op.offset,
				     op->op.offset || last ? len : op->op.request.length);
	if (unlikely(reason))
		return reason;

	mu_copy(qp->tx.segs, src, len, last);
	op->op.offset += len;
	mu_arrival_keep(arrival, &req->carry, last);
	if (req->fetches && packet->psns == span)
		req->fetches--;
	return MU_REASON_NONE;
}

/* Once for each loss: the packets behind the lost one all tell the same. */
void mu_answer_lost(struct mu_qp *qp, unsigned int why)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	if (req->recovering)
		return;
	mu_window_lost(&req->window);
	mu_requester_go_back(qp, why);
}

static void mu_answer_not_ready(struct mu_qp *qp, u8 timer)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	/* A copy of one that we are already waiting for. */
	if (req->next == req->unacked)
		return;

	/* The next try should cost the network little, if it is refused too. */
	mu_window_lost(&req->window);
	mu_requester_go_back(qp, MU_COUNT_RNR_NAKS);
	req->window.backoff = 0;
	req->timeout_at = 0;
	req->timeout_left = 0;
	qp->tx.rnr_timer = timer;
	mu_report_echo(qp, MU_REASON_NO_RECEIVE, mu_requester_oldest(qp), NULL);
	mu_retire_fault(qp, MU_REASON_NO_RECEIVE);
}

/* The responder refuses the oldest packet. */
static void mu_answer_nak(struct mu_qp *qp, const struct mu_packet *packet)
{
	u8 syndrome = packet->syndrome;

	if ((syndrome & MU_SYNDROME_KIND) == MU_SYNDROME_RNR) {
		mu_answer_not_ready(qp, syndrome & MU_SYNDROME_CODE);
		return;
	}

	switch (syndrome) {
	case MU_SYNDROME_NAK | MU_NAK_SEQUENCE:
		mu_answer_lost(qp, MU_COUNT_SEQUENCE_NAKS);
		break;
	case MU_SYNDROME_NAK | MU_NAK_INVALID:
		mu_answer_fail(qp, MU_REASON_NAK_INVALID);
		break;
	case MU_SYNDROME_NAK | MU_NAK_ACCESS:
		mu_answer_fail(qp, MU_REASON_NAK_ACCESS);
		break;
	case MU_SYNDROME_NAK | MU_NAK_OPERATION:
		mu_answer_fail(qp, MU_REASON_NAK_OPERATION);
		break;
	default:
		mu_arrival_drop(qp, packet, NULL, MU_REASON_MALFORMED);
	}
}

/* @before was the oldest PSN. */
static void mu_answer_progress(struct mu_qp *qp, u32 before)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	ktime_t now;

	if (req->unacked == before)
		return;

	now = ktime_get();
	mu_retire_progress(qp);
	mu_window_acked(&req->window, req->unacked - before, req->unacked, now);
	req->recovering = false;
	/* Whatever was being waited out is over. */
	qp->tx.resume_at = 0;
	req->timeout_left = 0;
	if (req->unacked == req->unsent)
		req->timeout_at = 0;
	else
		mu_requester_restart_timers(qp, now);
	if (req->extended)
		mu_flights_advance(&qp->attrs.wire->stripe->flights, req->unacked);
}

/* Takes a response or a NAK for the oldest PSN. */
void mu_answer_take(struct mu_qp *qp, struct mu_arrival *arrival)
{
	u32 before = qp->attrs.wire->requester.unacked;
	const struct mu_packet *packet = &arrival->packet;
	enum mu_reason reason;

	if (unlikely(mu_packet_is_nak(packet))) {
		mu_answer_nak(qp, packet);
		return;
	}

	reason = mu_answer_place(qp, arrival);
	if (unlikely(reason))
		mu_answer_fail(qp, reason);
	else if (mu_answer_advance(qp, packet->psns))
		mu_answer_progress(qp, before);
}

/* Goes up to @psn, or to a response that is missing. Return: whether it got there. */
bool mu_answer_reach(struct mu_qp *qp, u32 psn)
{
	u32 before = qp->attrs.wire->requester.unacked;
	bool reached = mu_answer_acknowledge(qp, psn);

	if (unlikely(!mu_qp_is_sending(qp)))
		return false;
	mu_answer_progress(qp, before);
	return reached;
}
