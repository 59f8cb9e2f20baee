// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The local transport calls the target's steps and copies once, but checks as the wire would. */
#include "diag/fault_inject.h"
#include "diag/report.h"
#include "engine/grh.h"
#include "engine/helpers.h"
#include "engine/inject.h"
#include "engine/local.h"
#include "engine/retire.h"

#define MU_OPS_BURST	(MU_OPS_SEND | MU_OPS_WRITE | BIT(MU_OP_READ))

static __always_inline enum mu_reason mu_local_admit(const struct mu_qp *qp, struct mu_qp *peer)
{
	enum mu_reason reason = mu_local_check_peer(qp, peer);

	if (unlikely(reason))
		return reason;
	if (mu_fi_should_fail(peer, MU_FI_DROP))
		return MU_REASON_INJECTED_DROP;
	if (unlikely(!mu_qp_is_reliable(qp)) && !qp->tx.op.offset)
		mu_target_resynchronize(peer, qp->tx.psn);
	/* A mailbox message that is claimed but not committed still occupies its PSN. */
	if (unlikely(peer->rx.psn != qp->tx.psn || peer->rx.mbox.copying))
		return MU_REASON_PSN;

	mu_target_reached(peer);
	return MU_REASON_NONE;
}

static enum mu_reason mu_local_begin(struct mu_qp *qp, struct mu_qp *peer)
{
	const struct mu_request *request = &qp->tx.op.request;

	/* A later chunk must continue the message that the target has in progress. */
	if (qp->tx.op.offset) {
		if (likely(peer->rx.active && peer->rx.offset == qp->tx.op.offset &&
			   peer->rx.request.opcode == request->opcode &&
			   peer->rx.request.length == request->length))
			return MU_REASON_NONE;
		return MU_REASON_SEQUENCE;
	}

	/* On a wire, the message's packets would have a size that the receiver rejects. */
	if (unlikely(qp->attrs.path_mtu != peer->attrs.path_mtu &&
		     request->length > min(mu_qp_mtu(qp), mu_qp_mtu(peer)))) {
		if (request->opcode != MU_OP_READ)
			return mu_target_refuse(peer, request, MU_REASON_PATH_MTU);
		qp->tx.response_error = MU_REASON_BAD_RESPONSE;
	}
	return mu_target_begin(peer, request);
}

static enum mu_reason mu_local_move(struct mu_qp *qp, struct mu_qp *peer, u32 len, bool last)
{
	struct mu_tx *tx = &qp->tx;
	enum mu_reason reason;
	struct mu_seg result;
	u64 old;

	if (!mu_op_in(tx->op.request.opcode, MU_OPS_RD_ATOMIC))
		return mu_target_place(peer, tx->segs, len, last);
	if (tx->op.request.opcode == MU_OP_READ)
		return mu_target_read(peer, tx->segs, len, last);

	reason = mu_target_atomic(peer, &old);
	if (unlikely(reason || mu_op_in(tx->op.request.opcode, MU_OPS_EMPTY_RESPONSE)))
		return reason;
	result = mu_seg_linear(&old, sizeof(old));
	mu_copy(tx->segs, &result, sizeof(old), true);
	return MU_REASON_NONE;
}

static u32 mu_local_next_psn(const struct mu_qp *qp, u32 len)
{
	return (qp->tx.psn + mu_qp_packets(qp, len)) & MU_PSN_MASK;
}

/* Executes a READ or atomic at the target, although the requester cannot place the response. */
static noinline enum mu_reason mu_local_discard(struct mu_qp *qp, struct mu_qp *peer)
{
	const struct mu_request *request = &qp->tx.op.request;
	enum mu_reason reason;
	u64 old;

	/* Reading zero bytes still checks the whole range. */
	reason = request->opcode == MU_OP_READ ? mu_target_read(peer, NULL, 0, false) :
						 mu_target_atomic(peer, &old);
	if (reason)
		return reason;

	peer->rx.psn = (peer->rx.psn + mu_qp_packets(peer, request->length)) & MU_PSN_MASK;
	return mu_target_finish(peer, NULL);
}

static enum mu_reason mu_local_deliver(struct mu_qp *qp, struct mu_qp *peer, u32 len)
{
	struct mu_tx *tx = &qp->tx;
	bool last = tx->op.offset + len == tx->op.request.length;
	struct mu_cqe cqe = { .src_qp = qp->ibqp.qp_num };
	enum mu_reason reason;

	reason = mu_local_admit(qp, peer) ?: mu_local_begin(qp, peer);
	if (unlikely(!reason && tx->response_error))
		return mu_local_discard(qp, peer);
	if (unlikely(reason))
		return reason;

	if (tx->op.request.length > MU_CHUNK && mu_qp_is_helped(qp))
		peer->rx.crew = mu_helpers_offer_copy(qp);
	reason = mu_local_move(qp, peer, len, last);
	peer->rx.crew = NULL;
	if (unlikely(reason))
		return reason;

	tx->psn = mu_local_next_psn(qp, len);
	peer->rx.psn = tx->psn;
	return last ? mu_target_finish(peer, &cqe) : MU_REASON_NONE;
}

