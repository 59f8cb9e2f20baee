// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Go-back-N, the loss recovery of standard RoCEv2. The responder drops packets that are out of
 * sequence, so after a loss the requester retransmits everything from psn_una on. Each PSN counts
 * as a full packet against cwnd.
 */
#include "wire/conn.h"

static u32 mu_gbn_bytes(const struct mu_qp *qp, u32 psns)
{
	return psns << mu_qp_mtu_shift(qp);
}

/* Return: the WQE that may be sent now, or NULL. */
static struct mu_rc_wqe *mu_gbn_next(struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->conn->requester;

	return mu_requester_next(qp, req->probing ? 1 : req->gbn.max_psns, false);
}

/*
 * One packet is timed at a time, and never a probe (Karn's rule). Any other retransmission follows
 * a known loss, after which the responder has discarded the original, so its ACK is its own.
 */
static void mu_gbn_time(struct mu_requester *req, const struct mu_packet *packet, ktime_t now)
{
	struct mu_gbn *gbn = &req->gbn;
	bool retransmit = req->psn_nxt != req->psn_max;

	if (retransmit && gbn->timed_psn - packet->psn < packet->psns)
		gbn->timed_at = 0;
	if (!packet->ack_request || gbn->timed_at || req->probing || (retransmit && !gbn->lost))
		return;

	gbn->timed_psn = packet->psn;
	gbn->timed_at = now;
	gbn->timed_inflight = 0;
	gbn->timed_least = retransmit ? gbn->lost / 2 : 0;
}

/* The answer to a FLUSH proves its ICRC only if no copy of it has had the other kind. */
static void mu_gbn_icrc_sent(struct mu_requester *req)
{
	struct mu_gbn *gbn = &req->gbn;

	if (req->psn_nxt != req->psn_max || gbn->icrc_state == MU_ICRC_ON_TRIAL ||
	    gbn->icrc_state == MU_ICRC_PROVEN)
		return;
	gbn->icrc_state = MU_ICRC_ON_TRIAL;
	gbn->trial_psn = req->psn_nxt;
}

static void mu_gbn_icrc_on_ack(struct mu_requester *req, ktime_t now)
{
	struct mu_gbn *gbn = &req->gbn;

	if (gbn->icrc_state == MU_ICRC_ON_TRIAL && (s32)(req->psn_una - gbn->trial_psn) > 0)
		gbn->icrc_state = MU_ICRC_PROVEN;
	if (gbn->icrc_state != MU_ICRC_FLIPPED)
		return;

	/* An answer that comes too soon for the probe is for the copy before it. */
	if (gbn->probed_at && mu_stream_too_soon(&gbn->stream, gbn->probed_at, now))
		gbn->rxe_icrc = !gbn->rxe_icrc;
	gbn->icrc_state = MU_ICRC_GUESSED;
}

/* Sends the packet at psn_nxt, with AckReq if @ack_req. Return: its PSNs, or 0. */
static u32 mu_gbn_send(struct mu_qp *qp, struct mu_xmit *xmit, const struct mu_rc_wqe *wqe,
		       bool ack_req, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_packet packet;
	enum mu_reason reason;

	if (!mu_requester_prepare(qp, req->wqe_nxt, req->psn_nxt,
				  mu_requester_span(req, wqe, req->psn_nxt), &packet))
		return 0;

	packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet) || ack_req ||
			      req->psn_nxt + 1 - req->psn_una >= req->gbn.max_psns;
	packet.rxe_icrc = req->gbn.rxe_icrc && packet.opcode == IB_OPCODE_RC_FLUSH;
	reason = mu_xmit_send(xmit, &packet, qp->tx.segs);
	if (unlikely(reason == MU_REASON_HOST_CONGESTED) && mu_requester_congested(qp, now))
		return 0;

	/* Treat any other local drop as a network loss, but keep its reason for the timeout. */
	req->timeout_reason = reason ?: MU_REASON_NO_ANSWER;
	if (req->psn_nxt != req->psn_max)
		mu_stat_add(qp->dev, MU_STAT_RESENT_PACKETS, 1);
	if (unlikely(packet.opcode == IB_OPCODE_RC_FLUSH))
		mu_gbn_icrc_sent(req);
	mu_gbn_time(req, &packet, now);
	mu_requester_sent(qp, wqe, &packet, now);
	return packet.psns;
}

/* Return: the bytes that the next burst may have, or 0 to wait. */
static u32 mu_gbn_admit(struct mu_qp *qp, const struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_conn *conn = qp->conn;
	struct mu_stream *stream = &conn->requester.gbn.stream;

	if (likely(!conn->requester.probing))
		return mu_stream_admit(stream, conn->dest->tsq[MU_TSQ_REQUESTS],
				       mu_requester_is_small(qp, wqe), now);
	mu_stream_refresh(stream, now);
	return 1;
}

