// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An RC QP's responder, under rx.lock. It takes requests strictly in order and
 * answers each before it looks at the next, so it needs no queue of answers.
 */
#include "core/guard.h"
#include "engine/target.h"
#include "wire/conn.h"

/* The memory that requests may hold while they wait for a READ to end. */
#define MU_BACKLOG_MAX	SZ_512K

/* Early frames are dropped when the gap before them has stayed for so long. */
#define MU_EARLY_LIFE	HZ
#define MU_EARLY_CHECK	(HZ / 10)

static void mu_responder_ack_atomic(struct mu_qp *qp, const struct mu_served *served)
{
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE,
		.psn = served->psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.original = served->original,
	};

	/* An atomic write is answered as an empty READ is. */
	if (served->opcode == IB_OPCODE_RC_ATOMIC_WRITE)
		packet.opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
	mu_ack_send(qp, &packet);
}

/* A READ or atomic is over, and takes @psns. */
static enum mu_reason mu_responder_finish(struct mu_qp *qp, u32 psns)
{
	enum mu_reason reason = mu_target_finish(qp, NULL);

	qp->attrs.wire->responder.msn++;
	qp->rx.psn = (qp->rx.psn + psns) & MU_PSN_MASK;
	return reason;
}

static enum mu_reason mu_responder_fetch(struct mu_qp *qp, const struct mu_packet *packet)
{
	const struct mu_request *request = &packet->request;
	enum mu_reason reason;
	u64 original;

	if (request->length > MU_MAX_MSG_SIZE)
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_begin(qp, request);
	if (reason)
		return reason;

	if (request->opcode == MU_OP_READ) {
		/* An empty fetch checks the whole range. */
		reason = mu_target_fetch(qp, NULL, 0, false) ?:
			 mu_responder_finish(qp, packet->psns);
		if (reason)
			return reason;
		mu_served_add_read(qp, packet);
		mu_response_start(qp, packet, false);
		return MU_REASON_NONE;
	}

	reason = mu_target_atomic(qp, &original) ?: mu_responder_finish(qp, 1);
	if (reason)
		return reason;

	mu_responder_ack_atomic(qp, mu_served_add_atomic(qp, packet, original));
	return MU_REASON_NONE;
}

static enum mu_reason mu_responder_place(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_packet *packet = &arrival->packet;
	enum mu_reason reason = mu_arrival_place(qp, arrival, &resp->carry);
	bool last = packet->flags & MU_PACKET_LAST;

	if (reason)
		return reason;

	resp->msn += last;
	if (!packet->ack_request)
		return MU_REASON_NONE;

	if (last && mu_op_in(packet->request.opcode, MU_OPS_RECEIVE) && !resp->acks.due)
		mu_ack_message(qp);
	else
		resp->acks.due = true;
	return MU_REASON_NONE;
}

/* It has been done once, so it is only answered. */
static void mu_responder_duplicate(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_served *served;

	mu_count(qp->dev, MU_COUNT_DUPLICATES, 1);
	if (!mu_op_in(packet->request.opcode, MU_OPS_FETCH)) {
		resp->acks.duplicate = true;
		resp->acks.due |= packet->ack_request;
		return;
	}

	served = mu_served_find(qp, packet);
	if (!served)
		mu_arrival_drop(qp, packet, NULL, MU_REASON_PSN);
	else if (packet->request.opcode == MU_OP_READ)
		mu_response_start(qp, packet, true);
	else
		mu_responder_ack_atomic(qp, served);
}

/* The requester's window keeps it within MU_REORDER_PSNS. */
static void mu_responder_keep(struct mu_qp *qp, struct mu_arrival *arrival, int ahead)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	bool again = false;

	if (ahead >= MU_REORDER_PSNS) {
		mu_arrival_drop(qp, &arrival->packet, NULL, MU_REASON_PSN);
		return;
	}

	if (!mu_hold_first(&resp->early)) {
		resp->early_at = jiffies;
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_EARLY_CHECK);
	}
	mu_hold_sort(qp, &resp->early, arrival, &again);
	if (again)
		mu_count(qp->dev, MU_COUNT_DUPLICATES, 1);
	resp->acks.duplicate |= again;
	resp->acks.due = true;
}

