// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The receive path, which checks frames and delivers them to peers and QPs from a NAPI poll. */
#include <net/udp.h>

#include "diag/report.h"
#include "engine/progress.h"
#include "trace.h"
#include "wire/ext/conn.h"

/* The state of one poll. Consecutive frames mostly share a peer and a QP, so both are cached. */
struct mu_ext_rx {
	struct net *net;
	struct sk_buff *skb;
	struct mu_path_ends back;	/* the skb's addresses in reverse, for a reply */
	u32 spent;			/* the poll's work so far, in bytes */

	struct mu_peer *peer;
	u8 path;
	u32 bytes;	/* not yet added to the path's received_bytes */

	struct mu_qp *qp;
	bool has_acked;
	__be32 acked;	/* the last piggybacked ACK, if @has_acked */
	bool flush;	/* the responder may have an ACK to send */
	bool run;	/* the requester may be able to send more */
};

/* Does the work that was deferred until the end of a run of frames for one QP. */
static void mu_ext_rx_finish_qp(struct mu_ext_rx *rx)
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

static void mu_ext_rx_finish_peer(struct mu_ext_rx *rx)
{
	if (rx->bytes && rx->path != MU_PATH_OTHER)
		atomic64_add(rx->bytes, &rx->peer->paths[rx->path].received_bytes);
	rx->bytes = 0;
	rx->peer = NULL;
}

static bool mu_ext_rx_find_peer(struct mu_ext_rx *rx, __be64 token)
{
	struct mu_peer *peer = rx->peer;
	const struct mu_rail *rail;

	if (peer && peer->own_token == token)
		return true;

	mu_ext_rx_finish_peer(rx);
	peer = mu_peer_by_token(token);
	rail = peer ? mu_rail_of(peer->dev, 0) : NULL;
	if (!rail || !net_eq(dev_net(rail->ndev), rx->net))
		return false;

	spin_lock(&peer->lock);
	rx->path = mu_path_find(peer, &rx->back);
	spin_unlock(&peer->lock);
	rx->peer = peer;
	return true;
}

static bool mu_ext_rx_is_from_peer(const struct mu_ext_rx *rx)
{
	const struct mu_conn *conn = rx->qp->conn;

	lockdep_assert(lockdep_is_held(&rx->qp->tx.lock) || lockdep_is_held(&rx->qp->rx.lock));
	return conn && conn->ext && conn->ext->peer == rx->peer;
}

/* A piggybacked ACK is handled before its packet, so that a send completes before its reply. */
static void mu_ext_rx_acked(struct mu_ext_rx *rx, const struct mu_packet *packet, __be32 acked)
{
	struct mu_qp *qp = rx->qp;

	if (rx->has_acked && rx->acked == acked)
		return;

	spin_lock(&qp->tx.lock);
	if (mu_qp_is_sending(qp) && mu_ext_rx_is_from_peer(rx) &&
	    mu_packet_is_from_peer(qp, packet)) {
		rx->has_acked = true;
		rx->acked = acked;
		rx->run |= mu_sack_piggybacked(qp, ntohl(acked) & MU_PSN_MASK);
	}
	spin_unlock(&qp->tx.lock);
}

/* A frame may cover several PSNs, each of which stands for the sender's @path_mtu. */
static void mu_ext_rx_deliver(struct mu_ext_rx *rx, struct mu_rx_packet *rxp, u8 path_mtu)
{
	struct mu_packet *packet = &rxp->packet;
	struct mu_qp *qp = rx->qp;

	spin_lock(mu_rxp_lock(qp, rxp));
	if (packet->flags & MU_PACKET_PAYLOAD) {
		if (likely(path_mtu == qp->attrs.path_mtu))
			packet->psns = mu_qp_packets(qp, packet->len);
		else if ((int)packet->len > ib_mtu_enum_to_int(path_mtu))
			packet->flags |= MU_PACKET_BAD_MTU;
	}
	if (mu_conn_receive(qp, rxp, mu_ext_rx_is_from_peer(rx), &rx->spent)) {
		if (packet->flags & MU_PACKET_RESPONSE)
			rx->run = true;
		else
			rx->flush = qp->conn->responder.acks.due;
	}
	spin_unlock(mu_rxp_lock(qp, rxp));
}

