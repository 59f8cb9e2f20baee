// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RoCEv2 receive path, which checks and delivers each packet in the softirq. */
#include <net/ip.h>
#include <net/ipv6.h>

#include "compat.h"
#include "core/guard.h"
#include "diag/report.h"
#include "engine/progress.h"
#include "engine/target.h"
#include "trace.h"
#include "wire/conn.h"
#include "wire/mcast.h"
#include "wire/roce/roce.h"

/* Each VRF has its own socket. */
static struct mu_scope mu_skb_scope(const struct sock *sk, struct sk_buff *skb)
{
	return (struct mu_scope){
		.net_cookie = sock_net(sk)->net_cookie,
		.vrf = sk->sk_bound_dev_if,
		.ifindex = mu_skb_is_ipv4(skb) ? inet_sdif(skb) ?: inet_iif(skb) : IP6CB(skb)->iif,
	};
}

/* Verifies the ICRC. skb->data points at the payload. */
static bool mu_roce_rx_icrc_ok(const struct mu_rx_packet *rxp, const struct sk_buff *skb)
{
	const u8 *rest = skb_transport_header(skb) + IB_UDP_BYTES + IB_BTH_BYTES;
	u32 crc = mu_icrc_begin(skb_network_header(skb), mu_ip_size(mu_skb_is_ipv4(skb)));
	const struct mu_seg *seg = &rxp->segs[1];
	u32 left = rxp->packet.len, pad = -left & 3;
	u8 trailer[3 + IB_ICRC_BYTES];
	__le32 icrc;

	if (skb->data != rest)
		crc = mu_icrc_add(crc, rest, skb->data - rest);
	for (; left; left -= seg->len, seg++)
		crc = mu_icrc_add(crc, mu_seg_address(seg), seg->len);

	if (skb_copy_bits(skb, rxp->packet.len, trailer, pad + IB_ICRC_BYTES))
		return false;
	if (pad)
		crc = mu_icrc_add(crc, trailer, pad);
	icrc = get_unaligned((__le32 *)(trailer + pad));
	if (likely(mu_icrc_end(crc) == icrc))
		return true;

	/* rxe takes a FLUSH's headers for its payload too, and so sums them twice. */
	rest -= IB_BTH_BYTES;
	return rxp->packet.opcode == IB_OPCODE_RC_FLUSH &&
	       mu_icrc_end(mu_icrc_add(crc, rest, skb->data - rest)) == icrc;
}

static void mu_roce_rx_datagram(struct mu_qp *qp, const struct mu_rx_packet *rxp,
				const struct sk_buff *skb, const struct mu_gid *to)
{
	size_t ip_size = mu_ip_size(mu_skb_is_ipv4(skb));
	struct mu_seg payload[MU_PAYLOAD_SEGS];
	struct mu_datagram datagram = {
		.request = &rxp->packet.request,
		.payload = payload,
		.src_qpn = rxp->packet.src_qpn,
		.qkey = rxp->packet.qkey,
		.vlan_id = to->vlan_id,
		.ipv4 = mu_skb_is_ipv4(skb),
	};

	/* Copying consumes the segments, and a multicast needs them again for the next QP. */
	memcpy(payload, &rxp->segs[1], sizeof(payload));
	memcpy((void *)(&datagram.header + 1) - ip_size, skb_network_header(skb), ip_size);
	mu_target_datagram(qp, &datagram);
}

/* Delivers a datagram to each attached QP. Return: false if it is not for a joined group. */
static bool mu_roce_rx_multicast(const struct mu_rx_packet *rxp, const struct sk_buff *skb,
				 const union ib_gid *address, const struct mu_gid *to)
{
	bool joined = false;
	int i;

	if (rxp->packet.dest_qpn != IB_MULTICAST_QPN || !(rxp->packet.flags & MU_PACKET_DETH))
		return false;

	for (; to; to = mu_gid_next_on_netdev(to->net_cookie, to->ifindex, to)) {
		const struct mu_mcast_group *group;

		group = mu_mcast_find(to->dev, to->net_cookie, address);
		joined |= !!group;
		for (i = 0; group && i < MU_MAX_MCAST_QPS; i++) {
			/* Pairs with the release in mu_mcast_add(). */
			struct mu_qp *qp = READ_ONCE(group->qps[i]);

			if (qp && mu_gid_serves(to, qp->home))
				mu_roce_rx_datagram(qp, rxp, skb, to);
		}
	}
	return joined;
}

