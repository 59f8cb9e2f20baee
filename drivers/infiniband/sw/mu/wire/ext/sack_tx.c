// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * SACK recovery, output side: sending requests, retransmissions and tail-loss probes (TLP). A PSN
 * means the same on both wires, so the requester switches between them as paths come and go.
 */
#include "wire/ext/conn.h"
#include "trace.h"

/* How long a QP whose source port seems to be blocked uses that of the hellos. */
#define MU_DETOUR	(10 * HZ)

/* For a time after an RTO, a QP looks this often whether the hellos have taken the path down. */
#define MU_VERDICT_NS		NSEC_PER_SEC
#define MU_VERDICT_POLL_NS	(25 * NSEC_PER_MSEC)

/* The GSO batch that the requester is building, and the tx record that will track it. */
struct mu_batch {
	struct mu_qp *qp;
	struct mu_ext_tx tx;
	struct mu_tx_rec rec;
	u32 quota;	/* the payload that the batch may still take, rounded up to a PSN */
	bool ack_req;	/* the last frame has AckReq set */
	bool charged;	/* the batch counts against cwnd */
	bool key_error;	/* an lkey of the next packet is no longer valid */
};

/* Takes a path down after a local error, even if other QPs are getting ACKs on it. */
static void mu_batch_fail_subflow(struct mu_ext_conn *ext, unsigned int path)
{
	mu_path_suspect(ext->peer, path, ext->rtxq.subflows[path].epoch, KTIME_MAX, true);
	ext->stale = true;
}

static bool mu_ext_has_detour(const struct mu_ext_conn *ext)
{
	return ext->detour_until - jiffies - 1 < MU_DETOUR;
}

/* Opens a batch of @quota bytes from @psn on. A @quota of 0 makes a probe, of one PSN. */
static bool mu_batch_open(struct mu_batch *batch, struct mu_qp *qp, unsigned int path, u32 psn,
			  u32 quota, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	struct mu_via via = { NULL, mu_ext_has_detour(ext) ? mu_extended_port : ext->sport, path };
	u32 acked;

	if (!mu_ext_tx_open(&batch->tx, qp, via, MU_TSQ_REQUESTS)) {
		mu_batch_fail_subflow(ext, path);
		return false;
	}

	qp->conn->requester.stream = &ext->rtxq.subflows[path].stream;
	batch->qp = qp;
	batch->quota = quota;
	batch->charged = quota;
	batch->ack_req = false;
	batch->rec = (struct mu_tx_rec){
		.sent_at = now,
		.psn = psn,
		.path = path,
		.probe = !quota,
		.retransmit = psn != qp->conn->requester.psn_max,
	};
	if (mu_ack_piggyback(qp, now, &acked)) {
		batch->tx.frame.header.flags |= MU_FRAME_ACKED;
		batch->tx.frame.header.acked = htonl(acked);
	}
	return true;
}

/* Return: how many PSNs of @wqe the next packet covers, up to @max_psns; 0 if the batch is full. */
static u32 mu_batch_span(const struct mu_batch *batch, const struct mu_rc_wqe *wqe, u32 max_psns)
{
	u32 psn = batch->rec.psn + batch->rec.psns, shift = mu_qp_mtu_shift(batch->qp);
	u32 left = wqe->op.request.length - ((psn - wqe->psn) << shift);
	int room = min_t(int, mu_ext_tx_room(&batch->tx), batch->quota);
	u32 psns;

	/* A READ or atomic gets a batch to itself. */
	if (batch->rec.psns && (batch->rec.rd_atomic || mu_wqe_is_rd_atomic(wqe) || room <= 0))
		return 0;
	if (mu_wqe_is_rd_atomic(wqe))
		return min(mu_requester_span(&batch->qp->conn->requester, wqe, psn), max_psns);

	psns = left <= room ? wqe->psn + wqe->packets - psn : room >> shift;
	return min(batch->rec.psns ? psns : max(psns, 1U), max_psns);
}

/* Appends a prepared @packet to the batch. Return: false if memory is short. */
static bool mu_batch_add(struct mu_batch *batch, struct mu_packet *packet)
{
	bool rd_atomic = mu_op_in(packet->request.opcode, MU_OPS_RD_ATOMIC);
	u32 bytes = MU_FRAME_HEADERS + (rd_atomic ? packet->request.length : packet->len);

	if (!mu_ext_tx_copy(&batch->tx, packet, batch->qp->tx.segs))
		return false;

	batch->ack_req = packet->ack_request;
	batch->quota -= min(batch->quota, bytes);
	batch->rec.rd_atomic = rd_atomic;
	batch->rec.psns += packet->psns;
	batch->rec.bytes += batch->charged ? bytes : 0;
	return true;
}

/* Prepares the next @packet of the WQE at @index. Return: whether it may join the batch. */
static bool mu_batch_prepare(struct mu_batch *batch, u32 index, u32 max_psns,
			     struct mu_packet *packet)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&batch->qp->conn->requester, index);
	u32 psns = mu_batch_span(batch, wqe, max_psns);

	batch->key_error = psns && !mu_requester_prepare(batch->qp, index,
							 batch->rec.psn + batch->rec.psns, psns,
							 packet);
	return psns && !batch->key_error;
}

