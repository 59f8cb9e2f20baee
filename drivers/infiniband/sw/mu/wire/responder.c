// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An RC QP's responder, under rx.lock. It takes requests strictly in order and
 * answers each before it looks at the next, so it needs no queue of answers.
 */
#include <net/dst.h>

#include "core/guard.h"
#include "engine/target.h"
#include "wire/connection.h"
#include "wire/sender.h"

/* The memory that requests may hold while they wait for a READ to end. */
#define MU_BACKLOG_MAX		SZ_512K
#define MU_DEVICE_BACKLOG_MAX	SZ_16M

/* Responses that one section sends. */
#define MU_RESPONDER_BATCH	16

/* Ticks for which one response waits for room in our own host. */
#define MU_MAX_STALLS		HZ

static void mu_responder_answer(struct mu_qp *qp, u32 psn, u8 syndrome)
{
	struct mu_packet packet = {
		.opcode = IB_OPCODE_RC_ACKNOWLEDGE,
		.psn = psn,
		.syndrome = syndrome,
	};

	mu_ack_send(qp, &packet);
}

static void mu_responder_ack_atomic(struct mu_qp *qp, const struct mu_atomic_result *result)
{
	struct mu_packet packet = {
		.opcode = result->opcode,
		.psn = result->psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.original = result->original,
	};

	mu_ack_send(qp, &packet);
}

/* Turns the target's verdict on the packet at @psn into a NAK. */
static void mu_responder_refuse(struct mu_qp *qp, u32 psn, enum mu_reason reason)
{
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

	mu_target_abort(qp, reason);
	qp->attrs.wire->responder.nak_sent = true;
	/* The NAK covers all before it, and a later ACK might cover this packet. */
	qp->attrs.wire->responder.acks.held = false;
	mu_responder_answer(qp, psn, syndrome);
}

static u8 mu_response_opcode(bool first, bool last)
{
	if (first)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

/* Return: false if our host has no room for the response, so it is still due. */
static bool mu_responder_read_one(struct mu_qp *qp, const struct mu_sender *sender)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	u32 len = min(resp->read.length - resp->read_offset, mu_qp_mtu(qp));
	bool last = resp->read_offset + len == resp->read.length;
	struct mu_packet packet = {
		.opcode = mu_response_opcode(!resp->read_offset, last),
		.psn = resp->read_psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.msn = resp->msn,
		.len = len,
	};
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_seg room;
	struct sk_buff *skb = mu_sender_alloc(sender, &packet, &room);

	if (skb)
		reason = mu_target_reread(qp, &resp->read, resp->read_offset, &room, len);
	if (unlikely(reason)) {
		kfree_skb(skb);
		resp->reading = false;
		/* A stray duplicate may outlive its region, and must do no harm. */
		if (resp->rereading)
			mu_qp_fault(qp, reason);
		else
			mu_responder_refuse(qp, packet.psn, reason);
		return true;
	}

	reason = mu_sender_transmit(sender, &packet, skb);
	if (reason == MU_REASON_HOST_CONGESTED && resp->stalls++ < MU_MAX_STALLS)
		return false;

	/* If it cannot be sent, nor can the rest; the requester will ask again. */
	resp->reading = !last && !reason;
	resp->stalls = 0;
	resp->read_offset += len;
	resp->read_psn++;
	return true;
}

/* Sends a batch of the READ's responses, and leaves the rest to the worker. */
static void mu_responder_read(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	int budget = MU_RESPONDER_BATCH;
	struct mu_sender sender;
	bool flowing = true;

	mu_sender_open_peer(&sender, qp);
	while (resp->reading && flowing && budget--)
		flowing = mu_responder_read_one(qp, &sender);
	mu_sender_close(&sender);

	if (resp->reading)
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, flowing ? 0 : 1);
}

static void mu_responder_start_read(struct mu_qp *qp, const struct mu_packet *packet, bool again)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	/* A held ACK, sent in their midst, would say that responses were lost. */
	resp->acks.held = false;
	resp->reading = true;
	resp->rereading = again;
	resp->read = packet->request;
	resp->read_offset = 0;
	resp->read_psn = packet->psn;
	mu_responder_read(qp);
}

