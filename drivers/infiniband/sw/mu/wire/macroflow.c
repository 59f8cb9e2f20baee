// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shares one cwnd and one pacing rate among QPs, which send a burst each in round-robin order. */
#include "compat.h"
#include "core/guard.h"
#include "engine/progress.h"
#include "wire/macroflow.h"

/* The sections that one softirq gives to waiting streams, and the pause before it goes on. */
#define MU_TURN_SECTIONS	32
#define MU_TURN_PAUSE_NS	(100 * NSEC_PER_USEC)

/*
 * If nothing is delivered for this long, every waiting stream gets a turn. The peers of the QPs
 * that fill cwnd may be gone, or the path may be dead, which each QP must learn by its own timeout.
 */
#define MU_PATIENCE_NS		(250 * NSEC_PER_MSEC)

/*
 * An ACK frees room under its QP's lock, where no other QP can run. While a CPU is plugged, it
 * therefore notes such macroflows, and serves them when it unplugs. Guard sections exclude each
 * other on a CPU, so this needs no lock.
 */
struct mu_plug {
	bool plugged;
	unsigned int count;
	struct mu_macroflow *due[8];
	const struct mu_stream *turn;	/* has the turn; only compared, as it may have been freed */
};

static DEFINE_PER_CPU(struct mu_plug, mu_plugs);

static ktime_t mu_macroflow_stuck_at(const struct mu_macroflow *mf)
{
	return ktime_add_ns(max(mf->waiting_since, mf->cc.delivered_at),
			    max_t(u64, MU_PATIENCE_NS, 4ULL * mf->cc.srtt));
}

/* Return: when the next burst may be sent, or KTIME_MAX if that takes an ACK. */
static ktime_t mu_macroflow_open_at(const struct mu_macroflow *mf)
{
	if (mf->inflight >= mf->cc.cwnd)
		return KTIME_MAX;
	return max_t(ktime_t, ktime_sub_ns(mf->paced_at, mu_cc_pace_slack(&mf->cc)), mf->resume_at);
}

/*
 * Charges @bytes to the pacing rate. Overdue turns and urgent retransmissions do not wait for
 * pacing, so their charges overlap and do not add up. Otherwise, after an RTO, the charges of a
 * thousand QPs would stop the macroflow for seconds.
 */
static void mu_macroflow_pace(struct mu_macroflow *mf, u32 bytes, ktime_t now)
{
	ktime_t from = clamp(mf->paced_at, now, now + (s64)mu_cc_pace_slack(&mf->cc));

	mf->paced_at = max_t(ktime_t, mf->paced_at, ktime_add_ns(from, mu_cc_pace(&mf->cc, bytes)));
}

static void mu_macroflow_wake_at(struct mu_macroflow *mf, ktime_t time)
{
	lockdep_assert_held(&mf->lock);
	if (!hrtimer_is_queued(&mf->timer) || ktime_before(time, hrtimer_get_expires(&mf->timer)))
		hrtimer_start(&mf->timer, time, HRTIMER_MODE_ABS_SOFT);
}

/* An idle macroflow must wake no CPU. A busy one keeps its timer, which is cheaper. */
static void mu_macroflow_disarm_if_idle(struct mu_macroflow *mf)
{
	lockdep_assert_held(&mf->lock);
	if (!mf->waiting && !mf->inflight && hrtimer_is_queued(&mf->timer))
		hrtimer_try_to_cancel(&mf->timer);
}

static bool mu_plug_add(struct mu_macroflow *mf)
{
	struct mu_plug *plug = this_cpu_ptr(&mu_plugs);
	unsigned int i;

	if (!mu_guard_held() || !plug->plugged)
		return false;
	for (i = 0; i < plug->count; i++)
		if (plug->due[i] == mf)
			return true;
	if (plug->count == ARRAY_SIZE(plug->due))
		return false;
	plug->due[plug->count++] = mf;
	return true;
}

/* Sees to it that the waiting streams get their turns. */
static void mu_macroflow_kick(struct mu_macroflow *mf)
{
	if (likely(!mf->waiting))
		mu_macroflow_disarm_if_idle(mf);
	else if (!mu_plug_add(mf))
		mu_macroflow_wake_at(mf, min(mu_macroflow_open_at(mf), mu_macroflow_stuck_at(mf)));
}

static void mu_stream_dequeue(struct mu_stream *stream, ktime_t now)
{
	if (likely(list_empty(&stream->node)))
		return;
	if (!stream->inflight)
		stream->starved_at = now;
	list_del_init(&stream->node);
	stream->mf->waiting--;
}

