// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RC responder. It executes requests strictly in PSN order, and responds to each before it
 * starts the next, so it needs no queue of responses.
 */
#include "core/guard.h"
#include "engine/pager.h"
#include "engine/retire.h"
#include "engine/target.h"
#include "wire/conn.h"

/* The memory limit for standard packets that wait in the backlog. */
#define MU_BACKLOG_MAX	SZ_512K

/* A packet that is overtaken by up to this many others has only been reordered. */
#define MU_REORDERING	3

/* The reorder queue is discarded if its first gap stays unfilled for this long. */
#define MU_OOO_TTL	HZ
#define MU_OOO_CHECK	(HZ / 10)
/* After a pause this long, the requests that wait are discarded, and asked for again. */
#define MU_PAUSE_TTL	(2 * HZ)

/* Sends an ACK, a NAK or an atomic response. */
static void mu_ack_send(struct mu_qp *qp, struct mu_packet *packet)
{
	union mu_xmit_storage storage;

	lockdep_assert_held(&qp->rx.lock);
	packet->msn = qp->conn->responder.msn;
	mu_conn_open_reply(qp->conn, qp->conn->responder.via, &storage.xmit);
	storage.xmit.tsq = NULL;
	mu_xmit_send(&storage.xmit, packet, NULL);
	storage.xmit.ops->close(&storage.xmit);
}

void mu_ack_send_aeth(struct mu_qp *qp, u32 psn, u8 syndrome)
{
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ACKNOWLEDGE,
		.psn = psn,
		.syndrome = syndrome,
	};

	mu_ack_send(qp, &packet);
}

/* Rejects the request that @info describes, and sends the NAK that corresponds to @reason. */
void mu_ack_send_nak(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info)
{
	struct mu_responder *resp = &qp->conn->responder;
	u8 syndrome;

	switch (mu_reasons[reason].send_status) {
	case IB_WC_RNR_RETRY_EXC_ERR:
		syndrome = MU_SYNDROME_RNR | qp->attrs.min_rnr_timer;
		break;
	case IB_WC_REM_ACCESS_ERR:
		syndrome = MU_SYNDROME_NAK | MU_NAK_ACCESS;
		break;
	case IB_WC_REM_INV_REQ_ERR:
		syndrome = MU_SYNDROME_NAK | MU_NAK_INVALID;
		break;
	default:
		syndrome = MU_SYNDROME_NAK | MU_NAK_OPERATION;
	}

	mu_target_abort(qp, reason, info);
	resp->nak_sent = true;
	resp->nak_first = 0;
	resp->nak_last = 0;
	/* After this many RNR NAKs the requester backs off, so wake it at the next receive. */
	if (reason == MU_REASON_NO_RECEIVE && resp->rnr_naks < MU_RNR_RETRY_FOREVER)
		resp->rnr_naks++;
	if (reason == MU_REASON_NO_RECEIVE && resp->rnr_naks == MU_RNR_RETRY_FOREVER)
		mu_waiter_add(qp, qp);
	/* The NAK acknowledges all earlier PSNs. A later ACK might cover the rejected one. */
	resp->acks.delayed = false;
	resp->acks.due = false;
	mu_ack_send_aeth(qp, info->psn, syndrome);
}

static void mu_responder_ack_atomic(struct mu_qp *qp, const struct mu_replay *replay)
{
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE,
		.psn = replay->psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.original = replay->original,
	};

	/* The response to an atomic write or a FLUSH is an empty READ response. */
	if (replay->opcode == IB_OPCODE_RC_ATOMIC_WRITE || replay->opcode == IB_OPCODE_RC_FLUSH)
		packet.opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
	mu_ack_send(qp, &packet);
}

/* Finishes a READ or atomic that consumes @psns PSNs. */
static enum mu_reason mu_responder_finish(struct mu_qp *qp, u32 psns)
{
	enum mu_reason reason = mu_target_finish(qp, NULL);

	qp->conn->responder.msn++;
	qp->rx.psn = (qp->rx.psn + psns) & MU_PSN_MASK;
	return reason;
}

static enum mu_reason mu_responder_rd_atomic(struct mu_qp *qp, const struct mu_packet *packet)
{
	const struct mu_request *request = &packet->request;
	enum mu_reason reason;
	u64 original;

