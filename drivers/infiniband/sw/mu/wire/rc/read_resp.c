// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The responses to a READ, under rx.lock. */
#include "diag/report.h"
#include "engine/target.h"
#include "wire/conn.h"
#include "wire/roce/tx.h"

/* Standard responses that one section sends. */
#define MU_READ_RESP_BATCH	16

/* How long one response waits for room in our own host. */
#define MU_READ_RESP_WAIT_MS	1000

static u8 mu_read_resp_opcode(bool first, bool last)
{
	if (first)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

/* The next response, of up to @most bytes. */
static struct mu_packet mu_read_resp_next(const struct mu_responder *resp, u32 most)
{
	u32 len = min(resp->read.length - resp->read_offset, most);

	return (struct mu_packet){
		.opcode = mu_read_resp_opcode(!resp->read_offset,
					      resp->read_offset + len == resp->read.length),
		.psn = resp->read_psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.msn = resp->msn,
		.len = len,
	};
}

static void mu_read_resp_sent(struct mu_qp *qp, u32 len)
{
	struct mu_responder *resp = &qp->attrs.conn->responder;

	resp->stalled_at = 0;
	resp->read_offset += len;
	resp->read_psn += mu_qp_packets(qp, len);
	resp->reading = resp->read_offset != resp->read.length;
}

static void mu_read_resp_fail(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_responder *resp = &qp->attrs.conn->responder;
	struct mu_err_info info = {
		.request = &resp->read,
		.gid = qp->attrs.av.dgid,
		.qpn = qp->attrs.dest_qpn,
		.psn = resp->read_psn,
	};

	resp->reading = false;
	/* A stray duplicate may outlive its region, and must do no harm. */
	if (resp->rereading)
		mu_report_rx(qp, reason, &info);
	else
		mu_ack_send_nak(qp, reason, &info);
}

static bool mu_read_resp_may_wait(struct mu_responder *resp)
{
	ktime_t now = ktime_get();

	if (!resp->stalled_at)
		resp->stalled_at = now;
	return ktime_ms_delta(now, resp->stalled_at) < MU_READ_RESP_WAIT_MS;
}

/* Return: false if our host has no room for the response, so it is still due. */
static bool mu_read_resp_send_one(struct mu_qp *qp, const struct mu_roce_tx *tx)
{
	struct mu_responder *resp = &qp->attrs.conn->responder;
	struct mu_packet packet = mu_read_resp_next(resp, mu_qp_mtu(qp));
	enum mu_reason reason = MU_REASON_NONE;
	struct mu_seg room;
	struct sk_buff *skb = mu_roce_tx_alloc(tx, &packet, &room);

	if (skb)
		reason = mu_target_reread(qp, &resp->read, resp->read_offset, &room, packet.len);
	if (unlikely(reason)) {
		kfree_skb(skb);
		mu_read_resp_fail(qp, reason);
		return true;
	}

	reason = mu_roce_tx_transmit(tx, &packet, skb);
	if (reason == MU_REASON_HOST_CONGESTED && mu_read_resp_may_wait(resp))
		return false;

	/* If it cannot be sent, nor can the rest; the requester will ask again. */
	mu_read_resp_sent(qp, packet.len);
	resp->reading &= !reason;
	return true;
}

static bool mu_read_resp_send_packets(struct mu_qp *qp)
{
	int budget = MU_READ_RESP_BATCH;
	struct mu_roce_tx tx;
	bool flowing = true;

	mu_roce_tx_open_peer(&tx, qp);
	while (qp->attrs.conn->responder.reading && flowing && budget--)
		flowing = mu_read_resp_send_one(qp, &tx);
	mu_roce_tx_close(&tx);
	return flowing;
}

/* The requester's lane paces these, and learns of a drop in our host as of any. */
static void mu_read_resp_send_frames(struct mu_qp *qp, struct mu_ext_tx *tx)
{
	struct mu_responder *resp = &qp->attrs.conn->responder;
	enum mu_reason reason = MU_REASON_NONE;
	u32 start = resp->read_offset;

	while (resp->reading && resp->read_offset - start < MU_CHUNK && !reason) {
		struct mu_packet packet = mu_read_resp_next(resp, tx->max_payload);
		struct mu_seg room[MU_GSO_SEGS];

		if (!mu_gso_fits(&tx->gso, mu_frame_size(&packet)))
			mu_ext_tx_send(tx);
		if (!mu_ext_tx_add(tx, &packet, room)) {
			resp->reading = false;
			break;
		}

		reason = mu_target_reread(qp, &resp->read, resp->read_offset, room, packet.len);
		if (unlikely(reason))
			mu_gso_undo(&tx->gso, mu_frame_size(&packet));
		else
			mu_read_resp_sent(qp, packet.len);
	}

	if (tx->gso.frames || !reason)
		mu_ext_tx_send(tx);
	mu_ext_tx_close(tx);
	if (unlikely(reason))
		mu_read_resp_fail(qp, reason);
}

/* Sends a batch of the responses, and leaves the rest to the worker. */
void mu_read_resp_continue(struct mu_qp *qp)
{
	struct mu_conn *conn = qp->attrs.conn;
	struct mu_responder *resp = &conn->responder;
	struct mu_ext_tx tx;
	bool flowing = true;

	if (mu_conn_open_reply(conn, resp->read_track, &tx))
		mu_read_resp_send_frames(qp, &tx);
	else
		flowing = mu_read_resp_send_packets(qp);

	if (resp->reading)
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, flowing ? 0 : 1);
}

/* Answers the READ in @packet. @duplicate: it is a duplicate. */
void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool duplicate)
{
	struct mu_responder *resp = &qp->attrs.conn->responder;

	/* A standard ACK, sent in their midst, would say that responses were lost. */
	resp->acks.delayed = false;
	resp->acks.due &= resp->path != MU_STANDARD;
	resp->reading = true;
	resp->rereading = duplicate;
	resp->read = packet->request;
	resp->read_offset = 0;
	resp->stalled_at = 0;
	resp->read_psn = packet->psn;
	resp->read_track = resp->path;
	mu_read_resp_continue(qp);
}
