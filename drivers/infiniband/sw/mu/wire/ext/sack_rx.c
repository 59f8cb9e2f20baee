// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Puts the answers that reach a requester in order, under tx.lock. */
#include "engine/retire.h"
#include "wire/conn.h"

/* On the standard wire answers come in order, so one that is early tells of a loss. */
static void mu_completer_in_order(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	/* Only a plain ACK covers its own PSN by merely arriving. */
	bool plain = mu_packet_is_plain_ack(&rxp->packet);

	if (likely(mu_completer_ack_to(qp, psn + plain))) {
		if (!plain)
			mu_completer_response(qp, rxp);
	} else if (mu_qp_is_sending(qp)) {
		mu_completer_lost(qp, MU_STAT_MISSED_RESPONSES);
	}
}

/* Takes the answers whose turn has come, and all that the responder has reached. */
static void mu_sack_drain(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	struct mu_rx_packet rxp;
	struct mu_ooo_pkt *pkt;
	u32 spent = 0;

	while (mu_qp_is_sending(qp)) {
		mu_completer_ack_to(qp, req->peer_epsn);
		pkt = mu_ooo_due(&req->ooo, req->psn_una);
		if (!pkt || spent >= MU_DRAIN_BUDGET || !mu_qp_is_sending(qp))
			break;

		spent += pkt->packet.len + MU_PACKET_COST;
		mu_ooo_dequeue(qp, &req->ooo, pkt, req->psn_una, &rxp);
		if (!mu_psn_distance(rxp.packet.psn, req->psn_una))
			mu_completer_response(qp, &rxp);
		mu_ooo_pkt_free(pkt);
	}
}

/* Brings the flights up to date. @sacks_map is what the responder holds, or NULL. */
void mu_sack_update(struct mu_qp *qp, const unsigned long *sacks_map, ktime_t now)
{
	struct mu_conn *conn = qp->attrs.conn;
	struct mu_requester *req = &conn->requester;
	struct mu_ack_info ack = {
		.peer = conn->peer,
		.now = now,
		.peer_epsn = req->peer_epsn,
		.sacks_map = sacks_map,
	};

	if (!req->extended || !mu_qp_is_sending(qp))
		return;

	ack.multipath = hweight_long(conn->sched->usable) > 1;
	if (!mu_rtxq_update(&conn->sched->rtxq, &ack))
		return;

	req->timeout_left = 0;
	if (req->timeout_at)
		mu_requester_restart_timers(qp, now);
}

/* Goes on with the answers that one section could not take. */
void mu_sack_resume(struct mu_qp *qp)
{
	mu_sack_drain(qp);
	mu_sack_update(qp, NULL, ktime_get());
}

/* @psn is the one that the responder expects. */
static void mu_sack_ack(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	u32 i, count = rxp->packet.len / sizeof(struct mu_sack);
	DECLARE_BITMAP(sacks_map, MU_REORDER_PSNS);
	struct mu_sack sacks[MU_MAX_SACKS];
	struct mu_rtx_queue *rtxq;

	mu_completer_update_epsn(req, psn);
	mu_sack_drain(qp);
	if (!req->extended)
		return;

	rtxq = &qp->attrs.conn->sched->rtxq;
	if (rxp->frame_flags & MU_FRAME_DUPLICATE)
		mu_rtxq_dsack(rtxq);
	if (count) {
		bitmap_zero(sacks_map, MU_REORDER_PSNS);
		mu_rxp_read(rxp, sacks);
	}
	for (i = 0; i < count; i++) {
		u32 first = ntohs(sacks[i].first), sent = req->psn_max - psn;

		if (first < sent)
			mu_rtxq_mark(rtxq, sacks_map, psn + first,
				     min_t(u32, ntohs(sacks[i].count), sent - first));
	}
	mu_sack_update(qp, count ? sacks_map : NULL, ktime_get());
}

/* Keeps a response or NAK that is early, or that begins with what has come. */
static void mu_sack_queue_ooo(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	const struct mu_ooo_pkt *pkt;
	struct mu_rtx_queue *rtxq;
	bool duplicate;

	pkt = mu_ooo_insert(qp, &req->ooo, rxp, &duplicate);
	if (!pkt || mu_packet_is_nak(&pkt->packet) || !req->extended)
		return;

	rtxq = &qp->attrs.conn->sched->rtxq;
	mu_rtxq_mark(rtxq, rtxq->sacked, psn, pkt->packet.psns);
	if (duplicate)
		mu_rtxq_dsack(rtxq);
}

/* Across rails, an answer that is early tells of nothing. */
static void mu_sack_response(struct mu_qp *qp, struct mu_rx_packet *rxp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	const struct mu_packet *packet = &rxp->packet;

	mu_completer_update_epsn(req, psn);
	mu_completer_ack_to(qp, (s32)(psn - req->psn_una) > 0 ? psn : req->psn_una);
	if (!mu_qp_is_sending(qp))
		return;

	if (psn == req->psn_una) {
		mu_completer_response(qp, rxp);
	} else if (packet->syndrome == (MU_SYNDROME_NAK | MU_NAK_SEQUENCE)) {
		mu_completer_lost(qp, MU_STAT_SEQUENCE_NAKS);
	} else {
		mu_sack_queue_ooo(qp, rxp, psn);
		mu_completer_update_epsn(req, psn + (mu_packet_is_nak(packet) ? 0 : packet->psns));
	}
	mu_sack_resume(qp);
}

/* The caller pumps afterwards, which sends what this has made room for. */
void mu_requester_receive(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	const struct mu_packet *packet = &rxp->packet;
	bool ordered = !req->extended && !mu_rxp_is_extended(rxp);
	bool plain = mu_packet_is_plain_ack(packet);
	int ahead = mu_psn_distance(packet->psn, req->psn_una);
	int end = ahead + packet->psns;
	u32 psn = req->psn_una + ahead;

	lockdep_assert_held(&qp->tx.lock);

	if (unlikely(qp->tx.rnr_retries && plain && !end) &&
	    (!mu_rxp_is_extended(rxp) || rxp->frame_flags & MU_FRAME_READY)) {
		mu_retire_rnr_release(qp);
		return;
	}

	/* An ACK of nothing new may still list what came early. */
	if (unlikely(end < (plain && !ordered ? 0 : 1) ||
		     end > (int)(req->psn_max - req->psn_una))) {
		mu_rxp_drop(qp, packet, NULL, MU_REASON_STALE_RESPONSE);
		if (req->extended && packet->flags & MU_PACKET_PAYLOAD)
			mu_rtxq_dsack(&qp->attrs.conn->sched->rtxq);
	} else if (ordered) {
		mu_completer_in_order(qp, rxp, psn);
	} else if (plain) {
		mu_sack_ack(qp, rxp, psn + 1);
	} else {
		mu_sack_response(qp, rxp, psn);
	}
}

/* A request of the peer's says that it has dealt with @psn. Return: if that is news. */
bool mu_sack_piggybacked(struct mu_qp *qp, u32 psn)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	u32 count = mu_psn_distance(psn + 1, req->psn_una);

	if (count > req->psn_max - req->psn_una ||
	    !mu_completer_update_epsn(req, req->psn_una + count))
		return false;
	mu_sack_resume(qp);
	return true;
}
