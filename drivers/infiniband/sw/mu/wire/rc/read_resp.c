// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The part of the RC responder that sends READ responses. */
#include "diag/report.h"
#include "engine/target.h"
#include "wire/conn.h"

/* How long one response may wait for room in this host's transmit queues. */
#define MU_READ_RESP_WAIT_MS	1000

static u8 mu_read_resp_opcode(bool first, bool last)
{
	if (first)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

static struct mu_packet mu_read_resp_next(const struct mu_responder *resp, u32 max_len)
{
	u32 len = min(resp->read.length - resp->read_offset, max_len);

	return (struct mu_packet){
		.opcode = mu_read_resp_opcode(!resp->read_offset,
					      resp->read_offset + len == resp->read.length),
		.psn = resp->read_psn,
		.syndrome = MU_SYNDROME_ACK | MU_NO_CREDITS,
		.msn = resp->msn,
		.len = len,
	};
}

static void mu_read_resp_fail(struct mu_qp *qp, enum mu_reason reason)
{
	struct mu_responder *resp = &qp->conn->responder;
	struct mu_err_info info = {
		.request = &resp->read,
		.gid = qp->attrs.av.dgid,
		.qpn = qp->attrs.dest_qpn,
		.psn = resp->read_psn,
	};

	resp->reading = false;
	/* A stray duplicate may arrive after its MR is gone, and must not fail the QP. */
	if (resp->read_duplicate) {
		mu_report_rx(qp, reason, &info);
		/* Each retry would pause and so spend nothing. A stray's NAK is ignored. */
		if (reason == MU_REASON_RKEY_UNMAPPED)
			mu_ack_send_aeth(qp, info.psn, MU_SYNDROME_NAK | MU_NAK_ACCESS);
		return;
	}
	mu_counter_batch_fail(qp, &resp->read);
	mu_ack_send_nak(qp, reason, &info);
}

static bool mu_read_resp_may_wait(struct mu_responder *resp)
{
	ktime_t now = ktime_get();

	if (!resp->stalled_at)
		resp->stalled_at = now;
	return ktime_ms_delta(now, resp->stalled_at) < MU_READ_RESP_WAIT_MS;
}

/* Sends one quantum of responses, and leaves the rest to the worker. */
void mu_read_resp_continue(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	enum mu_reason error = MU_REASON_NONE, dropped;
	union mu_xmit_storage storage;
	struct mu_xmit *xmit = &storage.xmit;
	u32 start = resp->read_offset;
	bool stalled = false, paused = false;
	ktime_t now = ktime_get();

	lockdep_assert_held(&qp->rx.lock);
	mu_conn_open_reply(qp->conn, resp->read_via, xmit);
	while (resp->reading && resp->read_offset - start < xmit->quantum) {
		struct mu_packet packet = mu_read_resp_next(resp, xmit->max_payload);
		struct mu_seg *room;

		paused = !mu_pacer_allows(&qp->conn->pacer, now) ||
			 (xmit->tsq && !mu_tsq_has_room(xmit->tsq));
		if (paused)
			break;

		room = xmit->ops->reserve(xmit, &packet);
		if (room)
			error = mu_target_reread(qp, &resp->read, resp->read_offset, room,
						 packet.len);
		if (unlikely(error)) {
			xmit->ops->cancel(xmit, &packet);
			break;
		}

		dropped = xmit->ops->commit(xmit, &packet);
		stalled = dropped == MU_REASON_HOST_CONGESTED && mu_read_resp_may_wait(resp);
		if (stalled)
			break;

		/* Some PSNs of a dropped GSO batch may have left, and are never asked for again. */
		if (!dropped || (room && packet.len > mu_qp_mtu(qp)))
			mu_replay_copied(qp, resp->read_psn, packet.len);
		mu_pacer_sent(&qp->conn->pacer, packet.len, now);
		resp->stalled_at = 0;
		resp->read_offset += packet.len;
		resp->read_psn += mu_qp_packets(qp, packet.len);
		/* Stop at a drop: the rest would be dropped too, and the requester retries. */
		if (dropped || resp->read_offset == resp->read.length)
			resp->reading = false;
	}
	xmit->ops->close(xmit);

	if (unlikely(error == MU_REASON_PAGE_FAULT))
		mu_responder_pause(qp);
	else if (unlikely(error))
		mu_read_resp_fail(qp, error);
	else if (paused)
		hrtimer_start(&resp->timer, MU_TSQ_POLL_NS, HRTIMER_MODE_REL);
	else if (resp->reading)
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, stalled ? 1 : 0);
}

enum hrtimer_restart mu_read_resp_timer(struct hrtimer *timer)
{
	struct mu_conn *conn = container_of(timer, struct mu_conn, responder.timer);

	mod_delayed_work(mu_qp_workqueue(conn->qp), &conn->responder.work, 0);
	return HRTIMER_NORESTART;
}

void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool duplicate)
{
	struct mu_responder *resp = &qp->conn->responder;

	/* A requester that asks for so much at once has no cwnd, and it has just met a loss. */
	if (duplicate && packet->psns > MU_PACKET_PSNS)
		mu_pacer_cut(&qp->conn->pacer, ktime_get());

	/* On the standard wire, an ACK amid the responses would imply that some were lost. */
	resp->acks.delayed = false;
	resp->acks.due &= resp->via.ops->selective;
	resp->reading = true;
	resp->read_duplicate = duplicate;
	resp->read = packet->request;
	resp->read_offset = 0;
	resp->stalled_at = 0;
	resp->read_psn = packet->psn;
	resp->read_via = resp->via;
	mu_read_resp_continue(qp);
}
