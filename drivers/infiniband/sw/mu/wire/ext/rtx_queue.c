// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The retransmit queue, its SACK scoreboard, and RACK loss detection (RFC 8985). RACK runs within
 * each subflow: a tx record is lost when a later one on the same path has been delivered and the
 * RACK timeout has passed. A slow path is therefore never mistaken for a lossy one.
 */
#include "wire/ext/rtx_queue.h"

/* Empties the queue and the scoreboard when the requester goes back to @base. */
void mu_rtxq_reset(struct mu_rtx_queue *rtxq, u32 base)
{
	int i;

	rtxq->base = base;
	rtxq->count = 0;
	rtxq->deadline = KTIME_MAX;
	rtxq->undo_path = MU_MAX_PATHS;
	bitmap_zero(rtxq->sacked, MU_OOO_PSNS);
	bitmap_zero(rtxq->lost, MU_OOO_PSNS);
	bitmap_zero(rtxq->rd_atomic, MU_OOO_PSNS);
	for (i = 0; i < MU_MAX_PATHS; i++) {
		rtxq->subflows[i].inflight = 0;
		rtxq->subflows[i].bytes_since_ackreq = 0;
		rtxq->subflows[i].tlp_sent = false;
	}
}

static void mu_map_advance(unsigned long *map, u32 by)
{
	if (by >= MU_OOO_PSNS)
		bitmap_zero(map, MU_OOO_PSNS);
	else if (!bitmap_empty(map, MU_OOO_PSNS))
		bitmap_shift_right(map, map, by, MU_OOO_PSNS);
}

/* Slides the scoreboard forward, since all PSNs before @base are complete. */
void mu_rtxq_advance(struct mu_rtx_queue *rtxq, u32 base)
{
	if (base == rtxq->base)
		return;

	mu_map_advance(rtxq->sacked, base - rtxq->base);
	mu_map_advance(rtxq->lost, base - rtxq->base);
	mu_map_advance(rtxq->rd_atomic, base - rtxq->base);
	rtxq->base = base;
}

/* Return: the bit for @psn, clamped to the ends of the scoreboard. */
static u32 mu_rtxq_bit(const struct mu_rtx_queue *rtxq, u32 psn)
{
	return clamp((s32)(psn - rtxq->base), 0, MU_OOO_PSNS);
}

/* Sets the bits of @map for @psns PSNs from @psn, ignoring any outside the scoreboard. */
void mu_rtxq_mark(const struct mu_rtx_queue *rtxq, unsigned long *map, u32 psn, u32 psns)
{
	u32 from = mu_rtxq_bit(rtxq, psn), to = mu_rtxq_bit(rtxq, psn + psns);

	if (to > from)
		bitmap_set(map, from, to - from);
}

static void mu_rtxq_arm(struct mu_rtx_queue *rtxq, ktime_t time)
{
	rtxq->deadline = min(rtxq->deadline, time);
}

/* Queues a batch that was just sent. With @ack_req, an ACK is due for all earlier ones too. */
void mu_rtxq_add(struct mu_rtx_queue *rtxq, const struct mu_tx_rec *new, bool ack_req)
{
	struct mu_tx_rec *rec = &rtxq->recs[rtxq->count++];
	struct mu_subflow *sf = &rtxq->subflows[new->path];
	u32 from = mu_rtxq_bit(rtxq, new->psn);
	u32 bits = mu_rtxq_bit(rtxq, new->psn + new->psns) - from;

	sf->inflight += new->bytes;
	sf->bytes_since_ackreq = ack_req ? 0 : sf->bytes_since_ackreq + new->bytes;
	sf->used_at = new->sent_at;

	*rec = *new;
	rec->serial = ++rtxq->serial;
	rec->inflight = sf->inflight;
	rec->missing = new->psns;
	rec->timed = ack_req && !new->retransmit;

	bitmap_clear(rtxq->lost, from, bits);
	if (new->rd_atomic) {
		bitmap_set(rtxq->rd_atomic, from, bits);
		bitmap_clear(rtxq->sacked, from, bits);
	}
	if (!ack_req)
		return;

	for (; rec >= rtxq->recs && !rec->ack_due_at; rec--)
		rec->ack_due_at = new->sent_at;
	mu_rtxq_arm(rtxq, ktime_add_ns(new->sent_at, mu_subflow_pto(sf)));
}

static u32 mu_tx_rec_missing(const struct mu_rtx_queue *rtxq, const struct mu_tx_rec *rec)
{
	u32 from = mu_rtxq_bit(rtxq, rec->psn);
	u32 to = mu_rtxq_bit(rtxq, rec->psn + rec->psns);

	if (from == to || find_next_bit(rtxq->sacked, to, from) >= to)
		return to - from;
	return to - from - (bitmap_weight(rtxq->sacked, to) - bitmap_weight(rtxq->sacked, from));
}

