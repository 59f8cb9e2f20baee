// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Puts the answers that reach a requester in order, under tx.lock. */
#include "engine/retire.h"
#include "wire/conn.h"

/* On the standard wire answers come in order, so one that is early tells of a loss. */
static void mu_sorter_in_order(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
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
static void mu_sorter_drain(struct mu_qp *qp)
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
	if (!mu_flights_review(&wire->stripe->flights, &review))
		return;

	req->timeout_left = 0;
	if (req->timeout_at)
		mu_requester_restart_timers(qp, now);
}

/* Goes on with the answers that one section could not take. */
void mu_requester_resume(struct mu_qp *qp)
{
	mu_sorter_drain(qp);
	mu_requester_review(qp, NULL, ktime_get());
}

/* @psn is the one that the responder expects. */
static void mu_sorter_sack(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	u32 i, count = arrival->packet.len / sizeof(struct mu_sack);
	DECLARE_BITMAP(waiting, MU_REORDER_PSNS);
	struct mu_sack sacks[MU_MAX_SACKS];
	struct mu_flights *flights;

	mu_answer_note(req, psn);
	mu_sorter_drain(qp);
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
static void mu_sorter_hold(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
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
static void mu_sorter_in_any_order(struct mu_qp *qp, struct mu_arrival *arrival, u32 psn)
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
		mu_sorter_hold(qp, arrival, psn);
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

	if (unlikely(qp->tx.rnr_retries && plain && !end) &&
	    (!mu_arrival_is_extended(arrival) || arrival->frame_flags & MU_FRAME_READY)) {
		mu_retire_ready(qp);
		return;
	}

	/* An ACK of nothing new may still list what came early. */
	if (unlikely(end < (plain && !ordered ? 0 : 1) ||
		     end > (int)(req->unsent - req->unacked))) {
		mu_arrival_drop(qp, packet, NULL, MU_REASON_STALE_RESPONSE);
		if (req->extended && packet->flags & MU_PACKET_PAYLOAD)
			mu_flights_mistaken(&qp->attrs.wire->stripe->flights);
	} else if (ordered) {
		mu_sorter_in_order(qp, arrival, psn);
	} else if (plain) {
		mu_sorter_sack(qp, arrival, psn + 1);
	} else {
		mu_sorter_in_any_order(qp, arrival, psn);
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
