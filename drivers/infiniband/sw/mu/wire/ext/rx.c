// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Frames are checked and delivered, in a softirq. */
#include <net/udp.h>

#include "core/guard.h"
#include "engine/progress.h"
#include "diag/report.h"
#include "trace.h"
#include "wire/conn.h"
#include "wire/ext/hello.h"
#include "wire/ext/rx.h"
#include "wire/ext/peer.h"
#include "wire/roce/source.h"

/* A batch ends at MU_DRAIN_BUDGET, but a train of READs or ACKs could go far beyond. */
#define MU_INTAKE_MAX	SZ_1M

/* What one frame leaves to the next, which is most likely alike. */
struct mu_intake {
	struct net *net;
	struct sk_buff *skb;
	struct mu_track_ends back;
	u32 spent;

	struct mu_peer *peer;
	u8 track;
	u32 bytes;

	struct mu_qp *qp;
	bool has_acked;
	__be32 acked;
	bool flush;	/* its responder may owe an ACK */
	bool pump;	/* its requester may be able to go on */
};

static void mu_intake_leave_qp(struct mu_intake *intake)
{
	struct mu_qp *qp = intake->qp;

	if (intake->flush) {
		spin_lock(&qp->rx.lock);
		if (qp->attrs.wire)
			mu_ack_flush(qp);
		spin_unlock(&qp->rx.lock);
	}
	if (intake->pump) {
		unsigned int most = intake->spent > MU_INTAKE_MAX ? 1 : MU_ANSWER_SECTIONS;

		intake->spent += mu_progress_answered(qp, most) * MU_CHUNK;
	}

	intake->qp = NULL;
	intake->has_acked = false;
	intake->flush = false;
	intake->pump = false;
}

static void mu_intake_leave_peer(struct mu_intake *intake)
{
	if (intake->bytes && intake->track != MU_TRACK_OTHER)
		atomic64_add(intake->bytes, &intake->peer->tracks[intake->track].received_bytes);
	intake->bytes = 0;
	intake->peer = NULL;
}

static bool mu_intake_find_peer(struct mu_intake *intake, __be64 token)
{
	struct mu_peer *peer = intake->peer;
	const struct mu_rail *rail;

	if (peer && peer->own_token == token)
		return true;

	mu_intake_leave_peer(intake);
	peer = mu_peer_by_token(token);
	rail = peer ? mu_rail_of(peer->dev, 0) : NULL;
	if (!rail || !net_eq(dev_net(rail->ndev), intake->net))
		return false;

	spin_lock(&peer->lock);
	intake->track = mu_track_find(peer, &intake->back);
	spin_unlock(&peer->lock);
	intake->peer = peer;
	return true;
}

/* Either of the QP's locks is held. */
static bool mu_intake_admit(const struct mu_intake *intake, const struct mu_arrival *arrival)
{
	const struct mu_wire *wire = intake->qp->attrs.wire;

	return mu_arrival_admit(intake->qp, &arrival->packet, &intake->back.to,
				wire && wire->peer == intake->peer);
}

static void mu_intake_answer(struct mu_intake *intake, struct mu_arrival *arrival)
{
	struct mu_qp *qp = intake->qp;

	spin_lock(&qp->tx.lock);
	if (mu_intake_admit(intake, arrival)) {
		mu_arrival_count(arrival, qp);
		mu_requester_receive(qp, arrival);
		intake->pump = true;
		intake->spent += arrival->packet.len;
	}
	spin_unlock(&qp->tx.lock);
}

/* It goes ahead of the request that it rides on, so a send completes before its reply. */
static void mu_intake_acked(struct mu_intake *intake, const struct mu_packet *packet, __be32 acked)
{
	struct mu_qp *qp = intake->qp;

	if (intake->has_acked && intake->acked == acked)
		return;

	spin_lock(&qp->tx.lock);
	if (mu_qp_is_sending(qp) && qp->attrs.wire && qp->attrs.wire->peer == intake->peer &&
	    mu_packet_is_from_peer(qp, packet)) {
		intake->has_acked = true;
		intake->acked = acked;
		intake->pump |= mu_requester_acked(qp, ntohl(acked) & MU_PSN_MASK);
	}
	spin_unlock(&qp->tx.lock);
}

