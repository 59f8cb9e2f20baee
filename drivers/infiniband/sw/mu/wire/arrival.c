// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From an skb to headers, and from its payload to the engine. */
#include "engine/target.h"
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

/* Opens the message of a SEND's or WRITE's packet, or checks that it is open. */
static enum mu_reason mu_arrival_join(struct mu_qp *qp, const struct mu_packet *packet)
{
	const struct mu_request *request = &packet->request;
	struct mu_rx *rx = &qp->rx;

	if (packet->flags & MU_PACKET_FIRST)
		return mu_target_begin(qp, request);

	if (!rx->active || mu_op_in(rx->request.opcode, MU_OPS_SEND) !=
			   mu_op_in(request->opcode, MU_OPS_SEND))
		return MU_REASON_SEQUENCE;
	return packet->flags & MU_PACKET_LAST ? mu_target_amend(qp, request) : MU_REASON_NONE;
}

/* Places the packet of a SEND or WRITE that is next in sequence, under rx.lock. */
enum mu_reason mu_arrival_place(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_carry *carry = &qp->attrs.wire->responder.carry;
	struct mu_cqe cqe = { .src_qp = qp->attrs.dest_qpn };
	const struct mu_packet *packet = &arrival->packet;
	bool last = packet->flags & MU_PACKET_LAST;
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;
	struct mu_seg *src;
	u32 len;

	if (last ? packet->len > mu_qp_mtu(qp) : packet->len != mu_qp_mtu(qp))
		return MU_REASON_PATH_MTU;
	if (packet->request.length > MU_MAX_MSG_SIZE)
		return MU_REASON_BAD_LENGTH;

	reason = mu_arrival_join(qp, packet);
	if (reason)
		return reason;

	/* On UC, the message before it may have been cut short. */
	if (packet->flags & MU_PACKET_FIRST)
		carry->held = false;
	src = mu_arrival_take(arrival, carry, last, &len);
	if (last && mu_op_in(rx->request.opcode, MU_OPS_WRITE) &&
	    len != rx->request.length - rx->offset)
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_place(qp, src, len, last);
	if (reason)
		return reason;

	mu_arrival_keep(arrival, carry, last);
	rx->psn = (rx->psn + 1) & MU_PSN_MASK;
	return last ? mu_target_finish(qp, &cqe) : MU_REASON_NONE;
}
