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
#define MU_READ_SEGMENT		16

/* After waiting so long with no progress, drops in our own host count as a dead link. */
#define MU_MAX_STALL_NS		(4ULL * NSEC_PER_SEC)

/* How many PSNs the request packet of @wqe that is sent at @psn takes. */
u32 mu_requester_span(const struct mu_rc_wqe *wqe, u32 psn)
{
	u32 done = psn - wqe->psn;

	if (wqe->op.request.opcode != MU_OP_READ)
		return 1;
	return min(wqe->packets - done, MU_READ_SEGMENT - done % MU_READ_SEGMENT);
}

static void mu_requester_restart_timeout(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	u64 ns = mu_retire_timeout(qp);

	req->timeout_at = ns ? ktime_add_ns(now, ns) : KTIME_MAX;
	req->timeout_left = 0;
}

/* After progress, or when the first packet of a quiet time leaves. */
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	mu_requester_restart_timeout(qp, now);
	req->tlp_at = ktime_add_ns(now, mu_cc_pto(&req->cc));
}

/* Sends all again from the oldest packet. @why is the counter of the cause. */
void mu_requester_go_back(struct mu_qp *qp, unsigned int why)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	mu_stat_add(qp->dev, why, 1);
	trace_mu_retry(&qp->ibqp, req->psn_una & MU_PSN_MASK, req->cc.cwnd, why);
	req->psn_nxt = req->psn_una;
	req->wqe_nxt = qp->tx.fifo.consumer;
	req->rd_atomics = 0;
	req->recovering = true;
	req->cc.rtt_start = 0;
	mu_ooo_purge(qp, &req->ooo);
	if (req->extended)
		mu_rtxq_reset(&qp->attrs.conn->sched->rtxq, req->psn_una);
}

static bool mu_requester_awaits_ack(const struct mu_requester *req)
{
	return (s32)(req->ackreq_psn - req->psn_una) > 0;
}

/* The stream has paused, and its tail asked for no answer. Its last packet does now. */
static void mu_requester_request_ack(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	while (req->wqe_nxt == req->wqe_max ||
	       mu_requester_wqe(req, req->wqe_nxt)->psn == req->psn_nxt)
		req->wqe_nxt--;
	req->psn_nxt--;
	req->pkts_since_ackreq = MU_CWND_MAX;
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
	struct mu_requester *req = &qp->attrs.conn->requester;
	bool timed_out;

	/* They stood still during a wait. */
	if (!req->timeout_at && req->psn_una != req->psn_max) {
		u64 left = req->timeout_left;

		mu_requester_restart_timers(qp, now);
		if (left && req->timeout_at != KTIME_MAX)
			req->timeout_at = ktime_add_ns(now, min(left, mu_retire_timeout(qp)));
	}

	timed_out = !ktime_before(now, req->timeout_at);
	if (!req->timeout_at || (!timed_out && ktime_before(now, req->tlp_at)))
		return true;

	if (!mu_requester_awaits_ack(req) && req->psn_nxt != req->psn_una &&
	    req->pkts_since_ackreq < MU_CWND_MAX) {
		mu_requester_request_ack(qp, now);
		return true;
	}

	if (timed_out) {
		if (req->timeout_reason == MU_REASON_NO_ANSWER)
			mu_report_send(qp, req->timeout_reason, mu_requester_oldest(qp));
		else
			mu_report_log_send(qp, req->timeout_reason, mu_requester_oldest(qp), NULL);
		if (!mu_retire_timed_out(qp, req->timeout_reason))
			return false;
		mu_requester_restart_timeout(qp, now);
	}

	mu_cc_on_timeout(&req->cc);
	mu_requester_go_back(qp, timed_out ? MU_STAT_TIMEOUTS : MU_STAT_PROBES);
	req->tlp_at = ktime_add_ns(now, mu_cc_pto(&req->cc));
	return true;
}

/* Return: the operation to send from, injected if need be; or NULL for none. */
static struct mu_rc_wqe *mu_requester_current(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	struct mu_rc_wqe *wqe = mu_requester_wqe(req, req->wqe_nxt);
	struct mu_fifo *fifo = &qp->tx.fifo;

	if (req->wqe_nxt != req->wqe_max)
		return wqe;
	if (req->wqe_max - fifo->consumer == req->max_wqes)
		return NULL;

	/* In SQD, only what was known before goes on. */
	if (req->wqe_max == fifo->producer && READ_ONCE(qp->state) == IB_QPS_RTS &&
	    unlikely(mu_fi_sq_refresh(qp) < 0)) {
		mu_retire_fatal(qp, MU_REASON_BAD_INDEX);
		return NULL;
	}
	if (req->wqe_max == fifo->producer)
		return NULL;

	/* All the keys that it gathers by are checked now, so that it fails before a byte moves. */
	wqe->error = mu_inject(qp, &wqe->op, req->wqe_max++);
	if (!wqe->error && !mu_wqe_is_rd_atomic(wqe))
		wqe->error = mu_inject_translate(qp, &wqe->op, 0, wqe->op.request.length);
	wqe->psn = qp->tx.psn;
	wqe->done = false;
	wqe->packets = wqe->error || mu_op_in(wqe->op.request.opcode, MU_OPS_KEY) ? 0 :
		       mu_qp_packets(qp, wqe->op.request.length);
	qp->tx.psn += wqe->packets;
	return wqe;
}

