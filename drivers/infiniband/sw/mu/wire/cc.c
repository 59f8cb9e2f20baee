// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Congestion control: slow start, AIMD on loss, DCTCP on ECN marks, the pacing rate and the PTO. */
#include <linux/minmax.h>
#include <linux/random.h>

#include "wire/cc.h"

/* cwnd starts at so many packets, and can fall to this fraction of one. */
#define MU_CWND_INIT		10
#define MU_CWND_MIN_DIVISOR	64
/* Delay alone, or a loss among small messages, does not reduce cwnd below this many packets. */
#define MU_CWND_FLOOR		4
/* If congestion holds cwnd below this many packets, then many senders share the bottleneck. */
#define MU_CWND_SQUEEZED	16

#define MU_ALPHA_ONE		1024
#define MU_ALPHA_GAIN		16

#define MU_RTT_MAX_NS		(2 * NSEC_PER_SEC)
#define MU_PTO_INIT_NS		(10 * NSEC_PER_MSEC)
/* How long a host may ordinarily hold up a packet, and how long reordering may. */
#define MU_JITTER_NS		NSEC_PER_MSEC
#define MU_REORDERING_MAX_NS	(25 * NSEC_PER_MSEC)
/* A longer queueing delay ends slow start, as in HyStart. */
#define MU_SHORT_QUEUE_NS	(20 * NSEC_PER_MSEC)
/* A burst lasts no longer than this at the delivery rate, or it would swamp a slow link. */
#define MU_BURST_MS		2

/* @srtt is a guess, or 0. */
void mu_cc_init(struct mu_cc *cc, u32 mss, u32 srtt)
{
	*cc = (struct mu_cc){
		.mss = mss,
		.cwnd = MU_CWND_INIT * mss,
		.ssthresh = MU_CWND_MAX,
		.alpha = MU_ALPHA_ONE,
		.srtt = srtt,
		.rttvar = srtt / 2,
		.rate = mss,
	};
}

/*
 * A full queue favours senders whose ACKs time their packets, and would lock the others out. So a
 * squeezed sender is paced strictly and at random intervals, and a loss may halve its cwnd.
 */
static bool mu_cc_is_squeezed(const struct mu_cc *cc)
{
	if (likely(cc->cwnd >= MU_CWND_SQUEEZED * cc->mss || cc->cwnd < cc->ssthresh))
		return false;
	return cc->cwnd < cc->mss || ktime_sub(cc->delivered_at, cc->cut_at) < MU_LOSSY_NS;
}

/* Tracks how much of cwnd is in use, as in RFC 7661. */
void mu_cc_on_send(struct mu_cc *cc, u32 inflight, ktime_t now)
{
	if (inflight < cc->max_inflight && ktime_before(cc->rack_sent_at, cc->max_inflight_at))
		return;
	cc->max_inflight = inflight;
	cc->max_inflight_at = now;
}

static void mu_cc_update_rtt(struct mu_cc *cc, const struct mu_cc_ack *ack)
{
	u64 sample = clamp_t(s64, ktime_sub(ack->now, ack->sent_at), 1, MU_RTT_MAX_NS);

	if (cc->min_rtt) {
		cc->rttvar = (3ULL * cc->rttvar + abs((s64)sample - cc->srtt)) / 4;
		cc->srtt = (7ULL * cc->srtt + sample) / 8;
		cc->min_rtt = min_t(u32, cc->min_rtt, sample);
	} else {
		cc->srtt = sample;
		cc->rttvar = sample / 2;
		cc->min_rtt = sample;
	}
	cc->latest_rtt = sample;
	cc->rtt_stale = false;

	/* Estimate the rate by Little's law. A lone small message says nothing about it. */
	if (ack->inflight >= cc->mss) {
		u64 rate = (u64)ack->inflight * NSEC_PER_MSEC / sample;

		cc->rate = (3 * cc->rate + clamp_t(u64, rate, 1, U32_MAX / 8)) / 4;
	}
}

/*
 * Retransmissions give no RTT sample, and after an RTO there may be nothing else for megabytes.
 * Pacing must not go on by the RTT of a queue that has drained, so as in RACK, they update
 * latest_rtt. They only lower it, because their ACK may not have been asked for at once.
 */
static void mu_cc_bound_rtt(struct mu_cc *cc, const struct mu_cc_ack *ack)
{
	s64 sample = ktime_sub(ack->now, ack->sent_at);

	if (sample >= cc->min_rtt && sample < cc->latest_rtt)
		cc->latest_rtt = sample;
}

/* Reduces cwnd to @percent of itself, and ends slow start. */
static void mu_cc_cut(struct mu_cc *cc, u32 percent, ktime_t now)
{
	u32 floor = cc->mss / MU_CWND_MIN_DIVISOR;

	/* Small messages that leave cwnd unused could not make it grow again. */
	if (2 * cc->max_inflight < cc->cwnd)
		floor = min(cc->cwnd, MU_CWND_FLOOR * cc->mss);

	cc->prior_cwnd = cc->cwnd;
	cc->prior_ssthresh = cc->ssthresh;
	cc->cwnd = max_t(u32, (u64)cc->cwnd * percent / 100, floor);
	cc->ssthresh = cc->cwnd;
	cc->cut_at = now;
}

