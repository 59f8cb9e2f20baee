// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a requester does with acknowledgements and responses, under tx.lock. */
#include "diag/report.h"
#include "engine/inject.h"
#include "engine/retire.h"
#include "wire/conn.h"

static struct mu_rc_wqe *mu_completer_oldest(struct mu_qp *qp)
{
	return mu_requester_wqe(&qp->conn->requester, qp->tx.fifo.consumer);
}

/* Retires the oldest operation, and the changes of keys that waited for it. */
static bool mu_completer_retire(struct mu_qp *qp)
{
	do {
		if (!mu_retire(qp, &mu_completer_oldest(qp)->op))
			return false;
	} while (qp->tx.fifo.consumer != qp->conn->requester.wqe_max &&
		 mu_completer_oldest(qp)->done);
	return true;
}

/* @packets more of the oldest operation are done. Return: false if the QP failed. */
static bool mu_completer_advance(struct mu_qp *qp, u32 packets)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_rc_wqe *wqe = mu_completer_oldest(qp);
	/* An answer to what was sent before we went back. */
	bool overtaken = req->psn_nxt - req->psn_una < packets;

	req->psn_una += packets;
	mu_completer_update_epsn(req, req->psn_una);
	if (req->psn_una == wqe->psn + wqe->packets && !mu_completer_retire(qp))
		return false;

	if (overtaken) {
		mu_cc_undo(&req->cc);
		req->psn_nxt = req->psn_una;
	}
	if (req->psn_nxt == req->psn_una)
		req->wqe_nxt = qp->tx.fifo.consumer;
	return true;
}

/*
 * The responder has dealt with all that is before @psn. That says nothing of a
 * READ or atomic there, whose own response is then lost.
 *
 * Return: whether @psn is now the oldest packet.
 */
static bool mu_completer_acknowledge(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->conn->requester;

	while (req->psn_una != psn) {
		struct mu_rc_wqe *wqe = mu_completer_oldest(qp);

		if (mu_wqe_is_rd_atomic(wqe) ||
		    !mu_completer_advance(qp, min(psn - req->psn_una,
						  wqe->psn + wqe->packets - req->psn_una)))
			return false;
	}
	return true;
}

static void mu_completer_fail(struct mu_qp *qp, enum mu_reason reason)
{
	mu_requester_fail(qp, qp->tx.fifo.consumer, reason);
}

