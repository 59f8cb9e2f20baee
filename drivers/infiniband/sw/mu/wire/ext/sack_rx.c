// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* SACK recovery, input side: the requester's handling of ACKs, NAKs and responses. */
#include "wire/ext/conn.h"

/* Return: a queued NAK that fails the oldest WQE in spite of the gap before it, or NULL. */
static struct mu_ooo_pkt *mu_sack_queued_refusal(struct mu_qp *qp)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	u32 una = qp->conn->requester.psn_una;
	struct mu_ooo_pkt *pkt;

	if (likely(!ext->nak_queued))
		return NULL;

	ext->nak_queued = false;
	list_for_each_entry(pkt, &ext->ooo.list, node) {
		ext->nak_queued |= mu_packet_is_nak(&pkt->packet);
		if (mu_completer_refuses_oldest(qp, &pkt->packet,
						una + mu_psn_distance(pkt->packet.psn, una)))
			return pkt;
	}
	return NULL;
}

/* Completes what the responder has processed, and the queued responses that are now in order. */
static void mu_sack_drain(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_ooo_queue *ooo = &qp->conn->ext->ooo;
	struct mu_rx_packet rxp;
	struct mu_ooo_pkt *pkt;
	u32 spent = 0;

	while (mu_qp_is_sending(qp)) {
		mu_completer_ack_to(qp, req->peer_epsn);
		pkt = mu_ooo_due(ooo, req->psn_una) ?: mu_sack_queued_refusal(qp);
		if (!pkt || !mu_qp_is_sending(qp))
			break;
		/* The next section resumes only for a packet that is due, so a NAK cannot wait. */
		if (spent >= MU_DRAIN_BUDGET && !mu_packet_is_nak(&pkt->packet))
			break;

		spent += pkt->packet.len + MU_PACKET_COST;
		mu_ooo_dequeue(qp, ooo, pkt, req->psn_una, &rxp);
		if (mu_psn_distance(rxp.packet.psn, req->psn_una) >= 0)
			mu_completer_response(qp, &rxp);
		mu_ooo_pkt_free(pkt);
	}
}

/* Updates the retransmit queue and the timers. @ack has the time, and any SACK blocks. */
void mu_sack_update(struct mu_qp *qp, struct mu_ack_info *ack)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_ext_conn *ext = qp->conn->ext;

	if (!ext->active || !mu_qp_is_sending(qp))
		return;

	ack->peer = ext->peer;
	ack->peer_epsn = req->peer_epsn;
	ack->psn_max = req->psn_max;
	if (!mu_rtxq_update(&ext->rtxq, ack))
		return;

	/* After a rewind, only an advance of psn_una shows that the responder takes packets. */
	req->probing &= req->recovering;
	req->timeout_left = 0;
	if (req->timeout_at)
		mu_requester_restart_timers(qp, ack->now);
}

/* Catches up after peer_epsn has moved, or after a section left responses in the reorder queue. */
void mu_sack_resume(struct mu_qp *qp)
{
	mu_sack_drain(qp);
	mu_sack_update(qp, &(struct mu_ack_info){ .now = ktime_get() });
}

/* Handles a plain ACK and its SACK blocks. @psn is the PSN that the responder expects next. */
static void mu_sack_ack(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	struct mu_sack_block sacks[MU_MAX_SACKS];
	struct mu_ack_info ack = {
		.sacks = sacks,
		.sack_count = rxp->packet.len / sizeof(*sacks),
		.sack_base = psn,
		.dsack = rxp->dsack,
	};

	mu_completer_update_epsn(&qp->conn->requester, psn);
	mu_sack_drain(qp);
	if (!ext->active)
		return;

	ack.now = ktime_get();
	if (rxp->dsack)
		mu_rtxq_dsack(&ext->rtxq, ack.now);
	mu_rxp_read(rxp, 0, sacks, ack.sack_count * sizeof(*sacks));
	mu_sack_update(qp, &ack);
}

/* Queues a response or NAK that is out of order, or that overlaps PSNs already received. */
static void mu_sack_queue_ooo(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	const struct mu_ooo_pkt *pkt;
	bool duplicate;

	pkt = mu_ooo_insert(qp, &ext->ooo, rxp, &duplicate);
	ext->nak_queued |= mu_packet_is_nak(&rxp->packet);
	if (!pkt || mu_packet_is_nak(&pkt->packet) || !ext->active)
		return;

	mu_rtxq_mark(&ext->rtxq, ext->rtxq.sacked, psn, rxp->packet.psns);
	if (duplicate)
		mu_rtxq_dsack(&ext->rtxq, ktime_get());
}

/* Handles a response or NAK. Paths reorder frames, so a gap before @psn does not imply a loss. */
static void mu_sack_response(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_requester *req = &qp->conn->requester;
	const struct mu_packet *packet = &rxp->packet;

	mu_completer_update_epsn(req, psn);
	mu_completer_ack_to(qp, (s32)(psn - req->psn_una) > 0 ? psn : req->psn_una);
	if (!mu_qp_is_sending(qp))
		return;

	if (psn == req->psn_una || mu_completer_refuses_oldest(qp, packet, psn)) {
		mu_completer_response(qp, rxp);
	} else if (packet->syndrome == (MU_SYNDROME_NAK | MU_NAK_SEQUENCE)) {
		mu_completer_sequence_nak(qp);
	} else {
		mu_sack_queue_ooo(qp, rxp, psn);
		mu_completer_update_epsn(req, psn + (mu_packet_is_nak(packet) ? 0 : packet->psns));
	}
	mu_sack_resume(qp);
}

void mu_sack_receive(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	bool plain = mu_packet_is_plain_ack(&rxp->packet);
	struct mu_ext_conn *ext = qp->conn->ext;
	u32 psn;

	lockdep_assert_held(&qp->tx.lock);
	if (!ext->active && !rxp->via.ops->selective) {
		mu_gbn_recovery.receive(qp, rxp);
	} else if (unlikely(!mu_completer_accept(qp, rxp, plain, &psn))) {
		/* A duplicate READ response is equivalent to a DSACK. */
		if (ext->active && rxp->packet.flags & MU_PACKET_PAYLOAD)
			mu_rtxq_dsack(&ext->rtxq, ktime_get());
	} else if (plain) {
		mu_sack_ack(qp, rxp, psn + 1);
	} else {
		mu_sack_response(qp, rxp, psn);
	}
}

/* Handles an ACK of @psn that is piggybacked on a packet. Return: whether the ACK is new. */
bool mu_sack_piggybacked(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->conn->requester;
	u32 count = mu_psn_distance(psn + 1, req->psn_una);

	lockdep_assert_held(&qp->tx.lock);
	if (count > req->psn_max - req->psn_una ||
	    !mu_completer_update_epsn(req, req->psn_una + count))
		return false;
	mu_sack_resume(qp);
	return true;
}