/* A READ or atomic is over, and takes @psns. */
static enum mu_reason mu_responder_finish(struct mu_qp *qp, u32 psns)
{
	enum mu_reason reason = mu_target_finish(qp, NULL);

	qp->attrs.wire->responder.msn++;
	qp->rx.psn = (qp->rx.psn + psns) & MU_PSN_MASK;
	return reason;
}

static enum mu_reason mu_responder_fetch(struct mu_qp *qp, const struct mu_packet *packet)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_request *request = &packet->request;
	struct mu_atomic_result *result;
	enum mu_reason reason;
	u64 original;

	if (request->length > MU_MAX_MSG_SIZE)
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_begin(qp, request);
	if (reason)
		return reason;

	if (request->opcode == MU_OP_READ) {
		/* An empty fetch checks the whole range. */
		reason = mu_target_fetch(qp, NULL, 0, false) ?:
			 mu_responder_finish(qp, mu_qp_packets(qp, request->length));
		if (!reason)
			mu_responder_start_read(qp, packet, false);
		return reason;
	}

	reason = mu_target_atomic(qp, &original) ?: mu_responder_finish(qp, 1);
	if (reason)
		return reason;

	resp->last_result = (resp->last_result + 1) % MU_MAX_RD_ATOMIC;
	result = &resp->results[resp->last_result];
	*result = (struct mu_atomic_result){ original, packet->psn,
					     IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE };
	/* An atomic write is answered as an empty READ is. */
	if (request->opcode == MU_OP_ATOMIC_WRITE)
		result->opcode = IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY;
	mu_responder_ack_atomic(qp, result);
	return MU_REASON_NONE;
}

static enum mu_reason mu_responder_place(struct mu_qp *qp, struct mu_arrival *arrival)
{
	const struct mu_packet *packet = &arrival->packet;
	enum mu_reason reason = mu_arrival_place(qp, arrival);
	bool last = packet->flags & MU_PACKET_LAST;

	if (reason)
		return reason;

	qp->attrs.wire->responder.msn += last;
	if (!packet->ack_request)
		return MU_REASON_NONE;

	if (last && mu_op_in(packet->request.opcode, MU_OPS_RECEIVE))
		mu_ack_message(qp);
	else
		mu_ack_all(qp);
	return MU_REASON_NONE;
}

/* It has been done once, so it is only answered. @behind: by how many PSNs. */
static void mu_responder_duplicate(struct mu_qp *qp, const struct mu_packet *packet, u32 behind)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_request *request = &packet->request;
	u32 age;

	mu_count(qp->dev, MU_COUNT_DUPLICATES, 1);
	if (request->opcode == MU_OP_READ) {
		if (mu_qp_packets(qp, request->length) <= behind)
			mu_responder_start_read(qp, packet, true);
		return;
	}
	if (!mu_op_in(request->opcode, MU_OPS_ATOMIC)) {
		if (packet->ack_request)
			mu_ack_all(qp);
		return;
	}

	/* Newest first: an old one may have had the same PSN, a wrap ago. */
	for (age = 0; age < MU_MAX_RD_ATOMIC; age++) {
		u32 i = (resp->last_result + MU_MAX_RD_ATOMIC - age) % MU_MAX_RD_ATOMIC;

		if (resp->results[i].opcode && resp->results[i].psn == packet->psn) {
			mu_responder_ack_atomic(qp, &resp->results[i]);
			return;
		}
	}
}

