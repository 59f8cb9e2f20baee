// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RC completer: the half of the requester that handles ACKs, NAKs and responses. */
#include "diag/report.h"
#include "engine/inject.h"
#include "engine/retire.h"
#include "wire/conn.h"

static struct mu_rc_wqe *mu_completer_oldest(struct mu_qp *qp)
{
	return mu_requester_wqe(&qp->conn->requester, qp->tx.fifo.consumer);
}

/* Retires the oldest WQE, and the finished binds and invalidations that follow it. */
static bool mu_completer_retire(struct mu_qp *qp)
{
	do {
		if (!mu_retire(qp, &mu_completer_oldest(qp)->op))
			return false;
	} while (qp->tx.fifo.consumer != qp->conn->requester.wqe_max &&
		 mu_completer_oldest(qp)->done);
	return true;
}

/* Advances psn_una by @packets within the oldest WQE. Return: false if the QP has failed. */
static bool mu_completer_advance(struct mu_qp *qp, u32 packets)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_rc_wqe *wqe = mu_completer_oldest(qp);
	/* After going back, an ACK for the original packets can pass psn_nxt. */
	bool passes = req->psn_nxt - req->psn_una < packets;

	req->psn_una += packets;
	mu_completer_update_epsn(req, req->psn_una);
	if (req->psn_una == wqe->psn + wqe->packets && !mu_completer_retire(qp))
		return false;

	if (passes)
		req->psn_nxt = req->psn_una;
	if (req->psn_nxt == req->psn_una)
		req->wqe_nxt = qp->tx.fifo.consumer;
	return true;
}

static void mu_completer_fail(struct mu_qp *qp, enum mu_reason reason)
{
	mu_requester_fail(qp, qp->tx.fifo.consumer, reason);
}

/* Places the READ or atomic response for psn_una. */
static enum mu_reason mu_completer_place(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_requester *req = &qp->conn->requester;
	const struct mu_packet *packet = &rxp->packet;
	struct mu_rc_wqe *wqe = mu_completer_oldest(qp);
	bool last = req->psn_una + packet->psns == wqe->psn + wqe->packets;
	u32 offset = (req->psn_una - wqe->psn) << mu_qp_mtu_shift(qp);
	u32 span = mu_requester_span(req, wqe, req->psn_una);
	struct mu_seg original = mu_seg_linear(&packet->original, sizeof(u64));
	struct mu_seg *src = &original;
	u32 len = sizeof(u64);
	enum mu_reason reason;

	if (unlikely(mu_op_in(wqe->op.request.opcode, MU_OPS_EMPTY_RESPONSE))) {
		if (packet->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY || packet->len)
			return MU_REASON_BAD_RESPONSE;
		len = 0;
	} else if (packet->flags & MU_PACKET_ATOMIC_ACK) {
		if (!mu_op_in(wqe->op.request.opcode, MU_OPS_ATOMIC))
			return MU_REASON_BAD_RESPONSE;
	} else {
		if (wqe->op.request.opcode != MU_OP_READ || packet->psns > span ||
		    packet->flags & MU_PACKET_BAD_MTU ||
		    packet->len != min(wqe->op.request.length - offset,
				       packet->psns << mu_qp_mtu_shift(qp)))
			return MU_REASON_BAD_RESPONSE;
		src = mu_rxp_payload(rxp, &req->carry, last, &len);
	}

	/* The first response checks the whole SGL, so a bad lkey fails before data moves. */
	reason = mu_inject_translate(qp, &wqe->op, wqe->op.offset,
				     wqe->op.offset || last ? len : wqe->op.request.length, len);
	if (unlikely(reason))
		return reason;

	mu_copy(qp->tx.segs, src, len, last);
	wqe->op.offset += len;
	mu_rxp_save_carry(rxp, &req->carry, last);
	if (req->rd_atomics && packet->psns == span)
		req->rd_atomics--;
	return MU_REASON_NONE;
}

