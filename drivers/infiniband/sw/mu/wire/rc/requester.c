// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An RC QP's requests: what to send next, and what to do about silence. */
#include "diag/fault_inject.h"
#include "engine/inject.h"
#include "engine/keys.h"
#include "diag/report.h"
#include "engine/retire.h"
#include "trace.h"
#include "wire/conn.h"
#include "wire/roce/tx.h"

/*
 * Nothing slows a READ's responses, so a long one is asked for in pieces, under
 * the window. They are cut at fixed places, since a responder refuses a retry
 * that strays outside the request that it first saw.
 */
#define MU_READ_PIECE		16

/* After waiting so long with no progress, drops in our own host count as a dead link. */
#define MU_MAX_STALL_NS		(4ULL * NSEC_PER_SEC)

/* How many PSNs the request packet of @op that is sent at @psn takes. */
u32 mu_requester_span(const struct mu_wire_op *op, u32 psn)
{
	u32 done = psn - op->psn;

	if (op->op.request.opcode != MU_OP_READ)
		return 1;
	return min(op->packets - done, MU_READ_PIECE - done % MU_READ_PIECE);
}

static void mu_requester_restart_timeout(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	u64 ns = mu_retire_timeout(qp);

	req->timeout_at = ns ? ktime_add_ns(now, ns) : KTIME_MAX;
	req->timeout_left = 0;
}

/* After progress, or when the first packet of a quiet time leaves. */
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	mu_requester_restart_timeout(qp, now);
	req->probe_at = ktime_add_ns(now, mu_window_probe_time(&req->window));
}

/* Sends all again from the oldest packet. @why is the counter of the cause. */
void mu_requester_go_back(struct mu_qp *qp, unsigned int why)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	mu_count(qp->dev, why, 1);
	trace_mu_retry(&qp->ibqp, req->unacked & MU_PSN_MASK, req->window.size, why);
	req->next = req->unacked;
	req->sending = qp->tx.fifo.consumer;
	req->fetches = 0;
	req->recovering = true;
	req->window.timed_at = 0;
	mu_hold_forget(qp, &req->answers);
	if (req->extended)
		mu_flights_forget(&qp->attrs.wire->stripe->flights, req->unacked);
}

static bool mu_requester_has_asked(const struct mu_requester *req)
{
	return (s32)(req->asked - req->unacked) > 0;
}

/* The stream has paused, and its tail asked for no answer. Its last packet does now. */
static void mu_requester_ask(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	while (req->sending == req->injected ||
	       mu_requester_op(req, req->sending)->psn == req->next)
		req->sending--;
	req->next--;
	req->unrequested = MU_WINDOW_MAX;
	mu_requester_restart_timers(qp, now);
}

/*
 * A lost last packet draws no NAK, and programs set time-outs of up to seconds.
 * So we probe after a few round trips. Only a whole time-out spends a retry.
 *
 * Return: false if the QP has failed.
 */
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	bool timed_out;

	/* They stood still during a wait. */
	if (!req->timeout_at && req->unacked != req->unsent) {
		u64 left = req->timeout_left;

		mu_requester_restart_timers(qp, now);
		if (left && req->timeout_at != KTIME_MAX)
			req->timeout_at = ktime_add_ns(now, min(left, mu_retire_timeout(qp)));
	}

	timed_out = !ktime_before(now, req->timeout_at);
	if (!req->timeout_at || (!timed_out && ktime_before(now, req->probe_at)))
		return true;

	if (!mu_requester_has_asked(req) && req->next != req->unacked &&
	    req->unrequested < MU_WINDOW_MAX) {
		mu_requester_ask(qp, now);
		return true;
	}

	if (timed_out) {
		if (req->silence == MU_REASON_NO_ANSWER)
			mu_report_send(qp, req->silence, mu_requester_oldest(qp));
		else
			mu_report_echo(qp, req->silence, mu_requester_oldest(qp), NULL);
		if (!mu_retire_timed_out(qp, req->silence))
			return false;
		mu_requester_restart_timeout(qp, now);
	}

	mu_window_silent(&req->window);
	mu_requester_go_back(qp, timed_out ? MU_COUNT_TIMEOUTS : MU_COUNT_PROBES);
	req->probe_at = ktime_add_ns(now, mu_window_probe_time(&req->window));
	return true;
}

