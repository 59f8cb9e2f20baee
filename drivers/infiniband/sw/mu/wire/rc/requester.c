// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RC requester: chooses the next packet to send, and runs the retransmit timers. */
#include "diag/fault_inject.h"
#include "diag/report.h"
#include "engine/inject.h"
#include "engine/keys.h"
#include "engine/pager.h"
#include "engine/retire.h"
#include "trace.h"
#include "wire/conn.h"

/* After this long without progress, drops in this host's queues count as network losses. */
#define MU_MAX_STALL_NS		(4ULL * NSEC_PER_SEC)

/* Return: the oldest WQE if it has been injected and has packets, or else NULL. */
const struct mu_op *mu_requester_oldest(const struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->conn->requester;
	const struct mu_rc_wqe *wqe = mu_requester_wqe(req, qp->tx.fifo.consumer);

	return req->wqe_max != qp->tx.fifo.consumer && wqe->packets ? &wqe->op : NULL;
}

/* Return: how many PSNs the request packet of @wqe at @psn consumes. */
u32 mu_requester_span(const struct mu_requester *req, const struct mu_rc_wqe *wqe, u32 psn)
{
	u32 done = psn - wqe->psn, segment = req->segment[(s32)(psn - req->segment_psn) >= 0];

	if (wqe->op.request.opcode != MU_OP_READ)
		return 1;
	return min(wqe->packets - done, segment - (done & (segment - 1)));
}

/* Sizes new READ segments, up to @max_psns, so that a few of them fill cwnd. */
void mu_requester_size_reads(struct mu_qp *qp, u32 max_psns)
{
	struct mu_requester *req = &qp->conn->requester;
	u32 cwnd = max(req->stream->view.cwnd >> mu_qp_mtu_shift(qp), 1U);
	u32 psns = clamp_t(u32, cwnd / 8, MU_READ_SEGMENT, min(max_psns, MU_PACKET_PSNS));

	/* Segments of the older size are still outstanding. */
	if (req->segment_psn - req->psn_una - 1 < req->psn_max - req->psn_una)
		return;

	req->segment[0] = req->segment[1];
	req->segment[1] = rounddown_pow_of_two(min(cwnd, psns));
	req->segment_psn = req->segment[0] == req->segment[1] ? req->psn_una : req->psn_max;
}

static void mu_requester_restart_pto(struct mu_requester *req, ktime_t now)
{
	req->pto_from = now;
	req->tlp_at = ktime_add_ns(now, mu_stream_pto(req->stream, req->stream->backoff));
}

static void mu_requester_restart_timeout(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	u64 ns = mu_qp_timeout(qp);

	req->timeout_at = ns ? ktime_add_ns(now, ns) : KTIME_MAX;
	req->timeout_left = 0;
}

/* Restarts the ACK timeout and the PTO, after progress or when sending resumes. */
void mu_requester_restart_timers(struct mu_qp *qp, ktime_t now)
{
	mu_requester_restart_timeout(qp, now);
	mu_requester_restart_pto(&qp->conn->requester, now);
}

/* Rewinds to psn_una, so that everything is retransmitted, and counts the cause in @stat. */
void mu_requester_go_back(struct mu_qp *qp, unsigned int stat)
{
	struct mu_requester *req = &qp->conn->requester;

	/* The pager has counted its fault, which is no sign of congestion either. */
	if (stat != MU_REASON_PAGE_FAULT)
		mu_stat_add(qp->dev, stat, 1);
	trace_mu_retry(&qp->ibqp, req->psn_una & MU_PSN_MASK,
		       req->stream->view.cwnd >> mu_qp_mtu_shift(qp), stat);
	req->psn_nxt = req->psn_una;
	req->wqe_nxt = qp->tx.fifo.consumer;
	req->rd_atomics = 0;
	req->recovering = true;
	req->peer_paused = false;
	req->probing = stat == MU_STAT_PROBES || stat == MU_STAT_TIMEOUTS ||
		       stat == MU_STAT_RNR_NAKS;
	req->rewound_at = ktime_get();
	qp->conn->recovery->on_rewind(qp, stat);
}