/* Goes back, unless the NAK comes too soon to be about the packets of the last rewind. */
void mu_completer_sequence_nak(struct mu_qp *qp)
{
	const struct mu_requester *req = &qp->conn->requester;

	if (!req->recovering ||
	    (req->psn_nxt != req->psn_una &&
	     !mu_stream_too_soon(req->stream, req->rewound_at, ktime_get())))
		mu_requester_go_back(qp, MU_STAT_SEQUENCE_NAKS);
}

static void mu_completer_rnr(struct mu_qp *qp, u8 timer)
{
	struct mu_requester *req = &qp->conn->requester;

	/* Nothing was sent since the last RNR NAK, so this NAK is a duplicate. */
	if (req->psn_nxt == req->psn_una)
		return;

	mu_requester_go_back(qp, MU_STAT_RNR_NAKS);
	req->stream->backoff = 0;
	req->timeout_at = 0;
	req->timeout_left = 0;
	qp->tx.retry.rnr_timer = timer;
	mu_report_log_send(qp, MU_REASON_NO_RECEIVE, mu_requester_oldest(qp), NULL);
	mu_retire_error(qp, MU_REASON_NO_RECEIVE);
}

/* Handles a NAK for psn_una. */
static void mu_completer_nak(struct mu_qp *qp, const struct mu_packet *packet)
{
	u8 syndrome = packet->syndrome;

	if ((syndrome & MU_SYNDROME_KIND) == MU_SYNDROME_RNR) {
		mu_completer_rnr(qp, syndrome & MU_SYNDROME_CODE);
		return;
	}

	switch (syndrome) {
	case MU_SYNDROME_NAK | MU_NAK_SEQUENCE:
		mu_completer_sequence_nak(qp);
		break;
	case MU_SYNDROME_NAK | MU_NAK_INVALID:
		mu_completer_fail(qp, MU_REASON_NAK_INVALID);
		break;
	case MU_SYNDROME_NAK | MU_NAK_ACCESS:
		mu_completer_fail(qp, MU_REASON_NAK_ACCESS);
		break;
	case MU_SYNDROME_NAK | MU_NAK_OPERATION:
		mu_completer_fail(qp, MU_REASON_NAK_OPERATION);
		break;
	default:
		mu_rxp_drop(qp, packet, NULL, MU_REASON_MALFORMED);
	}
}

/* Updates cwnd, the retry counts and the timers if psn_una has advanced. */
static void mu_completer_progress(struct mu_qp *qp, u32 prior_una)
{
	struct mu_requester *req = &qp->conn->requester;
	ktime_t now;

	if (req->psn_una == prior_una)
		return;

	now = ktime_get();
	mu_retire_progress(qp);
	qp->conn->recovery->on_ack(qp, req->psn_una - prior_una, now);
	req->recovering = false;
	req->probing = false;
	req->peer_paused = false;
	/* Progress ends any RNR wait or stall. */
	qp->tx.retry.resume_at = 0;
	req->timeout_left = 0;
	if (req->psn_una == req->psn_max)
		req->timeout_at = 0;
	else
		mu_requester_restart_timers(qp, now);
}

/* A READ that is refused part way has failed, and its missing responses will not come again. */
bool mu_completer_refuses_oldest(struct mu_qp *qp, const struct mu_packet *packet, u32 psn)
{
	const struct mu_rc_wqe *wqe = mu_completer_oldest(qp);

	return mu_qp_is_sending(qp) && packet->syndrome == (MU_SYNDROME_NAK | MU_NAK_ACCESS) &&
	       psn - wqe->psn < wqe->packets;
}

/* Handles a response or a NAK for psn_una. */
void mu_completer_response(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	u32 prior_una = qp->conn->requester.psn_una;
	const struct mu_packet *packet = &rxp->packet;
	enum mu_reason reason;

	if (unlikely(mu_packet_is_nak(packet))) {
		mu_completer_nak(qp, packet);
		return;
	}

	reason = mu_completer_place(qp, rxp);
	/* The response is asked for again, once its page is present. */
	if (unlikely(reason == MU_REASON_PAGE_FAULT))
		mu_requester_go_back(qp, MU_REASON_PAGE_FAULT);
	else if (unlikely(reason))
		mu_completer_fail(qp, reason);
	else if (mu_completer_advance(qp, packet->psns))
		mu_completer_progress(qp, prior_una);
}