/* Return: the operation to send from, injected if need be; or NULL for none. */
static struct mu_wire_op *mu_requester_current(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	struct mu_wire_op *op = mu_requester_op(req, req->sending);
	struct mu_fifo *fifo = &qp->tx.fifo;

	if (req->sending != req->injected)
		return op;
	if (req->injected - fifo->consumer == req->max_ops)
		return NULL;

	/* In SQD, only what was known before goes on. */
	if (req->injected == fifo->producer && READ_ONCE(qp->state) == IB_QPS_RTS &&
	    unlikely(mu_faults_refresh(qp) < 0)) {
		mu_retire_fatal(qp, MU_REASON_BAD_INDEX);
		return NULL;
	}
	if (req->injected == fifo->producer)
		return NULL;

	/* All the keys that it gathers by are checked now, so that it fails before a byte moves. */
	op->fault = mu_inject(qp, &op->op, req->injected++);
	if (!op->fault && !mu_op_fetches(op))
		op->fault = mu_inject_translate(qp, &op->op, 0, op->op.request.length);
	op->psn = qp->tx.psn;
	op->done = false;
	op->packets = op->fault || mu_op_in(op->op.request.opcode, MU_OPS_KEY) ? 0 :
		      mu_qp_packets(qp, op->op.request.length);
	qp->tx.psn += op->packets;
	return op;
}

/* How many PSNs may be outstanding when a packet is sent. */
static u32 mu_requester_window(const struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->attrs.wire->requester;

	if (!req->extended)
		return req->window.size;
	/* The lanes have their own windows, and the responder holds what is early. */
	if (req->recovering)
		return 1;
	return min(MU_REORDER_PSNS, MU_REORDER_BYTES >> mu_qp_mtu_shift(qp)) -
	       max(MU_FRAME_MAX_PAYLOAD >> mu_qp_mtu_shift(qp), MU_READ_PIECE);
}

static bool mu_requester_may_send(const struct mu_qp *qp, const struct mu_wire_op *op)
{
	const struct mu_requester *req = &qp->attrs.wire->requester;

	if (req->next - req->unacked >= mu_requester_window(qp))
		return false;
	if (req->next == op->psn && mu_retire_fenced(&op->op, req->fetches))
		return false;
	/* Our own responder does not count a READ's pieces. */
	return !mu_op_fetches(op) ||
	       req->fetches < qp->attrs.max_rd_atomic || (req->extended && req->next != op->psn);
}

/*
 * Peers answer only when asked, and an ACK costs as much as a small request. So
 * ask before the window closes, and at the end of a burst that owes a completion.
 */
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_wire_op *op,
			    const struct mu_packet *packet)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	bool last = packet->psn + packet->psns == op->psn + op->packets;
	u32 window = req->extended ? MU_WINDOW_MAX : req->window.size;

	/* NFS frees a request's buffer on the reply, so get the ACK to come first. */
	req->owed |= last && (mu_retire_is_awaited(qp, &op->op) || !qp->owner);
	if (req->recovering || req->unrequested + 1 >= window / 4 ||
	    (!req->extended && req->next + 1 - req->unacked >= window))
		return true;
	return last && req->owed && req->sending + 1 == qp->tx.fifo.producer;
}

/* Only the oldest operation can fail. The answers to those before it bring us back. */
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason)
{
	if (index != qp->tx.fifo.consumer)
		return;
	mu_report_send(qp, reason, &mu_requester_op(&qp->attrs.wire->requester, index)->op);
	mu_retire_fail(qp, reason);
}

/*
 * Fills in the packet for @psns from @psn of the operation at @index, and
 * translates its payload. Return: false if that fails, as the QP may have.
 */
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns, struct mu_packet *packet)
{
	const struct mu_wire_op *op = mu_requester_op(&qp->attrs.wire->requester, index);
	const struct mu_request *request = &op->op.request;
	u32 offset = (psn - op->psn) << mu_qp_mtu_shift(qp);
	u32 len = min(request->length - offset, psns << mu_qp_mtu_shift(qp));
	enum mu_reason reason;

	mu_packet_init(packet, request, psn, !offset, psn + psns == op->psn + op->packets);
	packet->psns = psns;
	if (mu_op_in(request->opcode, MU_OPS_FETCH)) {
		packet->ack_request = true;
		packet->request.addr += offset;
		packet->request.length = len;
		return true;
	}

	packet->len = len;
	reason = mu_inject_translate(qp, &op->op, offset, len);
	if (unlikely(reason))
		mu_requester_fail(qp, index, reason);
	return !reason;
}

