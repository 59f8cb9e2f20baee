// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "compat.h"
#include "engine/grh.h"
#include "trace.h"
#include "wire/icrc.h"
#include "wire/sender.h"

/* How often a packet that nobody answers waits for room in our own host. */
#define MU_UNANSWERED_WAITS	200

static struct dst_entry *mu_route_ipv4(const struct mu_sender *sender, int oif)
{
	struct flowi4 flow = {
		.flowi4_oif = oif,
		.flowi4_tos = sender->av.traffic_class & ~INET_ECN_MASK,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = ((const struct in6_addr *)&sender->src->gid)->s6_addr32[3],
		.daddr = ((const struct in6_addr *)sender->av.dgid)->s6_addr32[3],
		.fl4_sport = htons(sender->port),
		.fl4_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct rtable *rt = ip_route_output_key(sender->src->net, &flow);

	if (IS_ERR(rt))
		return NULL;
	if (rt->rt_type != RTN_UNICAST && rt->rt_type != RTN_LOCAL &&
	    rt->rt_type != RTN_MULTICAST) {
		ip_rt_put(rt);
		return NULL;
	}
	return &rt->dst;
}

static struct dst_entry *mu_route_ipv6(const struct mu_sender *sender, int oif)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = *(const struct in6_addr *)&sender->src->gid,
		.daddr = *(const struct in6_addr *)sender->av.dgid,
		.flowlabel = ip6_make_flowinfo(sender->av.traffic_class, 0),
		.fl6_sport = htons(sender->port),
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst;

	if (!IS_REACHABLE(CONFIG_IPV6) || ipv6_addr_any(&flow.daddr))
		return NULL;
	dst = ipv6_stub->ipv6_dst_lookup_flow(sender->src->net, NULL, &flow, NULL);
	return IS_ERR(dst) ? NULL : dst;
}

void mu_sender_open(struct mu_sender *sender, struct mu_qp *qp, const struct mu_av *av,
		    u32 dest_qpn)
{
	struct mu_route route;
	bool ipv4;

	*sender = (struct mu_sender){
		.qp = qp,
		.av = *av,
		.dest_qpn = dest_qpn,
		.port = rdma_get_udp_sport(av->flow_label & IB_GRH_FLOWLABEL_MASK,
					   qp->ibqp.qp_num, dest_qpn),
		.fault = mu_route_find(qp->dev, av, &route),
	};
	if (sender->fault)
		return;

	/* To another host, leave by the GID's netdev, as an adapter would. */
	sender->src = route.src;
	sender->max_payload = route.max_payload;
	ipv4 = mu_gid_is_ipv4(&route.src->gid);
	if (ipv4)
		sender->dst = mu_route_ipv4(sender, route.dst ? 0 : route.src->ifindex);
	else
		sender->dst = mu_route_ipv6(sender, (route.dst ?: route.src)->ifindex);
	if (!sender->dst) {
		sender->fault = MU_REASON_NO_ROUTE;
		return;
	}

	/* Programs copy these two values from examples for InfiniBand. */
	if (av->hop_limit <= 1 && mu_gid_is_multicast(av->dgid))
		sender->av.hop_limit = 1;
	else if (av->hop_limit <= 1)
		sender->av.hop_limit = ipv4 ? ip4_dst_hoplimit(sender->dst) :
					      ip6_dst_hoplimit(sender->dst);
}

void mu_sender_close(struct mu_sender *sender)
{
	dst_release(sender->dst);
}

/* Return: a packet, or NULL, whose payload the caller is to put in @payload. */
struct sk_buff *mu_sender_alloc(const struct mu_sender *sender, const struct mu_packet *packet,
				struct mu_seg *payload)
{
	size_t room = (sender->dst ? LL_RESERVED_SPACE(sender->dst->dev) : 0) +
		      sizeof(struct ipv6hdr) + IB_UDP_BYTES + MU_MAX_HEADERS;
	u32 padded = ALIGN(packet->len, 4);
	struct sk_buff *skb;
	void *data;

	skb = alloc_skb(room + padded + IB_ICRC_BYTES, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	skb_reserve(skb, room);
	data = __skb_put(skb, padded);
	if (padded)
		put_unaligned(0, (u32 *)(data + padded) - 1);
	*payload = mu_seg_linear(data, packet->len);
	return skb;
}

static void mu_sender_wrap(const struct mu_sender *sender, const struct mu_packet *packet,
			   struct sk_buff *skb)
{
	bool ipv4 = mu_gid_is_ipv4(&sender->src->gid);
	size_t ip_size = ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	size_t covered = ip_size + IB_UDP_BYTES + IB_BTH_BYTES;
	struct udphdr *udp;
	u32 crc;