	if (request->length > MU_MAX_MSG_SIZE)
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_begin(qp, request);
	if (reason)
		return reason;

	if (request->opcode == MU_OP_READ) {
		/* Reading zero bytes checks the rkey against the whole range. */
		reason = mu_target_read(qp, NULL, 0, false) ?:
			 mu_responder_finish(qp, packet->psns);
		if (reason)
			return reason;
		mu_replay_add_read(qp, packet);
		mu_read_resp_start(qp, packet, false);
		return MU_REASON_NONE;
	}

	reason = mu_target_atomic(qp, &original) ?: mu_responder_finish(qp, 1);
	if (reason)
		return reason;

	mu_responder_ack_atomic(qp, mu_replay_add_atomic(qp, packet, original));
	return MU_REASON_NONE;
}

static enum mu_reason mu_responder_place(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_responder *resp = &qp->conn->responder;
	const struct mu_packet *packet = &rxp->packet;
	enum mu_reason reason = mu_rxp_place(qp, rxp, &resp->carry);
	bool last = packet->flags & MU_PACKET_LAST;

	if (reason)
		return reason;

	resp->msn += last;
	if (!packet->ack_request)
		return MU_REASON_NONE;

	if (last && mu_op_in(packet->request.opcode, MU_OPS_RECEIVE) && !resp->acks.due)
		mu_ack_send_or_delay(qp);
	else
		resp->acks.due = true;
	return MU_REASON_NONE;
}

/* A duplicate gets its ACK or response again, but a SEND, WRITE or atomic is not rerun. */
static void mu_responder_duplicate(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->conn->responder;
	const struct mu_replay *replay;

	mu_stat_add(qp->dev, MU_STAT_DUPLICATES, 1);
	if (!mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC)) {
		resp->acks.duplicate = true;
		resp->acks.due |= packet->ack_request;
		return;
	}

	replay = mu_replay_find(qp, packet);
	if (!replay)
		mu_rxp_drop(qp, packet, NULL, MU_REASON_PSN);
	else if (packet->request.opcode == MU_OP_READ)
		mu_read_resp_start(qp, packet, true);
	else
		mu_responder_ack_atomic(qp, replay);
}

/* Queues an out-of-order frame. A correct requester is never MU_OOO_PSNS or more ahead. */
static void mu_responder_queue_ooo(struct mu_qp *qp, struct mu_rx_packet *rxp, int ahead)
{
	struct mu_responder *resp = &qp->conn->responder;
	bool duplicate = false;

	if (ahead >= MU_OOO_PSNS) {
		mu_rxp_drop(qp, &rxp->packet, NULL, MU_REASON_PSN);
		return;
	}

	if (!mu_ooo_first(&resp->ooo)) {
		resp->ooo_at = jiffies;
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_OOO_CHECK);
	}
	mu_ooo_insert(qp, &resp->ooo, rxp, &duplicate);
	if (duplicate)
		mu_stat_add(qp->dev, MU_STAT_DUPLICATES, 1);
	resp->acks.duplicate |= duplicate;
	resp->acks.due = true;
}

/*
 * Drops a standard packet that is @ahead of its turn. A gap gets one NAK, and another if the PSNs
 * start again and the gap is still there: the retransmission has then been lost too.
 */
static void mu_responder_gap(struct mu_qp *qp, const struct mu_packet *packet, int ahead)
{
	struct mu_responder *resp = &qp->conn->responder;

	mu_rxp_drop(qp, packet, NULL, MU_REASON_PSN);
	if (!resp->nak_sent || (ahead <= resp->nak_first && resp->nak_last > resp->nak_first) ||
	    ahead < resp->nak_last - MU_REORDERING) {
		mu_ack_send_aeth(qp, qp->rx.psn, MU_SYNDROME_NAK | MU_NAK_SEQUENCE);
		resp->nak_sent = true;
		resp->nak_first = ahead;
		resp->nak_last = ahead;
	} else if (resp->nak_first) {
		resp->nak_last = max(resp->nak_last, ahead);
	}
}

static void mu_responder_tell_paused(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ACKNOWLEDGE,
		.psn = (resp->reading ? resp->read_psn : qp->rx.psn) - 1,
		.syndrome = MU_SYNDROME_PAUSED,
	};

	if (!resp->via.ops->selective) {
		packet.opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
		packet.psn -= MU_PAUSED_PSN_BIAS;
	}
	mu_ack_send(qp, &packet);
	resp->told_at = jiffies;
}