/* @header is a copy of the frame's first bytes. Return: an error for the caller to report, or 0. */
static enum mu_reason mu_ext_rx_packet(struct mu_ext_rx *rx,
				       const struct mu_frame_header *header, u32 offset, u32 size)
{
	struct mu_dev *dev = rx->peer->dev;
	struct mu_rx_packet rxp;
	struct mu_packet *packet = &rxp.packet;
	enum mu_reason reason;
	struct mu_qp *qp;

	mu_stat_add(dev, MU_STAT_RECEIVED_PACKETS, 1);
	reason = mu_frame_read(packet, header, size);
	if (unlikely(reason))
		return reason;
	trace_mu_packet_in(&dev->ibdev, packet->opcode, packet->dest_qpn, packet->psn, packet->len);

	qp = mu_qp_find(dev, packet->dest_qpn);
	if (unlikely(!qp || !mu_qp_is_reliable(qp) || !mu_packet_suits(packet, qp))) {
		mu_report_rx_drop(dev, MU_REASON_NO_QP, &rx->back.to, packet->dest_qpn);
		return MU_REASON_NONE;
	}
	if (unlikely(!mu_rxp_map(&rxp, rx->skb, offset + size - packet->len)))
		return MU_REASON_HOST_CONGESTED;

	if (qp != rx->qp) {
		mu_ext_rx_finish_qp(rx);
		rx->qp = qp;
		mu_hello_touch(rx->peer);
	}
	rx->bytes += size;
	rxp.via = (struct mu_via){ &mu_ext_xmit, rx->path };
	rxp.sgid = &rx->back.to;
	rxp.dsack = header->flags & MU_FRAME_DUPLICATE;
	rxp.rnr_release = header->flags & MU_FRAME_READY;
	if (header->flags & MU_FRAME_ACKED)
		mu_ext_rx_acked(rx, packet, header->acked);
	mu_ext_rx_deliver(rx, &rxp, header->path_mtu);
	return MU_REASON_NONE;
}

static bool mu_dev_takes_frames(const struct mu_dev *dev)
{
	return READ_ONCE(dev->use_extended) && READ_ONCE(dev->port_up);
}

/* @peer is NULL, and the hello is ignored, unless a QP is or was connected to the sender. */
static enum mu_reason mu_ext_rx_hello(struct mu_ext_rx *rx, struct mu_peer *peer, u32 offset,
				      u32 size)
{
	struct mu_hello hello;

	if (size < sizeof(hello) || skb_copy_bits(rx->skb, offset, &hello, sizeof(hello)) ||
	    !hello.token || hello.newest_version < MU_FRAME_VERSION)
		return MU_REASON_MALFORMED;

	if (peer && mu_dev_takes_frames(peer->dev))
		mu_hello_receive(peer, &hello, size, &rx->back);
	return MU_REASON_NONE;
}

/* Handles a corrupt frame (@kind 0) or an unknown token. Drops count on the addressed device. */
static void mu_ext_rx_unknown(struct mu_ext_rx *rx, u8 kind, u32 offset, u32 size)
{
	const struct mu_gid *own = mu_gid_find(rx->net->net_cookie, rx->back.oif,
					       (union ib_gid *)&rx->back.from);
	enum mu_reason reason = kind ? MU_REASON_WRONG_PEER : MU_REASON_MALFORMED;

	if (!own)
		return;
	if (kind == MU_FRAME_HELLO)
		reason = mu_ext_rx_hello(rx, mu_peer_by_gid(own, &rx->back.to), offset, size);
	if (reason)
		mu_report_rx_drop(own->dev, reason, &rx->back.to, 0);
}