static void mu_rack_advance(struct mu_subflow *sf, const struct mu_tx_rec *rec, bool responses)
{
	if ((s32)(rec->serial - sf->rack_serial[responses]) > 0)
		sf->rack_serial[responses] = rec->serial;
}

static void mu_tx_rec_acked(struct mu_subflow *sf, const struct mu_tx_rec *rec,
			    const struct mu_ack_info *ack)
{
	sf->acked_at = ack->now;
	sf->tlp_sent = false;
	WRITE_ONCE(ack->peer->paths[rec->path].delivered_at, ack->now);
}

/*
 * A SACKed READ or atomic request waits behind a gap at the responder, so it cannot time out.
 * Responses leave in PSN order, so the request counts as newly sent when the gap is filled.
 */
static void mu_tx_rec_park(struct mu_rtx_queue *rtxq, struct mu_tx_rec *rec,
			   const struct mu_ack_info *ack)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];
	u32 bit = mu_rtxq_bit(rtxq, rec->psn);

	if (!rec->parked && ack->sack_map && bit < MU_OOO_PSNS &&
	    test_bit(bit, ack->sack_map) && (s32)(rec->psn - ack->peer_epsn) >= 0) {
		mu_rack_advance(sf, rec, false);
		mu_tx_rec_acked(sf, rec, ack);
		rec->parked = true;
	}
	if (rec->parked && (s32)(rec->psn - ack->peer_epsn) < 0) {
		rec->parked = false;
		rec->ack_due_at = ack->now;
		rec->serial = ++rtxq->serial;
	}
}

/* Return: whether more of @rec has been delivered since the last update. */
static bool mu_tx_rec_update(struct mu_rtx_queue *rtxq, struct mu_tx_rec *rec,
			     const struct mu_ack_info *ack)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];
	u32 end = mu_rtxq_bit(rtxq, rec->psn + rec->psns);
	u32 missing = mu_tx_rec_missing(rtxq, rec);
	u64 age = ktime_sub(ack->now, rec->sent_at);

	if (rec->rd_atomic)
		mu_tx_rec_park(rtxq, rec, ack);
	if (missing >= rec->missing)
		return false;

	rec->missing = missing;
	/* An ACK within min_rtt is for an earlier transmission, perhaps on another path. */
	if (rec->retransmit && age < sf->min_rtt)
		return true;

	mu_tx_rec_acked(sf, rec, ack);
	if (rec->timed && (s32)(sf->rack_serial[rec->rd_atomic] - rec->serial) >= 0)
		mu_subflow_on_reorder(sf, age);
	if (!rec->end_acked && (!end || test_bit(end - 1, rtxq->sacked))) {
		rec->end_acked = true;
		mu_rack_advance(sf, rec, false);
		mu_rack_advance(sf, rec, rec->rd_atomic);
		if (rec->timed)
			mu_subflow_update_rtt(sf, age, rec->inflight);
	}

	/* Limit queueing delay for responses, which TSQ misses, and to keep paths in step. */
	if (!missing)
		mu_subflow_on_ack(sf, rec->bytes, rec->inflight, rec->rd_atomic || ack->multipath);
	return true;
}

/* Marks the missing PSNs of @rec for retransmission. The caller removes @rec from the queue. */
static void mu_tx_rec_mark_lost(struct mu_rtx_queue *rtxq, struct mu_peer *peer,
				const struct mu_tx_rec *rec)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];
	u32 frames = max(rec->bytes / sf->mss, 1U);

	mu_rtxq_mark(rtxq, rtxq->lost, rec->psn, rec->psns);
	bitmap_andnot(rtxq->lost, rtxq->lost, rtxq->sacked, MU_OOO_PSNS);
	atomic64_add(DIV_ROUND_UP(frames * rec->missing, rec->psns),
		     &peer->paths[rec->path].lost_packets);
	sf->inflight -= rec->bytes;
}

static ktime_t mu_tx_rec_pto_at(const struct mu_subflow *sf, const struct mu_tx_rec *rec)
{
	return ktime_add_ns(max(rec->ack_due_at, sf->acked_at), mu_subflow_pto(sf));
}

/* Return: whether RACK finds @rec lost. If not, arms the deadline for its RACK timeout or PTO. */
static bool mu_rack_is_lost(struct mu_rtx_queue *rtxq, const struct mu_tx_rec *rec,
			    const struct mu_ack_info *ack)
{
	const struct mu_subflow *sf = &rtxq->subflows[rec->path];
	bool responses = rec->rd_atomic && (s32)(rec->psn - ack->peer_epsn) < 0;
	ktime_t time;

	if (rec->parked || !rec->ack_due_at)
		return false;

	if ((s32)(sf->rack_serial[responses] - rec->serial) < 0) {
		mu_rtxq_arm(rtxq, mu_tx_rec_pto_at(sf, rec));
		return false;
	}

	time = ktime_add_ns(rec->ack_due_at, mu_subflow_rack_timeout(sf));
	if (!ktime_before(ack->now, time))
		return true;
	mu_rtxq_arm(rtxq, time);
	return false;
}

