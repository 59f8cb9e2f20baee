// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The first half of the receive path, which checks frames and gathers fragments, in a NAPI poll. */
#include <net/ip.h>
#include <net/udp.h>

#include "diag/report.h"
#include "wire/ext/rx.h"

/* No sender puts more packets in one skb, and more would keep the softirq too long. */
#define MU_SKB_PACKETS	(4 * MU_RC_MAX_WQES)

/* Return: the skb's bytes at @offset, with their number in *@len. Offsets must not decrease. */
static const u8 *mu_ext_rx_block(struct mu_ext_rx *rx, u32 offset, u32 *len)
{
	if (unlikely(offset >= rx->block_to)) {
		rx->block_from = offset;
		rx->block_to = offset + skb_seq_read(offset, &rx->block, &rx->reader);
	}
	*len = rx->block_to - offset;
	return rx->block + (offset - rx->block_from);
}

/* Return: the @len bytes at @offset, which are copied to @buffer if necessary; or NULL. */
static const void *mu_ext_rx_peek(struct mu_ext_rx *rx, u32 offset, u32 len, void *buffer)
{
	u32 contiguous;
	const u8 *data = mu_ext_rx_block(rx, offset, &contiguous);

	if (likely(len <= contiguous))
		return data;
	return skb_copy_bits(rx->skb, offset, buffer, len) ? NULL : buffer;
}

static void mu_ext_rx_finish_peer(struct mu_ext_rx *rx)
{
	mu_ext_rx_deliver(rx);
	if (rx->frames) {
		mu_stat_add(rx->peer->dev, MU_STAT_RECEIVED_PACKETS, rx->frames);
		if (rx->path != MU_PATH_OTHER)
			atomic64_add(rx->bytes, &rx->peer->paths[rx->path].received_bytes);
	}
	rx->bytes = 0;
	rx->frames = 0;
	rx->peer = NULL;
}

/* What is for a tunnel's address must have come through the tunnel, which authenticates it. */
static bool mu_ext_rx_may_reach(const struct mu_ext_rx *rx, const struct mu_peer *peer)
{
	return likely(!peer->tunnel) || rx->scope.ifindex == peer->ifindex || rx->looped;
}

/* Finds the peer and path of @frame, and passes on the marks that a packet frame reports. */
static bool mu_ext_rx_find_peer(struct mu_ext_rx *rx, const struct mu_packet_frame *frame)
{
	struct mu_peer *peer = mu_peer_by_token(frame->header.token);

	if (!peer || peer->net_cookie != rx->scope.net_cookie || !mu_ext_rx_may_reach(rx, peer))
		return false;

	spin_lock(&peer->lock);
	rx->path = mu_path_find(peer, &rx->back);
	if (frame->header.kind == MU_FRAME_PACKET && rx->path != MU_PATH_OTHER)
		mu_path_marks_echoed(peer, rx->path, ntohs(frame->marks));
	spin_unlock(&peer->lock);
	rx->peer = peer;
	return true;
}

/* Adds the @len bytes at @offset to the gathered payload. Return: false if they have no room. */
static bool mu_ext_rx_gather(struct mu_ext_rx *rx, u32 offset, u32 len)
{
	while (len) {
		u32 part;
		const u8 *data = mu_ext_rx_block(rx, offset, &part);

		if (unlikely(!part || rx->seg == rx->segs + MU_RX_SEGS))
			return false;
		part = min(part, len);
		*rx->seg++ = mu_seg_linear(data, part);
		offset += part;
		len -= part;
	}
	return true;
}

/* Return: whether @fragment continues those that have been gathered. */
static bool mu_ext_rx_continues(struct mu_ext_rx *rx, const struct mu_fragment *fragment)
{
	u32 len = ntohs(fragment->len);

	return rx->seg && mu_fragment_offset(fragment) == rx->part.to &&
	       rx->part.to + len <= MU_PACKET_MAX && len &&
	       (mu_fragment_is_last(fragment) || IS_ALIGNED(len, MU_FRAGMENT_ALIGN)) &&
	       rx->seg + MAX_SKB_FRAGS < rx->segs + MU_RX_SEGS &&
	       mu_packet_repeats(&rx->rxp.packet, fragment->bth);
}

/* Begins to gather a packet at @fragment. Return: why to drop the fragment, or 0. */
static enum mu_reason mu_ext_rx_begin(struct mu_ext_rx *rx, const struct mu_fragment *fragment)
{
	u8 path_mtu = rx->frame.header.path_mtu;
	enum mu_reason reason;