/*
 * Holds all requests back until a page fault ends. An adapter would send an RNR NAK instead, which
 * costs the requester a retry, and all that it has sent since.
 */
void mu_responder_pause(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

	resp->paused = true;
	resp->paused_at = jiffies;
	mu_ack_flush(qp);
	mu_responder_tell_paused(qp);
	queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_PAUSE_NOTICE);
}

/* Return: whether the responder stays paused. Its ACKs then keep the peer from timing out. */
static bool mu_responder_stays_paused(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

	resp->paused &= mu_pager_is_busy(&qp->rx.pager);
	if (resp->paused && jiffies - resp->told_at >= MU_PAUSE_NOTICE)
		mu_responder_tell_paused(qp);
	if (resp->paused)
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_PAUSE_NOTICE);
	return resp->paused;
}

/* A user's file system can hold a page fault up, and must not hold the device's reorder memory. */
static bool mu_responder_is_stuck(const struct mu_responder *resp)
{
	return resp->paused && jiffies - resp->paused_at >= MU_PAUSE_TTL;
}

static void mu_responder_process(struct mu_qp *qp, struct mu_rx_packet *rxp)
{
	struct mu_responder *resp = &qp->conn->responder;
	const struct mu_packet *packet = &rxp->packet;
	int ahead = mu_psn_distance(packet->psn, qp->rx.psn);
	/* A retransmitted frame may be split differently, and have both old and new PSNs. */
	bool old = ahead < 0 && !(packet->flags & MU_PACKET_PAYLOAD && -ahead < packet->psns);
	enum mu_reason reason;

	resp->via = rxp->via;
	if (unlikely(old)) {
		mu_responder_duplicate(qp, packet);
		return;
	}
	if (ahead && rxp->via.ops->selective) {
		mu_responder_queue_ooo(qp, rxp, ahead);
		return;
	}
	if (unlikely(ahead)) {
		mu_responder_gap(qp, packet, ahead);
		return;
	}

	resp->nak_sent = false;
	mu_target_reached(qp);
	if (mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC))
		reason = mu_responder_rd_atomic(qp, packet);
	else
		reason = mu_responder_place(qp, rxp);
	if (unlikely(reason == MU_REASON_PAGE_FAULT)) {
		mu_target_abort(qp, reason, NULL);
		/* The requester sends no more until it hears that the pause is over. */
		rxp->packet.ack_request = true;
		mu_ooo_prepend(qp, &resp->backlog, rxp);
		mu_responder_pause(qp);
	} else if (unlikely(reason)) {
		struct mu_err_info info = mu_rxp_err_info(qp, packet);

		mu_ack_send_nak(qp, reason, &info);
	} else {
		resp->rnr_naks = 0;
	}
}

/* Abandons the READ in progress, and frees all queued requests. */
void mu_responder_purge(struct mu_conn *conn)
{
	conn->responder.reading = false;
	conn->responder.paused = false;
	mu_ooo_purge(conn->qp, &conn->responder.backlog);
	mu_ooo_purge(conn->qp, &conn->responder.ooo);
}

/* Return: the queue whose first request can be processed next, or NULL. */
static struct mu_ooo_queue *mu_responder_next(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;

	if (resp->reading || resp->paused || !mu_target_is_open(qp))
		return NULL;
	if (mu_ooo_due(&resp->ooo, qp->rx.psn))
		return &resp->ooo;
	return mu_ooo_first(&resp->backlog) ? &resp->backlog : NULL;
}

