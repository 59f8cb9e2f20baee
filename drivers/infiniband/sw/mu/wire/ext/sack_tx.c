// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An RC QP's requests on the extended wire, under tx.lock. A PSN means the same
 * in both formats, so the requester changes between them as tracks come and go.
 */
#include "engine/retire.h"
#include "engine/transport.h"
#include "trace.h"
#include "wire/ext/batch.h"
#include "wire/ext/hello.h"

/* Return: the operation in flight that has @psn, and in *@index its place. */
static const struct mu_wire_op *mu_extended_find(struct mu_qp *qp, u32 psn, u32 *index)
{
	const struct mu_requester *req = &qp->attrs.wire->requester;

	for (*index = qp->tx.fifo.consumer; *index != req->injected; ++*index) {
		const struct mu_wire_op *op = mu_requester_op(req, *index);

		if (psn - op->psn < op->packets)
			return op;
	}
	return NULL;
}

/* Sends up to @psns again from @psn, as one train. Return: as mu_burst_close(). */
static u32 mu_extended_resend(struct mu_qp *qp, unsigned int lane, u32 psn, u32 psns, ktime_t now)
{
	struct mu_packet packet;
	struct mu_burst burst;
	u32 index;
	const struct mu_wire_op *op = mu_extended_find(qp, psn, &index);

	if (!op)
		return 0;
	if (!mu_burst_open(&burst, qp, lane, psn, now))
		return MU_PACKET_COST;

	trace_mu_retry(&qp->ibqp, psn & MU_PSN_MASK, psns, MU_COUNT_RESENT_PACKETS);
	psns = min(psns, op->psn + op->packets - psn);
	while (burst.flight.psns < psns &&
	       mu_burst_prepare(&burst, index, psns - burst.flight.psns, &packet) &&
	       mu_burst_add(&burst, &packet))
		mu_count(qp->dev, MU_COUNT_RESENT_PACKETS, 1);

	mu_burst_ask(&burst);
	return mu_burst_close(&burst);
}

static struct mu_load mu_extended_load(struct mu_qp *qp, u32 index, u32 psn)
{
	const struct mu_wire_op *op = mu_requester_op(&qp->attrs.wire->requester, index);
	u32 length = op->op.request.length;
	/* Those behind it are taken to be of its size. */
	u64 backlog = (u64)length * (qp->tx.fifo.producer - index) -
		      ((psn - op->psn) << mu_qp_mtu_shift(qp));

	return (struct mu_load){
		.policy = mu_rails_policy(qp->dev, length),
		.index = index,
		.backlog = min_t(u64, backlog, MU_REORDER_BYTES / 2),
	};
}

/* Sends the oldest run of lost PSNs, by the lane that is soonest whatever its size. */
static u32 mu_extended_repair(struct mu_qp *qp, ktime_t now)
{
	struct mu_flights *flights = mu_qp_flights(qp);
	u32 from = find_first_bit(flights->lost, MU_REORDER_PSNS), psn = flights->base + from;
	u32 index, to = find_next_zero_bit(flights->lost, MU_REORDER_PSNS, from);
	struct mu_load load;
	int lane;

	if (!mu_extended_find(qp, psn, &index))
		return 0;

	load = mu_extended_load(qp, index, psn);
	load.backlog = 0;
	load.urgent = !mu_flights_are_repairing(flights);
	if (load.policy != MU_POLICY_FIXED)
		load.policy = MU_POLICY_STRIPING;
	lane = mu_stripe_choose(qp->attrs.wire->stripe, qp->dev, &load, now);
	return lane < 0 ? 0 : mu_extended_resend(qp, lane, psn, to - from, now);
}