static void mu_intake_request(struct mu_intake *intake, struct mu_arrival *arrival)
{
	struct mu_qp *qp = intake->qp;

	spin_lock(&qp->rx.lock);
	if (mu_intake_admit(intake, arrival)) {
		mu_arrival_count(arrival, qp);
		intake->spent += mu_responder_receive(qp, arrival, intake->spent > MU_INTAKE_MAX);
		intake->flush = qp->attrs.wire->responder.acks.due;
	}
	spin_unlock(&qp->rx.lock);
}

/* @header is a copy of the frame's first bytes. Return: a fault to report, or 0. */
static enum mu_reason mu_intake_packet(struct mu_intake *intake,
				       const struct mu_frame_header *header, u32 offset, u32 size)
{
	struct mu_dev *dev = intake->peer->dev;
	struct mu_arrival arrival;
	struct mu_packet *packet = &arrival.packet;
	enum mu_reason reason;
	struct mu_qp *qp;

	mu_count(dev, MU_COUNT_RECEIVED_PACKETS, 1);
	reason = mu_frame_read(packet, header, size);
	if (unlikely(reason))
		return reason;
	trace_mu_packet_in(&dev->ibdev, packet->opcode, packet->dest_qpn, packet->psn, packet->len);

	qp = mu_qp_find(dev, packet->dest_qpn);
	if (unlikely(!qp || !mu_qp_is_reliable(qp) || !mu_packet_suits(packet, qp))) {
		mu_report_stray(dev, MU_REASON_NO_QP, &intake->back.to, packet->dest_qpn);
		return MU_REASON_NONE;
	}
	if (unlikely(!mu_arrival_map(&arrival, intake->skb, offset + size - packet->len)))
		return MU_REASON_HOST_CONGESTED;

	if (qp != intake->qp) {
		mu_intake_leave_qp(intake);
		intake->qp = qp;
		mu_hello_touch(intake->peer);
	}
	intake->bytes += size;
	packet->src_qpn = mu_source_of_frame(header);
	arrival.track = intake->track;
	arrival.frame_flags = header->flags;
	arrival.path_mtu = header->path_mtu;
	if (header->flags & MU_FRAME_ACKED)
		mu_intake_acked(intake, packet, header->acked);
	if (packet->flags & MU_PACKET_RESPONSE)
		mu_intake_answer(intake, &arrival);
	else
		mu_intake_request(intake, &arrival);
	return MU_REASON_NONE;
}

static bool mu_dev_takes_frames(const struct mu_dev *dev)
{
	return READ_ONCE(dev->use_extended) && READ_ONCE(dev->port_up);
}

/* Only one to whom a QP is or was connected gets an answer. */
static enum mu_reason mu_intake_hello(struct mu_intake *intake, struct mu_peer *peer, u32 offset,
				      u32 size)
{
	struct mu_hello hello;

	if (size < sizeof(hello) || skb_copy_bits(intake->skb, offset, &hello, sizeof(hello)) ||
	    !hello.token || hello.newest_version < MU_FRAME_VERSION)
		return MU_REASON_MALFORMED;

	if (peer && mu_dev_takes_frames(peer->dev))
		mu_hello_receive(peer, &hello, size, &intake->back);
	return MU_REASON_NONE;
}

/* A frame with no good token is counted on the device that has its address, if any. */
static void mu_intake_stranger(struct mu_intake *intake, u8 kind, u32 offset, u32 size)
{
	const struct mu_gid *own = mu_gid_find(intake->net->net_cookie, intake->back.oif,
					       (union ib_gid *)&intake->back.from);
	enum mu_reason reason = kind ? MU_REASON_WRONG_PEER : MU_REASON_MALFORMED;

	if (!own)
		return;
	if (kind == MU_FRAME_HELLO)
		reason = mu_intake_hello(intake, mu_peer_by_gid(own, &intake->back.to), offset,
					 size);
	if (reason)
		mu_report_stray(own->dev, reason, &intake->back.to, 0);
}