/* Records that @bytes arrived with CE set. The next ACK makes the cut. */
void mu_cc_on_mark(struct mu_cc *cc, u32 bytes)
{
	cc->marked = true;
	cc->round_marked = min_t(u64, (u64)cc->round_marked + bytes, MU_CWND_MAX);
}

/* Return: whether the ACK follows a mark. */
static bool mu_cc_dctcp(struct mu_cc *cc, const struct mu_cc_ack *ack)
{
	cc->round_bytes += ack->bytes;
	if (cc->round_bytes && !ktime_before(cc->rack_sent_at, cc->round_at)) {
		u32 share = (u64)min(cc->round_marked, cc->round_bytes) * MU_ALPHA_ONE /
			    cc->round_bytes;

		cc->alpha = ((MU_ALPHA_GAIN - 1) * cc->alpha + share) / MU_ALPHA_GAIN;
		cc->round_bytes = 0;
		cc->round_marked = 0;
		cc->round_at = ack->now;
	}
	if (likely(!cc->marked))
		return false;

	cc->marked = false;
	if (!ktime_before(cc->rack_sent_at, cc->cut_at)) {
		mu_cc_cut(cc, 99 - 49 * cc->alpha / MU_ALPHA_ONE, ack->now);
		/* A mark is never spurious. */
		cc->prior_cwnd = 0;
	}
	return true;
}

/* Ends slow start if the queue is long, and may shrink cwnd. Return: whether it did shrink it. */
static bool mu_cc_limit_delay(struct mu_cc *cc, const struct mu_cc_ack *ack)
{
	u32 floor = MU_CWND_FLOOR * cc->mss;

	if (likely(cc->latest_rtt - cc->min_rtt <= max_t(u32, cc->min_rtt, MU_SHORT_QUEUE_NS)))
		return false;
	/* One late ACK shows only that a host was busy, and a small cwnd has not made the queue. */
	if (cc->srtt - cc->min_rtt > MU_SHORT_QUEUE_NS && cc->cwnd > floor)
		cc->ssthresh = min(cc->ssthresh, cc->cwnd);
	if (!ack->short_queue)
		return false;

	/* Delay at a small cwnd is cross traffic or a new route, so measure it anew. */
	if (cc->cwnd <= floor) {
		if (ack->inflight <= 2 * max(floor, ack->bytes)) {
			cc->min_rtt = min(cc->latest_rtt, cc->srtt);
			/* After a loss or a mark, cwnd is small for a good reason. */
			if (ktime_sub(ack->now, cc->cut_at) > MU_LOSSY_NS)
				cc->ssthresh = MU_CWND_MAX;
		}
		return true;
	}
	cc->cwnd = max(min(cc->cwnd, ack->inflight), floor + ack->bytes / 4) - ack->bytes / 4;
	cc->ssthresh = cc->cwnd;
	return true;
}

/*
 * Return: the increase for @bytes. In each RTT, a large cwnd grows by a 64th, as in Scalable TCP. A
 * cwnd of under 64 packets grows by an eighth of its square root. That is about Reno's packet at
 * first, but hundreds of senders who each added a whole packet would overflow any queue.
 */
static u32 mu_cc_increase(const struct mu_cc *cc, u32 bytes)
{
	u64 step = cc->cwnd >= 64 * cc->mss ? cc->cwnd / 64 : int_sqrt((u64)cc->cwnd * cc->mss) / 8;

	return DIV_ROUND_UP_ULL(step * bytes, cc->cwnd);
}

void mu_cc_on_ack(struct mu_cc *cc, const struct mu_cc_ack *ack)
{
	cc->timed_out = false;
	cc->delivered_at = ack->now;
	cc->rack_sent_at = max(cc->rack_sent_at, ack->sent_at);
	if (ack->timed)
		mu_cc_update_rtt(cc, ack);
	else if (unlikely(cc->rtt_stale) && ack->sent_at)
		mu_cc_bound_rtt(cc, ack);
	/* Below one packet an ACK stands for several RTTs, and the others have had no mark. */
	if ((mu_cc_dctcp(cc, ack) && cc->cwnd >= cc->mss) || !ack->bytes ||
	    mu_cc_limit_delay(cc, ack))
		return;

	/* Do not grow a cwnd that is less than half used. */
	if (2 * cc->max_inflight <= cc->cwnd)
		return;
	if (cc->cwnd < cc->ssthresh)
		cc->cwnd = min(cc->cwnd + ack->bytes, cc->ssthresh);
	else
		cc->cwnd = min(cc->cwnd + mu_cc_increase(cc, ack->bytes), MU_CWND_MAX);
}

