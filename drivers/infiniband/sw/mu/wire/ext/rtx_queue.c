// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The retransmit queue, its SACK scoreboard, and RACK loss detection (RFC 8985). RACK runs within
 * each subflow: a tx record is lost when a later one on the same path has been delivered and the
 * RACK timeout has passed. A slow path is therefore never mistaken for a lossy one.
 */
#include "wire/ext/rtx_queue.h"

/* The least wait after a TLP before a path is suspected. A busy host can pause almost this long. */
#define MU_RTO_MIN_NS	(25 * NSEC_PER_MSEC)

/* @rtxq must be zeroed. */
int mu_rtxq_init(struct mu_rtx_queue *rtxq, struct mu_peer *peer, u32 qpn)
{
	int i;

	for (i = 0; i < MU_MAX_PATHS; i++)
		mu_stream_init(&rtxq->subflows[i].stream, &peer->macroflows[i], qpn);
	rtxq->capacity = MU_RTXQ_MIN;
	rtxq->recs = kmalloc_array(rtxq->capacity, sizeof(*rtxq->recs), GFP_KERNEL_ACCOUNT);
	return rtxq->recs ? 0 : -ENOMEM;
}

void mu_rtxq_cleanup(struct mu_rtx_queue *rtxq)
{
	mu_rtxq_reset(rtxq, 0);
	kfree(rtxq->recs);
}

/* Return: whether there is room for @count more tx records. The records may have moved. */
bool mu_rtxq_reserve(struct mu_rtx_queue *rtxq, u32 count)
{
	struct mu_tx_rec *recs;

	if (likely(rtxq->count + count <= rtxq->capacity))
		return true;
	if (rtxq->capacity == MU_RTXQ_MAX)
		return false;

	recs = kmalloc_array(2 * rtxq->capacity, sizeof(*recs), GFP_ATOMIC | __GFP_NOWARN);
	if (!recs)
		return false;
	memcpy(recs, rtxq->recs, rtxq->count * sizeof(*recs));
	kfree(rtxq->recs);
	rtxq->recs = recs;
	rtxq->capacity *= 2;
	return true;
}

/* Empties the queue and the scoreboard when the requester goes back to @base. */
void mu_rtxq_reset(struct mu_rtx_queue *rtxq, u32 base)
{
	struct mu_subflow *sf;

	bitmap_zero(rtxq->sacked, rtxq->bits);
	bitmap_zero(rtxq->lost, rtxq->bits);
	bitmap_zero(rtxq->rd_atomic, rtxq->bits);
	rtxq->bits = 0;
	rtxq->base = base;
	rtxq->count = 0;
	rtxq->deadline = KTIME_MAX;
	rtxq->undo_path = MU_MAX_PATHS;
	for (sf = rtxq->subflows; sf != rtxq->subflows + MU_MAX_PATHS; sf++) {
		/* A subflow that has never been usable has not joined its macroflow. */
		if (sf->mss)
			mu_stream_leave(&sf->stream);
		sf->bytes_since_ackreq = 0;
		sf->tlp_sent = false;
	}
}

/* Return: how many bits of @map are in use after the shift. */
static u32 mu_map_advance(unsigned long *map, u32 bits, u32 by)
{
	if (by >= bits) {
		bitmap_zero(map, bits);
		return 0;
	}
	if (bitmap_empty(map, bits))
		return 0;

	bitmap_shift_right(map, map, by, bits);
	while (bits && !map[BIT_WORD(bits - 1)])
		bits -= BITS_PER_LONG;
	return bits;
}

/* Slides the scoreboard forward, since all PSNs before @base are complete. */
void mu_rtxq_advance(struct mu_rtx_queue *rtxq, u32 base)
{
	u32 by = base - rtxq->base, bits = rtxq->bits;

	rtxq->base = base;
	if (!bits || !by)
		return;

	rtxq->bits = mu_map_advance(rtxq->sacked, bits, by);
	rtxq->bits = max(rtxq->bits, mu_map_advance(rtxq->lost, bits, by));
	rtxq->bits = max(rtxq->bits, mu_map_advance(rtxq->rd_atomic, bits, by));
}

/* Return: the bit for @psn, clamped to the ends of the scoreboard. */
static u32 mu_rtxq_bit(const struct mu_rtx_queue *rtxq, u32 psn)
{
	return clamp((s32)(psn - rtxq->base), 0, MU_OOO_PSNS);
}