/* How many PSNs may be outstanding when a packet is sent. */
static u32 mu_requester_max_inflight(const struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->attrs.conn->requester;

	if (!req->extended)
		return req->cc.cwnd;
	/* The lanes have their own windows, and the responder holds what is early. */
	if (req->recovering)
		return 1;
	return min(MU_REORDER_PSNS, MU_REORDER_BYTES >> mu_qp_mtu_shift(qp)) -
	       max(MU_FRAME_MAX_PAYLOAD >> mu_qp_mtu_shift(qp), MU_READ_SEGMENT);
}

static bool mu_requester_may_send(const struct mu_qp *qp, const struct mu_rc_wqe *wqe)
{
	const struct mu_requester *req = &qp->attrs.conn->requester;

	if (req->psn_nxt - req->psn_una >= mu_requester_max_inflight(qp))
		return false;
	if (req->psn_nxt == wqe->psn && mu_retire_fenced(&wqe->op, req->rd_atomics))
		return false;
	/* Our own responder does not count a READ's pieces. */
	return !mu_wqe_is_rd_atomic(wqe) || req->rd_atomics < qp->attrs.max_rd_atomic ||
	       (req->extended && req->psn_nxt != wqe->psn);
}

/*
 * Peers answer only when asked, and an ACK costs as much as a small request. So
 * ask before the window closes, and at the end of a burst that owes a completion.
 */
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
			    const struct mu_packet *packet)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	bool last = packet->psn + packet->psns == wqe->psn + wqe->packets;
	u32 cwnd = req->extended ? MU_CWND_MAX : req->cc.cwnd;

	/* NFS frees a request's buffer on the reply, so get the ACK to come first. */
	req->cqe_needs_ack |= last && (mu_retire_is_awaited(qp, &wqe->op) || !qp->owner);
	if (req->recovering || req->pkts_since_ackreq + 1 >= cwnd / 4 ||
	    (!req->extended && req->psn_nxt + 1 - req->psn_una >= cwnd))
		return true;
	return last && req->cqe_needs_ack && req->wqe_nxt + 1 == qp->tx.fifo.producer;
}

/* Only the oldest operation can fail. The answers to those before it bring us back. */
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason)
{
	if (index != qp->tx.fifo.consumer)
		return;
	mu_report_send(qp, reason, &mu_requester_wqe(&qp->attrs.conn->requester, index)->op);
	mu_retire_fail(qp, reason);
}

/*
 * Fills in the packet for @psns from @psn of the operation at @index, and
 * translates its payload. Return: false if that fails, as the QP may have.
 */
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns, struct mu_packet *packet)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&qp->attrs.conn->requester, index);
	const struct mu_request *request = &wqe->op.request;
	u32 offset = (psn - wqe->psn) << mu_qp_mtu_shift(qp);
	u32 len = min(request->length - offset, psns << mu_qp_mtu_shift(qp));
	enum mu_reason reason;

	mu_packet_init(packet, request, psn, !offset, psn + psns == wqe->psn + wqe->packets);
	packet->psns = psns;
	if (mu_op_in(request->opcode, MU_OPS_RD_ATOMIC)) {
		packet->ack_request = true;
		packet->request.addr += offset;
		packet->request.length = len;
		return true;
	}

	packet->len = len;
	reason = mu_inject_translate(qp, &wqe->op, offset, len);
	if (unlikely(reason))
		mu_requester_fail(qp, index, reason);
	return !reason;
}

/* @packet, the next of the stream, has left. */
void mu_requester_sent(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
		       const struct mu_packet *packet, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	bool retransmit = req->psn_nxt != req->psn_max;

	/* Silence means nothing until an answer has been asked for. */
	if (!req->timeout_at || !mu_requester_awaits_ack(req))
		mu_requester_restart_timers(qp, now);

	if (retransmit)
		mu_stat_add(qp->dev, MU_STAT_RESENT_PACKETS, 1);
	else if (packet->ack_request)
		mu_cc_start_rtt(&req->cc, req->psn_nxt, now);

	req->rd_atomics += mu_wqe_is_rd_atomic(wqe);
	req->psn_nxt += packet->psns;
	if (!retransmit)
		req->psn_max = req->psn_nxt;
	if (req->psn_nxt == wqe->psn + wqe->packets)
		req->wqe_nxt++;

	req->pkts_since_ackreq++;
	if (packet->ack_request)
		mu_requester_ackreq_sent(req);
}

