// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The transport between QPs of one network namespace: a call of the target's
 * steps, and one copy. It makes the checks that a packet would meet.
 */
#include "engine/grh.h"
#include "engine/inject.h"
#include "engine/local.h"

static enum mu_reason mu_local_admit(const struct mu_qp *qp, struct mu_qp *peer)
{
	enum mu_reason reason = mu_local_check_peer(qp, peer);

	if (unlikely(reason))
		return reason;
	if (unlikely(!mu_qp_is_reliable(qp)) && !qp->tx.op.offset)
		mu_target_resynchronize(peer, qp->tx.psn);
	if (unlikely(peer->rx.psn != qp->tx.psn))
		return MU_REASON_PSN;

	mu_target_reached(peer);
	return MU_REASON_NONE;
}

static enum mu_reason mu_local_begin(const struct mu_qp *qp, struct mu_qp *peer)
{
	const struct mu_request *request = &qp->tx.op.request;

	/* Only the message that the target has open may be continued. */
	if (qp->tx.op.offset) {
		if (likely(peer->rx.active && peer->rx.offset == qp->tx.op.offset &&
			   peer->rx.request.opcode == request->opcode &&
			   peer->rx.request.length == request->length))
			return MU_REASON_NONE;
		return MU_REASON_SEQUENCE;
	}

	/* Its packets would be of a size that the other end does not expect. */
	if (unlikely(qp->attrs.path_mtu != peer->attrs.path_mtu &&
		     request->length > min(mu_qp_mtu(qp), mu_qp_mtu(peer))))
		return MU_REASON_PATH_MTU;
	return mu_target_begin(peer, request);
}

static enum mu_reason mu_local_move(struct mu_qp *qp, struct mu_qp *peer, u32 len, bool last)
{
	struct mu_tx *tx = &qp->tx;
	enum mu_reason reason;
	struct mu_seg result;
	u64 old;

	if (!mu_op_in(tx->op.request.opcode, MU_OPS_FETCH))
		return mu_target_place(peer, tx->segs, len, last);
	if (tx->op.request.opcode == MU_OP_READ)
		return mu_target_fetch(peer, tx->segs, len, last);

	reason = mu_target_atomic(peer, &old);
	if (unlikely(reason || tx->op.request.opcode == MU_OP_ATOMIC_WRITE))
		return reason;
	result = mu_seg_linear(&old, sizeof(old));
	mu_copy(tx->segs, &result, sizeof(old), true);
	return MU_REASON_NONE;
}

static u32 mu_local_next_psn(const struct mu_qp *qp, u32 len)
{
	return (qp->tx.psn + mu_qp_packets(qp, len)) & MU_PSN_MASK;
}

static enum mu_reason mu_local_deliver(struct mu_qp *qp, struct mu_qp *peer, u32 len)
{
	struct mu_tx *tx = &qp->tx;
	bool last = tx->op.offset + len == tx->op.request.length;
	struct mu_cqe cqe = { .src_qp = qp->ibqp.qp_num };
	enum mu_reason reason;

	reason = mu_local_admit(qp, peer) ?: mu_local_begin(qp, peer) ?:
		 mu_local_move(qp, peer, len, last);
	if (unlikely(reason))
		return reason;

	tx->psn = mu_local_next_psn(qp, len);
	peer->rx.psn = tx->psn;
	return last ? mu_target_finish(peer, &cqe) : MU_REASON_NONE;
}

static enum mu_reason mu_local_transmit(struct mu_qp *qp, u32 len)
{
	enum mu_reason reason;
	struct mu_qp *peer;

	reason = mu_local_find(qp, len, &peer);
	if (unlikely(reason)) {
		mu_qp_fault(qp, reason);
		return reason;
	}

	spin_lock(&peer->rx.lock);
	reason = mu_local_deliver(qp, peer, len);
	if (unlikely(reason)) {
		qp->tx.rnr_timer = peer->attrs.min_rnr_timer;
		mu_target_abort(peer, reason);
	}
	spin_unlock(&peer->rx.lock);
	return reason;
}

const struct mu_transport mu_local_reliable = {
	.transmit = mu_local_transmit,
};

static enum mu_reason mu_local_transmit_unreliable(struct mu_qp *qp, u32 len)
{
	u32 psn = mu_local_next_psn(qp, len);

	if (mu_local_transmit(qp, len) == MU_REASON_BAD_SGID)
		return MU_REASON_BAD_SGID;
	qp->tx.psn = psn;
	return MU_REASON_NONE;
}

const struct mu_transport mu_local_unreliable = {
	.transmit = mu_local_transmit_unreliable,
};

/* Delivers tx.op, a datagram, whose sender never learns what became of it. */
void mu_local_send_datagram(struct mu_qp *qp, const struct mu_route *route)
{
	const struct mu_op *op = &qp->tx.op;
	struct mu_datagram datagram = {
		.request = &op->request,
		.payload = qp->tx.segs,
		.src_qpn = qp->ibqp.qp_num,
		.qkey = mu_inject_qkey(qp),
		.vlan_id = route->dst->vlan_id,
		.ipv4 = mu_gid_is_ipv4(&route->dst->gid),
	};
	struct mu_qp *peer;

	if (unlikely(op->request.length > route->max_payload)) {
		mu_qp_fault(qp, MU_REASON_PORT_MTU);
		return;
	}
	peer = mu_qp_find(route->dst->dev, op->desc->ud.remote_qpn & MU_QPN_MASK);
	if (unlikely(!peer || !mu_qp_is_datagram(peer))) {
		mu_qp_fault(qp, MU_REASON_NO_QP);
		return;
	}
	mu_grh_build(&datagram.header, route, &op->desc->ud.av, &op->request);
	mu_target_datagram(peer, &datagram);
}