/* Undoes a rewind that has proved needless: all up to psn_max counts as sent again. */
void mu_requester_go_forward(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;

	while (req->psn_nxt != req->psn_max) {
		const struct mu_rc_wqe *wqe = mu_requester_wqe(req, req->wqe_nxt);
		u32 end = wqe->psn + wqe->packets;

		if (wqe->packets && mu_wqe_is_rd_atomic(wqe)) {
			req->psn_nxt += mu_requester_span(req, wqe, req->psn_nxt);
			req->rd_atomics++;
		} else {
			req->psn_nxt += min(end - req->psn_nxt, req->psn_max - req->psn_nxt);
		}
		req->wqe_nxt += req->psn_nxt == end;
	}
	req->ackreq_psn = req->psn_max;
}

static bool mu_requester_awaits_ack(const struct mu_requester *req)
{
	return (s32)(req->ackreq_psn - req->psn_una) > 0;
}

/* Sending has paused on packets without AckReq. Rewinds by one, to retransmit with AckReq. */
static void mu_requester_request_ack(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;

	while (req->wqe_nxt == req->wqe_max ||
	       mu_requester_wqe(req, req->wqe_nxt)->psn == req->psn_nxt)
		req->wqe_nxt--;
	req->psn_nxt--;
	req->peer_paused = false;
	/* This count forces AckReq on the next packet. */
	req->pkts_since_ackreq = MU_ACKREQ_INTERVAL;
	mu_requester_restart_timers(qp, now);
}

/*
 * Runs the tail-loss probe and the ACK timeout. A lost last packet causes no NAK, and programs set
 * timeouts of up to seconds, so the requester probes after a few RTTs. Only a full ACK timeout
 * counts against retry_cnt, and only if the QP was not waiting in a queue or for a page.
 *
 * Return: false if the QP has failed.
 */
bool mu_requester_check_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	bool timed_out;
	ktime_t since;

	/* The timers were stopped during an RNR wait or a stall. */
	if (!req->timeout_at && req->psn_una != req->psn_max) {
		u64 left = req->timeout_left;

		mu_requester_restart_timers(qp, now);
		if (left && req->timeout_at != KTIME_MAX)
			req->timeout_at = ktime_add_ns(now, min(left, mu_qp_timeout(qp)));
	}

	timed_out = !ktime_before(now, req->timeout_at);
	if (!req->timeout_at || (!timed_out && ktime_before(now, req->tlp_at)))
		return true;

	if (!mu_requester_awaits_ack(req) && req->psn_nxt != req->psn_una &&
	    req->pkts_since_ackreq < MU_ACKREQ_INTERVAL) {
		mu_requester_request_ack(qp, now);
		return true;
	}

	since = timed_out ? ktime_sub_ns(req->timeout_at, mu_qp_timeout(qp)) : req->pto_from;
	if (mu_pager_is_busy(&qp->tx.pager) ||
	    (!req->probing && qp->conn->recovery->was_queued(qp, since, now))) {
		mu_requester_restart_timers(qp, now);
		return true;
	}

	if (timed_out) {
		if (req->timeout_reason == MU_REASON_NO_ANSWER)
			mu_report_send(qp, req->timeout_reason, mu_requester_oldest(qp));
		else
			mu_report_log_send(qp, req->timeout_reason, mu_requester_oldest(qp), NULL);
		if (!mu_retire_spend_retry(qp)) {
			mu_retire_fail(qp, req->timeout_reason);
			return false;
		}
		mu_requester_restart_timeout(qp, now);
	}

	mu_stream_back_off(req->stream);
	mu_requester_go_back(qp, timed_out ? MU_STAT_TIMEOUTS : MU_STAT_PROBES);
	mu_requester_restart_pto(req, now);
	return true;
}

/*
 * Has the QP run at @time. A timer that fires for nothing costs an interrupt, a worker and often an
 * ACK, so one that is over half spent is moved. It also sends a delayed ACK, and so may move only
 * when the QP has @sent a request, which has taken that ACK with it.
 */