/* Acknowledges the PSNs before @psn. Return: false if that stops short, or the QP fails. */
bool mu_completer_ack_to(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->conn->requester;
	u32 prior_una = req->psn_una;

	lockdep_assert_held(&qp->tx.lock);
	while (req->psn_una != psn) {
		struct mu_rc_wqe *wqe = mu_completer_oldest(qp);
		u32 packets = min(psn - req->psn_una, wqe->psn + wqe->packets - req->psn_una);

		/* Only its own response completes a READ or atomic, and that is missing. */
		if (mu_wqe_is_rd_atomic(wqe) || !mu_completer_advance(qp, packets))
			break;
	}

	if (unlikely(!mu_qp_is_sending(qp)))
		return false;
	mu_completer_progress(qp, prior_una);
	return req->psn_una == psn;
}

/* Rewrites a paused responder's ACK into its plain form. Return: false if @rxp is no such ACK. */
static bool mu_completer_unwrap_pause(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	const struct mu_requester *req = &qp->conn->requester;
	struct mu_packet *packet = &rxp->packet;
	bool plain = rxp->via.ops->selective;
	u32 psn = packet->psn + (plain ? 0 : MU_PAUSED_PSN_BIAS);
	int end = mu_psn_distance(psn + 1, req->psn_una);

	/* That ACK has no payload, and so no SACK blocks. */
	if (packet->len)
		return false;
	if (packet->opcode != (plain ? IB_OPCODE_RC_ACKNOWLEDGE :
				       IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY))
		return false;
	/* The page fault may be that of a duplicate READ, which is behind psn_una. */
	if (end < -(int)mu_window_psns(qp) || end > (int)(req->psn_max - req->psn_una))
		return false;
	packet->opcode = IB_OPCODE_RC_ACKNOWLEDGE;
	packet->psn = psn & MU_PSN_MASK;
	packet->psns = 1;
	return true;
}

/*
 * Handles a response with a credit count of 0. What a paused responder holds has left the network,
 * so the wait is no timeout, no loss and no RTT, and other QPs may have its share of cwnd.
 */
void mu_completer_receive_no_credit(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_requester *req = &qp->conn->requester;
	bool paused = mu_completer_unwrap_pause(qp, rxp);
	ktime_t until;

	if (!paused || mu_psn_distance(rxp->packet.psn, req->psn_una) >= 0)
		qp->conn->recovery->receive(qp, rxp);
	if (!paused || !mu_qp_is_sending(qp) || req->psn_una == req->psn_max)
		return;

	until = ktime_add_ns(ktime_get(), 2 * MU_PAUSE_NOTICE * TICK_NSEC);
	qp->conn->recovery->on_pause(qp, until);
	qp->tx.retry.count = 0;
	/* After a rewind, the responder still lacks the packet at psn_una. */
	req->peer_paused = req->psn_nxt != req->psn_una;
	if (req->timeout_at)
		mu_requester_restart_timers(qp, until);
}

/*
 * Checks that an ACK, NAK or response is for an outstanding PSN, and widens that PSN to 32 bits in
 * *@psn. With @may_sack, an ACK of nothing new passes too, because it may carry SACK blocks.
 *
 * Return: false if the packet is stale, or only ends an RNR wait.
 */
bool mu_completer_accept(struct mu_qp *qp, const struct mu_rx_packet *rxp, bool may_sack, u32 *psn)
{
	const struct mu_requester *req = &qp->conn->requester;
	const struct mu_packet *packet = &rxp->packet;
	int ahead = mu_psn_distance(packet->psn, req->psn_una);
	int end = ahead + packet->psns;

	lockdep_assert_held(&qp->tx.lock);
	*psn = req->psn_una + ahead;
	if (unlikely(qp->tx.retry.rnr_count && !end && mu_packet_is_plain_ack(packet)) &&
	    rxp->rnr_release)
		mu_retire_rnr_release(qp);
	else if (unlikely(end < (may_sack ? 0 : 1) || end > (int)(req->psn_max - req->psn_una)))
		mu_rxp_drop(qp, packet, NULL, MU_REASON_STALE_RESPONSE);
	else
		return true;
	return false;
}