static void mu_intake_frame(struct mu_intake *intake, u32 offset, u32 size)
{
	u8 copy[MU_FRAME_MAX_HEADERS] __aligned(8);
	const struct mu_frame_header *header = (void *)copy;
	enum mu_reason reason;

	if (unlikely(size < MU_FRAME_HEADERS ||
		     skb_copy_bits(intake->skb, offset, copy, min_t(u32, size, sizeof(copy))) ||
		     header->version != MU_FRAME_VERSION ||
		     (header->kind != MU_FRAME_HELLO && header->kind != MU_FRAME_PACKET))) {
		mu_intake_stranger(intake, 0, offset, size);
		return;
	}
	if (unlikely(!mu_intake_find_peer(intake, header->token))) {
		mu_intake_stranger(intake, header->kind, offset, size);
		return;
	}

	if (unlikely(header->kind == MU_FRAME_HELLO))
		reason = mu_intake_hello(intake, intake->peer, offset, size);
	else if (likely(mu_dev_takes_frames(intake->peer->dev)))
		reason = mu_intake_packet(intake, header, offset, size);
	else
		reason = MU_REASON_PORT_DOWN;
	if (unlikely(reason))
		mu_report_stray(intake->peer->dev, reason, &intake->back.to, 0);
}

/* There is no ICRC, so the UDP checksum is not optional. */
static bool mu_intake_is_intact(struct sk_buff *skb)
{
	if (!udp_hdr(skb)->check && !skb_is_gso(skb) && skb->ip_summed != CHECKSUM_PARTIAL)
		return false;
	return !udp_lib_checksum_complete(skb);
}

static void mu_intake_train(struct mu_intake *intake, struct sk_buff *skb)
{
	u32 offset = 0, size = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len;
	struct mu_track_ends *back = &intake->back;

	intake->skb = skb;
	back->oif = mu_skb_is_ipv4(skb) ? skb->skb_iif : IP6CB(skb)->iif;
	mu_skb_addresses(skb, &back->to, &back->from);
	if (unlikely(ipv6_addr_v4mapped(&back->to) != mu_skb_is_ipv4(skb) ||
		     ipv6_addr_v4mapped(&back->from) != mu_skb_is_ipv4(skb)))
		return;
	if (unlikely(!mu_intake_is_intact(skb))) {
		mu_intake_stranger(intake, 0, 0, 0);
		return;
	}

	do {
		mu_intake_frame(intake, offset, min(size, skb->len - offset));
		offset += size;
	} while (offset < skb->len);
	mu_intake_leave_peer(intake);
}

static bool mu_intake_waits(struct sock *sk)
{
	return !skb_queue_empty_lockless(&sk->sk_receive_queue) ||
	       !skb_queue_empty_lockless(&udp_sk(sk)->reader_queue);
}

/* Takes a batch of trains from @sk, which share their ACK. Return: whether more wait. */
bool mu_intake(struct sock *sk)
{
	struct mu_intake intake = { .net = sock_net(sk) };
	int offset = 0, err;

	if (!mu_intake_waits(sk))
		return false;

	mu_guard_enter();
	do {
		struct sk_buff *skb = __skb_recv_udp(sk, MSG_DONTWAIT, &offset, &err);

		if (!skb)
			break;
		/* The socket has used it for notes of its own. */
		skb->dev = NULL;
		intake.spent += MU_PACKET_COST;
		mu_intake_train(&intake, skb);
		consume_skb(skb);
	} while (intake.spent < MU_DRAIN_BUDGET && mu_intake_waits(sk));
	mu_intake_leave_qp(&intake);
	mu_guard_exit();
	return mu_intake_waits(sk);
}
