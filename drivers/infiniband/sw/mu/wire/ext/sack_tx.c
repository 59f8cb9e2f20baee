// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * SACK recovery, output side: sending requests, retransmissions and tail-loss probes (TLP). A PSN
 * means the same on both wires, so the requester switches between them as paths come and go.
 */
#include "wire/ext/conn.h"
#include "trace.h"

/* The GSO batch that the requester is building, and the tx record that will track it. */
struct mu_batch {
	struct mu_qp *qp;
	struct mu_ext_tx tx;
	struct mu_tx_rec rec;
	bool ack_req;	/* the last frame has AckReq set */
	bool key_error;	/* an lkey of the next packet is no longer valid */
};

/* Takes a path down after a local error, even if other QPs are getting ACKs on it. */
static void mu_batch_fail_subflow(struct mu_ext_conn *ext, unsigned int path)
{
	mu_path_suspect(ext->peer, path, ext->rtxq.subflows[path].epoch, KTIME_MAX);
	ext->stale = true;
}

static bool mu_batch_open(struct mu_batch *batch, struct mu_qp *qp, unsigned int path, u32 psn,
			  ktime_t now)
{
	u32 acked;

	if (!mu_ext_tx_open(&batch->tx, qp, path, false)) {
		mu_batch_fail_subflow(qp->conn->ext, path);
		return false;
	}

	batch->qp = qp;
	batch->ack_req = false;
	batch->rec = (struct mu_tx_rec){
		.sent_at = now,
		.psn = psn,
		.path = path,
		.retransmit = psn != qp->conn->requester.psn_max,
	};
	if (mu_ack_piggyback(qp, now, &acked)) {
		batch->tx.header.flags |= MU_FRAME_ACKED;
		batch->tx.header.acked = htonl(acked);
	}
	return true;
}

/* Return: how many PSNs of @wqe the next frame covers, up to @max_psns. */
static u32 mu_batch_span(const struct mu_batch *batch, const struct mu_rc_wqe *wqe, u32 max_psns)
{
	u32 psn = batch->rec.psn + batch->rec.psns;

	if (mu_wqe_is_rd_atomic(wqe))
		return min(mu_requester_span(wqe, psn), max_psns);
	return min3(wqe->psn + wqe->packets - psn,
		    batch->tx.xmit.max_payload >> mu_qp_mtu_shift(batch->qp), max_psns);
}

/* Appends a prepared @packet to the batch. Return: false if memory is short. */
static bool mu_batch_add(struct mu_batch *batch, struct mu_packet *packet)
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

/* Return: whether @packet may join the batch. A READ or atomic gets a batch to itself. */
static bool mu_batch_fits(const struct mu_batch *batch, const struct mu_packet *packet)
{
	const struct mu_subflow *sf = &batch->qp->conn->ext->rtxq.subflows[batch->rec.path];
	const struct mu_gso *gso = &batch->tx.gso;

	if (!gso->frames)
		return true;
	return !batch->rec.rd_atomic && !mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC) &&
	       batch->rec.bytes + packet->len / 2 < mu_subflow_gso_size(sf) &&
	       mu_gso_fits(gso, mu_frame_size(packet));
}

/* Prepares the next @packet of the WQE at @index. Return: whether it may join the batch. */
static bool mu_batch_prepare(struct mu_batch *batch, u32 index, u32 max_psns,
			     struct mu_packet *packet)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&batch->qp->conn->requester, index);

	batch->key_error = !mu_requester_prepare(batch->qp, index, batch->rec.psn + batch->rec.psns,
						 mu_batch_span(batch, wqe, max_psns), packet);
	return !batch->key_error && mu_batch_fits(batch, packet);
}

static void mu_batch_set_ackreq(struct mu_batch *batch)
{
	if (batch->tx.gso.last)
		mu_packet_set_ackreq(batch->tx.gso.last + sizeof(struct mu_frame_header));
	batch->ack_req = true;
}

