// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The transport between QPs of one network namespace: a call of the target's
 * steps, and one copy. It makes the checks that a packet would meet.
 */
#include <rdma/ib_mad.h>

#include "engine/grh.h"
#include "engine/opcode.h"
#include "engine/target.h"
#include "engine/transport.h"

static enum mu_reason mu_local_fault(struct mu_qp *qp, enum mu_reason reason)
{
	mu_qp_fault(qp, reason);
	return reason;
}

static unsigned int mu_mtu_shift(enum ib_mtu mtu)
{
	return mtu - IB_MTU_256 + ilog2(256);
}

static enum mu_reason mu_local_admit(const struct mu_qp *qp, struct mu_qp *peer)
{
	if (unlikely(!mu_target_is_open(peer)))
		return MU_REASON_PEER_STATE;
	if (unlikely(peer->attrs.dest_qpn != qp->ibqp.qp_num ||
		     !mu_gid_equal(peer->attrs.av.dgid, &qp->attrs.sgid) ||
		     !mu_gid_equal(&peer->attrs.sgid, qp->attrs.av.dgid)))
		return MU_REASON_WRONG_PEER;
	if (unlikely(peer->rx.psn != qp->tx.psn))
		return MU_REASON_PSN;

	if (unlikely(peer->state == IB_QPS_RTR && !peer->rx.established)) {
		peer->rx.established = true;
		mu_qp_raise(peer, IB_EVENT_COMM_EST);
	}
	return MU_REASON_NONE;
}

static enum mu_reason mu_local_begin(const struct mu_qp *qp, struct mu_qp *peer)
{
	const struct mu_request *request = &qp->tx.request;
	enum ib_mtu mtu = min(qp->attrs.path_mtu, peer->attrs.path_mtu);

	/* Only the message that the target has open may be continued. */
	if (qp->tx.offset) {
		if (likely(peer->rx.active && peer->rx.offset == qp->tx.offset &&
			   peer->rx.request.opcode == request->opcode &&
			   peer->rx.request.length == request->length))
			return MU_REASON_NONE;
		return MU_REASON_SEQUENCE;
	}

	/* Its packets would be of a size that the other end does not expect. */
	if (unlikely(qp->attrs.path_mtu != peer->attrs.path_mtu &&
		     request->length > BIT(mu_mtu_shift(mtu))))
		return MU_REASON_PATH_MTU;
	return mu_target_begin(peer, request);
}

static enum mu_reason mu_local_move(struct mu_qp *qp, struct mu_qp *peer, u32 len, bool last)
{
	struct mu_tx *tx = &qp->tx;
	enum mu_reason reason;
	struct mu_seg result;
	u64 old;

	if (!mu_op_in(tx->request.opcode, MU_OPS_FETCH))
		return mu_target_place(peer, tx->segs, len, last);
	if (tx->request.opcode == MU_OP_READ)
		return mu_target_fetch(peer, tx->segs, len, last);

	reason = mu_target_atomic(peer, &old);
	if (unlikely(reason))
		return reason;
	result = mu_seg_linear(&old, sizeof(old));
	mu_copy(tx->segs, &result, sizeof(old), true);
	return MU_REASON_NONE;
}

static enum mu_reason mu_local_deliver(struct mu_qp *qp, struct mu_qp *peer, u32 len)
{
	struct mu_tx *tx = &qp->tx;
	bool last = tx->offset + len == tx->request.length;
	struct mu_cqe cqe = { .src_qp = qp->ibqp.qp_num };
	enum mu_reason reason;
	u32 packets;

	reason = mu_local_admit(qp, peer) ?: mu_local_begin(qp, peer) ?:
		 mu_local_move(qp, peer, len, last);
	if (unlikely(reason))
		return reason;

	packets = len ? ((len - 1) >> mu_mtu_shift(qp->attrs.path_mtu)) + 1 : 1;
	tx->psn = (tx->psn + packets) & MU_PSN_MASK;
	peer->rx.psn = tx->psn;
	return last ? mu_target_finish(peer, &cqe) : MU_REASON_NONE;
}

