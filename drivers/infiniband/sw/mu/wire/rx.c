// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive helpers for both wires: reporting a bad packet, and mapping the payload of an skb. */
#include "diag/report.h"
#include "wire/rx.h"

/* Builds the error info for @packet. Only the first packet of a request describes the request. */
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

/* Builds the error info for a rejected request, from the open message if @packet lacks it. */
struct mu_err_info mu_rxp_err_info(const struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_err_info info = mu_packet_err_info(qp, packet);

	lockdep_assert_held(&qp->rx.lock);
	if (!info.request && qp->rx.active) {
		info.request = &qp->rx.request;
		info.partial = mu_op_in(qp->rx.request.opcode, MU_OPS_SEND);
	}
	return info;
}

/* Reports that @qp dropped @packet. @sgid is the source GID, or NULL for the connected peer. */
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

static bool mu_rxp_fill_segs(struct mu_rx_packet *rxp, struct sk_buff *skb)
{
	struct mu_seg *seg = &rxp->own_segs[1];
	u32 part, done, len = rxp->packet.len;
	struct skb_seq_state state;
	const u8 *data;

	if (len <= skb_headlen(skb)) {
		*seg = mu_seg_linear(skb->data, len);
		return true;
	}

	/* Without highmem, the pointers from skb_seq_read() stay valid after the read ends. */
	skb_prepare_seq_read(skb, 0, len, &state);
	for (done = 0; done < len && seg <= &rxp->own_segs[MU_PAYLOAD_SEGS]; done += part) {
		part = skb_seq_read(done, &data, &state);
		if (!part)
			break;
		part = min(part, len - done);
		*seg++ = mu_seg_linear(data, part);
	}
	skb_abort_seq_read(&state);
	return done == len;
}

/* Points rxp->segs at the payload, with which @skb begins. Return: false if out of memory. */
bool mu_rxp_map(struct mu_rx_packet *rxp, struct sk_buff *skb)
{
	rxp->segs = rxp->own_segs;
	return likely(mu_rxp_fill_segs(rxp, skb)) ||
	       (!skb_linearize(skb) && mu_rxp_fill_segs(rxp, skb));
}

/* Copies @len bytes of the payload, from @offset on, to @to. */
void mu_rxp_read(const struct mu_rx_packet *rxp, u32 offset, void *to, u32 len)
{
	const struct mu_seg *seg;

	for (seg = &rxp->segs[1]; len; seg++) {
		u32 skip = min(offset, seg->len), part = min(seg->len - skip, len);

		if (part)
			memcpy(to, mu_seg_address(seg) + skip, part);
		offset -= skip;
		to += part;
		len -= part;
	}
}