static void mu_batch_set_ackreq(struct mu_batch *batch)
{
	if (batch->tx.last_bth)
		mu_packet_set_ackreq(batch->tx.last_bth);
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

	if (rec->retransmit && rec->psns)
		mu_stat_add(qp->dev, MU_STAT_RESENT_PACKETS, mu_gso_frames(&batch->tx.gso));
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
	const struct mu_requester *req = &qp->conn->requester;

	/* Each path has its own cwnd, so the limit here is the responder's reorder queue. */
	return mu_requester_next(qp, req->recovering || req->probing ? 1 : mu_window_psns(qp),
				 true);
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

/* Retransmits up to @psns PSNs from @psn in a batch of @quota. Return: as for mu_batch_close(). */
static u32 mu_sack_retransmit(struct mu_qp *qp, unsigned int path, u32 psn, u32 psns, u32 quota,
			      ktime_t now)
{
	struct mu_packet packet;
	struct mu_batch batch;
	u32 index;
	const struct mu_rc_wqe *wqe = mu_sack_find(qp, psn, &index);

	if (!wqe)
		return 0;
	if (!mu_batch_open(&batch, qp, path, psn, quota, now))
		return MU_PACKET_COST;

	trace_mu_retry(&qp->ibqp, psn & MU_PSN_MASK, psns, MU_STAT_RESENT_PACKETS);
	if (mu_batch_prepare(&batch, index, psns, &packet))
		mu_batch_add(&batch, &packet);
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
		.small = mu_requester_is_small(qp, wqe),
		.index = index,
		.backlog = min_t(u64, backlog, MU_OOO_BYTES / 2),
	};
}

/* Retransmits the oldest run of lost PSNs. Every policy but "fixed" takes the soonest path. */
static u32 mu_sack_retransmit_lost(struct mu_qp *qp, ktime_t now)
{
	struct mu_rtx_queue *rtxq = &qp->conn->ext->rtxq;
	u32 from = find_first_bit(rtxq->lost, rtxq->bits), psn = rtxq->base + from;
	u32 index, to = find_next_zero_bit(rtxq->lost, rtxq->bits, from);
	bool probing = qp->conn->requester.probing;
	struct mu_sched_req sreq;
	int path;

	if (!mu_sack_find(qp, psn, &index))
		return 0;

	sreq = mu_sack_sched_req(qp, index, psn);
	sreq.backlog = 0;
	sreq.urgent = !mu_rtxq_has_retransmits(rtxq);
	if (probing && !sreq.urgent)
		return 0;
	if (sreq.policy != MU_POLICY_FIXED)
		sreq.policy = MU_POLICY_STRIPING;
	path = mu_sched_choose(qp->conn->ext, qp, &sreq, now);
	if (path < 0)
		return 0;
	return mu_sack_retransmit(qp, path, psn, to - from, probing ? 0 : sreq.quota[path], now);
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
	    mu_wqe_is_rd_atomic(wqe) || req->pkts_since_ackreq >= MU_ACKREQ_INTERVAL ||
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
	const struct mu_subflow *sf;
	struct mu_packet packet;
	struct mu_batch batch;
	int path;

	sreq.urgent = req->probing;
	path = mu_sched_choose(qp->conn->ext, qp, &sreq, now);
	if (path < 0)
		return 0;
	if (!mu_batch_open(&batch, qp, path, req->psn_nxt, req->probing ? 0 : sreq.quota[path],
			   now))
		return MU_PACKET_COST;

	/* The retry after an RNR NAK is sent like a probe, but says nothing about loss. */
	batch.rec.probe &= !qp->tx.retry.rnr_count;
	if (wqe->op.request.opcode == MU_OP_READ)
		mu_requester_size_reads(qp, MU_DRAIN_BUDGET >> mu_qp_mtu_shift(qp));
	do {
		u32 max_psns = batch.rec.retransmit ? req->psn_max - req->psn_nxt : U32_MAX;

		if (!mu_batch_prepare(&batch, req->wqe_nxt, max_psns, &packet))
			break;
		packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet);
		if (!mu_batch_add(&batch, &packet))
			break;
		mu_requester_sent(qp, wqe, &packet, now);
		wqe = mu_sack_next(qp);
	} while (mu_batch_continues(&batch, wqe, &sreq));

	/*
	 * Each subflow needs its own ACKs, to open its cwnd and to measure its rate. So the last
	 * packet gets AckReq if any packet of the batch has it, if an MSS has gone without one, or
	 * if cwnd may hold back the next batch.
	 */
	sf = &qp->conn->ext->rtxq.subflows[path];
	if (batch.rec.psns &&
	    (req->ackreq_psn - batch.rec.psn - 1 < batch.rec.psns ||
	     sf->bytes_since_ackreq + batch.rec.bytes >= sf->mss || sf->stream.view.crowded ||
	     sf->stream.view.inflight + batch.rec.bytes >= sf->stream.view.cwnd)) {
		mu_batch_set_ackreq(&batch);
		mu_requester_ackreq_sent(req);
	}
	return mu_batch_close(&batch);
}