/* Return: the stream whose turn has come, dequeued; or NULL, with the timer armed if needed. */
static struct mu_stream *mu_macroflow_next(struct mu_macroflow *mf, ktime_t now)
{
	ktime_t open_at = mu_macroflow_open_at(mf);
	struct mu_stream *stream;

	mf->overdue = min(mf->overdue, mf->waiting);
	if (!mf->waiting)
		return NULL;

	if (!ktime_before(now, mu_macroflow_stuck_at(mf))) {
		mf->overdue = mf->waiting;
		mf->waiting_since = now;
	}
	if (mf->overdue) {
		mf->overdue--;
	} else if (ktime_before(now, open_at)) {
		mu_macroflow_wake_at(mf, min(open_at, mu_macroflow_stuck_at(mf)));
		return NULL;
	}

	if (!list_empty(&mf->queues[!mf->last_queue]))
		mf->last_queue = !mf->last_queue;
	stream = list_first_entry(&mf->queues[mf->last_queue], struct mu_stream, node);
	mu_stream_dequeue(stream, now);
	return stream;
}

/* Runs waiting QPs for up to @sections. Return: how many of those are left. */
static int mu_macroflow_serve(struct mu_macroflow *mf, struct mu_plug *plug, int sections)
{
	for (;;) {
		ktime_t now = ktime_get();
		struct mu_qp *qp;

		spin_lock(&mf->lock);
		if (sections > 0)
			plug->turn = mu_macroflow_next(mf, now);
		else if (mf->waiting)
			mu_macroflow_wake_at(mf, ktime_add_ns(now, MU_TURN_PAUSE_NS));
		if (!plug->turn)
			mu_macroflow_disarm_if_idle(mf);
		qp = plug->turn ? mu_qp_find(mf->dev, plug->turn->qpn) : NULL;
		spin_unlock(&mf->lock);
		if (!plug->turn)
			return sections;

		sections -= qp ? mu_progress_acked(qp, MU_ACK_SECTIONS) : 1;
		plug->turn = NULL;
	}
}

/* Begins a run of received packets. It must be unplugged in the same guard section. */
void mu_macroflows_plug(void)
{
	lockdep_assert(mu_guard_held());
	this_cpu_write(mu_plugs.plugged, true);
}

/* Lets waiting QPs use the room that the ACKs have made. The caller holds no lock. */
void mu_macroflows_unplug(void)
{
	struct mu_plug *plug = this_cpu_ptr(&mu_plugs);
	int sections = MU_TURN_SECTIONS;

	/* A macroflow stays listed while it is served, so that its own QPs do not add it again. */
	while (plug->count) {
		unsigned int last = plug->count - 1;

		sections = mu_macroflow_serve(plug->due[last], plug, sections);
		plug->due[last] = plug->due[--plug->count];
	}
	plug->plugged = false;
}

static enum hrtimer_restart mu_macroflow_timer(struct hrtimer *timer)
{
	mu_guard_enter();
	mu_macroflows_plug();
	mu_plug_add(container_of(timer, struct mu_macroflow, timer));
	mu_macroflows_unplug();
	mu_guard_exit();
	return HRTIMER_NORESTART;
}