/* Checks both IP addresses against the connection. The peer may use any UDP source port. */
static bool mu_roce_rx_is_from_peer(const struct mu_qp *qp, const void *sgid,
				    const struct mu_gid *to)
{
	const struct mu_gid *own = mu_qp_source(qp);

	return qp->conn && mu_gid_equal(qp->attrs.av.dgid, sgid) && own &&
	       mu_gid_is_at(own, &to->gid, mu_gid_scope(to));
}

static void mu_roce_rx_cnp(struct mu_qp *qp, const struct mu_rx_packet *rxp,
			   const struct mu_gid *to)
{
	spin_lock(&qp->tx.lock);
	spin_lock(&qp->rx.lock);
	if (mu_roce_rx_is_from_peer(qp, rxp->sgid, to) && mu_packet_is_from_peer(qp, &rxp->packet))
		mu_cnp_receive(qp);
	else
		mu_rxp_drop(qp, &rxp->packet, rxp->sgid, MU_REASON_WRONG_PEER);
	spin_unlock(&qp->rx.lock);
	spin_unlock(&qp->tx.lock);
}

/* Delivers an RC or UC packet. Return: true if the QP's send queue should be run. */
static bool mu_roce_rx_connected(struct mu_qp *qp, struct mu_rx_packet *rxp,
				 const struct mu_gid *to, bool marked)
{
	bool response = rxp->packet.flags & MU_PACKET_RESPONSE, taken;
	u32 spent = 0;

	if (unlikely(rxp->packet.flags & MU_PACKET_CNP)) {
		mu_roce_rx_cnp(qp, rxp, to);
		return false;
	}

	spin_lock(mu_rxp_lock(qp, rxp));
	taken = mu_conn_receive(qp, rxp, mu_roce_rx_is_from_peer(qp, rxp->sgid, to), &spent);
	if (unlikely(marked) && taken)
		mu_cnp_on_mark(qp, &rxp->packet);
	if (taken && !response)
		mu_ack_flush(qp);
	spin_unlock(mu_rxp_lock(qp, rxp));
	return taken && response;
}

static enum mu_reason mu_roce_rx_check(struct mu_rx_packet *rxp, struct sk_buff *skb,
				       const struct mu_gid *to, int ifindex)
{
	enum mu_reason reason;

	if (unlikely(!READ_ONCE(to->dev->port_up)))
		return MU_REASON_PORT_DOWN;
	/* Linux accepts any local address on any netdev (the weak host model). */
	if (unlikely(to->strong) && ifindex != to->ifindex && !(skb->dev->flags & IFF_LOOPBACK) &&
	    skb->pkt_type != PACKET_LOOPBACK)
		return MU_REASON_WRONG_ADDRESS;
	/* RoCEv2 has no IP options and no extension headers. */
	if (unlikely(skb_network_header_len(skb) != mu_ip_size(mu_skb_is_ipv4(skb))))
		return MU_REASON_MALFORMED;

	__skb_pull(skb, sizeof(struct udphdr));
	if (unlikely(!pskb_may_pull(skb, min_t(u32, skb->len, MU_MAX_HEADERS))))
		return MU_REASON_HOST_CONGESTED;
	reason = mu_packet_read(&rxp->packet, skb->data, skb->len);
	if (unlikely(reason))
		return reason;

	__skb_pull(skb, mu_packet_header_size(mu_packet_bth_opcode(&rxp->packet)));
	if (unlikely(!mu_rxp_map(rxp, skb)))
		return MU_REASON_HOST_CONGESTED;
	return mu_roce_rx_icrc_ok(rxp, skb) ? MU_REASON_NONE : MU_REASON_ICRC;
}

/* Reports a packet that matches no GID on the device of the receiving netdev, if it has one. */
static void mu_roce_rx_drop_stray(const struct sk_buff *skb, struct mu_scope scope,
				  enum mu_reason reason)
{
	const struct mu_gid *any = mu_gid_next_on_netdev(scope.net_cookie, scope.ifindex, NULL);
	struct in6_addr from, to;

	mu_skb_addresses(skb, &from, &to);
	if (any)
		mu_report_rx_drop(any->dev, reason, &from, 0);
}