/*
 * Our own host had no room for a packet. The peer is not to blame, so no retry
 * is spent. Return: false if that has gone on for too long to be believed.
 */
bool mu_requester_congested(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	if (qp->tx.stalled_ns >= MU_MAX_STALL_NS)
		return false;
	if (!qp->tx.stalled_ns)
		mu_cc_on_loss(&req->cc);

	/* Were the time-out to start anew, a stall now and then would hide a dead peer. */
	if (req->timeout_at)
		req->timeout_left = max_t(s64, ktime_sub(req->timeout_at, now), 1);
	req->timeout_at = 0;
	mu_retire_stall(qp);
	return true;
}

/* Return: how many bytes the packet counts for, or 0 if none could be sent. */
static u32 mu_requester_send(struct mu_qp *qp, const struct mu_roce_tx *tx,
			     const struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	struct mu_packet packet;
	enum mu_reason reason;

	if (!mu_requester_prepare(qp, req->wqe_nxt, req->psn_nxt,
				  mu_requester_span(wqe, req->psn_nxt), &packet))
		return 0;

	packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet);
	reason = mu_roce_tx_send(tx, &packet, qp->tx.segs);
	if (unlikely(reason == MU_REASON_HOST_CONGESTED) && mu_requester_congested(qp, now))
		return 0;

	/* Any other drop is as good as one in the network, but we can say why. */
	req->timeout_reason = reason ?: MU_REASON_NO_ANSWER;
	mu_requester_sent(qp, wqe, &packet, now);
	return packet.len + MU_PACKET_COST;
}

/*
 * An operation that has no packet. A change of a key is made once, as the stream
 * first passes it; with a fence, only when all before it is done.
 *
 * Return: what it counts for in a section, or 0 if the stream stops at it.
 */
u32 mu_requester_local_op(struct mu_qp *qp, struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	bool oldest = req->wqe_nxt == qp->tx.fifo.consumer;

	if (!wqe->done && !wqe->error && !mu_retire_fenced(&wqe->op, !oldest)) {
		wqe->error = mu_keys_change(qp, &wqe->op);
		wqe->done = !wqe->error;
	}
	req->wqe_nxt += wqe->done;

	if (oldest && wqe->done)
		return mu_retire(qp, &wqe->op) ? MU_PACKET_COST : 0;
	if (oldest) {
		mu_requester_fail(qp, req->wqe_nxt, wqe->error);
		return 0;
	}

	/* It waits for the packets before it, which may not have asked for an answer. */
	req->cqe_needs_ack |= !wqe->done || mu_retire_signals(qp, &wqe->op);
	if (req->cqe_needs_ack && req->pkts_since_ackreq &&
	    (!wqe->done || req->wqe_nxt == qp->tx.fifo.producer)) {
		mu_requester_request_ack(qp, now);
		return MU_PACKET_COST;
	}
	return wqe->done ? MU_PACKET_COST : 0;
}

struct mu_rc_wqe *mu_requester_ready(struct mu_qp *qp)
{
	struct mu_rc_wqe *wqe = mu_requester_current(qp);

	return wqe && (!wqe->packets || mu_requester_may_send(qp, wqe)) ? wqe : NULL;
}

/* Runs one section on the standard wire. Return: whether there is more that could be sent. */
bool mu_gbn_run(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	ktime_t now = ktime_get();
	struct mu_rc_wqe *wqe;
	u32 spent = 0;

	wqe = mu_requester_check_timers(qp, now) ? mu_requester_ready(qp) : NULL;
	if (wqe) {
		struct mu_roce_tx tx;

		mu_ack_release(qp, true, now);
		mu_roce_tx_open_peer(&tx, qp);
		do {
			u32 cost = likely(wqe->packets) ? mu_requester_send(qp, &tx, wqe, now) :
							  mu_requester_local_op(qp, wqe, now);

			spent += cost;
			wqe = cost ? mu_requester_ready(qp) : NULL;
		} while (wqe && spent < MU_CHUNK);
		mu_roce_tx_close(&tx);
	}

	if (req->timeout_at && mu_qp_is_sending(qp))
		mu_retire_wake_at(qp, min(req->tlp_at, req->timeout_at));
	return wqe;
}