/* @mf must be zeroed, and needs an MSS before a stream sends. */
void mu_macroflow_init(struct mu_macroflow *mf, struct mu_dev *dev)
{
	mf->dev = dev;
	hrtimer_setup(&mf->timer, mu_macroflow_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	spin_lock_init(&mf->lock);
	INIT_LIST_HEAD(&mf->queues[0]);
	INIT_LIST_HEAD(&mf->queues[1]);
}

/* Forgets what is known about the network. The other arguments are those of mu_cc_init(). */
void mu_macroflow_restart(struct mu_macroflow *mf, u32 mss, u32 srtt)
{
	spin_lock(&mf->lock);
	mu_cc_init(&mf->cc, mss, srtt);
	mf->paced_at = 0;
	mf->drained_at = 0;
	mu_macroflow_kick(mf);
	spin_unlock(&mf->lock);
}

/* Tells the macroflow of a QP whose packets have @mss bytes. The largest count. */
void mu_macroflow_raise_mss(struct mu_macroflow *mf, u32 mss)
{
	spin_lock(&mf->lock);
	if (mss > mf->cc.mss && !mf->cc.delivered_at)
		mu_cc_init(&mf->cc, mss, 0);
	mf->cc.mss = max(mf->cc.mss, mss);
	spin_unlock(&mf->lock);
}

/* All streams must have left. The caller must then wait for the guard before it frees @mf. */
void mu_macroflow_stop(struct mu_macroflow *mf)
{
	hrtimer_cancel(&mf->timer);
}

/* Reports that @bytes of the macroflow have arrived with CE set. */
void mu_macroflow_marked(struct mu_macroflow *mf, u32 bytes)
{
	spin_lock(&mf->lock);
	mu_cc_on_mark(&mf->cc, bytes);
	spin_unlock(&mf->lock);
}

ktime_t mu_macroflow_delivered_at(struct mu_macroflow *mf)
{
	ktime_t time;

	spin_lock(&mf->lock);
	time = mf->cc.delivered_at;
	spin_unlock(&mf->lock);
	return time;
}

bool mu_macroflow_is_lossy(struct mu_macroflow *mf)
{
	bool lossy;

	spin_lock(&mf->lock);
	lossy = mu_cc_is_lossy(&mf->cc, ktime_get());
	spin_unlock(&mf->lock);
	return lossy;
}

void mu_stream_init(struct mu_stream *stream, struct mu_macroflow *mf, u32 qpn)
{
	*stream = (struct mu_stream){ .mf = mf, .qpn = qpn };
	INIT_LIST_HEAD(&stream->node);
}

static void mu_stream_update_view(struct mu_stream *stream, ktime_t now)
{
	const struct mu_macroflow *mf = stream->mf;
	const struct mu_cc *cc = &mf->cc;

	lockdep_assert_held(&mf->lock);
	stream->view = (struct mu_stream_view){
		.delivered_at = cc->delivered_at,
		.rack_sent_at = cc->rack_sent_at,
		.pto = mu_cc_pto(cc, now),
		.srtt = cc->srtt,
		.min_rtt = cc->min_rtt,
		.latest_rtt = cc->latest_rtt,
		.reo_wnd = mu_cc_reo_wnd(cc),
		.cwnd = cc->cwnd,
		.inflight = mf->inflight,
		.rate = cc->rate,
		.burst = mu_cc_burst(cc),
		.lossy = mu_cc_is_lossy(cc, now),
		.crowded = mf->waiting > !list_empty(&stream->node) ||
			   mf->inflight - stream->inflight > cc->cwnd / 4,
	};
}

void mu_stream_refresh(struct mu_stream *stream, ktime_t now)
{
	spin_lock(&stream->mf->lock);
	mu_stream_update_view(stream, now);
	spin_unlock(&stream->mf->lock);
}

/* A stream that could not use its turn stays at the head of the queue. */
static void mu_stream_enqueue(struct mu_stream *stream, bool small, bool had_turn, ktime_t now)
{
	struct mu_macroflow *mf = stream->mf;

	if (!list_empty(&stream->node))
		return;

	if (!mf->waiting++)
		mf->waiting_since = now;
	if (had_turn)
		list_add(&stream->node, &mf->queues[small]);
	else
		list_add_tail(&stream->node, &mf->queues[small]);
}

/**
 * mu_stream_admit() - ask to send a burst
 * @stream: the asking stream, whose QP will be run again if it has to wait
 * @tsq: the limit on this host's queues, or NULL
 * @small: the burst will be a single small request, which should not wait behind bulk data
 * @now: the time
 *
 * Return: how many bytes may be sent, rounded up to a packet; or 0 to wait.
 */
u32 mu_stream_admit(struct mu_stream *stream, struct mu_tsq *tsq, bool small, ktime_t now)
{
	struct mu_macroflow *mf = stream->mf;
	bool has_turn = this_cpu_read(mu_plugs.turn) == stream;
	u32 quota = 0;

	spin_lock(&mf->lock);
	mu_stream_update_view(stream, now);
	if (has_turn || (mf->waiting == !list_empty(&stream->node) &&
			 !ktime_before(now, mu_macroflow_open_at(mf)))) {
		/* Others may have filled the host's queue, so two packets are always allowed. */
		if (mf->inflight < 2 * mf->cc.mss || !tsq || mf->overdue || mu_tsq_has_room(tsq))
			quota = clamp_t(int, mf->cc.cwnd - mf->inflight, 1, stream->view.burst);
		else
			mf->resume_at = ktime_add_ns(now, MU_TSQ_POLL_NS);
	}
	if (unlikely(!quota)) {
		mu_stream_enqueue(stream, small && !stream->inflight, has_turn, now);
		mu_macroflow_kick(mf);
	}
	spin_unlock(&mf->lock);
	return quota;
}

/* Charges a burst of @bytes to cwnd and to the pacing rate, and ends the stream's turn. */
void mu_stream_sent(struct mu_stream *stream, u32 bytes, ktime_t now)
{
	struct mu_macroflow *mf = stream->mf;

	if (this_cpu_read(mu_plugs.turn) == stream)
		this_cpu_write(mu_plugs.turn, NULL);

	spin_lock(&mf->lock);
	mu_stream_dequeue(stream, now);
	stream->sent_at = now;
	stream->inflight += bytes;
	mf->inflight += bytes;
	stream->view.inflight = mf->inflight;
	mu_macroflow_pace(mf, bytes, now);
	mu_cc_on_send(&mf->cc, mf->inflight, now);
	spin_unlock(&mf->lock);
}

/* Corrects what is in flight by @bytes, as when data is found to be lost. */
void mu_stream_adjust(struct mu_stream *stream, int bytes)
{
	struct mu_macroflow *mf = stream->mf;

	spin_lock(&mf->lock);
	stream->inflight += bytes;
	mf->inflight += bytes;
	mu_macroflow_kick(mf);
	spin_unlock(&mf->lock);
}

/* Gives up the stream's place in the queue, and all that it has in flight. Needs no guard. */
void mu_stream_leave(struct mu_stream *stream)
{
	struct mu_macroflow *mf = stream->mf;

	spin_lock_bh(&mf->lock);
	mu_stream_dequeue(stream, 0);
	mf->inflight -= stream->inflight;
	stream->inflight = 0;
	mu_macroflow_kick(mf);
	spin_unlock_bh(&mf->lock);
}

void mu_stream_acked(struct mu_stream *stream, const struct mu_cc_ack *ack)
{
	struct mu_macroflow *mf = stream->mf;

	/* By Karn's algorithm, only a valid sample ends the backoff. */
	if (ack->timed) {
		stream->backoff = 0;
		stream->forgiven = false;
	}

	spin_lock(&mf->lock);
	stream->inflight -= ack->bytes;
	mf->inflight -= ack->bytes;
	if (likely(!ack->after_probe))
		mf->drained_at = ack->now;
	mu_cc_on_ack(&mf->cc, ack);
	mu_stream_update_view(stream, ack->now);
	mu_macroflow_kick(mf);
	spin_unlock(&mf->lock);
}

void mu_stream_signal(struct mu_stream *stream, enum mu_cc_event event, ktime_t time, ktime_t now)
{
	struct mu_macroflow *mf = stream->mf;
	struct mu_cc *cc = &mf->cc;

	spin_lock(&mf->lock);
	switch (event) {
	case MU_CC_REPAIRED:
		/* The PTO seems long enough. Believe that only once, in case the RTT has jumped. */
		if (cc->min_rtt && !stream->forgiven)
			stream->backoff = 0;
		stream->forgiven = true;
		mu_cc_on_repair(cc, min(time, stream->sent_at), time, now);
		break;
	case MU_CC_LOSS:
		mu_cc_on_loss(cc, time, now);
		break;
	case MU_CC_GONE_BACK:
		/* The earlier packets still fill the queue, so the next get no head start. */
		mu_cc_on_loss(cc, time, now);
		mf->paced_at = max_t(ktime_t, mf->paced_at,
				     ktime_add_ns(now, mu_cc_pace_slack(cc)));
		break;
	case MU_CC_TIMEOUT:
		/* If other streams get answers, this QP's peer is at fault, and not the network. */
		if (!ktime_after(cc->delivered_at, time))
			mu_cc_on_timeout(cc, now);
		break;
	case MU_CC_REORDERED:
		mu_cc_on_reorder(cc, 2ULL * mu_cc_reo_wnd(cc));
		fallthrough;
	case MU_CC_SPURIOUS:
		mu_cc_undo(cc);
		break;
	case MU_CC_LATE:
		mu_cc_on_reorder(cc, max_t(s64, ktime_sub(now, time) - cc->min_rtt, 0));
	}
	mu_stream_update_view(stream, now);
	mu_macroflow_kick(mf);
	spin_unlock(&mf->lock);
}

/*
 * Return: whether queueing explains why the stream has had no ACK since @since. Either it has been
 * waiting for a turn, or the network is still delivering what other streams sent before that time.
 * An ACK marked after_probe does not show that, or each QP's probe would put off all the others.
 */
bool mu_stream_was_queued(struct mu_stream *stream, ktime_t since, ktime_t now)
{
	struct mu_macroflow *mf = stream->mf;
	bool queued;

	spin_lock(&mf->lock);
	if (stream->inflight)
		queued = ktime_after(mf->drained_at, since) &&
			 ktime_before(mf->cc.rack_sent_at, since);
	else
		queued = !list_empty(&stream->node);
	queued |= ktime_after(stream->starved_at, since);
	mu_stream_update_view(stream, now);
	spin_unlock(&mf->lock);
	return queued;
}
