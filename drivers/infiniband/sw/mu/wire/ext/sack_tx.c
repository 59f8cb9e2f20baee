// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An RC QP's requests on the extended wire, under tx.lock. A PSN means the same
 * in both formats, so the requester changes between them as tracks come and go.
 */
#include "engine/retire.h"
#include "engine/transport.h"
#include "trace.h"
#include "wire/ext/batch.h"
#include "wire/ext/hello.h"

/* Return: the operation in flight that has @psn, and in *@index its place. */
static const struct mu_rc_wqe *mu_sack_find(struct mu_qp *qp, u32 psn, u32 *index)
{
	const struct mu_requester *req = &qp->attrs.conn->requester;

	for (*index = qp->tx.fifo.consumer; *index != req->wqe_max; ++*index) {
		const struct mu_rc_wqe *wqe = mu_requester_wqe(req, *index);

		if (psn - wqe->psn < wqe->packets)
			return wqe;
	}
	return NULL;
}

/* Sends up to @psns again from @psn, as one train. Return: as mu_batch_close(). */
static u32 mu_sack_retransmit(struct mu_qp *qp, unsigned int sf, u32 psn, u32 psns, ktime_t now)
{
	struct mu_packet packet;
	struct mu_batch batch;
	u32 index;
	const struct mu_rc_wqe *wqe = mu_sack_find(qp, psn, &index);

	if (!wqe)
		return 0;
	if (!mu_batch_open(&batch, qp, sf, psn, now))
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

static struct mu_sched_req mu_sack_load(struct mu_qp *qp, u32 index, u32 psn)
{
	const struct mu_rc_wqe *wqe = mu_requester_wqe(&qp->attrs.conn->requester, index);
	u32 length = wqe->op.request.length;
	/* Those behind it are taken to be of its size. */
	u64 backlog = (u64)length * (qp->tx.fifo.producer - index) -
		      ((psn - wqe->psn) << mu_qp_mtu_shift(qp));

	return (struct mu_sched_req){
		.policy = mu_rails_policy(qp->dev, length),
		.index = index,
		.backlog = min_t(u64, backlog, MU_REORDER_BYTES / 2),
	};
}

/* Sends the oldest run of lost PSNs, by the lane that is soonest whatever its size. */
static u32 mu_sack_retransmit_lost(struct mu_qp *qp, ktime_t now)
{
	struct mu_rtx_queue *rtxq = mu_qp_rtxq(qp);
	u32 from = find_first_bit(rtxq->lost, MU_REORDER_PSNS), psn = rtxq->base + from;
	u32 index, to = find_next_zero_bit(rtxq->lost, MU_REORDER_PSNS, from);
	struct mu_sched_req want;
	int sf;

	if (!mu_sack_find(qp, psn, &index))
		return 0;

	want = mu_sack_load(qp, index, psn);
	want.backlog = 0;
	want.urgent = !mu_rtxq_has_retransmits(rtxq);
	if (want.policy != MU_POLICY_FIXED)
		want.policy = MU_POLICY_STRIPING;
	sf = mu_sched_choose(qp->attrs.conn->sched, qp->dev, &want, now);
	return sf < 0 ? 0 : mu_sack_retransmit(qp, sf, psn, to - from, now);
}

/* Whether the train may go on with @wqe, which is ready. */
static bool mu_sack_continues(const struct mu_batch *batch, const struct mu_rc_wqe *wqe,
			      const struct mu_sched_req *want)
{
	struct mu_qp *qp = batch->qp;
	const struct mu_requester *req = &qp->attrs.conn->requester;

	/* Where the resent ends and the new begins, a flight must too. */
	if (!wqe || !wqe->packets || (batch->rec.retransmit && req->psn_nxt == req->psn_max))
		return false;
	return req->wqe_nxt == want->index ||
	       (want->policy != MU_POLICY_ROUND_ROBIN &&
		want->policy == mu_rails_policy(qp->dev, wqe->op.request.length));
}

/* After going back, passes over what the responder is known to hold, unless it is to ask. */
static bool mu_sack_skip(struct mu_qp *qp, const struct mu_rc_wqe *wqe)
{
	struct mu_requester *req = &qp->attrs.conn->requester;

	if (req->psn_nxt == req->psn_max || req->psn_nxt == req->psn_una ||
	    mu_wqe_is_rd_atomic(wqe) || req->pkts_since_ackreq >= MU_CWND_MAX ||
	    !test_bit(req->psn_nxt - req->psn_una, mu_qp_rtxq(qp)->sacked))
		return false;

	if (++req->psn_nxt == wqe->psn + wqe->packets)
		req->wqe_nxt++;
	return true;
}

/* Sends a train from @wqe on, at the head of the stream. Return: as mu_batch_close(). */
static u32 mu_sack_send(struct mu_qp *qp, const struct mu_rc_wqe *wqe, ktime_t now)
{
	struct mu_requester *req = &qp->attrs.conn->requester;
	struct mu_sched_req want = mu_sack_load(qp, req->wqe_nxt, req->psn_nxt);
	int index = mu_sched_choose(qp->attrs.conn->sched, qp->dev, &want, now);
	const struct mu_subflow *sf;
	struct mu_packet packet;
	struct mu_batch batch;

	if (index < 0)
		return 0;
	if (!mu_batch_open(&batch, qp, index, req->psn_nxt, now))
		return MU_PACKET_COST;

	do {
		u32 most = batch.rec.retransmit ? req->psn_max - req->psn_nxt : U32_MAX;

		if (!mu_batch_prepare(&batch, req->wqe_nxt, most, &packet))
			break;
		packet.ack_request |= mu_requester_wants_ack(qp, wqe, &packet);
		if (!mu_batch_add(&batch, &packet))
			break;
		mu_requester_sent(qp, wqe, &packet, now);
		wqe = mu_requester_ready(qp);
	} while (mu_sack_continues(&batch, wqe, &want));

	/* Each lane needs answers of its own, to keep its window open and its rate known. */
	sf = &mu_qp_rtxq(qp)->subflows[index];
	if (batch.rec.psns &&
	    (req->ackreq_psn - batch.rec.psn - 1 < batch.rec.psns ||
	     sf->bytes_since_ackreq + batch.rec.bytes >= sf->mss)) {
		mu_batch_set_ackreq(&batch);
		mu_requester_ackreq_sent(req);
	}
	return mu_batch_close(&batch);
}

/* First a probe, by the same lane; when that too is unanswered, the lane is given up. */
static void mu_sack_pto(struct mu_qp *qp, const struct mu_tx_rec *rec, ktime_t now)
{
	struct mu_rtx_queue *rtxq = mu_qp_rtxq(qp);
	unsigned int index = rec->sf;
	struct mu_subflow *sf = &rtxq->subflows[index];
	u32 end = rec->psn + rec->psns;
	u32 psn = end - 1;

	if (sf->tlp_sent) {
		mu_rtxq_abandon(rtxq, qp->attrs.conn->peer, index);
		mu_path_suspect(qp->attrs.conn->peer, index, sf->epoch, sf->acked_at);
		mu_subflow_on_timeout(sf);
		return;
	}

	/* A fetch that may not have been run must be asked for whole. */
	if (rec->rd_atomic && (s32)(rec->psn - qp->attrs.conn->requester.peer_epsn) >= 0)
		psn = rec->psn;

	mu_stat_add(qp->dev, MU_STAT_PROBES, 1);
	sf->tlp_sent = true;
	sf->acked_at = now;
	rtxq->suspect = MU_MAX_PATHS;
	if (rtxq->count < MU_RTXQ_SIZE)
		mu_sack_retransmit(qp, index, psn, end - psn, now);
}

static void mu_sack_expire(struct mu_qp *qp, ktime_t now)
{
	struct mu_sched *sched = qp->attrs.conn->sched;
	unsigned int index;

	mu_sack_update(qp, NULL, now);
	for_each_set_bit(index, &sched->usable, MU_MAX_PATHS) {
		const struct mu_tx_rec *rec = mu_rtxq_overdue(&sched->rtxq, index, now);

		if (rec && mu_qp_is_sending(qp))
			mu_sack_pto(qp, rec, now);
	}
	mu_sack_update(qp, NULL, now);
}

/* Whether the lanes' timers see to all that is outstanding. */
static bool mu_sack_is_timed(const struct mu_rtx_queue *rtxq)
{
	return rtxq->deadline != KTIME_MAX ||
	       (mu_rtxq_have_losses(rtxq) && rtxq->count < MU_RTXQ_SIZE);
}

/* Return: false if the QP has failed, or a probe has found no room. */
static bool mu_sack_check_timers(struct mu_qp *qp, ktime_t now)
{
	struct mu_conn *conn = qp->attrs.conn;
	struct mu_rtx_queue *rtxq = mu_qp_rtxq(qp);
	const struct mu_requester *req = &conn->requester;

	if (!ktime_before(now, rtxq->deadline))
		mu_sack_expire(qp, now);
	if (!mu_qp_is_sending(qp) || qp->tx.resume_at)
		return false;

	if (req->timeout_at && mu_sack_is_timed(rtxq)) {
		const struct mu_tx_rec *oldest = rtxq->all;

		if (ktime_before(now, req->timeout_at))
			return true;
		/* Going back forgets which lane was silent. */
		if (rtxq->count && oldest->ack_due_at)
			mu_path_suspect(conn->peer, oldest->sf, rtxq->subflows[oldest->sf].epoch,
					oldest->ack_due_at);
	}
	return mu_requester_check_timers(qp, now);
}

/* Return: whether the requester is to send frames, now. */
static bool mu_sack_select_format(struct mu_qp *qp)
{
	struct mu_conn *conn = qp->attrs.conn;
	struct mu_requester *req = &conn->requester;

	mu_sched_sync(conn->sched, qp, conn->peer);
	if (likely(req->extended == !!conn->sched->usable))
		return req->extended;

	/* Standard packets that are in flight are left to the QP's own timers. */
	if (req->extended && req->psn_una != req->psn_max)
		mu_requester_go_back(qp, MU_STAT_FALLBACKS);
	mu_rtxq_reset(&conn->sched->rtxq, req->psn_una);
	req->extended = !req->extended;
	return req->extended;
}

/* Return: what it counts for in a section, or 0 if nothing can be sent. */
static u32 mu_sack_step(struct mu_qp *qp, ktime_t now)
{
	struct mu_rc_wqe *wqe;

	if (unlikely(mu_rtxq_have_losses(mu_qp_rtxq(qp))))
		return mu_sack_retransmit_lost(qp, now);

	wqe = mu_requester_ready(qp);
	if (!wqe)
		return 0;
	if (unlikely(!wqe->packets))
		return mu_requester_local_op(qp, wqe, now);
	return unlikely(mu_sack_skip(qp, wqe)) ? MU_DESC_COST : mu_sack_send(qp, wqe, now);
}

/* Runs one section, in whichever format. Return: whether more could be sent. */
bool mu_sack_run(struct mu_qp *qp)
{
	struct mu_conn *conn = qp->attrs.conn;
	struct mu_requester *req = &conn->requester;
	const struct mu_rtx_queue *rtxq;
	u32 cost, spent = 0;
	ktime_t now, wake;

	if (!conn->peer)
		return mu_gbn_run(qp);

	mu_hello_touch(conn->peer);
	if (unlikely(mu_ooo_due(&req->ooo, req->psn_una))) {
		mu_sack_resume(qp);
		return true;
	}
	if (!mu_sack_select_format(qp))
		return mu_gbn_run(qp);

	now = ktime_get();
	if (!mu_sack_check_timers(qp, now))
		return false;
	do {
		if (!mu_sack_select_format(qp))
			return true;
		cost = mu_sack_step(qp, now);
		spent += cost;
	} while (cost && spent < MU_CHUNK / 2 && mu_qp_is_sending(qp));

	rtxq = mu_qp_rtxq(qp);
	wake = mu_sack_is_timed(rtxq) ? rtxq->deadline : req->tlp_at;
	wake = min(wake, req->timeout_at);
	if (wake && wake != KTIME_MAX && mu_qp_is_sending(qp))
		mu_retire_wake_at(qp, wake);
	return cost;
}
