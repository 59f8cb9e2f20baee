// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "engine/grh.h"

static u16 mu_udp_length(const struct mu_request *request)
{
	return IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES +
	       (request->opcode == MU_OP_SEND_IMM ? sizeof(request->imm) : 0) +
	       ALIGN(request->length, 4) + IB_ICRC_BYTES;
}

/* Receivers find their way back by it, and check its version and checksum. */
void mu_grh_build(union rdma_network_hdr *hdr, const struct mu_route *route,
		  const struct mu_av *av, const struct mu_request *request)
{
	const struct in6_addr *src = (const struct in6_addr *)&route->src->gid;
	const struct in6_addr *dst = (const struct in6_addr *)&route->dst->gid;

	memset(hdr, 0, sizeof(*hdr));
	if (ipv6_addr_v4mapped(dst)) {
		struct iphdr *ip = &hdr->roce4grh;

		ip->version = 4;
		ip->ihl = sizeof(*ip) / 4;
		ip->tos = av->traffic_class;
		ip->tot_len = htons(sizeof(*ip) + mu_udp_length(request));
		ip->frag_off = htons(IP_DF);
		ip->ttl = av->hop_limit;
		ip->protocol = IPPROTO_UDP;
		ip->saddr = src->s6_addr32[3];
		ip->daddr = dst->s6_addr32[3];
		ip_send_check(ip);
	} else {
		struct ipv6hdr *ip = (struct ipv6hdr *)&hdr->ibgrh;

		ip6_flow_hdr(ip, av->traffic_class, htonl(av->flow_label) & IPV6_FLOWLABEL_MASK);
		ip->payload_len = htons(mu_udp_length(request));
		ip->nexthdr = IPPROTO_UDP;
		ip->hop_limit = av->hop_limit;
		ip->saddr = *src;
		ip->daddr = *dst;
	}
}
