// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The second half of the receive path, which delivers the packets that rx.c has parsed to QPs. */
#include "diag/report.h"
#include "engine/progress.h"
#include "trace.h"
#include "wire/ext/rx.h"

/* Does the work that was deferred until the end of a run of packets for one QP. */
void mu_ext_rx_finish_qp(struct mu_ext_rx *rx)
{
	struct mu_qp *qp = rx->qp;

	if (rx->flush) {
		spin_lock(&qp->rx.lock);
		if (qp->conn)
			mu_ack_flush(qp);
		spin_unlock(&qp->rx.lock);
	}
	if (rx->run) {
		unsigned int sections = rx->spent > MU_RX_BUDGET ? 1 : MU_ACK_SECTIONS;

		rx->spent += mu_progress_acked(qp, sections) * MU_CHUNK;
	}

	rx->qp = NULL;
	rx->has_acked = false;
	rx->flush = false;
	rx->run = false;
}

static bool mu_ext_rx_is_from_peer(const struct mu_ext_rx *rx)
{
	const struct mu_conn *conn = rx->qp->conn;

	lockdep_assert(lockdep_is_held(&rx->qp->tx.lock) || lockdep_is_held(&rx->qp->rx.lock));
	return conn && conn->ext && conn->ext->peer == rx->peer &&
	       mu_packet_is_from_peer(rx->qp, &rx->rxp.packet);
}

/* A piggybacked ACK is handled before its packet, so that a send completes before its reply. */
static void mu_ext_rx_acked(struct mu_ext_rx *rx, __be32 acked)
{
	struct mu_qp *qp = rx->qp;

	if (rx->has_acked && rx->acked == acked)
		return;

	spin_lock(&qp->tx.lock);
	if (mu_qp_is_sending(qp) && mu_ext_rx_is_from_peer(rx)) {
		rx->has_acked = true;
		rx->acked = acked;
		rx->run |= mu_sack_piggybacked(qp, ntohl(acked) & MU_PSN_MASK);
	}
	spin_unlock(&qp->tx.lock);
}

/* A mark on a response concerns this host's own cwnd, and one on a request concerns the peer's. */
static void mu_ext_rx_marked(struct mu_ext_rx *rx)
{
	u32 bytes = rx->part.to - rx->part.from + MU_FRAME_HEADERS;
	u16 flags = rx->rxp.packet.flags;

	mu_stat_add(rx->peer->dev, MU_STAT_MARKED_PACKETS, 1);
	if (rx->path == MU_PATH_OTHER)
		return;
	if (!(flags & MU_PACKET_RESPONSE)) {
		spin_lock(&rx->peer->lock);
		rx->peer->paths[rx->path].marks += DIV_ROUND_UP(bytes, MU_MARK_UNIT);
		spin_unlock(&rx->peer->lock);
	} else if (flags & MU_PACKET_PAYLOAD) {
		mu_macroflow_marked(&rx->peer->macroflows[rx->path], bytes);
	}
}

/* Return: false if the packet is to be ignored. It may cover several PSNs of the sender's MTU. */
static bool mu_ext_rx_measure(struct mu_ext_rx *rx)
{
	struct mu_packet *packet = &rx->rxp.packet;
	struct mu_qp *qp = rx->qp;
	struct hlist_head *remainders = qp->conn->ext->remainders;

	if (!(packet->flags & MU_PACKET_PAYLOAD))
		return true;

	if (!rx->part.from && rx->part.last)
		mu_packet_slice(packet, 0, rx->part.to, true);
	else if (!mu_reassemble(&remainders[!!(packet->flags & MU_PACKET_RESPONSE)], &rx->rxp,
				&rx->part))
		return false;

	if (likely(rx->part.mtu == mu_qp_mtu(qp)))
		packet->psns = mu_qp_packets(qp, packet->len);
	else if (packet->len > rx->part.mtu)
		packet->flags |= MU_PACKET_BAD_MTU;
	return true;
}

static void mu_ext_rx_receive(struct mu_ext_rx *rx)
{
	struct mu_rx_packet *rxp = &rx->rxp;
	struct mu_packet *packet = &rxp->packet;
	struct mu_qp *qp = rx->qp;
	bool from_peer;

	spin_lock(mu_rxp_lock(qp, rxp));
	from_peer = mu_ext_rx_is_from_peer(rx);
	if ((!from_peer || mu_ext_rx_measure(rx)) &&
	    mu_conn_receive(qp, rxp, from_peer, &rx->spent)) {
		if (packet->flags & MU_PACKET_RESPONSE)
			rx->run = true;
		else
			rx->flush = qp->conn->responder.acks.due;
	}
	spin_unlock(mu_rxp_lock(qp, rxp));
	kfree(rx->part.remainder);
}

/* Delivers the fragments that have been gathered, if any. */
void mu_ext_rx_deliver(struct mu_ext_rx *rx)
{
	const struct mu_frame_header *header = &rx->frame.header;
	struct mu_rx_packet *rxp = &rx->rxp;
	struct mu_packet *packet = &rxp->packet;
	struct mu_dev *dev;
	struct mu_qp *qp;

	if (!rx->seg)
		return;

	rx->seg = NULL;
	dev = rx->peer->dev;
	trace_mu_packet_in(&dev->ibdev, mu_packet_bth_opcode(packet), packet->dest_qpn,
			   packet->psn, rx->part.to - rx->part.from);
	qp = mu_qp_find(dev, packet->dest_qpn);
	if (unlikely(!qp || !mu_qp_is_reliable(qp) || !mu_packet_suits(packet, qp))) {
		mu_report_rx_drop(dev, MU_REASON_NO_QP, &rx->back.to, packet->dest_qpn);
		return;
	}

	if (qp != rx->qp) {
		mu_ext_rx_finish_qp(rx);
		rx->qp = qp;
		mu_hello_touch(rx->peer);
	}
	packet->src_qpn = ntohl(rx->frame.src_qpn) & MU_QPN_MASK;
	rxp->via = (struct mu_via){ &mu_ext_xmit, rx->sport, rx->path };
	rxp->sgid = &rx->back.to;
	rxp->dsack = header->flags & MU_FRAME_DUPLICATE;
	rxp->rnr_release = header->flags & MU_FRAME_READY;
	if (unlikely(rx->marked))
		mu_ext_rx_marked(rx);
	if (header->flags & MU_FRAME_ACKED)
		mu_ext_rx_acked(rx, header->acked);
	mu_ext_rx_receive(rx);
}