/* Sends the batch. Return: its cost against the section's budget, or 0 to stop sending. */
static u32 mu_batch_close(struct mu_batch *batch)
{
	struct mu_tx_rec *rec = &batch->rec;
	u32 cost = mu_gso_bytes(&batch->tx.gso) + MU_PACKET_COST;
	struct mu_qp *qp = batch->qp;
	struct mu_ext_conn *ext = qp->conn->ext;
	enum mu_reason reason;

	if (unlikely(batch->key_error && !rec->psns)) {
		mu_gso_close(&batch->tx.gso);
		return 0;
	}

	reason = mu_ext_tx_flush(&batch->tx);
	mu_gso_close(&batch->tx.gso);
	if (rec->psns)
		mu_rtxq_add(&ext->rtxq, rec, batch->ack_req);
	qp->conn->requester.timeout_reason = reason ?: MU_REASON_NO_ANSWER;
	if (likely(!reason))
		return cost;

	if (reason != MU_REASON_HOST_CONGESTED || !mu_requester_congested(qp, rec->sent_at)) {
		mu_batch_fail_subflow(ext, rec->path);
		return cost;
	}
	if (rec->psns)
		mu_rtxq_drop_newest(&ext->rtxq, ext->peer);
	return 0;
}

/* Return: the WQE that may be sent now, or NULL. */
static struct mu_rc_wqe *mu_sack_next(struct mu_qp *qp)
{
	unsigned int shift = mu_qp_mtu_shift(qp);
	/* Each subflow has its own cwnd, so the limit here is the responder's reorder queue. */
	u32 limit = min(MU_OOO_PSNS, MU_OOO_BYTES >> shift) -
		    max(MU_FRAME_MAX_PAYLOAD >> shift, MU_READ_SEGMENT);

	return mu_requester_next(qp, qp->conn->requester.recovering ? 1 : limit, true);
}

/* Return: the outstanding WQE that contains @psn, with its FIFO index in *@index; or NULL. */
static const struct mu_rc_wqe *mu_sack_find(struct mu_qp *qp, u32 psn, u32 *index)
{
	const struct mu_requester *req = &qp->conn->requester;

	for (*index = qp->tx.fifo.consumer; *index != req->wqe_max; ++*index) {
		const struct mu_rc_wqe *wqe = mu_requester_wqe(req, *index);

		if (psn - wqe->psn < wqe->packets)
			return wqe;
	}
	return NULL;
}

/* Retransmits up to @psns PSNs from @psn in one batch. Return: as for mu_batch_close(). */
static u32 mu_sack_retransmit(struct mu_qp *qp, unsigned int path, u32 psn, u32 psns, ktime_t now)
{
	struct mu_packet packet;
	struct mu_batch batch;
	u32 index;
	const struct mu_rc_wqe *wqe = mu_sack_find(qp, psn, &index);

	if (!wqe)
		return 0;
	if (!mu_batch_open(&batch, qp, path, psn, now))
		return MU_PACKET_COST;

	trace_mu_retry(&qp->ibqp, psn & MU_PSN_MASK, psns, MU_STAT_RESENT_PACKETS);
	psns = min(psns, wqe->psn + wqe->packets - psn);
	while (batch.rec.psns < psns &&
	       mu_batch_prepare(&batch, index, psns - batch.rec.psns, &packet) &&
	       mu_batch_add(&batch, &packet))
		mu_stat_add(qp->dev, MU_STAT_RESENT_PACKETS, 1);

	mu_batch_set_ackreq(&batch);
	return mu_batch_close(&batch);
}

static struct mu_sched_req mu_sack_sched_req(struct mu_qp *qp, u32 index, u32 psn)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&qp->conn->requester, index);
	u32 length = wqe->op.request.length;
	/* Assume that the later WQEs have the same length. */
	u64 backlog = (u64)length * (qp->tx.fifo.producer - index) -
		      ((psn - wqe->psn) << mu_qp_mtu_shift(qp));

	return (struct mu_sched_req){
		.policy = mu_rails_policy(qp->dev, length),
		.index = index,
		.backlog = min_t(u64, backlog, MU_OOO_BYTES / 2),
	};
}

/* Retransmits the oldest run of lost PSNs. Every policy but "fixed" takes the soonest path. */
static u32 mu_sack_retransmit_lost(struct mu_qp *qp, ktime_t now)
{
	struct mu_rtx_queue *rtxq = &qp->conn->ext->rtxq;
	u32 from = find_first_bit(rtxq->lost, MU_OOO_PSNS), psn = rtxq->base + from;
	u32 index, to = find_next_zero_bit(rtxq->lost, MU_OOO_PSNS, from);
	struct mu_sched_req sreq;
	int path;

	if (!mu_sack_find(qp, psn, &index))
		return 0;

	sreq = mu_sack_sched_req(qp, index, psn);
	sreq.backlog = 0;
	sreq.urgent = !mu_rtxq_has_retransmits(rtxq);
	if (sreq.policy != MU_POLICY_FIXED)
		sreq.policy = MU_POLICY_STRIPING;
	path = mu_sched_choose(qp->conn->ext, qp->dev, &sreq, now);
	return path < 0 ? 0 : mu_sack_retransmit(qp, path, psn, to - from, now);
}