void mu_requester_wake_at(struct mu_qp *qp, ktime_t time, ktime_t now, bool sent)
{
	struct hrtimer *timer = &qp->tx.timer;
	s64 wait = ktime_sub(time, now);

	if (sent && wait <= MU_DELACK_MAX_NS &&
	    ktime_sub(hrtimer_get_expires(timer), now) < wait / 2)
		hrtimer_start(timer, time, HRTIMER_MODE_ABS);
	else
		mu_qp_wake_at(qp, time);
}

/* Return: the WQE at wqe_nxt, which is injected first if it is new, or NULL if there is none. */
static struct mu_rc_wqe *mu_requester_current(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_rc_wqe *wqe = mu_requester_wqe(req, req->wqe_nxt);
	struct mu_fifo *fifo = &qp->tx.fifo;

	if (req->wqe_nxt != req->wqe_max)
		return wqe;
	if (req->wqe_max - fifo->consumer == req->max_wqes)
		return NULL;

	/* In SQD, do not look for newly posted WQEs. */
	if (req->wqe_max == fifo->producer && READ_ONCE(qp->state) == IB_QPS_RTS &&
	    unlikely(mu_fi_sq_refresh(qp) < 0)) {
		mu_retire_fatal(qp, MU_REASON_BAD_INDEX);
		return NULL;
	}
	if (req->wqe_max == fifo->producer)
		return NULL;

	/* Check all source lkeys here, so that a bad WQE fails before any data is sent. */
	wqe->error = mu_inject(qp, &wqe->op, req->wqe_max++);
	if (!wqe->error && !mu_wqe_is_rd_atomic(wqe))
		wqe->error = mu_inject_translate(qp, &wqe->op, 0, wqe->op.request.length, 0);
	wqe->psn = qp->tx.psn;
	wqe->done = false;
	wqe->packets = wqe->error || mu_op_in(wqe->op.request.opcode, MU_OPS_KEY) ? 0 :
		       mu_qp_packets(qp, wqe->op.request.length);
	qp->tx.psn += wqe->packets;
	return wqe;
}

/*
 * Finds the WQE at psn_nxt, if fewer than @max_inflight PSNs are outstanding and neither a fence
 * nor max_rd_atomic blocks it. With @free_segments, the peer counts only a READ's first segment
 * against max_rd_atomic. Return: the WQE, which may have no packets, or NULL.
 */
struct mu_rc_wqe *mu_requester_next(struct mu_qp *qp, u32 max_inflight, bool free_segments)
{
	const struct mu_requester *req = &qp->conn->requester;
	struct mu_rc_wqe *wqe = mu_requester_current(qp);

	if (!wqe || !wqe->packets)
		return wqe;
	if (req->psn_nxt - req->psn_una >= max_inflight || unlikely(req->peer_paused))
		return NULL;
	if (req->psn_nxt == wqe->psn && mu_retire_fenced(&wqe->op, req->rd_atomics))
		return NULL;
	if (!mu_wqe_is_rd_atomic(wqe) || req->rd_atomics < qp->attrs.max_rd_atomic)
		return wqe;
	return free_segments && req->psn_nxt != wqe->psn ? wqe : NULL;
}

/*
 * Decides whether to set AckReq. Peers ACK only on request, and an ACK costs as much as a small
 * request. So set it four times per cwnd, and at the end of a burst that owes a completion or that
 * other QPs wait for.
 */
bool mu_requester_wants_ack(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
			    const struct mu_packet *packet)
{
	struct mu_requester *req = &qp->conn->requester;
	const struct mu_stream_view *view = &req->stream->view;
	bool last = packet->psn + packet->psns == wqe->psn + wqe->packets;
	u32 interval = min_t(u32, view->cwnd >> mu_qp_mtu_shift(qp) >> 2, MU_ACKREQ_INTERVAL);

	/* NFS frees a request's buffer on the reply, so a kernel QP needs its ACK first. */
	req->cqe_needs_ack |= last && (mu_retire_is_awaited(qp, &wqe->op) || !qp->is_user);
	if (req->recovering || req->pkts_since_ackreq + 1 >= interval)
		return true;
	return last && (req->cqe_needs_ack || view->crowded) &&
	       req->wqe_nxt + 1 == qp->tx.fifo.producer;
}