	mu_ext_rx_deliver(rx);
	reason = mu_fragment_read(&rx->rxp.packet, fragment);
	if (unlikely(reason))
		return reason;
	if (unlikely(path_mtu < IB_MTU_256 || path_mtu > IB_MTU_4096 ||
		     ++rx->packets > MU_SKB_PACKETS))
		return MU_REASON_MALFORMED;

	rx->part = (struct mu_packet_part){
		.from = mu_fragment_offset(fragment),
		.to = mu_fragment_offset(fragment),
		.mtu = ib_mtu_enum_to_int(path_mtu),
	};
	rx->rxp.segs = &rx->segs[1];
	rx->seg = &rx->segs[2];
	return MU_REASON_NONE;
}

/* Takes the fragments between @offset and @end. Return: an error for the caller to report, or 0. */
static enum mu_reason mu_ext_rx_fragments(struct mu_ext_rx *rx, u32 offset, u32 end)
{
	while (offset + MU_FRAGMENT_MIN_HEADERS <= end) {
		u8 buffer[MU_FRAGMENT_MAX_HEADERS];
		const struct mu_fragment *fragment;
		enum mu_reason reason;
		u32 len;

		fragment = mu_ext_rx_peek(rx, offset, min_t(u32, end - offset, sizeof(buffer)),
					  buffer);
		if (unlikely(!fragment))
			return MU_REASON_MALFORMED;
		if (!(fragment->offset & htons(MU_FRAGMENT_PRESENT)))
			break;

		len = ntohs(fragment->len);
		offset += mu_fragment_size(fragment->bth[0]);
		if (unlikely(offset + len > end))
			return MU_REASON_MALFORMED;
		reason = mu_ext_rx_continues(rx, fragment) ? 0 : mu_ext_rx_begin(rx, fragment);
		if (unlikely(reason))
			return reason;
		if (unlikely(!mu_ext_rx_gather(rx, offset, len))) {
			rx->seg = NULL;
			return MU_REASON_HOST_CONGESTED;
		}

		rx->part.to += len;
		rx->part.last = mu_fragment_is_last(fragment);
		if (rx->part.last)
			mu_ext_rx_deliver(rx);
		offset += ALIGN(len, MU_FRAGMENT_ALIGN);
	}
	return MU_REASON_NONE;
}

static bool mu_peer_takes_frames(const struct mu_peer *peer)
{
	return mu_peer_is_enabled(peer) && READ_ONCE(peer->dev->port_up);
}

/* @peer is NULL, and the hello is ignored, unless a QP is or was connected to the sender. */
static enum mu_reason mu_ext_rx_hello(struct mu_ext_rx *rx, struct mu_peer *peer, u32 offset,
				      u32 size)
{
	struct mu_hello hello;

	if (size < sizeof(hello) || skb_copy_bits(rx->skb, offset, &hello, sizeof(hello)) ||
	    !hello.token || !hello.packet_version)
		return MU_REASON_MALFORMED;

	/* A host with another version gets no echo, and so both keep to the standard wire. */
	if (peer && hello.packet_version == MU_FRAME_VERSION && mu_peer_takes_frames(peer) &&
	    mu_ext_rx_may_reach(rx, peer))
		mu_hello_receive(peer, &hello, size, &rx->back);
	return MU_REASON_NONE;
}

/* Handles a corrupt frame (@kind 0) or an unknown token. Drops count on the addressed device. */
static void mu_ext_rx_unknown(struct mu_ext_rx *rx, u8 kind, u32 offset, u32 size)
{
	const struct mu_gid *own = mu_gid_find(rx->scope, (union ib_gid *)&rx->back.from, 0);
	enum mu_reason reason = kind ? MU_REASON_WRONG_PEER : MU_REASON_MALFORMED;

	if (!own)
		return;
	if (own->tunnel && rx->scope.ifindex != own->ifindex && !rx->looped)
		reason = MU_REASON_WRONG_ADDRESS;
	else if (kind == MU_FRAME_HELLO)
		reason = mu_ext_rx_hello(rx, mu_peer_by_gid(own, &rx->back.to), offset, size);
	if (reason)
		mu_report_rx_drop(own->dev, reason, &rx->back.to, 0);
}

static bool mu_frame_is_known(const struct mu_frame_header *header)
{
	return header->kind == MU_FRAME_HELLO ? header->version == MU_HELLO_VERSION :
						header->kind == MU_FRAME_PACKET &&
						header->version == MU_FRAME_VERSION;
}

