// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "wire/ext/batch.h"
#include "wire/ext/hello.h"

/* The track is left at once, whatever other QPs have heard by it. */
static void mu_burst_fail_lane(struct mu_qp *qp, unsigned int lane)
{
	struct mu_wire *wire = qp->attrs.wire;

	mu_hello_doubt(wire->peer, lane, mu_qp_flights(qp)->lanes[lane].epoch, KTIME_MAX);
	wire->stripe->stale = true;
}

bool mu_burst_open(struct mu_burst *burst, struct mu_qp *qp, unsigned int lane, u32 psn,
		   ktime_t now)
{
	struct mu_wire *wire = qp->attrs.wire;

	if (!mu_framer_open(&burst->framer, qp, wire->peer, lane, false)) {
		mu_burst_fail_lane(qp, lane);
		return false;
	}

	burst->qp = qp;
	burst->asked = false;
	burst->flight = (struct mu_flight){
		.sent_at = now,
		.psn = psn,
		.lane = lane,
		.again = psn != wire->requester.unsent,
	};
	mu_ack_ride(qp, &burst->framer.header, now);
	return true;
}

/* Return: how many PSNs of @op its next frame takes, if it may have up to @most. */
static u32 mu_burst_span(const struct mu_burst *burst, const struct mu_wire_op *op, u32 most)
{
	u32 psn = burst->flight.psn + burst->flight.psns;

	if (mu_op_fetches(op))
		return min(mu_requester_span(op, psn), most);
	return min3(op->psn + op->packets - psn,
		    burst->framer.max_payload >> mu_qp_mtu_shift(burst->qp), most);
}

/* Return: whether @packet, which is prepared, is now in the train. */
bool mu_burst_add(struct mu_burst *burst, struct mu_packet *packet)
{
	bool fetches = mu_op_in(packet->request.opcode, MU_OPS_FETCH);

	if (!mu_framer_copy(&burst->framer, packet, burst->qp->tx.segs))
		return false;

	burst->asked = packet->ack_request;
	burst->flight.fetches = fetches;
	burst->flight.psns += packet->psns;
	burst->flight.bytes += MU_FRAME_HEADERS + (fetches ? packet->request.length : packet->len);
	return true;
}

/* Whether @packet may follow. A request for responses flies alone. */
static bool mu_burst_takes(const struct mu_burst *burst, const struct mu_packet *packet)
{
	const struct mu_lane *lane = &mu_qp_flights(burst->qp)->lanes[burst->flight.lane];
	const struct mu_train *train = &burst->framer.train;

	if (!train->frames)
		return true;
	return !burst->flight.fetches && !mu_op_in(packet->request.opcode, MU_OPS_FETCH) &&
	       burst->flight.bytes + packet->len / 2 < mu_lane_train(lane) &&
	       mu_train_fits(train, mu_frame_size(packet));
}

/* Return: whether the next packet, of the operation at @index, can follow. */
bool mu_burst_prepare(struct mu_burst *burst, u32 index, u32 most, struct mu_packet *packet)
{
	const struct mu_wire_op *op = mu_requester_op(&burst->qp->attrs.wire->requester, index);

	burst->faulted = !mu_requester_prepare(burst->qp, index,
					       burst->flight.psn + burst->flight.psns,
					       mu_burst_span(burst, op, most), packet);
	return !burst->faulted && mu_burst_takes(burst, packet);
}

void mu_burst_ask(struct mu_burst *burst)
{
	if (burst->framer.train.last)
		mu_packet_ask(burst->framer.train.last + sizeof(struct mu_frame_header));
	burst->asked = true;
}

/* Sends what it has. Return: what that counts for in a section, or 0 to stop. */
u32 mu_burst_close(struct mu_burst *burst)
{
	struct mu_flight *flight = &burst->flight;
	u32 cost = mu_train_bytes(&burst->framer.train) + MU_PACKET_COST;
	struct mu_qp *qp = burst->qp;
	struct mu_flights *flights = mu_qp_flights(qp);
	enum mu_reason reason;

	if (unlikely(burst->faulted && !flight->psns)) {
		mu_framer_close(&burst->framer);
		return 0;
	}

	reason = mu_framer_send(&burst->framer);
	mu_framer_close(&burst->framer);
	if (flight->psns)
		mu_flights_add(flights, flight, burst->asked);
	qp->attrs.wire->requester.silence = reason ?: MU_REASON_NO_ANSWER;
	if (likely(!reason))
		return cost;

	if (reason != MU_REASON_HOST_CONGESTED || !mu_requester_congested(qp, flight->sent_at)) {
		mu_burst_fail_lane(qp, flight->lane);
		return cost;
	}
	if (flight->psns)
		mu_flights_drop_newest(flights, qp->attrs.wire->peer);
	return 0;
}