/* @packet, the next of the stream, has left. */
void mu_requester_sent(struct mu_qp *qp, const struct mu_wire_op *op,
		       const struct mu_packet *packet, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	bool again = req->next != req->unsent;

	/* Silence means nothing until an answer has been asked for. */
	if (!req->timeout_at || !mu_requester_has_asked(req))
		mu_requester_restart_timers(qp, now);

	if (again)
		mu_count(qp->dev, MU_COUNT_RESENT_PACKETS, 1);
	else if (packet->ack_request)
		mu_window_time(&req->window, req->next, now);

	req->fetches += mu_op_fetches(op);
	req->next += packet->psns;
	if (!again)
		req->unsent = req->next;
	if (req->next == op->psn + op->packets)
		req->sending++;

	req->unrequested++;
	if (packet->ack_request)
		mu_requester_asked(req);
}

/*
 * Our own host had no room for a packet. The peer is not to blame, so no retry
 * is spent. Return: false if that has gone on for too long to be believed.
 */
bool mu_requester_congested(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;

	if (qp->tx.stalled_ns >= MU_MAX_STALL_NS)
		return false;
	if (!qp->tx.stalled_ns)
		mu_window_lost(&req->window);

	/* Were the time-out to start anew, a stall now and then would hide a dead peer. */
	if (req->timeout_at)
		req->timeout_left = max_t(s64, ktime_sub(req->timeout_at, now), 1);
	req->timeout_at = 0;
	mu_retire_stall(qp);
	return true;
}

/* Return: how many bytes the packet counts for, or 0 if none could be sent. */
static u32 mu_requester_send(struct mu_qp *qp, const struct mu_sender *sender,
			     const struct mu_wire_op *op, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	struct mu_packet packet;
	enum mu_reason reason;

	if (!mu_requester_prepare(qp, req->sending, req->next, mu_requester_span(op, req->next),
				  &packet))
		return 0;

	packet.ack_request |= mu_requester_wants_ack(qp, op, &packet);
	reason = mu_sender_send(sender, &packet, qp->tx.segs);
	if (unlikely(reason == MU_REASON_HOST_CONGESTED) && mu_requester_congested(qp, now))
		return 0;

	/* Any other drop is as good as one in the network, but we can say why. */
	req->silence = reason ?: MU_REASON_NO_ANSWER;
	mu_requester_sent(qp, op, &packet, now);
	return packet.len + MU_PACKET_COST;
}

/*
 * An operation that has no packet. A change of a key is made once, as the stream
 * first passes it; with a fence, only when all before it is done.
 *
 * Return: what it counts for in a section, or 0 if the stream stops at it.
 */
u32 mu_requester_pass(struct mu_qp *qp, struct mu_wire_op *op, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	bool oldest = req->sending == qp->tx.fifo.consumer;

	if (!op->done && !op->fault && !mu_retire_fenced(&op->op, !oldest)) {
		op->fault = mu_keys_change(qp, &op->op);
		op->done = !op->fault;
	}
	req->sending += op->done;

	if (oldest && op->done)
		return mu_retire(qp, &op->op) ? MU_PACKET_COST : 0;
	if (oldest) {
		mu_requester_fail(qp, req->sending, op->fault);
		return 0;
	}

	/* It waits for the packets before it, which may not have asked for an answer. */
	req->owed |= !op->done || mu_retire_signals(qp, &op->op);
	if (req->owed && req->unrequested && (!op->done || req->sending == qp->tx.fifo.producer)) {
		mu_requester_ask(qp, now);
		return MU_PACKET_COST;
	}
	return op->done ? MU_PACKET_COST : 0;
}

struct mu_wire_op *mu_requester_ready(struct mu_qp *qp)
{
	struct mu_wire_op *op = mu_requester_current(qp);

	return op && (!op->packets || mu_requester_may_send(qp, op)) ? op : NULL;
}

/* Runs one section on the standard wire. Return: whether there is more that could be sent. */
bool mu_requester_pump(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.wire->requester;
	ktime_t now = ktime_get();
	struct mu_wire_op *op;
	u32 spent = 0;

	op = mu_requester_check_timers(qp, now) ? mu_requester_ready(qp) : NULL;
	if (op) {
		struct mu_sender sender;

		mu_ack_release(qp, true, now);
		mu_sender_open_peer(&sender, qp);
		do {
			u32 cost = likely(op->packets) ? mu_requester_send(qp, &sender, op, now) :
							 mu_requester_pass(qp, op, now);

			spent += cost;
			op = cost ? mu_requester_ready(qp) : NULL;
		} while (op && spent < MU_CHUNK);
		mu_sender_close(&sender);
	}

	if (req->timeout_at && mu_qp_is_sending(qp))
		mu_retire_wake_at(qp, min(req->probe_at, req->timeout_at));
	return op;
}
