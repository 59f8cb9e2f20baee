/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* UDP flows, which are both wires' interface to the IP stack. */
#ifndef MU_WIRE_FLOW_H
#define MU_WIRE_FLOW_H

#include <net/dsfield.h>
#include <net/dst.h>
#include <net/inet_ecn.h>

#include "core/gid.h"
#include "wire/tsq.h"

/* The port is privileged, or any user of a host without Soft-MU could pose as that host. */
#define MU_EXTENDED_PORT	855

/* A flow lasts for one run of packets, within a guard section, so no QP pins a namespace. */
struct mu_flow {
	struct net *net;
	struct dst_entry *dst;
	union ib_gid from;
	struct mu_av av;
	u16 sport;
	u16 dport;
};

bool mu_flow_open(struct mu_flow *flow, int oif, bool tunnel);
void mu_flow_wrap(const struct mu_flow *flow, struct sk_buff *skb);
enum mu_reason mu_flow_output(const struct mu_flow *flow, struct sk_buff *skb, struct mu_tsq *tsq);

static inline void mu_flow_close(struct mu_flow *flow)
{
	dst_release(flow->dst);
}

static inline size_t mu_ip_size(bool ipv4)
{
	return ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

static inline size_t mu_flow_ip_size(const struct mu_flow *flow)
{
	return mu_ip_size(mu_gid_is_ipv4(&flow->from));
}

static inline size_t mu_flow_headroom(const struct mu_flow *flow)
{
	return (flow->dst ? LL_RESERVED_SPACE(flow->dst->dev) : 0) + sizeof(struct ipv6hdr) +
	       sizeof(struct udphdr);
}

/* Traffic to another host leaves by the source GID's netdev, as it would on an adapter. */
static inline int mu_route_oif(const struct mu_route *route)
{
	if (!route->dst)
		return route->src->ifindex;
	return mu_gid_is_ipv4(&route->src->gid) ? READ_ONCE(route->src->vrf) : route->dst->ifindex;
}

static inline bool mu_skb_is_ipv4(const struct sk_buff *skb)
{
	return ip_hdr(skb)->version == 4;
}

/* Return: whether a router has marked @skb with ECN's Congestion Experienced (CE). */
static inline bool mu_skb_is_marked(const struct sk_buff *skb)
{
	return INET_ECN_is_ce(mu_skb_is_ipv4(skb) ? ipv4_get_dsfield(ip_hdr(skb)) :
						    ipv6_get_dsfield(ipv6_hdr(skb)));
}

static inline void mu_skb_addresses(const struct sk_buff *skb, struct in6_addr *from,
				    struct in6_addr *to)
{
	if (mu_skb_is_ipv4(skb)) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, from);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, to);
	} else {
		*from = ipv6_hdr(skb)->saddr;
		*to = ipv6_hdr(skb)->daddr;
	}
}

struct dst_entry *mu_route_cache_get(const struct mu_flow *flow, int oif);
void mu_route_cache_flush(const struct net *net);
int mu_route_cache_init(void);
void mu_route_cache_exit(void);

void mu_filter_set_port(u16 port);
int mu_filter_open(struct net *net);
void mu_filter_close(struct net *net);

#endif /* MU_WIRE_FLOW_H */