static enum mu_reason mu_local_transmit_reliable(struct mu_qp *qp, u32 len)
{
	struct mu_route *route = &qp->tx.route;
	enum mu_reason reason;
	struct mu_qp *peer;

	if (unlikely(!mu_route_is_current(route))) {
		reason = mu_route_find(qp->dev, &qp->attrs.av, route);
		if (reason)
			return mu_local_fault(qp, reason);
	}

	if (unlikely(len > route->max_payload &&
		     BIT(mu_mtu_shift(qp->attrs.path_mtu)) > route->max_payload))
		return mu_local_fault(qp, MU_REASON_PORT_MTU);

	peer = mu_qp_find(route->dst->dev, qp->attrs.dest_qpn);
	if (unlikely(!peer || mu_qp_is_datagram(peer)))
		return mu_local_fault(qp, MU_REASON_NO_QP);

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
	.transmit = mu_local_transmit_reliable,
};

static enum mu_reason mu_local_deliver_datagram(struct mu_qp *qp, struct mu_qp *peer,
						const struct mu_route *route)
{
	const struct mu_request *request = &qp->tx.request;
	const struct mu_desc *desc = qp->tx.desc;
	struct mu_cqe cqe = { .src_qp = qp->ibqp.qp_num, .flags = MU_CQE_GRH };
	u32 qkey = desc->ud.remote_qkey;
	union rdma_network_hdr hdr;
	struct mu_seg hdr_seg = mu_seg_linear(&hdr, sizeof(hdr));

	/* A controlled Q_Key can come only from the QP, where the core checked it. */
	if (qkey & IB_QP_SET_QKEY)
		qkey = qp->attrs.qkey;

	if (unlikely(!mu_target_is_open(peer)))
		return MU_REASON_PEER_STATE;
	if (unlikely(qkey != peer->attrs.qkey))
		return MU_REASON_QKEY;
	/* An overlong datagram fails its QP, and everyone depends on this one. */
	if (unlikely(peer->ibqp.qp_type == IB_QPT_GSI && request->length > IB_MGMT_MAD_SIZE))
		return MU_REASON_TOO_LONG;

	if (mu_gid_is_ipv4(&route->dst->gid))
		cqe.flags |= MU_CQE_IPV4;
	if (route->dst->vlan_id != MU_NO_VLAN) {
		cqe.flags |= MU_CQE_VLAN;
		cqe.vlan_id = route->dst->vlan_id;
	}
	mu_grh_build(&hdr, route, &desc->ud.av, request);

	return mu_target_begin(peer, request) ?:
	       mu_target_place(peer, &hdr_seg, sizeof(hdr), false) ?:
	       mu_target_place(peer, qp->tx.segs, request->length, true) ?:
	       mu_target_finish(peer, &cqe);
}

/* The sender of a datagram never learns what became of it. */
static enum mu_reason mu_local_transmit_datagram(struct mu_qp *qp, u32 len)
{
	const struct mu_desc *desc = qp->tx.desc;
	struct mu_route route;
	enum mu_reason reason;
	struct mu_qp *peer;

	reason = mu_route_find(qp->dev, &desc->ud.av, &route);
	if (unlikely(reason == MU_REASON_BAD_SGID))
		return mu_local_fault(qp, reason);

	if (unlikely(!reason && len > route.max_payload))
		reason = MU_REASON_PORT_MTU;

	qp->tx.psn = (qp->tx.psn + 1) & MU_PSN_MASK;
	peer = reason ? NULL : mu_qp_find(route.dst->dev, desc->ud.remote_qpn & MU_QPN_MASK);
	if (unlikely(!peer || !mu_qp_is_datagram(peer))) {
		mu_qp_fault(qp, reason ?: MU_REASON_NO_QP);
		return MU_REASON_NONE;
	}

	spin_lock(&peer->rx.lock);
	reason = mu_local_deliver_datagram(qp, peer, &route);
	if (unlikely(reason))
		mu_target_abort(peer, reason);
	spin_unlock(&peer->rx.lock);
	return MU_REASON_NONE;
}

const struct mu_transport mu_local_datagram = {
	.transmit = mu_local_transmit_datagram,
};
