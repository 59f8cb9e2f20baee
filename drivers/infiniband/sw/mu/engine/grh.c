// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Builds the IP header of a RoCEv2 packet, and the GRH that a local datagram would have had. */
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "engine/grh.h"

/* Writes the IP header of a RoCEv2 packet to @to. Return: its size. */
size_t mu_ip_header_build(void *to, const union ib_gid *sgid, const struct mu_av *av,
			  u16 udp_length)
{
	const struct in6_addr *src = (const struct in6_addr *)sgid;
	const struct in6_addr *dst = (const struct in6_addr *)av->dgid;
	struct ipv6hdr *ip6 = to;
	struct iphdr *ip = to;

	if (mu_gid_is_ipv4(sgid)) {
		/* The ICRC covers the IP ID, so the network stack must not choose it. */
		*ip = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip) / 4,
			.tos = av->traffic_class,
			.tot_len = htons(sizeof(*ip) + udp_length),
			.frag_off = htons(IP_DF),
			.ttl = av->hop_limit,
			.protocol = IPPROTO_UDP,
			.saddr = src->s6_addr32[3],
			.daddr = dst->s6_addr32[3],
		};
		return sizeof(*ip);
	}

	ip6_flow_hdr(ip6, av->traffic_class, htonl(av->flow_label) & IPV6_FLOWLABEL_MASK);
	ip6->payload_len = htons(udp_length);
	ip6->nexthdr = IPPROTO_UDP;
	ip6->hop_limit = av->hop_limit;
	ip6->saddr = *src;
	ip6->daddr = *dst;
	return sizeof(*ip6);
}

/* Receivers take the reply address from the GRH, and check its IP version and checksum. */
void mu_grh_build(union rdma_network_hdr *hdr, const struct mu_route *route,
		  const struct mu_av *av, const struct mu_request *request)
{
	u16 udp_length = IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES +
			 (request->opcode == MU_OP_SEND_IMM ? sizeof(request->imm) : 0) +
			 ALIGN(request->length, 4) + IB_ICRC_BYTES;
	bool ipv4 = mu_gid_is_ipv4(&route->src->gid);
	struct mu_av sent = *av;

	/* On the wire, a datagram is not ECN-capable. */
	sent.traffic_class &= ~INET_ECN_MASK;
	memset(hdr, 0, sizeof(*hdr));
	mu_ip_header_build(ipv4 ? (void *)&hdr->roce4grh : hdr, &route->src->gid, &sent,
			   udp_length);
	if (ipv4)
		ip_send_check(&hdr->roce4grh);
}