	mu_packet_write(__skb_push(skb, mu_packet_header_size(packet->opcode)), packet);

	/* The ICRC stands in for the UDP checksum, on IPv6 too. */
	udp = __skb_push(skb, sizeof(*udp));
	skb_reset_transport_header(skb);
	*udp = (struct udphdr){
		.source = htons(sender->port),
		.dest = htons(ROCE_V2_UDP_DPORT),
		.len = htons(skb->len + IB_ICRC_BYTES),
	};

	mu_ip_header_build(__skb_push(skb, ip_size), &sender->src->gid, &sender->av,
			   ntohs(udp->len));
	skb_reset_network_header(skb);

	crc = mu_icrc_add(mu_icrc_begin(skb->data, ip_size), skb->data + covered,
			  skb->len - covered);
	put_unaligned(mu_icrc_end(crc), (__le32 *)__skb_put(skb, IB_ICRC_BYTES));
}

static enum mu_reason mu_sender_output(const struct mu_sender *sender, struct sk_buff *skb, u32 len)
{
	struct net *net = sender->src->net;
	int err;

	if (unlikely(len > sender->max_payload || skb->len > dst_mtu(sender->dst))) {
		kfree_skb(skb);
		return MU_REASON_PORT_MTU;
	}

	/* One QP keeps to one transmit queue, whichever CPU sends for it. */
	skb_set_hash(skb, hash_32(sender->port, 32), PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = sender->port % nr_cpu_ids + 1;
#endif
	skb->priority = rt_tos2priority(sender->av.traffic_class);
	skb_dst_set(skb, dst_clone(sender->dst));

	if (mu_gid_is_ipv4(&sender->src->gid))
		err = ip_local_out(net, NULL, skb);
	else
		err = ip6_local_out(net, NULL, skb);

	if (likely(!net_xmit_eval(err)))
		return MU_REASON_NONE;
	if (err > 0 || err == -ENOBUFS || err == -ENOMEM)
		return MU_REASON_HOST_CONGESTED;
	return MU_REASON_HOST_REFUSED;
}

/*
 * Sends and consumes @skb, which may be the NULL that mu_sender_alloc() gave.
 *
 * Return: why our own host dropped the packet, which is recorded; or 0.
 */
enum mu_reason mu_sender_transmit(const struct mu_sender *sender, struct mu_packet *packet,
				  struct sk_buff *skb)
{
	struct mu_qp *qp = sender->qp;
	enum mu_reason reason = sender->fault ?: skb ? MU_REASON_NONE : MU_REASON_HOST_CONGESTED;

	packet->dest_qpn = sender->dest_qpn;
	if (likely(!reason)) {
		trace_mu_packet_out(qp->ibqp.device, packet->opcode, packet->dest_qpn,
				    packet->psn & MU_PSN_MASK, packet->len);
		mu_sender_wrap(sender, packet, skb);
		reason = mu_sender_output(sender, skb, packet->len);
	} else {
		kfree_skb(skb);
	}

	if (unlikely(reason))
		mu_qp_fault(qp, reason);
	else
		mu_count(qp->dev, MU_COUNT_SENT_PACKETS, 1);
	return reason;
}

/*
 * The same, for a packet whose payload is in @payload. It is copied: a page
 * that waited in a qdisc could be read after its region was deregistered.
 */
enum mu_reason mu_sender_send(const struct mu_sender *sender, struct mu_packet *packet,
			      struct mu_seg *payload)
{
	struct mu_seg room;
	struct sk_buff *skb = mu_sender_alloc(sender, packet, &room);

	if (skb && packet->len)
		mu_copy(&room, payload, packet->len, false);
	return mu_sender_transmit(sender, packet, skb);
}

/*
 * A packet of a UD or UC QP has been sent, or dropped for @reason. Waiting slows
 * a sender to its link's speed; of other drops it hears nothing.
 *
 * Return: what its request is to be told.
 */
enum mu_reason mu_sender_unanswered(struct mu_qp *qp, enum mu_reason reason)
{
	if (reason == MU_REASON_BAD_SGID ||
	    (reason == MU_REASON_HOST_CONGESTED && qp->tx.retries < MU_UNANSWERED_WAITS))
		return reason;

	qp->tx.psn++;
	return MU_REASON_NONE;
}
