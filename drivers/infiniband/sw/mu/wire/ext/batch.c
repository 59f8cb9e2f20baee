// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "wire/ext/batch.h"
#include "wire/ext/hello.h"

/* The track is left at once, whatever other QPs have heard by it. */
static void mu_batch_fail_subflow(struct mu_qp *qp, unsigned int sf)
{
	struct mu_conn *conn = qp->attrs.conn;

	mu_path_suspect(conn->peer, sf, mu_qp_rtxq(qp)->subflows[sf].epoch, KTIME_MAX);
	conn->sched->stale = true;
}

bool mu_batch_open(struct mu_batch *batch, struct mu_qp *qp, unsigned int sf, u32 psn,
		   ktime_t now)
{
	struct mu_conn *conn = qp->attrs.conn;

	if (!mu_ext_tx_open(&batch->tx, qp, conn->peer, sf, false)) {
		mu_batch_fail_subflow(qp, sf);
		return false;
	}

	batch->qp = qp;
	batch->ack_req = false;
	batch->rec = (struct mu_tx_rec){
		.sent_at = now,
		.psn = psn,
		.sf = sf,
		.retransmit = psn != conn->requester.psn_max,
	};
	mu_ack_piggyback(qp, &batch->tx.header, now);
	return true;
}

/* Return: how many PSNs of @wqe its next frame takes, if it may have up to @most. */
static u32 mu_batch_span(const struct mu_batch *batch, const struct mu_rc_wqe *wqe, u32 most)
{
	u32 psn = batch->rec.psn + batch->rec.psns;

	if (mu_wqe_is_rd_atomic(wqe))
		return min(mu_requester_span(wqe, psn), most);
	return min3(wqe->psn + wqe->packets - psn,
		    batch->tx.max_payload >> mu_qp_mtu_shift(batch->qp), most);
}

/* Return: whether @packet, which is prepared, is now in the train. */
bool mu_batch_add(struct mu_batch *batch, struct mu_packet *packet)
{
	bool rd_atomic = mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC);

	if (!mu_ext_tx_copy(&batch->tx, packet, batch->qp->tx.segs))
		return false;

	batch->ack_req = packet->ack_request;
	batch->rec.rd_atomic = rd_atomic;
	batch->rec.psns += packet->psns;
	batch->rec.bytes += MU_FRAME_HEADERS + (rd_atomic ? packet->request.length : packet->len);
	return true;
}

/* Whether @packet may follow. A request for responses flies alone. */
static bool mu_batch_takes(const struct mu_batch *batch, const struct mu_packet *packet)
{
	const struct mu_subflow *sf = &mu_qp_rtxq(batch->qp)->subflows[batch->rec.sf];
	const struct mu_gso *gso = &batch->tx.gso;

	if (!gso->frames)
		return true;
	return !batch->rec.rd_atomic && !mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC) &&
	       batch->rec.bytes + packet->len / 2 < mu_subflow_gso_size(sf) &&
	       mu_gso_fits(gso, mu_frame_size(packet));
}

/* Return: whether the next packet, of the operation at @index, can follow. */
bool mu_batch_prepare(struct mu_batch *batch, u32 index, u32 most, struct mu_packet *packet)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&batch->qp->attrs.conn->requester, index);

	batch->key_error = !mu_requester_prepare(batch->qp, index,
						 batch->rec.psn + batch->rec.psns,
						 mu_batch_span(batch, wqe, most), packet);
	return !batch->key_error && mu_batch_takes(batch, packet);
}

void mu_batch_set_ackreq(struct mu_batch *batch)
{
	if (batch->tx.gso.last)
		mu_packet_set_ackreq(batch->tx.gso.last + sizeof(struct mu_frame_header));
	batch->ack_req = true;
}

/* Sends what it has. Return: what that counts for in a section, or 0 to stop. */
u32 mu_batch_close(struct mu_batch *batch)
{
	struct mu_tx_rec *rec = &batch->rec;
	u32 cost = mu_gso_bytes(&batch->tx.gso) + MU_PACKET_COST;
	struct mu_qp *qp = batch->qp;
	struct mu_rtx_queue *rtxq = mu_qp_rtxq(qp);
	enum mu_reason reason;

	if (unlikely(batch->key_error && !rec->psns)) {
		mu_ext_tx_close(&batch->tx);
		return 0;
	}

	reason = mu_ext_tx_send(&batch->tx);
	mu_ext_tx_close(&batch->tx);
	if (rec->psns)
		mu_rtxq_add(rtxq, rec, batch->ack_req);
	qp->attrs.conn->requester.timeout_reason = reason ?: MU_REASON_NO_ANSWER;
	if (likely(!reason))
		return cost;

	if (reason != MU_REASON_HOST_CONGESTED || !mu_requester_congested(qp, rec->sent_at)) {
		mu_batch_fail_subflow(qp, rec->sf);
		return cost;
	}
	if (rec->psns)
		mu_rtxq_drop_newest(rtxq, qp->attrs.conn->peer);
	return 0;
}