/* Handles an RTO: neither the data on @path nor a TLP has been answered. */
static void mu_sack_rto(struct mu_qp *qp, unsigned int path, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	struct mu_subflow *sf = &ext->rtxq.subflows[path];
	int i;

	mu_stream_signal(&sf->stream, MU_CC_TIMEOUT, sf->acked_at, now);
	mu_rtxq_abandon(&ext->rtxq, ext->peer, path);
	ext->rtxq.undo_path = path;
	ext->rtxq.undo = MU_CC_SPURIOUS;
	/* The last path may only be congested, and a QP that stays silent may have no peer. */
	mu_path_suspect(ext->peer, path, sf->epoch, sf->acked_at,
			ext->rtxq.multipath && !qp->conn->requester.probing);
	/* After a second RTO with no answer, the other paths are no more promising. */
	for (i = 0; i < MU_MAX_PATHS && qp->conn->requester.probing; i++)
		ext->rtxq.subflows[i].stream.backoff = max(ext->rtxq.subflows[i].stream.backoff,
							   sf->stream.backoff);
	if (!qp->conn->requester.probing)
		ext->suspected_at = now;
	qp->conn->requester.probing = true;
	sf->tlp_sent = false;

	/* A firewall or a broken ECMP member may affect just one source port. */
	ext->detour_until = jiffies + (mu_ext_has_detour(ext) ? 0 : MU_DETOUR);
}

/* The first PTO sends a TLP on the same path, and the second is an RTO. */
static void mu_sack_pto(struct mu_qp *qp, struct mu_tx_rec *rec, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	unsigned int path = rec->path;
	struct mu_subflow *sf = &ext->rtxq.subflows[path];
	u32 end = rec->psn + rec->psns;
	u32 psn = end - 1;

	mu_stream_back_off(&sf->stream);
	if (sf->tlp_sent) {
		mu_sack_rto(qp, path, now);
		return;
	}

	/* A READ or atomic that the responder may not have reached must be requested in full. */
	if (rec->rd_atomic && (s32)(rec->psn - qp->conn->requester.peer_epsn) >= 0)
		psn = rec->psn;

	mu_stat_add(qp->dev, MU_STAT_PROBES, 1);	/* counts TLPs, not path probes */
	mu_rtxq_discharge(&ext->rtxq, path);
	/* By Karn's rule, an ACK that may be for the TLP gives no RTT sample. */
	rec->timed = false;
	sf->tlp_sent = true;
	sf->acked_at = now;
	ext->rtxq.undo_path = MU_MAX_PATHS;
	if (mu_rtxq_reserve(&ext->rtxq, 1))
		mu_sack_retransmit(qp, path, psn, end - psn, 0, now);
}

static void mu_sack_expire(struct mu_qp *qp, ktime_t now)
{
	struct mu_ext_conn *ext = qp->conn->ext;
	struct mu_ack_info ack = { .now = now };
	unsigned int path;

	for_each_set_bit(path, &ext->usable, MU_MAX_PATHS)
		mu_stream_refresh(&ext->rtxq.subflows[path].stream, now);
	mu_sack_update(qp, &ack);
	for_each_set_bit(path, &ext->usable, MU_MAX_PATHS) {
		struct mu_tx_rec *rec = mu_rtxq_overdue(&ext->rtxq, path, now);

		if (rec && mu_qp_is_sending(qp))
			mu_sack_pto(qp, rec, now);
	}
	mu_sack_update(qp, &ack);
}

/* Return: whether the subflows' RACK timeouts and PTOs cover all that is outstanding. */
static bool mu_sack_has_timer(const struct mu_rtx_queue *rtxq)
{
	return rtxq->deadline != KTIME_MAX ||
	       (mu_rtxq_has_losses(rtxq) && rtxq->count < rtxq->capacity);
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
		if (rtxq->count && oldest->ack_due_at) {
			const struct mu_subflow *sf = &rtxq->subflows[oldest->path];

			mu_path_suspect(qp->conn->ext->peer, oldest->path, sf->epoch,
					ktime_sub_ns(now, mu_qp_timeout(qp)),
					!sf->stream.view.lossy && !qp->tx.retry.count);
		}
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
	mu_gbn_recovery.on_rewind(qp, MU_STAT_FALLBACKS);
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
	u32 cost, spent = 0, psn_max = req->psn_max;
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
	if (unlikely(req->probing) && ktime_sub(now, ext->suspected_at) < MU_VERDICT_NS)
		wake = min_t(ktime_t, wake, ktime_add_ns(now, MU_VERDICT_POLL_NS));
	wake = min(wake, req->timeout_at);
	if (wake && wake != KTIME_MAX && mu_qp_is_sending(qp))
		mu_requester_wake_at(qp, wake, now, req->psn_max != psn_max);
	return cost;
}