/* Sets the bits of @map for @psns PSNs from @psn, ignoring any outside the scoreboard. */
void mu_rtxq_mark(struct mu_rtx_queue *rtxq, unsigned long *map, u32 psn, u32 psns)
{
	u32 from = mu_rtxq_bit(rtxq, psn), to = mu_rtxq_bit(rtxq, psn + psns);

	if (to <= from)
		return;
	bitmap_set(map, from, to - from);
	rtxq->bits = max_t(u32, rtxq->bits, ALIGN(to, BITS_PER_LONG));
}

/* Return: how long to wait for an ACK before a TLP, and again after the TLP. */
static u64 mu_subflow_pto(const struct mu_rtx_queue *rtxq, const struct mu_subflow *sf)
{
	const struct mu_stream *stream = &sf->stream;
	u64 ns = mu_stream_pto(stream, max(stream->backoff - sf->tlp_sent, 0));

	/* On a lossy path that is the only one, an RTO is routine and costs little. */
	if (sf->tlp_sent && (rtxq->multipath || !stream->view.lossy))
		ns = max_t(u64, ns, MU_RTO_MIN_NS);
	return ns;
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

	if (new->bytes)
		mu_stream_sent(&sf->stream, new->bytes, new->sent_at);
	sf->bytes_since_ackreq = ack_req ? 0 : sf->bytes_since_ackreq + new->bytes;
	sf->used_at = new->sent_at;

	*rec = *new;
	rec->serial = ++rtxq->serial;
	rec->inflight = sf->stream.view.inflight;
	rec->missing = new->psns;
	rec->timed = ack_req && !new->retransmit;

	if (from < rtxq->bits)
		bitmap_clear(rtxq->lost, from, bits);
	if (new->rd_atomic) {
		mu_rtxq_mark(rtxq, rtxq->rd_atomic, new->psn, new->psns);
		bitmap_clear(rtxq->sacked, from, bits);
	}
	if (!ack_req)
		return;

	for (; rec >= rtxq->recs && !rec->ack_due_at; rec--)
		rec->ack_due_at = new->sent_at;
	mu_rtxq_arm(rtxq, ktime_add_ns(new->sent_at, mu_subflow_pto(rtxq, sf)));
}

static u32 mu_tx_rec_missing(const struct mu_rtx_queue *rtxq, const struct mu_tx_rec *rec)
{
	u32 from = mu_rtxq_bit(rtxq, rec->psn);
	u32 to = mu_rtxq_bit(rtxq, rec->psn + rec->psns);

	u32 missing = to - from, end;

	to = min(to, rtxq->bits);
	for_each_set_bitrange_from(from, end, rtxq->sacked, to)
		missing -= end - from;
	return missing;
}

static void mu_rack_advance(struct mu_subflow *sf, const struct mu_tx_rec *rec, bool responses)
{
	if ((s32)(rec->serial - sf->rack_serial[responses]) > 0)
		sf->rack_serial[responses] = rec->serial;
}

static void mu_subflow_heard(struct mu_subflow *sf, ktime_t now)
{
	sf->acked_at = now;
	sf->tlp_sent = false;
}

/* Return: whether a SACK block of @ack has @psn. */
static bool mu_ack_lists(const struct mu_ack_info *ack, u32 psn)
{
	u32 i;

	for (i = 0; i < ack->sack_count; i++)
		if (psn - ack->sack_base - ntohs(ack->sacks[i].first) < ntohs(ack->sacks[i].count))
			return true;
	return false;
}

/*
 * A SACKed READ or atomic request waits behind a gap at the responder, so it cannot time out.
 * Responses leave in PSN order, so the request counts as newly sent when the gap is filled.
 */
static void mu_tx_rec_park(struct mu_rtx_queue *rtxq, struct mu_tx_rec *rec,
			   const struct mu_ack_info *ack)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];

	if (!rec->parked && (s32)(rec->psn - ack->peer_epsn) >= 0 && mu_ack_lists(ack, rec->psn)) {
		mu_rack_advance(sf, rec, false);
		mu_subflow_heard(sf, ack->now);
		mu_stream_acked(&sf->stream, &(struct mu_cc_ack){ .now = ack->now });
		rec->parked = true;
	}
	if (rec->parked && (s32)(rec->psn - ack->peer_epsn) < 0) {
		rec->parked = false;
		rec->ack_due_at = ack->now;
		rec->serial = ++rtxq->serial;
	}
}