/* Places a response for the oldest packet, which is a READ's or an atomic's. */
static enum mu_reason mu_completer_place(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_requester *req = &qp->conn->requester;
	const struct mu_packet *packet = &rxp->packet;
	struct mu_rc_wqe *wqe = mu_completer_oldest(qp);
	bool last = req->psn_una + packet->psns == wqe->psn + wqe->packets;
	u32 offset = (req->psn_una - wqe->psn) << mu_qp_mtu_shift(qp);
	u32 span = mu_requester_span(wqe, req->psn_una);
	struct mu_seg original = mu_seg_linear(&packet->original, sizeof(u64));
	struct mu_seg *src = &original;
	u32 len = sizeof(u64);
	enum mu_reason reason;

	if (unlikely(wqe->op.request.opcode == MU_OP_ATOMIC_WRITE)) {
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

	/* The first response checks the whole list, so that it fails before a byte is placed. */
	reason = mu_inject_translate(qp, &wqe->op, wqe->op.offset,
				     wqe->op.offset || last ? len : wqe->op.request.length);
	if (unlikely(reason))
		return reason;

	mu_copy(qp->tx.segs, src, len, last);
	wqe->op.offset += len;
	mu_rxp_save_carry(rxp, &req->carry, last);
	if (req->rd_atomics && packet->psns == span)
		req->rd_atomics--;
	return MU_REASON_NONE;
}

/* Once for each loss: the packets behind the lost one all tell the same. */
void mu_completer_lost(struct mu_qp *qp, unsigned int why)
{
	struct mu_requester *req = &qp->conn->requester;

	if (req->recovering)
		return;
	mu_cc_on_loss(&req->cc);
	mu_requester_go_back(qp, why);
}

static void mu_completer_rnr(struct mu_qp *qp, u8 timer)
{
	struct mu_requester *req = &qp->conn->requester;

	/* A copy of one that we are already waiting for. */
	if (req->psn_nxt == req->psn_una)
		return;

	/* The next try should cost the network little, if it is refused too. */
	mu_cc_on_loss(&req->cc);
	mu_requester_go_back(qp, MU_STAT_RNR_NAKS);
	req->cc.backoff = 0;
	req->timeout_at = 0;
	req->timeout_left = 0;
	qp->tx.retry.rnr_timer = timer;
	mu_report_log_send(qp, MU_REASON_NO_RECEIVE, mu_requester_oldest(qp), NULL);
	mu_retire_error(qp, MU_REASON_NO_RECEIVE);
}

/* The responder refuses the oldest packet. */
static void mu_completer_nak(struct mu_qp *qp, const struct mu_packet *packet)
{
	u8 syndrome = packet->syndrome;

	if ((syndrome & MU_SYNDROME_KIND) == MU_SYNDROME_RNR) {
		mu_completer_rnr(qp, syndrome & MU_SYNDROME_CODE);
		return;
	}

	switch (syndrome) {
	case MU_SYNDROME_NAK | MU_NAK_SEQUENCE:
		mu_completer_lost(qp, MU_STAT_SEQUENCE_NAKS);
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

/* @before was the oldest PSN. */
static void mu_completer_progress(struct mu_qp *qp, u32 before)
{
	struct mu_requester *req = &qp->conn->requester;
	ktime_t now;

	if (req->psn_una == before)
		return;

	now = ktime_get();
	mu_retire_progress(qp);
	mu_cc_on_ack(&req->cc, req->psn_una - before, req->psn_una, now);
	req->recovering = false;
	/* Whatever was being waited out is over. */
	qp->tx.retry.resume_at = 0;
	req->timeout_left = 0;
	if (req->psn_una == req->psn_max)
		req->timeout_at = 0;
	else
		mu_requester_restart_timers(qp, now);
	if (qp->conn->recovery->on_ack)
		qp->conn->recovery->on_ack(qp);
}

/* Takes a response or a NAK for the oldest PSN. */
void mu_completer_response(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	u32 before = qp->conn->requester.psn_una;
	const struct mu_packet *packet = &rxp->packet;
	enum mu_reason reason;

	if (unlikely(mu_packet_is_nak(packet))) {
		mu_completer_nak(qp, packet);
		return;
	}

	reason = mu_completer_place(qp, rxp);
	if (unlikely(reason))
		mu_completer_fail(qp, reason);
	else if (mu_completer_advance(qp, packet->psns))
		mu_completer_progress(qp, before);
}

/* Goes up to @psn, or to a response that is missing. Return: whether it got there. */
bool mu_completer_ack_to(struct mu_qp *qp, u32 psn)
{
	u32 before = qp->conn->requester.psn_una;
	bool reached = mu_completer_acknowledge(qp, psn);

	if (unlikely(!mu_qp_is_sending(qp)))
		return false;
	mu_completer_progress(qp, before);
	return reached;
}

/**
 * mu_completer_accept() - check that an ACK, NAK or response is for an outstanding PSN
 * @qp: the QP
 * @rxp: the packet
 * @may_sack: it is an ACK that may list SACK blocks even if it acknowledges nothing new
 * @psn: takes its PSN, widened to 32 bits
 *
 * Return: false if the packet is stale, or has only ended an RNR wait.
 */
bool mu_completer_accept(struct mu_qp *qp, const struct mu_rx_packet *rxp, bool may_sack, u32 *psn)
{
	const struct mu_requester *req = &qp->conn->requester;
	const struct mu_packet *packet = &rxp->packet;
	int ahead = mu_psn_distance(packet->psn, req->psn_una);
	int end = ahead + packet->psns;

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
