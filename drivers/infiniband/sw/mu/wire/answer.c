// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a requester does with acknowledgements and responses, under tx.lock. */
#include "engine/inject.h"
#include "engine/retire.h"
#include "wire/connection.h"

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
	if ((s32)(req->unacked - req->reached) > 0)
		req->reached = req->unacked;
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

	reason = mu_inject_translate(qp, &op->op, op->op.offset, len);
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
static void mu_answer_lost(struct mu_qp *qp, unsigned int why)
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
	qp->tx.rnr_timer = timer;
	mu_retire_fault(qp, MU_REASON_NO_RECEIVE);
}

/* The responder refuses the oldest packet. */
static void mu_answer_nak(struct mu_qp *qp, u8 syndrome)
{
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
		mu_qp_fault(qp, MU_REASON_MALFORMED);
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
	req->stalls = 0;
	/* Whatever was being waited out is over. */
	qp->tx.resume_at = 0;
	if (req->unacked == req->unsent)
		req->timeout_at = 0;
	else
		mu_requester_restart_timers(qp, now);
	if (req->extended)
		mu_flights_advance(&qp->attrs.wire->stripe->flights, req->unacked);
}

/* Takes a response or a NAK for the oldest PSN. */
static void mu_answer_take(struct mu_qp *qp, struct mu_arrival *arrival)
{
	u32 before = qp->attrs.wire->requester.unacked;
	const struct mu_packet *packet = &arrival->packet;
	enum mu_reason reason;

	if (unlikely(mu_packet_is_nak(packet))) {
		mu_answer_nak(qp, packet->syndrome);
		return;
	}

	reason = mu_answer_place(qp, arrival);
	if (unlikely(reason))
		mu_answer_fail(qp, reason);
	else if (mu_answer_advance(qp, packet->psns))
		mu_answer_progress(qp, before);
}

/* Goes up to @psn, or to a response that is missing. Return: whether it got there. */
static bool mu_answer_reach(struct mu_qp *qp, u32 psn)
{
	u32 before = qp->attrs.wire->requester.unacked;
	bool reached = mu_answer_acknowledge(qp, psn);

	if (unlikely(!mu_qp_is_sending(qp)))
		return false;
	mu_answer_progress(qp, before);
	return reached;
}

/* On the standard wire answers come in order, so one that is early tells of a loss. */
static void mu_answer_in_order(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
{
	/* Only a plain ACK covers its own PSN by merely arriving. */
	bool plain = mu_packet_is_plain_ack(&arrival->packet);

	if (likely(mu_answer_reach(qp, psn + plain))) {
		if (!plain)
			mu_answer_take(qp, arrival);
	} else if (mu_qp_is_sending(qp)) {
		mu_answer_lost(qp, MU_COUNT_MISSED_RESPONSES);
	}
}

/* Takes the answers whose turn has come, and all that the responder has reached. */
static void mu_answer_drain(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	struct mu_arrival arrival;
	struct mu_held *held;
	u32 spent = 0;

	while (mu_qp_is_sending(qp)) {
		mu_answer_reach(qp, req->reached);
		held = mu_hold_due(&req->answers, req->unacked);
		if (!held || spent >= MU_DRAIN_BUDGET || !mu_qp_is_sending(qp))
			break;

		spent += held->packet.len + MU_PACKET_COST;
		mu_hold_take(qp, &req->answers, held, req->unacked, &arrival);
		if (!mu_psn_distance(arrival.packet.psn, req->unacked))
			mu_answer_take(qp, &arrival);
		mu_held_free(held);
	}
}

/* Brings the flights up to date. @waiting is what the responder holds, or NULL. */
void mu_requester_review(struct mu_qp *qp, const unsigned long *waiting, ktime_t now)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_requester *req = &wire->requester;
	struct mu_review review = {
		.peer = wire->peer,
		.now = now,
		.reached = req->reached,
		.waiting = waiting,
	};

	if (!req->extended || !mu_qp_is_sending(qp))
		return;

	review.several_lanes = hweight_long(wire->stripe->usable) > 1;
	if (mu_flights_review(&wire->stripe->flights, &review) && req->timeout_at)
		mu_requester_restart_timers(qp, now);
}

/* Goes on with the answers that one section could not take. */
void mu_requester_resume(struct mu_qp *qp)
{
	mu_answer_drain(qp);
	mu_requester_review(qp, NULL, ktime_get());
}