/* Sends a burst of @quota bytes from @wqe on. Return: its cost in bytes, or 0 to stop sending. */
static u32 mu_gbn_burst(struct mu_qp *qp, struct mu_xmit *xmit, const struct mu_rc_wqe *wqe,
			u32 quota, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_gbn *gbn = &req->gbn;
	const struct mu_stream_view *view = &gbn->stream.view;
	bool ack_at_end = view->crowded ||
			  view->inflight + ALIGN(quota, mu_qp_mtu(qp)) >= view->cwnd;
	u32 psns, bytes = 0, cost = 0;

	do {
		bool ack_req = ack_at_end && quota - bytes <= mu_qp_mtu(qp);

		cost += MU_PACKET_COST;
		if (!mu_wqe_is_rd_atomic(wqe))
			cost += min(wqe->op.request.length, mu_qp_mtu(qp));
		/* The end of the section ends the turn too, and the next may be long in coming. */
		ack_req |= view->crowded && cost >= MU_CHUNK;

		if (wqe->op.request.opcode == MU_OP_READ)
			mu_requester_size_reads(qp, MU_PACKET_PSNS);
		psns = mu_gbn_send(qp, xmit, wqe, ack_req, now);
		bytes += mu_gbn_bytes(qp, psns);
		wqe = psns && bytes < quota ? mu_gbn_next(qp) : NULL;
	} while (wqe && wqe->packets && cost < MU_CHUNK);

	if (bytes && !req->probing)
		mu_stream_sent(&gbn->stream, bytes, now);
	gbn->timed_inflight = gbn->timed_inflight ?: view->inflight;
	return psns ? cost : 0;
}

/* Return: whether the section ended with more to send. */
static bool mu_gbn_transmit(struct mu_qp *qp, ktime_t now)
{
	union mu_xmit_storage storage;
	struct mu_xmit *xmit = NULL;
	u32 cost, spent = 0;

	do {
		struct mu_rc_wqe *wqe = mu_gbn_next(qp);
		u32 quota = wqe && wqe->packets ? mu_gbn_admit(qp, wqe, now) : 0;

		if (quota && !xmit) {
			xmit = &storage.xmit;
			mu_ack_release(qp, true, now);
			qp->conn->standard->open(xmit, qp, (struct mu_via){});
			xmit->tsq = qp->conn->dest->tsq[MU_TSQ_REQUESTS];
		}
		if (quota)
			cost = mu_gbn_burst(qp, xmit, wqe, quota, now);
		else
			cost = wqe && !wqe->packets ? mu_requester_local_op(qp, wqe, now) : 0;
		spent += cost;
	} while (cost && spent < MU_CHUNK && mu_qp_is_sending(qp));

	if (xmit)
		xmit->ops->close(xmit);
	return cost;
}

static bool mu_gbn_run(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;
	u32 psn_max = req->psn_max;
	ktime_t now = ktime_get();
	bool more;

	lockdep_assert_held(&qp->tx.lock);
	req->stream = &req->gbn.stream;
	more = mu_requester_check_timers(qp, now) && mu_gbn_transmit(qp, now);
	if (req->timeout_at && mu_qp_is_sending(qp))
		mu_requester_wake_at(qp, min(req->tlp_at, req->timeout_at), now,
				     req->psn_max != psn_max);
	return more;
}

/*
 * Decides what the first progress after a probe means. If it comes too soon to answer the probe, or
 * goes beyond the probe, then the original packets were only late, and need no retransmission.
 */
static void mu_gbn_probe_answered(struct mu_qp *qp, bool too_soon, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_gbn *gbn = &req->gbn;
	struct mu_stream *stream = &gbn->stream;

	if (too_soon || (s32)(req->psn_una - gbn->probe_end) > 0 ||
	    (!stream->view.min_rtt && req->rd_atomics)) {
		mu_stream_signal(stream, MU_CC_SPURIOUS, 0, now);
		mu_requester_go_forward(qp);
		mu_stream_adjust(stream, mu_gbn_bytes(qp, req->psn_nxt - req->psn_una));
	} else {
		mu_stream_signal(stream, MU_CC_REPAIRED, gbn->probed_at, now);
		gbn->may_undo = true;
		gbn->lost = max_t(s64, ktime_sub(now, gbn->probed_at), 1);
		gbn->timed_at = 0;
	}
}