static u32 mu_request_cost(const struct mu_packet *packet)
{
	if (packet->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		return MU_PACKET_COST + min_t(u32, packet->request.length, MU_DRAIN_BUDGET);
	return MU_PACKET_COST + packet->len;
}

/* Processes queued requests up to a budget, and defers the rest. Return: their cost in bytes. */
static u32 mu_responder_drain(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_rx_packet rxp;
	struct mu_ooo_queue *queue;
	u32 spent = 0;

	while ((queue = mu_responder_next(qp))) {
		struct mu_ooo_pkt *pkt = mu_ooo_first(queue);

		if (spent >= MU_DRAIN_BUDGET) {
			mod_delayed_work(mu_qp_workqueue(qp), &resp->work, 0);
			break;
		}

		spent += mu_request_cost(&pkt->packet);
		resp->acks.due |= queue == &resp->ooo;
		mu_ooo_dequeue(qp, queue, pkt, qp->rx.psn, &rxp);
		mu_responder_process(qp, &rxp);
		mu_ooo_pkt_free(pkt);
	}
	return spent;
}

/* Paused responders leave half of the device's reorder memory to the others. */
static u32 mu_responder_backlog_limit(const struct mu_qp *qp, const struct mu_rx_packet *rxp)
{
	const struct mu_responder *resp = &qp->conn->responder;

	if (mu_responder_is_stuck(resp) ||
	    (resp->paused && atomic_read(&qp->dev->ooo_bytes) > MU_DEVICE_OOO_MAX / 2))
		return 0;
	return rxp->via.ops->selective ? MU_QP_OOO_MAX : MU_BACKLOG_MAX;
}

/* Handles a request, or with @defer queues it for the worker. Return: its cost in bytes. */
u32 mu_responder_receive(struct mu_qp *qp, struct mu_rx_packet *rxp, bool defer)
{
	struct mu_responder *resp = &qp->conn->responder;
	u32 cost = mu_request_cost(&rxp->packet);

	lockdep_assert_held(&qp->rx.lock);
	/* The requester has gone back, and will retransmit everything after this packet. */
	if (unlikely(resp->reading) && !resp->paused && !rxp->via.ops->selective &&
	    mu_psn_distance(rxp->packet.psn, resp->read_psn) <= 0)
		mu_responder_purge(qp->conn);

	if (unlikely(defer || resp->reading || resp->paused || mu_ooo_first(&resp->backlog))) {
		mu_ooo_append(qp, &resp->backlog, rxp, mu_responder_backlog_limit(qp, rxp));
		if (resp->paused && rxp->packet.ack_request)
			mu_responder_tell_paused(qp);
		if (!defer)
			return MU_PACKET_COST + mu_responder_drain(qp);
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, 0);
		return MU_PACKET_COST;
	}

	mu_responder_process(qp, rxp);
	if (mu_ooo_first(&resp->ooo)) {
		resp->acks.due |= rxp->via.ops->selective;
		cost += mu_responder_drain(qp);
		resp->via = rxp->via;
	}
	return cost;
}

static void mu_responder_resume(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	bool stuck = mu_responder_is_stuck(resp);

	if (unlikely(stuck)) {
		mu_ooo_purge(qp, &resp->backlog);
		mu_ooo_purge(qp, &resp->ooo);
	}
	if (unlikely(resp->paused) && mu_responder_stays_paused(qp)) {
		resp->ooo_at = jiffies;
		return;
	}
	if (unlikely(stuck) && !resp->reading)
		mu_ack_send_aeth(qp, qp->rx.psn, MU_SYNDROME_NAK | MU_NAK_SEQUENCE);
	if (resp->reading)
		mu_read_resp_continue(qp);
	mu_responder_drain(qp);
	mu_ack_flush(qp);

	/* A dead requester must not hold the device's reorder memory for ever. */
	if (!mu_ooo_first(&resp->ooo))
		return;
	if (resp->ooo_psn != qp->rx.psn) {
		resp->ooo_psn = qp->rx.psn;
		resp->ooo_at = jiffies;
	}
	if (jiffies - resp->ooo_at < MU_OOO_TTL) {
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, MU_OOO_CHECK);
		return;
	}
	mu_rxp_drop(qp, &mu_ooo_first(&resp->ooo)->packet, NULL, MU_REASON_PSN);
	mu_ooo_purge(qp, &resp->ooo);
}

/* Goes on if a page fault has ended. */
void mu_responder_wake(struct mu_qp *qp)
{
	spin_lock(&qp->rx.lock);
	if (unlikely(qp->conn->responder.paused) && mu_target_is_open(qp))
		mu_responder_resume(qp);
	spin_unlock(&qp->rx.lock);
}

void mu_responder_work(struct work_struct *work)
{
	struct mu_conn *conn = container_of(work, struct mu_conn, responder.work.work);
	struct mu_qp *qp = conn->qp;

	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->conn == conn && mu_target_is_open(qp))
		mu_responder_resume(qp);
	else
		mu_responder_purge(conn);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}
