// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Routing, IP and UDP encapsulation, transmission and socket creation for both wires. */
#include <net/inet_dscp.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp_tunnel.h>

#include "compat.h"
#include "engine/grh.h"
#include "wire/flow.h"

static struct dst_entry *mu_flow_route_ipv4(const struct mu_flow *flow, int oif)
{
	struct flowi4 key = {
		.flowi4_oif = oif,
		MU_FLOWI4_DSCP(inet_dsfield_to_dscp(flow->av.traffic_class)),
		.flowi4_proto = IPPROTO_UDP,
		.saddr = ((const struct in6_addr *)&flow->from)->s6_addr32[3],
		.daddr = ((const struct in6_addr *)flow->av.dgid)->s6_addr32[3],
		.fl4_sport = htons(flow->sport),
		.fl4_dport = htons(flow->dport),
	};
	struct rtable *rt = ip_route_output_key(flow->net, &key);

	if (IS_ERR(rt))
		return NULL;
	if (rt->rt_type != RTN_UNICAST && rt->rt_type != RTN_LOCAL &&
	    rt->rt_type != RTN_MULTICAST) {
		ip_rt_put(rt);
		return NULL;
	}
	return &rt->dst;
}

static struct dst_entry *mu_flow_route_ipv6(const struct mu_flow *flow, int oif)
{
	struct flowi6 key = {
		.flowi6_oif = oif,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = *(const struct in6_addr *)&flow->from,
		.daddr = *(const struct in6_addr *)flow->av.dgid,
		.flowlabel = ip6_make_flowinfo(flow->av.traffic_class, 0),
		.fl6_sport = htons(flow->sport),
		.fl6_dport = htons(flow->dport),
	};
	struct dst_entry *dst;

	if (!IS_REACHABLE(CONFIG_IPV6) || !ipv6_mod_enabled() || ipv6_addr_any(&key.daddr))
		return NULL;
	dst = ip6_dst_lookup_flow(flow->net, NULL, &key, NULL);
	return IS_ERR(dst) ? NULL : dst;
}

/* Looks up the route of @flow, whose other fields are set. Return: false if there is none. */
bool mu_flow_open(struct mu_flow *flow, int oif)
{
	bool ipv4 = mu_gid_is_ipv4(&flow->from);

	flow->dst = ipv4 ? mu_flow_route_ipv4(flow, oif) : mu_flow_route_ipv6(flow, oif);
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

/* Pushes the IP and UDP headers, with no UDP checksum. The caller appends @trailer bytes. */
void mu_flow_wrap(const struct mu_flow *flow, struct sk_buff *skb, size_t trailer)
{
	struct udphdr *udp = __skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	*udp = (struct udphdr){
		.source = htons(flow->sport),
		.dest = htons(flow->dport),
		.len = htons(skb->len + trailer),
	};

	mu_ip_header_build(__skb_push(skb, mu_flow_ip_size(flow)), &flow->from, &flow->av,
			   ntohs(udp->len));
	skb_reset_network_header(skb);
}

/* Transmits and consumes @skb. Return: why this host dropped it, or MU_REASON_NONE. */
enum mu_reason mu_flow_output(const struct mu_flow *flow, struct sk_buff *skb)
{
	int err;

	/* Keep a flow on one transmit queue, whichever CPU sends, to avoid reordering. */
	skb_set_hash(skb, hash_32(flow->sport, 32), PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = flow->sport % nr_cpu_ids + 1;
#endif
	skb->priority = rt_tos2priority(flow->av.traffic_class);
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

/* Creates a kernel UDP socket. Port 4791 accepts the zero UDP checksum that RoCEv2 sends. */
int mu_socket_bind(struct net *net, bool ipv6, u16 port, struct socket **socket)
{
	struct udp_port_cfg config = {
		.family = ipv6 ? AF_INET6 : AF_INET,
		.local_udp_port = htons(port),
		.use_udp6_rx_checksums = port != ROCE_V2_UDP_DPORT,
		.ipv6_v6only = true,
	};
	int err = udp_sock_create(net, &config, socket);

	if (err)
		*socket = NULL;
	return err;
}