/* Only the oldest WQE can fail. A later one meets its error again after the earlier ACKs. */
void mu_requester_fail(struct mu_qp *qp, u32 index, enum mu_reason reason)
{
	/* The end of a page fault runs the QP again. */
	if (index != qp->tx.fifo.consumer || reason == MU_REASON_PAGE_FAULT)
		return;
	mu_report_send(qp, reason, &mu_requester_wqe(&qp->conn->requester, index)->op);
	mu_retire_fail(qp, reason);
}

/*
 * Builds the packet for @psns PSNs from @psn of the WQE at @index, and translates its payload into
 * tx.segs. Return: false if the translation fails, which may have failed the QP.
 */
bool mu_requester_prepare(struct mu_qp *qp, u32 index, u32 psn, u32 psns, struct mu_packet *packet)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&qp->conn->requester, index);
	const struct mu_request *request = &wqe->op.request;
	u32 offset = (psn - wqe->psn) << mu_qp_mtu_shift(qp);
	u32 len = min(request->length - offset, psns << mu_qp_mtu_shift(qp));
	enum mu_reason reason;

	mu_packet_init(packet, request, psn, !offset, psn + psns == wqe->psn + wqe->packets);
	packet->psns = psns;
	reason = mu_inject_translate(qp, &wqe->op, offset, len, len);
	if (mu_op_in(request->opcode, MU_OPS_RD_ATOMIC)) {
		packet->ack_request = true;
		packet->request.addr += offset;
		packet->request.length = len;
		/* The response should find its pages present. Only it meets any other error. */
		if (likely(reason != MU_REASON_PAGE_FAULT && reason != MU_REASON_LKEY_UNMAPPED))
			return true;
	} else {
		packet->len = len;
	}

	if (unlikely(reason))
		mu_requester_fail(qp, index, reason);
	return !reason;
}

/* Accounts for @packet, which has just been sent at psn_nxt. */
void mu_requester_sent(struct mu_qp *qp, const struct mu_rc_wqe *wqe,
		       const struct mu_packet *packet, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	bool retransmit = req->psn_nxt != req->psn_max;

	/* The timers count only from the first packet that has AckReq set. */
	if (!req->timeout_at || !mu_requester_awaits_ack(req))
		mu_requester_restart_timers(qp, now);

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

/* Stalls the QP when this host's queues are full. Return: false if the drop counts as a loss. */
bool mu_requester_congested(struct mu_qp *qp, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;

	if (qp->tx.retry.stalled_ns >= MU_MAX_STALL_NS)
		return false;
	if (!qp->tx.retry.stalled_ns)
		mu_stream_signal(req->stream, MU_CC_LOSS, now - req->stream->view.srtt, now);

	/* Pause the timeout. If it restarted, occasional stalls would hide a dead peer. */
	if (req->timeout_at)
		req->timeout_left = max_t(s64, ktime_sub(req->timeout_at, now), 1);
	req->timeout_at = 0;
	/* The peer is not to blame, so no retry is spent. */
	mu_retire_stall(qp);
	return true;
}

/* Runs a WQE that has no packets. Return: its cost in bytes, or 0 if the queue stops at it. */
u32 mu_requester_local_op(struct mu_qp *qp, struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	bool oldest = req->wqe_nxt == qp->tx.fifo.consumer;

	/* Change a key only once: at first sight, or if fenced, after all earlier WQEs. */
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

	/* The WQE waits for earlier packets, which may have been sent without AckReq. */
	req->cqe_needs_ack |= !wqe->done || mu_retire_signals(qp, &wqe->op);
	if (req->cqe_needs_ack && req->pkts_since_ackreq &&
	    (!wqe->done || req->wqe_nxt == qp->tx.fifo.producer)) {
		mu_requester_request_ack(qp, now);
		return MU_PACKET_COST;
	}
	return wqe->done ? MU_PACKET_COST : 0;
}
