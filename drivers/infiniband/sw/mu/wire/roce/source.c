// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RoCEv2's RC and UC packets have no source QP number, so any QP of a host could send on any
 * connection of that host. Soft-MU adds the number in bits that other receivers ignore, and drops a
 * packet from any QP but the connected one. Documentation/security.rst has the layout.
 */
#include <linux/bitfield.h>
#include <net/dsfield.h>

#include "wire/roce/roce.h"

/* The number is split between the UDP source port and a tag in the IPv4 ID or flow label. */
#define MU_BTH_HAS_SRC_QPN	BIT(0)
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

/* Call this after writing the headers and before computing the ICRC. */
void mu_roce_set_src_qpn(struct sk_buff *skb, u32 qpn)
{
	u16 tag = FIELD_PREP(MU_TAG_MAGIC, MU_MAGIC) | FIELD_GET(MU_QPN_IN_TAG, qpn);

	mu_skb_bth(skb)[MU_BTH_VARIANT] |= MU_BTH_HAS_SRC_QPN;
	udp_hdr(skb)->source = htons(IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | (qpn & MU_QPN_IN_PORT));
	if (mu_skb_is_ipv4(skb))
		ip_hdr(skb)->id = htons(tag);
	else
		ip6_flow_hdr(ipv6_hdr(skb), ipv6_get_dsfield(ipv6_hdr(skb)), htonl(tag));
}

/* The BTH must be linear. Return: the source QP number, or 0 if absent, as from an adapter. */
u32 mu_roce_get_src_qpn(const struct sk_buff *skb)
{
	u16 tag;

	if (!(mu_skb_bth(skb)[MU_BTH_VARIANT] & MU_BTH_HAS_SRC_QPN))
		return 0;

	tag = mu_skb_is_ipv4(skb) ? ntohs(ip_hdr(skb)->id) : ntohl(ip6_flowlabel(ipv6_hdr(skb)));
	if (FIELD_GET(MU_TAG_MAGIC, tag) != MU_MAGIC)
		return 0;
	return FIELD_PREP(MU_QPN_IN_TAG, tag & MU_TAG_QPN) |
	       (ntohs(udp_hdr(skb)->source) & MU_QPN_IN_PORT);
}