/*
 * Multiplicative decrease, once per RTT, for the loss of data sent at @sent_at. cwnd loses the
 * share that was standing in a queue: at most 30%, as in CUBIC, and 12% if there is no queue,
 * because the loss was then probably random. A squeezed sender may never have seen the queue empty,
 * so any sign of one makes it halve cwnd.
 */
void mu_cc_on_loss(struct mu_cc *cc, ktime_t sent_at, ktime_t now)
{
	u32 unqueued = 100ULL * cc->min_rtt / max(cc->srtt, 1U);
	u32 percent = mu_cc_is_squeezed(cc) && unqueued < 96 ? 50 : clamp(unqueued, 70U, 88U);

	cc->lost_at = now;
	if (ktime_before(sent_at, cc->cut_at) || (cc->timed_out && cc->cwnd < cc->ssthresh))
		return;
	mu_cc_cut(cc, percent, now);
	cc->reordering -= cc->reordering / 8;
}

/*
 * Handles the loss of data sent by @sent_at, which a probe has repaired. One outage makes hundreds
 * of QPs probe, and must not cut cwnd for each. A squeezed sender has few QPs in flight, and the
 * probes that it sends outside cwnd add to the congestion, so there each probe counts.
 */
void mu_cc_on_repair(struct mu_cc *cc, ktime_t sent_at, ktime_t probed_at, ktime_t now)
{
	mu_cc_on_loss(cc, mu_cc_is_squeezed(cc) ? probed_at : sent_at, now);
}

/* Restarts slow start, because neither data nor a probe has been answered (an RTO). */
void mu_cc_on_timeout(struct mu_cc *cc, ktime_t now)
{
	cc->rtt_stale = true;
	if (cc->timed_out || cc->cwnd < MU_CWND_FLOOR * cc->mss)
		return;
	mu_cc_cut(cc, 70, now);
	cc->cwnd = 2 * cc->mss;
	cc->timed_out = true;
}

/* Undoes the latest cut, because the data was only late. */
void mu_cc_undo(struct mu_cc *cc)
{
	cc->lost_at = 0;
	if (!cc->prior_cwnd)
		return;
	cc->cwnd = max(cc->cwnd, cc->prior_cwnd);
	cc->ssthresh = max(cc->ssthresh, cc->prior_ssthresh);
	cc->prior_cwnd = 0;
	cc->cut_at = 0;
}

/* Widens RACK's reordering window to @delay, within a limit. */
void mu_cc_on_reorder(struct mu_cc *cc, u64 delay)
{
	delay = min(delay, max_t(u64, 2ULL * cc->srtt, MU_REORDERING_MAX_NS));
	cc->reordering = max_t(u32, cc->reordering, delay);
}

/* Return: how much one QP sends at a time, which is also the size of a GSO batch. */
u32 mu_cc_burst(const struct mu_cc *cc)
{
	u32 bytes = min_t(u32, cc->rate * MU_BURST_MS, MU_BURST_MAX);

	if (mu_cc_is_squeezed(cc))
		return max(min(bytes, cc->cwnd / 4), cc->mss);
	return max(min(bytes, cc->cwnd / 2), 2 * cc->mss);
}

/* Return: the time that @bytes take at the pacing rate, which leaves cwnd room to grow. */
u64 mu_cc_pace(const struct mu_cc *cc, u32 bytes)
{
	u64 ns = (u64)bytes * min(cc->srtt, cc->latest_rtt) / cc->cwnd;

	if (mu_cc_is_squeezed(cc))
		return ns / 2 + (ns * get_random_u8() >> BITS_PER_BYTE);
	return cc->cwnd < cc->ssthresh ? ns / 2 : ns * 3 / 4;
}

/* Return: how far a sender may run ahead of the pacing rate. On a LAN, ACKs then set the pace. */
u64 mu_cc_pace_slack(const struct mu_cc *cc)
{
	return mu_cc_is_squeezed(cc) ? 0 : max_t(u64, MU_JITTER_NS, cc->srtt / 16);
}

/* Return: how late a packet may be without being lost, in proportion to the RTT. */
static u32 mu_cc_margin(const struct mu_cc *cc)
{
	return max(min_t(u32, cc->srtt, MU_JITTER_NS), cc->min_rtt / 4);
}

/* Return: RACK's reordering window. */
u32 mu_cc_reo_wnd(const struct mu_cc *cc)
{
	return max(cc->reordering, mu_cc_margin(cc));
}

/*
 * Return: the probe timeout (PTO), before any backoff. A QP's timer fires once in each PTO even if
 * all goes well, so a PTO of microseconds is kept for a path that is losing packets.
 */
u64 mu_cc_pto(const struct mu_cc *cc, ktime_t now)
{
	u64 margin = mu_cc_margin(cc), ns;

	if (!mu_cc_is_lossy(cc, now))
		margin = max_t(u64, margin, MU_JITTER_NS);
	ns = cc->srtt + 4ULL * cc->rttvar + 2 * margin;
	return cc->min_rtt ? ns : max_t(u64, ns, MU_PTO_INIT_NS);
}
