// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* IP and UDP encapsulation, and transmission, for both wires. */
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "engine/grh.h"
#include "wire/flow.h"
#include "wire/vlan.h"

/*
 * Looks up the route of @flow, whose other fields are set. IPv6 only prefers @oif, so for a
 * @tunnel, whose packets must not leave in the clear, that is checked.
 *
 * Return: false if there is no route.
 */
bool mu_flow_open(struct mu_flow *flow, int oif, bool tunnel)
{
	bool ipv4 = mu_gid_is_ipv4(&flow->from);

	flow->dst = mu_route_cache_get(flow, oif);
	if (unlikely(tunnel) && flow->dst && READ_ONCE(flow->dst->dev)->ifindex != oif) {
		dst_release(flow->dst);
		flow->dst = NULL;
	}
	if (!flow->dst)
		return false;

	/* Programs copy a hop limit of 0 or 1 from InfiniBand examples, so use the default. */
	if (flow->av.hop_limit <= 1 && mu_gid_is_multicast(flow->av.dgid))
		flow->av.hop_limit = 1;
	else if (flow->av.hop_limit <= 1)
		flow->av.hop_limit = ipv4 ? ip4_dst_hoplimit(flow->dst) :
					    ip6_dst_hoplimit(flow->dst);
	return true;
}

/* Pushes the IP and UDP headers, with no UDP checksum. */
void mu_flow_wrap(const struct mu_flow *flow, struct sk_buff *skb)
{
	struct udphdr *udp = __skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	*udp = (struct udphdr){
		.source = htons(flow->sport),
		.dest = htons(flow->dport),
		.len = htons(skb->len),
	};

	mu_ip_header_build(__skb_push(skb, mu_flow_ip_size(flow)), &flow->from, &flow->av,
			   ntohs(udp->len));
	skb_reset_network_header(skb);
}

/* Transmits @skb, at the charge of @tsq if any. Return: why this host dropped it, or 0. */
enum mu_reason mu_flow_output(const struct mu_flow *flow, struct sk_buff *skb, struct mu_tsq *tsq)
{
	u32 id = flow->sport + ntohl(((const struct in6_addr *)flow->av.dgid)->s6_addr32[3]);
	int err;

	if (tsq)
		skb_set_owner_w(skb, tsq->owner->sk);
	/* Keep a flow on one transmit queue, whichever CPU sends, to avoid reordering. */
	skb_set_hash(skb, hash_32(id, 32), PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = id % num_online_cpus() + 1;
#endif
	skb->priority = mu_vlan_priority(mu_av_sl(&flow->av),
					 rt_tos2priority(flow->av.traffic_class));
	skb_dst_set(skb, dst_clone(flow->dst));

	if (mu_gid_is_ipv4(&flow->from))
		err = ip_local_out(flow->net, NULL, skb);
	else
		err = ip6_local_out(flow->net, NULL, skb);

	if (likely(!net_xmit_eval(err)))
		return MU_REASON_NONE;
	if (err > 0 || err == -ENOBUFS || err == -ENOMEM)
		return MU_REASON_HOST_CONGESTED;
	return MU_REASON_HOST_REFUSED;
}
