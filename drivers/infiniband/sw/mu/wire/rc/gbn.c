// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Go-back-N, the loss recovery of standard RoCEv2. The responder drops packets that are out of
 * sequence, so after a loss the requester retransmits everything from psn_una on.
 */
#include "wire/conn.h"

/* Sends the packet at psn_nxt. Return: its cost in bytes, or 0 if it could not be sent. */
static u32 mu_gbn_send(struct mu_qp *qp, struct mu_xmit *xmit, const struct mu_rc_wqe *wqe,
		       ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_packet packet;
	enum mu_reason reason;

	if (!mu_requester_prepare(qp, req->wqe_nxt, req->psn_nxt,
				  mu_requester_span(wqe, req->psn_nxt), &packet))
		return 0;

	packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet, req->cc.cwnd) ||
			      req->psn_nxt + 1 - req->psn_una >= req->cc.cwnd;
	reason = mu_xmit_send(xmit, &packet, qp->tx.segs);
	if (unlikely(reason == MU_REASON_HOST_CONGESTED) && mu_requester_congested(qp, now))
		return 0;

	/* Treat any other local drop as a network loss, but keep its reason for the timeout. */
	req->timeout_reason = reason ?: MU_REASON_NO_ANSWER;
	mu_requester_sent(qp, wqe, &packet, now);
	return packet.len + MU_PACKET_COST;
}

static bool mu_gbn_run(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;
	ktime_t now = ktime_get();
	struct mu_rc_wqe *wqe;
	u32 spent = 0;

	lockdep_assert_held(&qp->tx.lock);
	wqe = mu_requester_check_timers(qp, now) ? mu_requester_next(qp, req->cc.cwnd, false) :
						   NULL;
	if (wqe) {
		union mu_xmit_storage storage;
		struct mu_xmit *xmit = &storage.xmit;

		mu_ack_release(qp, true, now);
		qp->conn->standard->open(xmit, qp, 0);
		do {
			u32 cost = likely(wqe->packets) ? mu_gbn_send(qp, xmit, wqe, now) :
							  mu_requester_local_op(qp, wqe, now);

			spent += cost;
			wqe = cost ? mu_requester_next(qp, req->cc.cwnd, false) : NULL;
		} while (wqe && spent < MU_CHUNK);
		xmit->ops->close(xmit);
	}

	if (req->timeout_at && mu_qp_is_sending(qp))
		mu_qp_wake_at(qp, min(req->tlp_at, req->timeout_at));
	return wqe;
}

static void mu_gbn_receive(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	/* Only a plain ACK acknowledges its own PSN. A response must be placed first. */
	bool plain = mu_packet_is_plain_ack(&rxp->packet);
	u32 psn;

	if (!mu_completer_accept(qp, rxp, false, &psn))
		return;
	/* Responses arrive in order, so skipping one means that it was lost. */
	if (likely(mu_completer_ack_to(qp, psn + plain))) {
		if (!plain)
			mu_completer_response(qp, rxp);
	} else if (mu_qp_is_sending(qp)) {
		mu_completer_lost(qp, MU_STAT_MISSED_RESPONSES);
	}
}

const struct mu_recovery_ops mu_gbn_recovery = {
	.run = mu_gbn_run,
	.receive = mu_gbn_receive,
};