static void mu_ext_rx_frame(struct mu_ext_rx *rx, u32 offset, u32 size)
{
	u8 copy[MU_FRAME_MAX_HEADERS] __aligned(8);
	const struct mu_frame_header *header = (void *)copy;
	enum mu_reason reason;

	if (unlikely(size < MU_FRAME_HEADERS ||
		     skb_copy_bits(rx->skb, offset, copy, min_t(u32, size, sizeof(copy))) ||
		     header->version != MU_FRAME_VERSION ||
		     (header->kind != MU_FRAME_HELLO && header->kind != MU_FRAME_PACKET))) {
		mu_ext_rx_unknown(rx, 0, offset, size);
		return;
	}
	if (unlikely(!mu_ext_rx_find_peer(rx, header->token))) {
		mu_ext_rx_unknown(rx, header->kind, offset, size);
		return;
	}

	if (unlikely(header->kind == MU_FRAME_HELLO))
		reason = mu_ext_rx_hello(rx, rx->peer, offset, size);
	else if (likely(mu_dev_takes_frames(rx->peer->dev)))
		reason = mu_ext_rx_packet(rx, header, offset, size);
	else
		reason = MU_REASON_PORT_DOWN;
	if (unlikely(reason))
		mu_report_rx_drop(rx->peer->dev, reason, &rx->back.to, 0);
}

/* There is no ICRC, so the UDP checksum is not optional. */
static bool mu_ext_rx_is_intact(struct sk_buff *skb)
{
	if (!udp_hdr(skb)->check && !skb_is_gso(skb) && skb->ip_summed != CHECKSUM_PARTIAL)
		return false;
	return !udp_lib_checksum_complete(skb);
}

static void mu_ext_rx_skb(struct mu_ext_rx *rx, struct sk_buff *skb)
{
	u32 offset = 0, size = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	struct mu_path_ends *back = &rx->back;

	rx->skb = skb;
	back->oif = mu_skb_is_ipv4(skb) ? skb->skb_iif : IP6CB(skb)->iif;
	mu_skb_addresses(skb, &back->to, &back->from);
	if (unlikely(ipv6_addr_v4mapped(&back->to) != mu_skb_is_ipv4(skb) ||
		     ipv6_addr_v4mapped(&back->from) != mu_skb_is_ipv4(skb)))
		return;
	if (unlikely(!mu_ext_rx_is_intact(skb))) {
		mu_ext_rx_unknown(rx, 0, 0, 0);
		return;
	}

	do {
		mu_ext_rx_frame(rx, offset, min(size, skb->len - offset));
		offset += size;
	} while (offset < skb->len);
	mu_ext_rx_finish_peer(rx);
}

static bool mu_ext_rx_pending(struct sock *sk)
{
	return !skb_queue_empty_lockless(&sk->sk_receive_queue) ||
	       !skb_queue_empty_lockless(&udp_sk(sk)->reader_queue);
}

/* Receives a run of skbs from @sk, which share one ACK. Return: whether more are queued. */
bool mu_ext_rx_poll(struct sock *sk)
{
	struct mu_ext_rx rx = { .net = sock_net(sk) };
	int offset = 0, err;

	if (!mu_ext_rx_pending(sk))
		return false;

	mu_guard_enter();
	do {
		struct sk_buff *skb = __skb_recv_udp(sk, MSG_DONTWAIT, &offset, &err);

		if (!skb)
			break;
		/* UDP has used this field as dev_scratch. */
		skb->dev = NULL;
		rx.spent += MU_PACKET_COST;
		mu_ext_rx_skb(&rx, skb);
		consume_skb(skb);
	} while (rx.spent < MU_DRAIN_BUDGET && mu_ext_rx_pending(sk));
	mu_ext_rx_finish_qp(&rx);
	mu_guard_exit();
	return mu_ext_rx_pending(sk);
}