/* Whether the train may go on with @op, which is ready. */
static bool mu_extended_continues(const struct mu_burst *burst, const struct mu_wire_op *op,
				  const struct mu_load *load)
{
	struct mu_qp *qp = burst->qp;
	const struct mu_requester *req = &qp->attrs.wire->requester;

	/* Where the resent ends and the new begins, a flight must too. */
	if (!op || !op->packets || (burst->flight.again && req->next == req->unsent))
		return false;
	return req->sending == load->index ||
	       (load->policy != MU_POLICY_ROUND_ROBIN &&
		load->policy == mu_rails_policy(qp->dev, op->op.request.length));
}

/* After going back, passes over what the responder is known to hold, unless it is to ask. */
static bool mu_extended_skip(struct mu_qp *qp, const struct mu_wire_op *op)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	if (req->next == req->unsent || req->next == req->unacked || mu_op_fetches(op) ||
	    req->unrequested >= MU_WINDOW_MAX ||
	    !test_bit(req->next - req->unacked, mu_qp_flights(qp)->got))
		return false;

	if (++req->next == op->psn + op->packets)
		req->sending++;
	return true;
}

/* Sends a train from @op on, at the head of the stream. Return: as mu_burst_close(). */
static u32 mu_extended_send(struct mu_qp *qp, const struct mu_wire_op *op, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	struct mu_load load = mu_extended_load(qp, req->sending, req->next);
	int index = mu_stripe_choose(qp->attrs.wire->stripe, qp->dev, &load, now);
	const struct mu_lane *lane;
	struct mu_packet packet;
	struct mu_burst burst;

	if (index < 0)
		return 0;
	if (!mu_burst_open(&burst, qp, index, req->next, now))
		return MU_PACKET_COST;

	do {
		u32 most = burst.flight.again ? req->unsent - req->next : U32_MAX;

		if (!mu_burst_prepare(&burst, req->sending, most, &packet))
			break;
		packet.ack_request |= mu_requester_wants_ack(qp, op, &packet);
		if (!mu_burst_add(&burst, &packet))
			break;
		mu_requester_sent(qp, op, &packet, now);
		op = mu_requester_ready(qp);
	} while (mu_extended_continues(&burst, op, &load));

	/* Each lane needs answers of its own, to keep its window open and its rate known. */
	lane = &mu_qp_flights(qp)->lanes[index];
	if (burst.flight.psns &&
	    (req->asked - burst.flight.psn - 1 < burst.flight.psns ||
	     lane->unasked + burst.flight.bytes >= lane->frame)) {
		mu_burst_ask(&burst);
		mu_requester_asked(req);
	}
	return mu_burst_close(&burst);
}

/* First a probe, by the same lane; when that too is unanswered, the lane is given up. */
static void mu_extended_silent(struct mu_qp *qp, const struct mu_flight *flight, ktime_t now)
{
	struct mu_flights *flights = mu_qp_flights(qp);
	unsigned int index = flight->lane;
	struct mu_lane *lane = &flights->lanes[index];
	u32 end = flight->psn + flight->psns;
	u32 psn = end - 1;

	if (lane->probed) {
		mu_flights_abandon(flights, qp->attrs.wire->peer, index);
		mu_hello_doubt(qp->attrs.wire->peer, index, lane->epoch, lane->heard_at);
		mu_lane_silent(lane);
		return;
	}

	/* A fetch that may not have been run must be asked for whole. */
	if (flight->fetches && (s32)(flight->psn - qp->attrs.wire->requester.reached) >= 0)
		psn = flight->psn;

	mu_count(qp->dev, MU_COUNT_PROBES, 1);
	lane->probed = true;
	lane->heard_at = now;
	flights->suspect = MU_MAX_TRACKS;
	if (flights->count < MU_MAX_FLIGHTS)
		mu_extended_resend(qp, index, psn, end - psn, now);
}

