// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The responses to a READ, under rx.lock. */
#include "diag/report.h"
#include "engine/target.h"
#include "wire/conn.h"
#include "wire/roce/tx.h"

/* Standard responses that one section sends. */
#define MU_RESPONSE_BATCH	16

/* How long one response waits for room in our own host. */
#define MU_RESPONSE_WAIT_MS	1000

static u8 mu_response_opcode(bool first, bool last)
{
	if (first)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

/* The next response, of up to @most bytes. */
static struct mu_packet mu_response_next(const struct mu_responder *resp, u32 most)
{
	u32 len = min(resp->read.length - resp->read_offset, most);

	return (struct mu_packet){
		.opcode = mu_response_opcode(!resp->read_offset,
					     resp->read_offset + len == resp->read.length),
		.psn = resp->read_psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.msn = resp->msn,
		.len = len,
	};
}

static void mu_response_sent(struct mu_qp *qp, u32 len)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	resp->stalled_at = 0;
	resp->read_offset += len;
	resp->read_psn += mu_qp_packets(qp, len);
	resp->reading = resp->read_offset != resp->read.length;
}

static void mu_response_fail(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct mu_clues clues = {
		.request = &resp->read,
		.gid = qp->attrs.av.dgid,
		.qpn = qp->attrs.dest_qpn,
		.psn = resp->read_psn,
	};

	resp->reading = false;
	/* A stray duplicate may outlive its region, and must do no harm. */
	if (resp->rereading)
		mu_report_arrival(qp, reason, &clues);
	else
		mu_ack_refuse(qp, reason, &clues);
}

static bool mu_response_may_wait(struct mu_responder *resp)
{
	ktime_t now = ktime_get();

	if (!resp->stalled_at)
		resp->stalled_at = now;
	return ktime_ms_delta(now, resp->stalled_at) < MU_RESPONSE_WAIT_MS;
}

/* Return: false if our host has no room for the response, so it is still due. */
static bool mu_response_send_one(struct mu_qp *qp, const struct mu_sender *sender)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	struct mu_packet packet = mu_response_next(resp, mu_qp_mtu(qp));
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_seg room;
	struct sk_buff *skb = mu_sender_alloc(sender, &packet, &room);

	if (skb)
		reason = mu_target_reread(qp, &resp->read, resp->read_offset, &room, packet.len);
	if (unlikely(reason)) {
		kfree_skb(skb);
		mu_response_fail(qp, reason);
		return true;
	}

	reason = mu_sender_transmit(sender, &packet, skb);
	if (reason == MU_REASON_HOST_CONGESTED && mu_response_may_wait(resp))
		return false;

	/* If it cannot be sent, nor can the rest; the requester will ask again. */
	mu_response_sent(qp, packet.len);
	resp->reading &= !reason;
	return true;
}

static bool mu_response_send_packets(struct mu_qp *qp)
{
	int budget = MU_RESPONSE_BATCH;
	struct mu_sender sender;
	bool flowing = true;

	mu_sender_open_peer(&sender, qp);
	while (qp->attrs.wire->responder.reading && flowing && budget--)
		flowing = mu_response_send_one(qp, &sender);
	mu_sender_close(&sender);
	return flowing;
}

/* The requester's lane paces these, and learns of a drop in our host as of any. */
static void mu_response_send_frames(struct mu_qp *qp, struct mu_framer *framer)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;
	enum mu_reason reason = MU_REASON_NONE;
	u32 start = resp->read_offset;

	while (resp->reading && resp->read_offset - start < MU_CHUNK && !reason) {
		struct mu_packet packet = mu_response_next(resp, framer->max_payload);
		struct mu_seg room[MU_TRAIN_SEGS];

		if (!mu_train_fits(&framer->train, mu_frame_size(&packet)))
			mu_framer_send(framer);
		if (!mu_framer_add(framer, &packet, room)) {
			resp->reading = false;
			break;
		}

		reason = mu_target_reread(qp, &resp->read, resp->read_offset, room, packet.len);
		if (unlikely(reason))
			mu_train_undo(&framer->train, mu_frame_size(&packet));
		else
			mu_response_sent(qp, packet.len);
	}

	if (framer->train.frames || !reason)
		mu_framer_send(framer);
	mu_framer_close(framer);
	if (unlikely(reason))
		mu_response_fail(qp, reason);
}

/* Sends a batch of the responses, and leaves the rest to the worker. */
void mu_response_continue(struct mu_qp *qp)
{
	struct mu_wire *wire = qp->attrs.wire;
	struct mu_responder *resp = &wire->responder;
	struct mu_framer framer;
	bool flowing = true;

	if (mu_wire_open_answer(wire, resp->read_track, &framer))
		mu_response_send_frames(qp, &framer);
	else
		flowing = mu_response_send_packets(qp);

	if (resp->reading)
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, flowing ? 0 : 1);
}

/* Answers the READ in @packet. @again: it is a duplicate. */
void mu_response_start(struct mu_qp *qp, const struct mu_packet *packet, bool again)
{
	struct mu_responder *resp = &qp->attrs.wire->responder;

	/* A standard ACK, sent in their midst, would say that responses were lost. */
	resp->acks.held = false;
	resp->acks.due &= resp->track != MU_STANDARD;
	resp->reading = true;
	resp->rereading = again;
	resp->read = packet->request;
	resp->read_offset = 0;
	resp->stalled_at = 0;
	resp->read_psn = packet->psn;
	resp->read_track = resp->track;
	mu_response_continue(qp);
}