/* Handles the header of a frame that differs from the last. Return: whether it has packets. */
static bool mu_ext_rx_header(struct mu_ext_rx *rx, const struct mu_packet_frame *frame, u32 offset,
			     u32 size)
{
	enum mu_reason reason = MU_REASON_PORT_DOWN;

	mu_ext_rx_finish_peer(rx);
	if (unlikely(!frame || !mu_frame_is_known(&frame->header))) {
		mu_ext_rx_unknown(rx, 0, offset, size);
		return false;
	}
	if (unlikely(!mu_ext_rx_find_peer(rx, frame))) {
		mu_ext_rx_unknown(rx, frame->header.kind, offset, size);
		return false;
	}

	if (unlikely(frame->header.kind == MU_FRAME_HELLO)) {
		reason = mu_ext_rx_hello(rx, rx->peer, offset, size);
	} else if (likely(mu_peer_takes_frames(rx->peer))) {
		rx->frame = *frame;
		return true;
	}
	if (reason)
		mu_report_rx_drop(rx->peer->dev, reason, &rx->back.to, 0);
	return false;
}

static void mu_ext_rx_frame(struct mu_ext_rx *rx, u32 offset, u32 size)
{
	const struct mu_packet_frame *frame = NULL;
	struct mu_packet_frame buffer;
	enum mu_reason reason;

	if (likely(size >= sizeof(*frame) + MU_FRAGMENT_MIN_HEADERS))
		frame = mu_ext_rx_peek(rx, offset, sizeof(*frame), &buffer);
	if ((!frame || !rx->frames || memcmp(frame, &rx->frame, sizeof(*frame))) &&
	    !mu_ext_rx_header(rx, frame, offset, size))
		return;

	rx->frames++;
	rx->bytes += size;
	reason = mu_ext_rx_fragments(rx, offset + sizeof(*frame), offset + size);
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
	/* In a VRF, skb_iif names the VRF, and IP_PKTINFO has kept the netdev. */
	back->oif = !mu_skb_is_ipv4(skb) ? IP6CB(skb)->iif :
		    rx->scope.vrf ? PKTINFO_SKB_CB(skb)->ipi_ifindex : skb->skb_iif;
	rx->scope.ifindex = back->oif;
	rx->looped = skb->skb_iif == LOOPBACK_IFINDEX || skb->pkt_type == PACKET_LOOPBACK;
	mu_skb_addresses(skb, &back->to, &back->from);
	if (unlikely(ipv6_addr_v4mapped(&back->to) != mu_skb_is_ipv4(skb) ||
		     ipv6_addr_v4mapped(&back->from) != mu_skb_is_ipv4(skb)))
		return;
	if (unlikely(!mu_ext_rx_is_intact(skb))) {
		mu_ext_rx_unknown(rx, 0, 0, 0);
		return;
	}

	rx->sport = ntohs(udp_hdr(skb)->source);
	rx->marked = mu_skb_is_marked(skb);
	rx->packets = 0;
	rx->block_to = 0;
	/* Without highmem, the pointers from skb_seq_read() stay valid after it has moved on. */
	skb_prepare_seq_read(skb, 0, skb->len, &rx->reader);
	do {
		mu_ext_rx_frame(rx, offset, min(size, skb->len - offset));
		offset += size;
	} while (offset < skb->len);
	skb_abort_seq_read(&rx->reader);
	mu_ext_rx_finish_peer(rx);
}

static bool mu_ext_rx_pending(struct sock *sk)
{
	return !skb_queue_empty_lockless(&sk->sk_receive_queue) ||
	       !skb_queue_empty_lockless(&udp_sk(sk)->reader_queue);
}

/* Receives a run of skbs from @sk, which share one ACK. Return: whether more are queued. */
bool mu_ext_rx_poll(struct mu_ext_rx *rx, struct sock *sk)
{
	int offset = 0, err;

	if (!mu_ext_rx_pending(sk))
		return false;

	rx->scope.net_cookie = sock_net(sk)->net_cookie;
	rx->scope.vrf = sk->sk_bound_dev_if;
	rx->spent = 0;
	mu_guard_enter();
	mu_macroflows_plug();
	do {
		struct sk_buff *skb = __skb_recv_udp(sk, MSG_DONTWAIT, &offset, &err);

		if (!skb)
			break;
		/* UDP has used this field as dev_scratch. */
		skb->dev = NULL;
		rx->spent += MU_PACKET_COST;
		mu_ext_rx_skb(rx, skb);
		consume_skb(skb);
	} while (rx->spent < MU_DRAIN_BUDGET && mu_ext_rx_pending(sk));
	mu_ext_rx_finish_qp(rx);
	mu_macroflows_unplug();
	mu_guard_exit();
	return mu_ext_rx_pending(sk);
}