/* Return: whether the batch may continue with @wqe, which mu_sack_next() has returned. */
static bool mu_batch_continues(const struct mu_batch *batch, const struct mu_rc_wqe *wqe,
			       const struct mu_sched_req *sreq)
{
	struct mu_qp *qp = batch->qp;
	const struct mu_requester *req = &qp->conn->requester;

	/* A tx record must not mix retransmitted and new PSNs. */
	if (!wqe || !wqe->packets || (batch->rec.retransmit && req->psn_nxt == req->psn_max))
		return false;
	return req->wqe_nxt == sreq->index ||
	       (sreq->policy != MU_POLICY_ROUND_ROBIN &&
		sreq->policy == mu_rails_policy(qp->dev, wqe->op.request.length));
}

/* After going back, skips a PSN that is already SACKed, unless it must carry AckReq. */
static bool mu_sack_skip(struct mu_qp *qp, const struct mu_rc_wqe *wqe)
{
	struct mu_requester *req = &qp->conn->requester;

	if (req->psn_nxt == req->psn_max || req->psn_nxt == req->psn_una ||
	    mu_wqe_is_rd_atomic(wqe) || req->pkts_since_ackreq >= MU_CWND_MAX ||
	    !test_bit(req->psn_nxt - req->psn_una, qp->conn->ext->rtxq.sacked))
		return false;

	if (++req->psn_nxt == wqe->psn + wqe->packets)
		req->wqe_nxt++;
	return true;
}

/* Sends one batch from psn_nxt, which is in @wqe. Return: as for mu_batch_close(). */
static u32 mu_sack_send(struct mu_qp *qp, const struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_sched_req sreq = mu_sack_sched_req(qp, req->wqe_nxt, req->psn_nxt);
	int path = mu_sched_choose(qp->conn->ext, qp->dev, &sreq, now);
	const struct mu_subflow *sf;
	struct mu_packet packet;
	struct mu_batch batch;

	if (path < 0)
		return 0;
	if (!mu_batch_open(&batch, qp, path, req->psn_nxt, now))
		return MU_PACKET_COST;

	do {
		u32 max_psns = batch.rec.retransmit ? req->psn_max - req->psn_nxt : U32_MAX;

		if (!mu_batch_prepare(&batch, req->wqe_nxt, max_psns, &packet))
			break;
		packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet, MU_CWND_MAX);
		if (!mu_batch_add(&batch, &packet))
			break;
		mu_requester_sent(qp, wqe, &packet, now);
		wqe = mu_sack_next(qp);
	} while (mu_batch_continues(&batch, wqe, &sreq));

	/*
	 * Each subflow needs its own ACKs, to open its cwnd and to measure its rate. So the last
	 * frame gets AckReq if any frame of the batch has it, or an MSS has gone without one.
	 */
	sf = &qp->conn->ext->rtxq.subflows[path];
	if (batch.rec.psns &&
	    (req->ackreq_psn - batch.rec.psn - 1 < batch.rec.psns ||
	     sf->bytes_since_ackreq + batch.rec.bytes >= sf->mss)) {
		mu_batch_set_ackreq(&batch);
		mu_requester_ackreq_sent(req);
	}
	return mu_batch_close(&batch);
}

/* The first PTO sends a TLP on the same path. A second is a timeout, and abandons the path. */
static void mu_sack_pto(struct mu_qp *qp, const struct mu_tx_rec *rec, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	unsigned int path = rec->path;
	struct mu_subflow *sf = &ext->rtxq.subflows[path];
	u32 end = rec->psn + rec->psns;
	u32 psn = end - 1;

	if (sf->tlp_sent) {
		mu_rtxq_abandon(&ext->rtxq, ext->peer, path);
		mu_path_suspect(ext->peer, path, sf->epoch, sf->acked_at);
		mu_subflow_on_timeout(sf);
		return;
	}

	/* A READ or atomic that the responder may not have reached must be requested in full. */
	if (rec->rd_atomic && (s32)(rec->psn - qp->conn->requester.peer_epsn) >= 0)
		psn = rec->psn;

	mu_stat_add(qp->dev, MU_STAT_PROBES, 1);	/* counts TLPs, not path probes */
	sf->tlp_sent = true;
	sf->acked_at = now;
	ext->rtxq.undo_path = MU_MAX_PATHS;
	if (ext->rtxq.count < MU_RTXQ_SIZE)
		mu_sack_retransmit(qp, path, psn, end - psn, now);
}