static void mu_responder_process(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	const struct mu_packet *packet = &arrival->packet;
	int ahead = mu_psn_distance(packet->psn, qp->rx.psn);
	enum mu_reason reason;

	if (unlikely(ahead < 0)) {
		mu_responder_duplicate(qp, packet, -ahead);
		return;
	}
	if (unlikely(ahead)) {
		mu_qp_fault(qp, MU_REASON_PSN);
		if (!resp->nak_sent)
			mu_responder_answer(qp, qp->rx.psn, MU_SYNDROME_NAK | MU_NAK_SEQUENCE);
		resp->nak_sent = true;
		return;
	}

	resp->nak_sent = false;
	mu_target_reached(qp);
	if (mu_op_in(packet->request.opcode, MU_OPS_FETCH))
		reason = mu_responder_fetch(qp, packet);
	else
		reason = mu_responder_place(qp, arrival);
	if (unlikely(reason))
		mu_responder_refuse(qp, packet->psn, reason);
}

/* An skb that waits must not keep a netdev or a namespace waiting too. */
static void mu_skb_detach(struct sk_buff *skb)
{
	skb_orphan(skb);
	skb_dst_drop(skb);
	skb_ext_reset(skb);
	nf_reset_ct(skb);
	skb->dev = NULL;
}

/* The skb is kept with its headers, which are parsed again when its turn comes. */
static void mu_responder_postpone(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct sk_buff *skb = arrival->skb;

	if (resp->backlog_size + skb->truesize > MU_BACKLOG_MAX ||
	    atomic_read(&qp->dev->backlog_size) > MU_DEVICE_BACKLOG_MAX) {
		mu_qp_fault(qp, MU_REASON_BACKLOG_FULL);
		return;
	}

	__skb_push(skb, mu_packet_header_size(arrival->packet.opcode));
	mu_skb_detach(skb);
	resp->backlog_size += skb->truesize;
	atomic_add(skb->truesize, &qp->dev->backlog_size);
	__skb_queue_tail(&resp->backlog, skb);
	arrival->skb = NULL;
}

static struct sk_buff *mu_responder_dequeue(struct mu_wire *wire)
{
	struct sk_buff *skb = __skb_dequeue(&wire->responder.backlog);

	wire->responder.backlog_size -= skb->truesize;
	atomic_sub(skb->truesize, &wire->qp->dev->backlog_size);
	return skb;
}

/* Drops the READ, and all that waits for it. */
void mu_responder_forget(struct mu_wire *wire)
{
	struct mu_responder *resp = &wire->responder;

	resp->reading = false;
	while (!skb_queue_empty(&resp->backlog))
		kfree_skb(mu_responder_dequeue(wire));
}

void mu_responder_receive(struct mu_qp *qp, struct mu_arrival *arrival)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	lockdep_assert_held(&qp->rx.lock);

	/* The requester has gone back, and will send all that follows again. */
	if (unlikely(resp->reading && mu_psn_distance(arrival->packet.psn, resp->read_psn) <= 0))
		mu_responder_forget(qp->attrs.wire);

	if (unlikely(resp->reading || !skb_queue_empty(&resp->backlog)))
		mu_responder_postpone(qp, arrival);
	else
		mu_responder_process(qp, arrival);
}

/* Goes on with the READ, or else with the oldest request that waited for it. */
static void mu_responder_resume(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct mu_arrival arrival;

	if (resp->reading) {
		mu_responder_read(qp);
	} else if (!skb_queue_empty(&resp->backlog)) {
		arrival.skb = mu_responder_dequeue(qp->attrs.wire);
		if (!mu_arrival_parse(&arrival))
			mu_responder_process(qp, &arrival);
		consume_skb(arrival.skb);
	}

	if (!resp->reading && !skb_queue_empty(&resp->backlog))
		queue_delayed_work(mu_qp_workqueue(qp), &resp->work, 0);
}

void mu_responder_work(struct work_struct *work)
{
	struct mu_wire *wire = container_of(work, struct mu_wire, responder.work.work);
	struct mu_qp *qp = wire->qp;

	mu_guard_enter();
	spin_lock(&qp->rx.lock);
	if (qp->attrs.wire == wire && mu_target_is_open(qp))
		mu_responder_resume(qp);
	else
		mu_responder_forget(wire);
	spin_unlock(&qp->rx.lock);
	mu_guard_exit();
}