/* Return: whether the responder's having dealt with all before @psn is news. */
static bool mu_answer_note(struct mu_requester *req, u32 psn)
{
	if ((s32)(psn - req->reached) <= 0)
		return false;
	req->reached = psn;
	return true;
}

/* @psn is the one that the responder expects. */
static void mu_answer_sack(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	u32 i, count = arrival->packet.len / sizeof(struct mu_sack);
	DECLARE_BITMAP(waiting, MU_REORDER_PSNS);
	struct mu_sack sacks[MU_MAX_SACKS];
	struct mu_flights *flights;

	mu_answer_note(req, psn);
	mu_answer_drain(qp);
	if (!req->extended)
		return;

	flights = &qp->attrs.wire->stripe->flights;
	if (arrival->frame_flags & MU_FRAME_DUPLICATE)
		mu_flights_mistaken(flights);
	if (count) {
		bitmap_zero(waiting, MU_REORDER_PSNS);
		mu_arrival_read(arrival, sacks);
	}
	for (i = 0; i < count; i++) {
		u32 first = ntohs(sacks[i].first), sent = req->unsent - psn;

		if (first < sent)
			mu_flights_mark(flights, waiting, psn + first,
					min_t(u32, ntohs(sacks[i].count), sent - first));
	}
	mu_requester_review(qp, count ? waiting : NULL, ktime_get());
}

/* Keeps a response or NAK that is early, or that begins with what has come. */
static void mu_answer_hold(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	const struct mu_held *held;
	struct mu_flights *flights;
	bool again;

	held = mu_hold_sort(qp, &req->answers, arrival, &again);
	if (!held || mu_packet_is_nak(&held->packet) || !req->extended)
		return;

	flights = &qp->attrs.wire->stripe->flights;
	mu_flights_mark(flights, flights->got, psn, held->packet.psns);
	if (again)
		mu_flights_mistaken(flights);
}

/* Across rails, an answer that is early tells of nothing. */
static void mu_answer_in_any_order(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	const struct mu_packet *packet = &arrival->packet;

	mu_answer_note(req, psn);
	mu_answer_reach(qp, (s32)(psn - req->unacked) > 0 ? psn : req->unacked);
	if (!mu_qp_is_sending(qp))
		return;

	if (psn == req->unacked) {
		mu_answer_take(qp, arrival);
	} else if (packet->syndrome == (MU_SYNDROME_NAK | MU_NAK_SEQUENCE)) {
		mu_answer_lost(qp, MU_COUNT_SEQUENCE_NAKS);
	} else {
		mu_answer_hold(qp, arrival, psn);
		mu_answer_note(req, psn + (mu_packet_is_nak(packet) ? 0 : packet->psns));
	}
	mu_requester_resume(qp);
}

/* The caller pumps afterwards, which sends what this has made room for. */
void mu_requester_receive(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	const struct mu_packet *packet = &arrival->packet;
	bool ordered = !req->extended && !mu_arrival_is_extended(arrival);
	bool plain = mu_packet_is_plain_ack(packet);
	int ahead = mu_psn_distance(packet->psn, req->unacked);
	int end = ahead + packet->psns;
	u32 psn = req->unacked + ahead;

	lockdep_assert_held(&qp->tx.lock);

	/* An ACK of nothing new may still list what came early. */
	if (unlikely(end < (plain && !ordered ? 0 : 1) || end > (int)(req->unsent - req->unacked))) {
		mu_qp_fault(qp, MU_REASON_STALE_RESPONSE);
		if (req->extended && packet->flags & MU_PACKET_PAYLOAD)
			mu_flights_mistaken(&qp->attrs.wire->stripe->flights);
	} else if (ordered) {
		mu_answer_in_order(qp, arrival, psn);
	} else if (plain) {
		mu_answer_sack(qp, arrival, psn + 1);
	} else {
		mu_answer_in_any_order(qp, arrival, psn);
	}
}

/* A request of the peer's says that it has dealt with @psn. Return: if that is news. */
bool mu_requester_acked(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	u32 count = mu_psn_distance(psn + 1, req->unacked);

	if (count > req->unsent - req->unacked || !mu_answer_note(req, req->unacked + count))
		return false;
	mu_requester_resume(qp);
	return true;
}