/* Reports that more of @rec has been delivered, by its own transmission. */
static void mu_tx_rec_delivered(struct mu_rtx_queue *rtxq, struct mu_tx_rec *rec,
				const struct mu_ack_info *ack)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];
	u32 end = mu_rtxq_bit(rtxq, rec->psn + rec->psns);
	struct mu_cc_ack delivery = {
		.now = ack->now,
		.sent_at = rec->sent_at,
		.bytes = rec->missing ? 0 : rec->bytes,
		.inflight = rec->inflight,
		/* Limit queueing delay for responses, and to keep paths in step. */
		.short_queue = rec->rd_atomic || rtxq->multipath,
	};

	mu_subflow_heard(sf, ack->now);
	if (rec->timed && (s32)(sf->rack_serial[rec->rd_atomic] - rec->serial) >= 0)
		mu_stream_signal(&sf->stream, MU_CC_LATE, rec->sent_at, ack->now);
	if (!rec->end_acked && (!end || test_bit(end - 1, rtxq->sacked))) {
		rec->end_acked = true;
		mu_rack_advance(sf, rec, false);
		mu_rack_advance(sf, rec, rec->rd_atomic);
		delivery.timed = rec->timed;
	}

	/* A probe that was no duplicate has repaired a loss. */
	if (unlikely(rec->probe) && !rec->missing && !ack->dsack) {
		mu_stream_signal(&sf->stream, MU_CC_REPAIRED, rec->sent_at, ack->now);
		rtxq->undo_path = rec->path;
		rtxq->undo = MU_CC_SPURIOUS;
	}
	mu_stream_acked(&sf->stream, &delivery);
}

/* Return: whether more of @rec has been delivered since the last update. */
static bool mu_tx_rec_update(struct mu_rtx_queue *rtxq, struct mu_tx_rec *rec,
			     const struct mu_ack_info *ack)
{
	struct mu_stream *stream = &rtxq->subflows[rec->path].stream;
	u32 missing = mu_tx_rec_missing(rtxq, rec);

	if (rec->rd_atomic)
		mu_tx_rec_park(rtxq, rec, ack);
	if (missing >= rec->missing)
		return false;

	rec->missing = missing;
	/*
	 * An ACK within min_rtt of a retransmission is for an earlier one, perhaps on another
	 * path. A probe travels alone and may beat min_rtt, so it has a lower limit.
	 */
	if (!rec->retransmit || ktime_sub(ack->now, rec->sent_at) >= stream->view.min_rtt ||
	    (rec->probe && !mu_stream_too_soon(stream, rec->sent_at, ack->now)))
		mu_tx_rec_delivered(rtxq, rec, ack);
	else if (!missing)
		mu_stream_adjust(stream, -rec->bytes);
	return true;
}

/* Marks the missing PSNs of @rec for retransmission. The caller removes @rec from the queue. */
static void mu_tx_rec_mark_lost(struct mu_rtx_queue *rtxq, struct mu_peer *peer,
				const struct mu_tx_rec *rec)
{
	struct mu_subflow *sf = &rtxq->subflows[rec->path];
	u32 frames = max(rec->bytes / sf->mss, 1U);

	mu_rtxq_mark(rtxq, rtxq->lost, rec->psn, rec->psns);
	bitmap_andnot(rtxq->lost, rtxq->lost, rtxq->sacked, rtxq->bits);
	atomic64_add(DIV_ROUND_UP(frames * rec->missing, rec->psns),
		     &peer->paths[rec->path].lost_packets);
	mu_stream_adjust(&sf->stream, -rec->bytes);
}

/* The PTO does not begin while the path delivers what other QPs sent before @rec. */
static ktime_t mu_tx_rec_pto_at(const struct mu_rtx_queue *rtxq, const struct mu_tx_rec *rec)
{
	const struct mu_subflow *sf = &rtxq->subflows[rec->path];
	const struct mu_stream_view *view = &sf->stream.view;
	ktime_t from = max(rec->ack_due_at, sf->acked_at);

	if (ktime_before(view->rack_sent_at, rec->ack_due_at))
		from = max(from, view->delivered_at);
	return ktime_add_ns(from, mu_subflow_pto(rtxq, sf));
}

/* Return: whether RACK finds @rec lost. If not, arms the deadline for its RACK timeout or PTO. */
static bool mu_rack_is_lost(struct mu_rtx_queue *rtxq, const struct mu_tx_rec *rec,
			    const struct mu_ack_info *ack)
{
	const struct mu_subflow *sf = &rtxq->subflows[rec->path];
	const struct mu_stream_view *view = &sf->stream.view;
	bool responses = rec->rd_atomic && (s32)(rec->psn - ack->peer_epsn) < 0;
	ktime_t time;

	if (rec->parked || !rec->ack_due_at)
		return false;

	if ((s32)(sf->rack_serial[responses] - rec->serial) < 0) {
		mu_rtxq_arm(rtxq, mu_tx_rec_pto_at(rtxq, rec));
		return false;
	}

	time = ktime_add_ns(rec->ack_due_at,
			    (u64)max(view->srtt, view->latest_rtt) + view->reo_wnd);
	if (!ktime_before(ack->now, time))
		return true;
	mu_rtxq_arm(rtxq, time);
	return false;
}