static void mu_extended_expire(struct mu_qp *qp, ktime_t now)
{
	struct mu_stripe *stripe = qp->attrs.wire->stripe;
	unsigned int index;

	mu_requester_review(qp, NULL, now);
	for_each_set_bit(index, &stripe->usable, MU_MAX_TRACKS) {
		const struct mu_flight *flight = mu_flights_overdue(&stripe->flights, index, now);

		if (flight && mu_qp_is_sending(qp))
			mu_extended_silent(qp, flight, now);
	}
	mu_requester_review(qp, NULL, now);
}

/* Whether the lanes' timers see to all that is outstanding. */
static bool mu_extended_is_timed(const struct mu_flights *flights)
{
	return flights->deadline != KTIME_MAX ||
	       (mu_flights_have_losses(flights) && flights->count < MU_MAX_FLIGHTS);
}

/* Return: false if the QP has failed, or a probe has found no room. */
static bool mu_extended_check_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_flights *flights = mu_qp_flights(qp);
	const struct mu_requester *req = &wire->requester;

	if (!ktime_before(now, flights->deadline))
		mu_extended_expire(qp, now);
	if (!mu_qp_is_sending(qp) || qp->tx.resume_at)
		return false;

	if (req->timeout_at && mu_extended_is_timed(flights)) {
		const struct mu_flight *oldest = flights->all;

		if (ktime_before(now, req->timeout_at))
			return true;
		/* Going back forgets which lane was silent. */
		if (flights->count && oldest->since)
			mu_hello_doubt(wire->peer, oldest->lane, flights->lanes[oldest->lane].epoch,
				       oldest->since);
	}
	return mu_requester_check_timers(qp, now);
}

/* Return: whether the requester is to send frames, now. */
static bool mu_extended_follow(struct mu_qp *qp)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_requester *req = &wire->requester;

	mu_stripe_sync(wire->stripe, qp, wire->peer);
	if (likely(req->extended == !!wire->stripe->usable))
		return req->extended;

	/* Standard packets that are in flight are left to the QP's own timers. */
	if (req->extended && req->unacked != req->unsent)
		mu_requester_go_back(qp, MU_COUNT_FALLBACKS);
	mu_flights_forget(&wire->stripe->flights, req->unacked);
	req->extended = !req->extended;
	return req->extended;
}

/* Return: what it counts for in a section, or 0 if nothing can be sent. */
static u32 mu_extended_step(struct mu_qp *qp, ktime_t now)
{
	struct mu_wire_op *op;

	if (unlikely(mu_flights_have_losses(mu_qp_flights(qp))))
		return mu_extended_repair(qp, now);

	op = mu_requester_ready(qp);
	if (!op)
		return 0;
	if (unlikely(!op->packets))
		return mu_requester_pass(qp, op, now);
	return unlikely(mu_extended_skip(qp, op)) ? MU_DESC_COST : mu_extended_send(qp, op, now);
}

/* Runs one section, in whichever format. Return: whether more could be sent. */
bool mu_extended_pump(struct mu_qp *qp)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_requester *req = &wire->requester;
	const struct mu_flights *flights;
	u32 cost, spent = 0;
	ktime_t now, wake;

	if (!wire->peer)
		return mu_requester_pump(qp);

	mu_hello_touch(wire->peer);
	if (unlikely(mu_hold_due(&req->answers, req->unacked))) {
		mu_requester_resume(qp);
		return true;
	}
	if (!mu_extended_follow(qp))
		return mu_requester_pump(qp);

	now = ktime_get();
	if (!mu_extended_check_timers(qp, now))
		return false;
	do {
		if (!mu_extended_follow(qp))
			return true;
		cost = mu_extended_step(qp, now);
		spent += cost;
	} while (cost && spent < MU_CHUNK / 2 && mu_qp_is_sending(qp));

	flights = mu_qp_flights(qp);
	wake = mu_extended_is_timed(flights) ? flights->deadline : req->probe_at;
	wake = min(wake, req->timeout_at);
	if (wake && wake != KTIME_MAX && mu_qp_is_sending(qp))
		mu_retire_wake_at(qp, wake);
	return cost;
}
