// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From an skb to headers, and a list for the engine to copy the payload from. */
#include "wire/connection.h"

/* Lists the first @len bytes of the skb. Return: false if they cannot be read. */
static bool mu_arrival_map(struct mu_arrival *arrival, u32 len)
{
	struct mu_seg *seg = &arrival->segs[1];
	struct sk_buff *skb = arrival->skb;
	const skb_frag_t *frag;
	u32 part;

	if ((skb_has_frag_list(skb) || skb_shinfo(skb)->nr_frags >= MU_PAYLOAD_SEGS) &&
	    skb_linearize(skb))
		return false;

	part = min(len, skb_headlen(skb));
	if (part)
		*seg++ = mu_seg_linear(skb->data, part);

	for (frag = skb_shinfo(skb)->frags, len -= part; len; frag++, len -= part) {
		void *data = skb_frag_address_safe(frag);

		if (!data)
			return false;
		part = min(len, skb_frag_size(frag));
		if (part)
			*seg++ = mu_seg_linear(data, part);
	}
	return true;
}

/* The skb's data is the BTH. Return: why it is to be dropped, or 0. */
enum mu_reason mu_arrival_parse(struct mu_arrival *arrival)
{
	struct sk_buff *skb = arrival->skb;
	enum mu_reason reason;

	if (!pskb_may_pull(skb, min_t(u32, skb->len, MU_MAX_HEADERS)))
		return MU_REASON_HOST_CONGESTED;

	reason = mu_packet_read(&arrival->packet, skb->data, skb->len);
	if (reason)
		return reason;

	__skb_pull(skb, mu_packet_header_size(arrival->packet.opcode));
	return mu_arrival_map(arrival, arrival->packet.len) ? MU_REASON_NONE :
							      MU_REASON_HOST_CONGESTED;
}

/*
 * Return: what to place for this packet, of length *@len. That is the carry and
 * then the payload, less the new carry unless the message ends here.
 */
struct mu_seg *mu_arrival_take(struct mu_arrival *arrival, struct mu_carry *carry, bool last,
			       u32 *len)
{
	*len = arrival->packet.len - (last ? 0 : sizeof(carry->bytes));
	if (!carry->held)
		return &arrival->segs[1];

	*len += sizeof(carry->bytes);
	arrival->segs[0] = mu_seg_linear(&carry->bytes, sizeof(carry->bytes));
	return arrival->segs;
}

/* Once that is placed. Any packet but the last is a whole MTU. */
void mu_arrival_keep(const struct mu_arrival *arrival, struct mu_carry *carry, bool last)
{
	carry->held = !last;
	if (!last)
		skb_copy_bits(arrival->skb, arrival->packet.len - sizeof(carry->bytes),
			      &carry->bytes, sizeof(carry->bytes));
}
