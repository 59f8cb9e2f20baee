// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From an skb to headers, and from its payload to the engine. */
#include "diag/report.h"
#include "wire/rx.h"

/* Only the first packet of a request says what that is. */
static struct mu_err_info mu_packet_err_info(const struct mu_qp *qp, const struct mu_packet *packet)
{
	bool first = packet->flags & MU_PACKET_FIRST && !(packet->flags & MU_PACKET_RESPONSE);

	return (struct mu_err_info){
		.request = first ? &packet->request : NULL,
		.partial = mu_op_in(packet->request.opcode, MU_OPS_SEND) &&
			   !(first && packet->flags & MU_PACKET_LAST),
		.gid = qp->attrs.av.dgid,
		.qpn = qp->attrs.dest_qpn,
		.psn = packet->psn,
	};
}

/* For refusing the peer's @packet, under rx.lock. */
struct mu_err_info mu_rxp_err_info(const struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_err_info info = mu_packet_err_info(qp, packet);

	if (!info.request && qp->rx.active) {
		info.request = &qp->rx.request;
		info.partial = mu_op_in(qp->rx.request.opcode, MU_OPS_SEND);
	}
	return info;
}

/* Reports a packet that @qp ignores. It is from the GID @sgid, or with NULL the peer. */
void mu_rxp_drop(struct mu_qp *qp, const struct mu_packet *packet, const void *sgid,
		 enum mu_reason reason)
{
	struct mu_err_info info = mu_packet_err_info(qp, packet);

	if (sgid) {
		info.gid = sgid;
		info.qpn = packet->src_qpn;
	}
	mu_report_rx(qp, reason, &info);
}

static bool mu_rxp_list(struct mu_rx_packet *rxp, struct sk_buff *skb, u32 offset)
{
	struct mu_seg *seg = &rxp->segs[1];
	u32 part, done, len = rxp->packet.len;
	struct skb_seq_state state;
	const u8 *data;

	if (offset + len <= skb_headlen(skb)) {
		*seg = mu_seg_linear(skb->data + offset, len);
		return true;
	}

	/* With no high memory, its pointers outlive the reading. */
	skb_prepare_seq_read(skb, offset, offset + len, &state);
	for (done = 0; done < len && seg <= &rxp->segs[MU_PAYLOAD_SEGS]; done += part) {
		part = skb_seq_read(done, &data, &state);
		if (!part)
			break;
		part = min(part, len - done);
		*seg++ = mu_seg_linear(data, part);
	}
	skb_abort_seq_read(&state);
	return done == len;
}

/* Lists the payload, which is @offset bytes into @skb. Return: false if it cannot be read. */
bool mu_rxp_map(struct mu_rx_packet *rxp, struct sk_buff *skb, u32 offset)
{
	return likely(mu_rxp_list(rxp, skb, offset)) ||
	       (!skb_linearize(skb) && mu_rxp_list(rxp, skb, offset));
}

/* Copies the payload out, and uses its list up. */
void mu_rxp_read(struct mu_rx_packet *rxp, void *to)
{
	struct mu_seg room = mu_seg_linear(to, rxp->packet.len);

	mu_copy_lists(&room, &rxp->segs[1], room.len, false);
}

/* Any packet but a message's last is at least a path MTU long. */
static void mu_rxp_read_tail(struct mu_rx_packet *rxp)
{
	u32 skip = rxp->packet.len - sizeof(rxp->tail);
	const struct mu_seg *seg = &rxp->segs[1];
	u32 part, done;

	for (; skip >= seg->len; seg++)
		skip -= seg->len;
	for (done = 0; done < sizeof(rxp->tail); done += part, skip = 0, seg++) {
		part = seg->len - skip;
		memcpy((u8 *)&rxp->tail + done, mu_seg_address(seg) + skip, part);
	}
}

/*
 * Return: what to place for this packet, of length *@len. That is the carry and
 * then the payload, less the new carry unless the message ends here.
 */
struct mu_seg *mu_rxp_payload(struct mu_rx_packet *rxp, struct mu_carry *carry, bool last,
			      u32 *len)
{
	*len = rxp->packet.len - (last ? 0 : sizeof(carry->bytes));
	if (!last)
		mu_rxp_read_tail(rxp);
	if (!carry->valid)
		return &rxp->segs[1];

	*len += sizeof(carry->bytes);
	rxp->segs[0] = mu_seg_linear(&carry->bytes, sizeof(carry->bytes));
	return rxp->segs;
}

/* Opens the message of a SEND's or WRITE's packet, or checks that it is open. */
static enum mu_reason mu_rxp_open_message(struct mu_qp *qp, const struct mu_packet *packet)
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
enum mu_reason mu_rxp_place(struct mu_qp *qp, struct mu_rx_packet *rxp,
			    struct mu_carry *carry)
{
	struct mu_cqe cqe = { .src_qp = qp->attrs.dest_qpn };
	const struct mu_packet *packet = &rxp->packet;
	bool last = packet->flags & MU_PACKET_LAST;
	u32 whole = packet->psns << mu_qp_mtu_shift(qp);
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_seg *src;
	u32 len;

	if ((last ? packet->len > whole : packet->len != whole) ||
	    packet->flags & MU_PACKET_BAD_MTU)
		reason = MU_REASON_PATH_MTU;
	else if (packet->request.length > MU_MAX_MSG_SIZE)
		reason = MU_REASON_BAD_LENGTH;
	if (unlikely(reason) && packet->flags & MU_PACKET_FIRST)
		return mu_target_refuse(qp, &packet->request, reason);

	reason = reason ?: mu_rxp_open_message(qp, packet);
	if (reason)
		return reason;

	/* On UC, the message before it may have been cut short. */
	if (packet->flags & MU_PACKET_FIRST)
		carry->valid = false;
	src = mu_rxp_payload(rxp, carry, last, &len);
	if (last && mu_op_in(rx->request.opcode, MU_OPS_WRITE) &&
	    len != rx->request.length - rx->offset)
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_place(qp, src, len, last);
	if (reason)
		return reason;

	mu_rxp_save_carry(rxp, carry, last);
	rx->psn = (rx->psn + packet->psns) & MU_PSN_MASK;
	return last ? mu_target_finish(qp, &cqe) : MU_REASON_NONE;
}
