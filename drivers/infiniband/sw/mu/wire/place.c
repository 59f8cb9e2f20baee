// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Places the payload of SEND and WRITE packets for RC and UC, and manages the carry. */
#include "wire/rx.h"

/* Return: the *@len bytes to place: the old carry, then the payload less any new carry. */
struct mu_seg *mu_rxp_payload(struct mu_rx_packet *rxp, struct mu_carry *carry, bool last, u32 *len)
{
	*len = rxp->packet.len - (last ? 0 : sizeof(carry->bytes));
	/* Every packet but a message's last has at least a path MTU of payload. */
	if (!last)
		mu_rxp_read(rxp, *len, &rxp->tail, sizeof(rxp->tail));
	if (!carry->valid)
		return &rxp->segs[1];

	*len += sizeof(carry->bytes);
	rxp->segs[0] = mu_seg_linear(&carry->bytes, sizeof(carry->bytes));
	return rxp->segs;
}

/* Begins a message at its first packet, or checks that @packet continues the open message. */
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

/* Places the SEND or WRITE packet that has the expected PSN. */
enum mu_reason mu_rxp_place(struct mu_qp *qp, struct mu_rx_packet *rxp, struct mu_carry *carry)
{
	struct mu_cqe cqe = { .src_qp = qp->attrs.dest_qpn };
	const struct mu_packet *packet = &rxp->packet;
	bool last = packet->flags & MU_PACKET_LAST;
	u32 full_len = packet->psns << mu_qp_mtu_shift(qp);
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_seg *src;
	u32 len;

	lockdep_assert_held(&qp->rx.lock);
	if ((last ? packet->len > full_len : packet->len != full_len) ||
	    packet->flags & MU_PACKET_BAD_MTU)
		reason = MU_REASON_PATH_MTU;
	else if (packet->request.length > MU_MAX_MSG_SIZE)
		reason = MU_REASON_BAD_LENGTH;
	if (unlikely(reason) && packet->flags & MU_PACKET_FIRST)
		return mu_target_refuse(qp, &packet->request, reason);

	reason = reason ?: mu_rxp_open_message(qp, packet);
	if (reason)
		return reason;

	/* On UC, a truncated earlier message may have left a carry behind. */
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