/* Return: the GID for @address, or for multicast the first GID of the receiving netdev, or NULL. */
static const struct mu_gid *mu_roce_rx_find_gid(const struct sk_buff *skb, struct mu_scope scope,
						const union ib_gid *address)
{
	const __be32 *qpn;
	__be32 copy;

	if (unlikely(mu_gid_is_ipv4(address) != mu_skb_is_ipv4(skb)))
		return NULL;
	if (unlikely(mu_gid_is_multicast(address)))
		return mu_gid_next_on_netdev(scope.net_cookie, scope.ifindex, NULL);

	/* The destination QP is in the BTH's second word. */
	qpn = skb_header_pointer(skb, IB_UDP_BYTES + sizeof(copy), sizeof(copy), &copy);
	return mu_gid_find(scope, address, qpn ? get_unaligned_be32(qpn) & MU_QPN_MASK : 0);
}

/* Return: the QP whose send queue should be run, or NULL. */
static struct mu_qp *mu_roce_rx_deliver(struct mu_rx_packet *rxp, struct sk_buff *skb,
					struct mu_scope scope)
{
	const struct mu_packet *packet = &rxp->packet;
	struct in6_addr from, address;
	const struct mu_gid *to;
	enum mu_reason reason;
	struct mu_qp *qp;

	mu_skb_addresses(skb, &from, &address);
	to = mu_roce_rx_find_gid(skb, scope, (union ib_gid *)&address);
	if (unlikely(!to)) {
		mu_roce_rx_drop_stray(skb, scope, MU_REASON_WRONG_ADDRESS);
		return NULL;
	}

	mu_stat_add(to->dev, MU_STAT_RECEIVED_PACKETS, 1);
	reason = mu_roce_rx_check(rxp, skb, to, scope.ifindex);
	if (unlikely(reason)) {
		mu_report_rx_drop(to->dev, reason, &from, 0);
		return NULL;
	}
	trace_mu_packet_in(&to->dev->ibdev, mu_packet_bth_opcode(packet), packet->dest_qpn,
			   packet->psn, packet->len);

	if (unlikely(mu_gid_is_multicast(&address))) {
		if (!mu_roce_rx_multicast(rxp, skb, (union ib_gid *)&address, to))
			mu_report_rx_drop(to->dev, MU_REASON_NO_QP, &from, packet->dest_qpn);
		return NULL;
	}

	qp = mu_qp_find(to->dev, packet->dest_qpn);
	if (unlikely(!qp || !mu_packet_suits(packet, qp) || !mu_gid_serves(to, qp->home))) {
		mu_report_rx_drop(to->dev, MU_REASON_NO_QP, &from, packet->dest_qpn);
		return NULL;
	}

	if (!mu_qp_is_datagram(qp)) {
		rxp->packet.src_qpn = mu_roce_get_src_qpn(skb);
		rxp->sgid = &from;
		return mu_roce_rx_connected(qp, rxp, to, mu_skb_is_marked(skb)) ? qp : NULL;
	}
	mu_roce_rx_datagram(qp, rxp, skb, to);
	return NULL;
}

/* The UDP socket's encap_rcv hook. skb->data points at the UDP header. */
int mu_roce_rx(struct sock *sk, struct sk_buff *skb)
{
	struct mu_rx_packet rxp;
	struct mu_qp *qp;

	/*
	 * Packets are sent under a QP's lock, so receiving one inside that call could deadlock.
	 * Virtual netdevs defer delivery until softirqs are enabled, but nothing guarantees it.
	 */
	if (unlikely(mu_guard_held())) {
		mu_roce_rx_drop_stray(skb, mu_skb_scope(sk, skb), MU_REASON_HOST_REFUSED);
		kfree_skb(skb);
		return 0;
	}

	rxp.via = (struct mu_via){ &mu_roce_xmit };
	rxp.dsack = false;
	rxp.rnr_release = true;
	mu_guard_enter();
	mu_macroflows_plug();
	qp = mu_roce_rx_deliver(&rxp, skb, mu_skb_scope(sk, skb));
	if (qp)
		mu_progress_acked(qp, MU_ACK_SECTIONS);
	mu_macroflows_unplug();
	mu_guard_exit();
	consume_skb(skb);
	return 0;
}