static void mu_gbn_on_ack(struct mu_qp *qp, u32 psns, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_gbn *gbn = &req->gbn;
	struct mu_cc_ack ack = { .now = now };
	u32 outstanding = mu_gbn_bytes(qp, req->psn_nxt - req->psn_una);

	ack.bytes = gbn->stream.inflight - min(gbn->stream.inflight, outstanding);
	gbn->may_undo = false;
	mu_gbn_icrc_on_ack(req, now);
	if (unlikely(gbn->probed_at)) {
		bool too_soon = mu_stream_too_soon(&gbn->stream, gbn->probed_at, now);

		mu_gbn_probe_answered(qp, too_soon, now);
		gbn->answering = !too_soon;
		gbn->probed_at = 0;
	}
	ack.after_probe = gbn->answering;
	if ((s32)(req->psn_una - gbn->probe_end) >= 0)
		gbn->answering = false;
	if (req->psn_nxt == req->psn_max)
		gbn->lost = 0;
	gbn->max_psns = min(gbn->max_psns + psns, mu_window_psns(qp));

	if (gbn->timed_at && (s32)(req->psn_una - gbn->timed_psn) > 0) {
		ack.timed = ktime_sub(now, gbn->timed_at) >= gbn->timed_least;
		ack.sent_at = gbn->timed_at;
		ack.inflight = gbn->timed_inflight;
		gbn->timed_at = 0;
	}
	mu_stream_acked(&gbn->stream, &ack);
}

static void mu_gbn_on_rewind(struct mu_qp *qp, unsigned int stat)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_gbn *gbn = &req->gbn;
	bool silent = stat == MU_STAT_PROBES || stat == MU_STAT_TIMEOUTS;
	ktime_t now = ktime_get();

	mu_stream_leave(&gbn->stream);
	if (silent && gbn->probed_at)
		mu_stream_signal(&gbn->stream, MU_CC_TIMEOUT, gbn->probed_at, now);
	/* After an earlier rewind, another copy may still be on its way. */
	gbn->lost = stat == MU_STAT_SEQUENCE_NAKS && !gbn->probed_at;
	if (stat == MU_STAT_SEQUENCE_NAKS || stat == MU_STAT_MISSED_RESPONSES)
		mu_stream_signal(&gbn->stream, MU_CC_GONE_BACK, now - gbn->stream.view.srtt, now);
	/* Send less after an RNR NAK, so that little is wasted if the retry is refused too. */
	if (stat == MU_STAT_RNR_NAKS)
		gbn->max_psns = max((req->psn_max - req->psn_una) / 2, 1U);

	/* rxe drops a FLUSH with the right ICRC, so the two kinds alternate until one is proven. */
	if (gbn->icrc_state != MU_ICRC_PROVEN && req->psn_una != req->psn_max &&
	    mu_requester_wqe(req, req->wqe_nxt)->op.request.opcode == MU_OP_FLUSH) {
		gbn->rxe_icrc = !gbn->rxe_icrc;
		gbn->icrc_state = MU_ICRC_FLIPPED;
	}

	gbn->may_undo = false;
	gbn->answering = false;
	gbn->probed_at = silent ? now : 0;
	gbn->timed_at = silent ? gbn->timed_at : 0;
	if (silent)
		gbn->probe_end = req->psn_una +
				 mu_requester_span(req, mu_requester_wqe(req, req->wqe_nxt),
						   req->psn_una);
}

static void mu_gbn_on_pause(struct mu_qp *qp, ktime_t until)
{
	struct mu_gbn *gbn = &qp->conn->requester.gbn;

	mu_stream_leave(&gbn->stream);
	gbn->timed_at = 0;
}

static bool mu_gbn_was_queued(struct mu_qp *qp, ktime_t since, ktime_t now)
{
	return mu_stream_was_queued(&qp->conn->requester.gbn.stream, since, now);
}

static void mu_gbn_receive(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_gbn *gbn = &qp->conn->requester.gbn;
	/* Only a plain ACK acknowledges its own PSN. A response must be placed first. */
	bool plain = mu_packet_is_plain_ack(&rxp->packet);
	u32 psn;

	if (unlikely(!mu_completer_accept(qp, rxp, false, &psn))) {
		/* A second answer shows that both the probe and its original arrived. */
		if (gbn->may_undo)
			mu_stream_signal(&gbn->stream, MU_CC_SPURIOUS, 0, ktime_get());
		gbn->may_undo = false;
		return;
	}
	/* Responses arrive in order, so skipping one means that it was lost. */
	if (likely(mu_completer_ack_to(qp, psn + plain))) {
		if (!plain)
			mu_completer_response(qp, rxp);
	} else if (mu_completer_refuses_oldest(qp, &rxp->packet, psn)) {
		mu_completer_response(qp, rxp);
	} else if (mu_qp_is_sending(qp) && !qp->conn->requester.recovering) {
		mu_requester_go_back(qp, MU_STAT_MISSED_RESPONSES);
	}
}

const struct mu_recovery_ops mu_gbn_recovery = {
	.run = mu_gbn_run,
	.receive = mu_gbn_receive,
	.on_ack = mu_gbn_on_ack,
	.on_rewind = mu_gbn_on_rewind,
	.on_pause = mu_gbn_on_pause,
	.was_queued = mu_gbn_was_queued,
};