/* Marks what the responder has received as delivered, except PSNs that need a response. */
static void mu_rtxq_update_sacked(struct mu_rtx_queue *rtxq, const struct mu_ack_info *ack)
{
	DECLARE_BITMAP(received, MU_OOO_PSNS);

	if (ack->sack_map || ack->peer_epsn != rtxq->base) {
		if (ack->sack_map)
			bitmap_copy(received, ack->sack_map, MU_OOO_PSNS);
		else
			bitmap_zero(received, MU_OOO_PSNS);
		bitmap_set(received, 0, mu_rtxq_bit(rtxq, ack->peer_epsn));
		bitmap_andnot(received, received, rtxq->rd_atomic, MU_OOO_PSNS);
		bitmap_or(rtxq->sacked, rtxq->sacked, received, MU_OOO_PSNS);
	}
	if (mu_rtxq_has_losses(rtxq))
		bitmap_andnot(rtxq->lost, rtxq->lost, rtxq->sacked, MU_OOO_PSNS);
}

/* Removes the tx records that are delivered or lost. Return: whether any PSN was delivered. */
bool mu_rtxq_update(struct mu_rtx_queue *rtxq, const struct mu_ack_info *ack)
{
	struct mu_tx_rec *rec, *end = rtxq->recs + rtxq->count, *kept = rtxq->recs;
	bool delivered = false;

	mu_rtxq_update_sacked(rtxq, ack);
	for (rec = rtxq->recs; rec != end; rec++)
		delivered |= mu_tx_rec_update(rtxq, rec, ack);

	rtxq->deadline = KTIME_MAX;
	for (rec = rtxq->recs; rec != end; rec++) {
		struct mu_subflow *sf = &rtxq->subflows[rec->path];

		if (!rec->missing) {
			sf->inflight -= rec->bytes;
		} else if (mu_rack_is_lost(rtxq, rec, ack)) {
			mu_tx_rec_mark_lost(rtxq, ack->peer, rec);
			mu_subflow_on_loss(sf, rec->sent_at, ack->now);
			rtxq->undo_path = rec->path;
		} else {
			*kept++ = *rec;
		}
	}
	rtxq->count = kept - rtxq->recs;
	return delivered;
}

bool mu_rtxq_has_retransmits(const struct mu_rtx_queue *rtxq)
{
	const struct mu_tx_rec *rec;

	for (rec = rtxq->recs; rec != rtxq->recs + rtxq->count; rec++)
		if (rec->retransmit && !rec->parked)
			return true;
	return false;
}

/* Treats the newest tx record as lost, because this host had no room to queue its batch. */
void mu_rtxq_drop_newest(struct mu_rtx_queue *rtxq, struct mu_peer *peer)
{
	const struct mu_tx_rec *rec = &rtxq->recs[--rtxq->count];

	mu_tx_rec_mark_lost(rtxq, peer, rec);
	mu_subflow_on_loss(&rtxq->subflows[rec->path], rec->sent_at, rec->sent_at);
}

/* DSACK undo: a duplicate shows that the last retransmission was spurious, so restore cwnd. */
void mu_rtxq_dsack(struct mu_rtx_queue *rtxq)
{
	if (rtxq->undo_path != MU_MAX_PATHS)
		mu_subflow_undo_cwnd(&rtxq->subflows[rtxq->undo_path]);
	rtxq->undo_path = MU_MAX_PATHS;
}

/* Marks all tx records on @path as lost. The next mu_rtxq_update() corrects the deadline. */
void mu_rtxq_abandon(struct mu_rtx_queue *rtxq, struct mu_peer *peer, unsigned int path)
{
	struct mu_tx_rec *rec, *end = rtxq->recs + rtxq->count, *kept = rtxq->recs;

	for (rec = rtxq->recs; rec != end; rec++) {
		if (rec->path == path)
			mu_tx_rec_mark_lost(rtxq, peer, rec);
		else
			*kept++ = *rec;
	}
	rtxq->count = kept - rtxq->recs;
	rtxq->undo_path = MU_MAX_PATHS;
}

/* Return: the newest tx record that awaits an ACK on @path, if the PTO has expired; or NULL. */
const struct mu_tx_rec *mu_rtxq_overdue(const struct mu_rtx_queue *rtxq, unsigned int path,
					ktime_t now)
{
	const struct mu_tx_rec *rec, *newest = NULL;
	bool expired = false;

	for (rec = rtxq->recs; rec != rtxq->recs + rtxq->count; rec++) {
		if (rec->path != path || rec->parked || !rec->ack_due_at)
			continue;
		expired |= !ktime_before(now, mu_tx_rec_pto_at(&rtxq->subflows[path], rec));
		newest = rec;
	}
	return expired ? newest : NULL;
}