static void mu_responder_process(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_packet *packet = &arrival->packet;
	int ahead = mu_psn_distance(packet->psn, qp->rx.psn);
	/* A frame that was cut anew may begin with what has come, and go on. */
	bool old = ahead < 0 && !(packet->flags & MU_PACKET_PAYLOAD && -ahead < packet->psns);
	enum mu_reason reason;

	resp->track = arrival->track;
	if (unlikely(old)) {
		mu_responder_duplicate(qp, packet);
		return;
	}
	if (ahead && mu_arrival_is_extended(arrival)) {
		mu_responder_keep(qp, arrival, ahead);
		return;
	}
	if (unlikely(ahead)) {
		mu_arrival_drop(qp, packet, NULL, MU_REASON_PSN);
		if (!resp->nak_sent)
			mu_ack_answer(qp, qp->rx.psn, MU_SYNDROME_NAK | MU_NAK_SEQUENCE);
		resp->nak_sent = true;
		return;
	}

	resp->nak_sent = false;
	mu_target_reached(qp);
	if (mu_op_in(packet->request.opcode, MU_OPS_FETCH))
		reason = mu_responder_fetch(qp, packet);
	else
		reason = mu_responder_place(qp, arrival);
	if (unlikely(reason)) {
		struct mu_clues clues = mu_arrival_clues(qp, packet);

		mu_ack_refuse(qp, reason, &clues);
	} else {
		resp->rnr_naks = 0;
	}
}

/* Drops the READ, and all that waits. */
void mu_responder_forget(struct mu_wire *wire)
{
	struct mu_responder *resp = &wire->responder;

	resp->reading = false;
	mu_hold_forget(wire->qp, &resp->backlog);
	mu_hold_forget(wire->qp, &resp->early);
}

/* Return: where the request waits whose turn it is, or NULL. */
static struct mu_hold *mu_responder_next(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	if (resp->reading || !mu_target_is_open(qp))
		return NULL;
	if (mu_hold_due(&resp->early, qp->rx.psn))
		return &resp->early;
	return mu_hold_first(&resp->backlog) ? &resp->backlog : NULL;
}

static u32 mu_request_cost(const struct mu_packet *packet)
{
	if (packet->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		return MU_PACKET_COST + min_t(u32, packet->request.length, MU_CHUNK);
	return MU_PACKET_COST + packet->len;
}

/* Takes the requests whose turn has come, and leaves the worker what is too much. */
static u32 mu_responder_drain(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct mu_arrival arrival;
	struct mu_hold *hold;
	u32 spent = 0;

	while ((hold = mu_responder_next(qp))) {
		struct mu_held *held = mu_hold_first(hold);

		if (spent >= MU_DRAIN_BUDGET) {
			mod_delayed_work(mu_qp_workqueue(qp), &resp->work, 0);
			break;
		}

		spent += mu_request_cost(&held->packet);
		resp->acks.due |= hold == &resp->early;
		mu_hold_take(qp, hold, held, qp->rx.psn, &arrival);
		mu_responder_process(qp, &arrival);
		mu_held_free(held);
	}
	return spent;
}

/*
 * The caller sends the ACK that may be due, after the last of a batch. If that has
 * taken long enough, the request is @put_off. Return: what it counts for.
 */
u32 mu_responder_receive(struct mu_qp *qp, struct mu_arrival *arrival, bool put_off)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	u32 cost = mu_request_cost(&arrival->packet);

	lockdep_assert_held(&qp->rx.lock);

	/* The requester has gone back, and will send all that follows again. */
	if (unlikely(resp->reading) && !mu_arrival_is_extended(arrival) &&
	    mu_psn_distance(arrival->packet.psn, resp->read_psn) <= 0)
		mu_responder_forget(qp->attrs.wire);

	if (unlikely(put_off || resp->reading || mu_hold_first(&resp->backlog))) {
		mu_hold_append(qp, &resp->backlog, arrival, MU_BACKLOG_MAX);
		if (!put_off)
			return MU_PACKET_COST + mu_responder_drain(qp);
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, 0);
		return MU_PACKET_COST;
	}

	mu_responder_process(qp, arrival);
	if (mu_hold_first(&resp->early)) {
		resp->acks.due |= mu_arrival_is_extended(arrival);
		cost += mu_responder_drain(qp);
		resp->track = arrival->track;
	}
	return cost;
}

static void mu_responder_resume(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	if (resp->reading)
		mu_response_continue(qp);
	mu_responder_drain(qp);
	mu_ack_flush(qp);

	/* A requester that has gone must not keep the device's room for ever. */
	if (!mu_hold_first(&resp->early))
		return;
	if (resp->early_psn != qp->rx.psn) {
		resp->early_psn = qp->rx.psn;
		resp->early_at = jiffies;
	}
	if (jiffies - resp->early_at < MU_EARLY_LIFE) {
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_EARLY_CHECK);
		return;
	}
	mu_arrival_drop(qp, &mu_hold_first(&resp->early)->packet, NULL, MU_REASON_PSN);
	mu_hold_forget(qp, &resp->early);
}

void mu_responder_work(struct work_struct *work)
{
	struct mu_wire *wire = container_of(work, struct mu_wire, responder.work.work);
	struct mu_qp *qp = wire->qp;

	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->attrs.wire == wire && mu_target_is_open(qp))
		mu_responder_resume(qp);
	else
		mu_responder_forget(wire);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}