static void mu_sack_expire(struct mu_qp *qp, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	unsigned int path;

	mu_sack_update(qp, NULL, now);
	for_each_set_bit(path, &ext->usable, MU_MAX_PATHS) {
		const struct mu_tx_rec *rec = mu_rtxq_overdue(&ext->rtxq, path, now);

		if (rec && mu_qp_is_sending(qp))
			mu_sack_pto(qp, rec, now);
	}
	mu_sack_update(qp, NULL, now);
}

/* Return: whether the subflows' RACK timeouts and PTOs cover all that is outstanding. */
static bool mu_sack_has_timer(const struct mu_rtx_queue *rtxq)
{
	return rtxq->deadline != KTIME_MAX ||
	       (mu_rtxq_has_losses(rtxq) && rtxq->count < MU_RTXQ_SIZE);
}

/* Return: false if the QP has failed or must wait, as when this host had no room for a TLP. */
static bool mu_sack_check_timers(struct mu_qp *qp, ktime_t now)
{
	const struct mu_requester *req = &qp->conn->requester;
	struct mu_rtx_queue *rtxq = &qp->conn->ext->rtxq;

	if (!ktime_before(now, rtxq->deadline))
		mu_sack_expire(qp, now);
	if (!mu_qp_is_sending(qp) || qp->tx.retry.resume_at)
		return false;

	if (req->timeout_at && mu_sack_has_timer(rtxq)) {
		const struct mu_tx_rec *oldest = rtxq->recs;

		if (ktime_before(now, req->timeout_at))
			return true;
		/* Going back empties the queue, so first report the path that timed out. */
		if (rtxq->count && oldest->ack_due_at)
			mu_path_suspect(qp->conn->ext->peer, oldest->path,
					rtxq->subflows[oldest->path].epoch, oldest->ack_due_at);
	}
	return mu_requester_check_timers(qp, now);
}

/* Switches wires if the first path came up or the last went down. Return: ext->active. */
static bool mu_sack_select_format(struct mu_qp *qp)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	struct mu_requester *req = &qp->conn->requester;

	mu_sched_sync(ext, qp);
	if (likely(ext->active == !!ext->usable))
		return ext->active;

	/* RoCEv2 packets that are in flight are left to the QP's own timers. */
	if (ext->active && req->psn_una != req->psn_max)
		mu_requester_go_back(qp, MU_STAT_FALLBACKS);
	mu_rtxq_reset(&ext->rtxq, req->psn_una);
	ext->active = !ext->active;
	return ext->active;
}

/* Return: the step's cost against the section's budget, or 0 if nothing can be sent. */
static u32 mu_sack_step(struct mu_qp *qp, ktime_t now)
{
	struct mu_rc_wqe *wqe;

	if (unlikely(mu_rtxq_has_losses(&qp->conn->ext->rtxq)))
		return mu_sack_retransmit_lost(qp, now);

	wqe = mu_sack_next(qp);
	if (!wqe)
		return 0;
	if (unlikely(!wqe->packets))
		return mu_requester_local_op(qp, wqe, now);
	return unlikely(mu_sack_skip(qp, wqe)) ? MU_DESC_COST : mu_sack_send(qp, wqe, now);
}

/* Runs the timers and sends for one section, on either wire. Return: whether more could be sent. */
bool mu_sack_run(struct mu_qp *qp)
{
	struct mu_requester *req = &qp->conn->requester;
	struct mu_ext_conn *ext = qp->conn->ext;
	u32 cost, spent = 0;
	ktime_t now, wake;

	lockdep_assert_held(&qp->tx.lock);
	mu_hello_touch(ext->peer);
	if (unlikely(mu_ooo_due(&ext->ooo, req->psn_una))) {
		mu_sack_resume(qp);
		return true;
	}
	if (!mu_sack_select_format(qp))
		return mu_gbn_recovery.run(qp);

	now = ktime_get();
	if (!mu_sack_check_timers(qp, now))
		return false;
	do {
		if (!mu_sack_select_format(qp))
			return true;
		cost = mu_sack_step(qp, now);
		spent += cost;
	} while (cost && spent < MU_CHUNK / 2 && mu_qp_is_sending(qp));

	wake = mu_sack_has_timer(&ext->rtxq) ? ext->rtxq.deadline : req->tlp_at;
	wake = min(wake, req->timeout_at);
	if (wake && wake != KTIME_MAX && mu_qp_is_sending(qp))
		mu_qp_wake_at(qp, wake);
	return cost;
}
