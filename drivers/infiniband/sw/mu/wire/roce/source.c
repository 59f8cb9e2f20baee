// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RoCEv2's RC and UC packets do not say which QP sent them, so any QP of a host
 * could speak on any connection of that host. Ours name their QP, in bits that
 * other receivers ignore, and we drop a packet that names a QP other than the peer.
 * Documentation/security.rst has the layouts.
 */
#include <linux/bitfield.h>
#include <net/dsfield.h>

#include "wire/roce/roce.h"

/* In a standard packet, the UDP source port and a tag in the IP header have the number. */
#define MU_BTH_NAMED		BIT(0)
#define MU_QPN_IN_PORT		GENMASK(13, 0)
#define MU_QPN_IN_TAG		GENMASK(22, 14)
#define MU_TAG_QPN		GENMASK(8, 0)
#define MU_TAG_MAGIC		GENMASK(15, 9)
#define MU_MAGIC		0x4d

static_assert((MU_QPN_IN_PORT | MU_QPN_IN_TAG) == BIT(MU_QPN_BITS) - 1);

static u8 *mu_skb_bth(const struct sk_buff *skb)
{
	return skb_transport_header(skb) + IB_UDP_BYTES;
}

/* The headers are written, and the ICRC is not. */
void mu_source_name_packet(struct sk_buff *skb, u32 qpn)
{
	u16 tag = FIELD_PREP(MU_TAG_MAGIC, MU_MAGIC) | FIELD_GET(MU_QPN_IN_TAG, qpn);

	mu_skb_bth(skb)[MU_BTH_VARIANT] |= MU_BTH_NAMED;
	udp_hdr(skb)->source = htons(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | (qpn & MU_QPN_IN_PORT));
	if (mu_skb_is_ipv4(skb))
		ip_hdr(skb)->id = htons(tag);
	else
		ip6_flow_hdr(ipv6_hdr(skb), ipv6_get_dsfield(ipv6_hdr(skb)), htonl(tag));
}

/* The BTH is in the skb's head. Return: 0 if the packet names no QP, as an adapter's. */
u32 mu_source_of_packet(const struct sk_buff *skb)
{
	u16 tag;

	if (!(mu_skb_bth(skb)[MU_BTH_VARIANT] & MU_BTH_NAMED))
		return 0;

	tag = mu_skb_is_ipv4(skb) ? ntohs(ip_hdr(skb)->id) : ntohl(ip6_flowlabel(ipv6_hdr(skb)));
	if (FIELD_GET(MU_TAG_MAGIC, tag) != MU_MAGIC)
		return 0;
	return FIELD_PREP(MU_QPN_IN_TAG, tag & MU_TAG_QPN) |
	       (ntohs(udp_hdr(skb)->source) & MU_QPN_IN_PORT);
}