/* Marks @psns PSNs from @psn as delivered, except those that need a response. */
static void mu_rtxq_mark_received(struct mu_rtx_queue *rtxq, u32 psn, u32 psns)
{
	u32 from = mu_rtxq_bit(rtxq, psn), to = mu_rtxq_bit(rtxq, psn + psns), end;

	for_each_clear_bitrange_from(from, end, rtxq->rd_atomic, to)
		mu_rtxq_mark(rtxq, rtxq->sacked, rtxq->base + from, end - from);
}

static void mu_rtxq_update_sacked(struct mu_rtx_queue *rtxq, const struct mu_ack_info *ack)
{
	u32 i, sent = ack->psn_max - ack->sack_base;

	if (ack->peer_epsn != rtxq->base)
		mu_rtxq_mark_received(rtxq, rtxq->base, ack->peer_epsn - rtxq->base);
	for (i = 0; i < ack->sack_count; i++) {
		u32 first = ntohs(ack->sacks[i].first);

		if (first < sent)
			mu_rtxq_mark_received(rtxq, ack->sack_base + first,
					      min_t(u32, ntohs(ack->sacks[i].count), sent - first));
	}
	if (mu_rtxq_has_losses(rtxq))
		bitmap_andnot(rtxq->lost, rtxq->lost, rtxq->sacked, rtxq->bits);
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

		if (!rec->missing)
			continue;
		if (mu_rack_is_lost(rtxq, rec, ack)) {
			mu_stream_signal(&sf->stream, MU_CC_LOSS, rec->sent_at, ack->now);
			mu_tx_rec_mark_lost(rtxq, ack->peer, rec);
			rtxq->undo_path = rec->path;
			rtxq->undo = MU_CC_REORDERED;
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
	mu_tx_rec_mark_lost(rtxq, peer, &rtxq->recs[--rtxq->count]);
}

/* DSACK undo: a duplicate shows that the last retransmission was spurious, so restore cwnd. */
void mu_rtxq_dsack(struct mu_rtx_queue *rtxq, ktime_t now)
{
	if (rtxq->undo_path != MU_MAX_PATHS)
		mu_stream_signal(&rtxq->subflows[rtxq->undo_path].stream, rtxq->undo, 0, now);
	rtxq->undo_path = MU_MAX_PATHS;
}

/* Frees the cwnd of overdue tx records on @path that other QPs' data has overtaken. */
void mu_rtxq_discharge(struct mu_rtx_queue *rtxq, unsigned int path)
{
	struct mu_stream *stream = &rtxq->subflows[path].stream;
	struct mu_tx_rec *rec;

	for (rec = rtxq->recs; rec != rtxq->recs + rtxq->count; rec++) {
		if (rec->path == path && ktime_before(rec->sent_at, stream->view.rack_sent_at)) {
			mu_stream_adjust(stream, -rec->bytes);
			rec->bytes = 0;
		}
	}
}

/* The responder holds every tx record. Frees their cwnd, and has no PTO begin before @until. */
void mu_rtxq_pause(struct mu_rtx_queue *rtxq, ktime_t until)
{
	struct mu_subflow *sf;
	struct mu_tx_rec *rec;

	for (rec = rtxq->recs; rec != rtxq->recs + rtxq->count; rec++) {
		mu_subflow_heard(&rtxq->subflows[rec->path], until);
		rec->bytes = 0;
		rec->timed = false;
		rec->probe = false;
	}
	for (sf = rtxq->subflows; sf != rtxq->subflows + MU_MAX_PATHS; sf++)
		if (sf->mss)
			mu_stream_leave(&sf->stream);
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
struct mu_tx_rec *mu_rtxq_overdue(struct mu_rtx_queue *rtxq, unsigned int path, ktime_t now)
{
	struct mu_tx_rec *rec, *newest = NULL;
	bool expired = false;

	for (rec = rtxq->recs; rec != rtxq->recs + rtxq->count; rec++) {
		if (rec->path != path || rec->parked || !rec->ack_due_at)
			continue;
		expired |= !ktime_before(now, mu_tx_rec_pto_at(rtxq, rec));
		newest = rec;
	}
	return expired ? newest : NULL;
}
