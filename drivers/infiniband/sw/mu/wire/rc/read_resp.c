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
	if (resp->read_duplicate)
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

/* Sends one quantum of responses, and leaves the rest to the worker. */
void mu_read_resp_continue(struct mu_qp *qp)
{
	struct mu_responder *resp = &qp->conn->responder;
	enum mu_reason error = MU_REASON_NONE, dropped;
	union mu_xmit_storage storage;
	struct mu_xmit *xmit = &storage.xmit;
	u32 start = resp->read_offset;
	bool stalled = false;

	lockdep_assert_held(&qp->rx.lock);
	mu_conn_open_reply(qp->conn, resp->read_via, xmit);
	while (resp->reading && resp->read_offset - start < xmit->quantum) {
		struct mu_packet packet = mu_read_resp_next(resp, xmit->max_payload);
		struct mu_seg room[MU_XMIT_SEGS];

		if (xmit->ops->reserve(xmit, &packet, room))
			error = mu_target_reread(qp, &resp->read, resp->read_offset, room,
						 packet.len);
		if (unlikely(error)) {
			xmit->ops->cancel(xmit, &packet);
			break;
		}

		/* A SACK requester paces its READs, and handles a local drop like any loss. */
		dropped = xmit->ops->commit(xmit, &packet);
		stalled = dropped == MU_REASON_HOST_CONGESTED && !xmit->ops->selective &&
			  mu_read_resp_may_wait(resp);
		if (stalled)
			break;

		resp->stalled_at = 0;
		resp->read_offset += packet.len;
		resp->read_psn += mu_qp_packets(qp, packet.len);
		/* Stop at a drop: the rest would be dropped too, and the requester retries. */
		resp->reading = !dropped && resp->read_offset != resp->read.length;
	}
	xmit->ops->close(xmit);

	if (unlikely(error))
		mu_read_resp_fail(qp, error);
	else if (resp->reading)
		mod_delayed_work(mu_qp_workqueue(qp), &resp->work, stalled ? 1 : 0);
}

void mu_read_resp_start(struct mu_qp *qp, const struct mu_packet *packet, bool duplicate)
{
	struct mu_responder *resp = &qp->conn->responder;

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