/* Prepares the wait that follows a page fault, or a real or injected lack of receives. */
static void mu_local_await_target(struct mu_qp *qp, struct mu_qp *peer, enum mu_reason reason)
{
	qp->tx.retry.rnr_timer = peer->attrs.min_rnr_timer;
	if (!mu_qp_is_reliable(qp))
		return;
	if (reason == MU_REASON_PAGE_FAULT)
		mu_waiter_link(peer, qp, NULL);
	else if (reason == MU_REASON_NO_RECEIVE && qp->attrs.rnr_retry == MU_RNR_RETRY_FOREVER)
		mu_waiter_add(peer, qp);
	else
		return;

	qp->tx.retry.awaits_target = true;
	/* mu_routes_invalidate() may have woken all waiters just before @qp was added. */
	if (!mu_route_is_current(&qp->tx.route))
		mu_waiter_cancel(qp);
}

static noinline void mu_local_refused(struct mu_qp *qp, struct mu_qp *peer, enum mu_reason reason)
{
	struct mu_err_info info = {
		.request = &qp->tx.op.request,
		.gid = &qp->attrs.sgid,
		.qpn = qp->ibqp.qp_num,
		.psn = qp->tx.psn,
	};

	mu_local_await_target(qp, peer, reason);
	/* Log before mu_target_abort() changes the peer state that explains the error. */
	if (mu_qp_is_reliable(qp))
		mu_report_log_send(qp, reason, &qp->tx.op, peer);
	mu_target_abort(peer, reason, &info);
}

static enum mu_reason mu_local_transmit(struct mu_qp *qp, u32 len)
{
	struct mu_qp *peer;
	enum mu_reason reason = mu_local_find(qp, len, &peer);

	if (unlikely(reason)) {
		mu_report_send(qp, reason, &qp->tx.op);
		return reason;
	}

	spin_lock(&peer->rx.lock);
	reason = mu_local_deliver(qp, peer, len);
	if (unlikely(reason))
		mu_local_refused(qp, peer, reason);
	spin_unlock(&peer->rx.lock);

	if (likely(reason || !qp->tx.response_error))
		return reason;
	mu_report_send(qp, qp->tx.response_error, &qp->tx.op);
	return qp->tx.response_error;
}

/* Runs a batch of short requests, for which the peer is found, locked and checked only once. */
static u32 mu_local_burst(struct mu_qp *qp, u32 budget)
{
	const struct mu_request *request = &qp->tx.op.request;
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_tx *tx = &qp->tx;
	bool reported = true;
	struct mu_qp *peer;
	u32 spent = 0;

	if (tx->active || unlikely(mu_local_find(qp, MU_CHUNK, &peer)) || mu_fi_enabled(peer))
		return 0;

	spin_lock(&peer->rx.lock);
	if (unlikely(mu_local_check_peer(qp, peer) || peer->rx.psn != tx->psn ||
		     peer->rx.mbox.copying || peer->attrs.path_mtu != qp->attrs.path_mtu))
		goto out;

	while (!mu_inject_oldest(qp) && mu_op_in(request->opcode, MU_OPS_BURST) &&
	       request->length <= MU_CHUNK) {
		spent += request->length + MU_DESC_COST;
		mu_target_reached(peer);
		if (request->opcode == MU_OP_WRITE)
			reason = mu_target_whole_write(peer, request, tx->segs);
		else
			reason = mu_target_whole(peer, request, tx->segs, qp->ibqp.qp_num);
		if (unlikely(reason)) {
			mu_local_refused(qp, peer, reason);
			break;
		}

		tx->psn = mu_local_next_psn(qp, request->length);
		peer->rx.psn = tx->psn;
		if (mu_retire_is_awaited(qp, &tx->op))
			mu_counter_batch_flush(peer);
		reported = __mu_retire(qp, &tx->op);
		if (!reported || spent >= budget || tx->fifo.consumer == tx->fifo.producer)
			break;
	}
	mu_counter_batch_flush(peer);
out:
	spin_unlock(&peer->rx.lock);

	if (unlikely(reason))
		mu_retire_error(qp, reason);
	else if (unlikely(!reported))
		mu_retire_fatal(qp, MU_REASON_CQ_OVERRUN);
	return spent;
}

const struct mu_transport mu_local_reliable = {
	.burst = mu_local_burst,
	.transmit = mu_local_transmit,
};

static enum mu_reason mu_local_transmit_unreliable(struct mu_qp *qp, u32 len)
{
	u32 psn = mu_local_next_psn(qp, len);

	mu_local_transmit(qp, len);
	qp->tx.psn = psn;
	return MU_REASON_NONE;
}

const struct mu_transport mu_local_unreliable = {
	.transmit = mu_local_transmit_unreliable,
};

/* Delivers the datagram in tx.op. The send succeeds whether or not the datagram arrives. */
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
		mu_report_send(qp, MU_REASON_PORT_MTU, op);
		return;
	}
	peer = mu_qp_find(route->dst->dev, op->desc->ud.remote_qpn & MU_QPN_MASK);
	if (unlikely(!peer || !mu_qp_is_datagram(peer) || !mu_gid_serves(route->dst, peer->home))) {
		mu_report_send(qp, MU_REASON_NO_QP, op);
		return;
	}
	mu_grh_build(&datagram.header, route, &op->desc->ud.av, &op->request);
	mu_target_datagram(peer, &datagram);
}
