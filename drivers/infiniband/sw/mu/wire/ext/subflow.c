// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The extended wire's congestion control: slow start, AIMD, a delay limit, TSQ and the PTO. */
#include "wire/ext/gso.h"
#include "wire/ext/subflow.h"
#include "wire/rc/ooo_queue.h"

/* In frames. The first bounds ssthresh and delay-based cuts; a loss may cut cwnd to the last. */
#define MU_SUBFLOW_MIN_CWND	4
#define MU_SUBFLOW_INIT_CWND	10
#define MU_GSO_MIN_FRAMES	2

#define MU_MAX_SAMPLE_NS	(2 * NSEC_PER_SEC)
#define MU_REO_WND_MIN_NS	NSEC_PER_MSEC
#define MU_SUBFLOW_PTO_SLACK_NS	(2 * NSEC_PER_MSEC)
#define MU_SUBFLOW_PTO_INIT_NS	(10 * NSEC_PER_MSEC)
/* The least wait after a TLP before a path is abandoned. A busy host can pause almost this long. */
#define MU_SUBFLOW_RTO_MIN_NS	(25 * NSEC_PER_MSEC)
#define MU_SUBFLOW_BACKOFF_MAX	6

/* The queueing delay that a subflow may cause when it must keep queues short. */
#define MU_SHORT_QUEUE_NS	(20 * NSEC_PER_MSEC)
/* The limits on one GSO batch and on this host's queues (TSQ), as time at the subflow's rate. */
#define MU_GSO_MS		2
#define MU_TSQ_MS		4

/* @srtt is a first guess. The tx records up to @serial predate the subflow. */
void mu_subflow_init(struct mu_subflow *sf, u32 epoch, u32 mss, u32 srtt, u32 serial)
{
	*sf = (struct mu_subflow){
		.epoch = epoch,
		.mss = mss,
		.cwnd = MU_SUBFLOW_INIT_CWND * mss,
		.ssthresh = MU_OOO_BYTES,
		.rate = mss,
		.reo_wnd = MU_REO_WND_MIN_NS,
		.rack_serial = { serial, serial },
	};
	mu_rtt_init(&sf->rtt, srtt);
}

/* Takes an RTT @sample from a tx record, just after which @inflight bytes were in flight. */
void mu_subflow_update_rtt(struct mu_subflow *sf, u64 sample, u32 inflight)
{
	sample = clamp_t(u64, sample, 1, MU_MAX_SAMPLE_NS);
	if (!sf->min_rtt) {
		sf->min_rtt = sample;
		mu_rtt_init(&sf->rtt, sample);
	}

	mu_rtt_update(&sf->rtt, sample);
	sf->min_rtt = min_t(u32, sf->min_rtt, sample);
	sf->latest_rtt = sample;
	sf->backoff = 0;

	/* Estimate the rate by Little's law. A lone small message says nothing about it. */
	if (inflight >= sf->mss) {
		u64 rate = clamp_t(u64, (u64)inflight * NSEC_PER_MSEC / sample, 1, U32_MAX / 8);

		sf->rate = (3 * sf->rate + rate) / 4;
	}
}

/*
 * Slow start and additive increase, for a delivered tx record of @bytes that brought the subflow to
 * @inflight. With @short_queue, a high RTT shrinks cwnd instead, to avoid bufferbloat.
 */
void mu_subflow_on_ack(struct mu_subflow *sf, u32 bytes, u32 inflight, bool short_queue)
{
	u32 floor = MU_SUBFLOW_MIN_CWND * sf->mss;

	if (short_queue && sf->latest_rtt > sf->min_rtt + MU_SHORT_QUEUE_NS) {
		/* Delay at minimum cwnd is cross traffic or a new route, so reset min_rtt. */
		if (sf->cwnd <= floor && inflight <= 2 * max(floor, bytes))
			sf->min_rtt = sf->latest_rtt;
		sf->cwnd = max(min(sf->cwnd, inflight), floor + bytes / 4) - bytes / 4;
		sf->ssthresh = sf->cwnd;
		return;
	}

	/* Do not grow a cwnd that is less than half used. */
	if (2 * inflight < sf->cwnd)
		return;
	if (sf->cwnd < sf->ssthresh)
		sf->cwnd += bytes;
	else
		sf->cwnd += (u64)max(sf->mss, sf->cwnd / 64) * bytes / sf->cwnd;
	sf->cwnd = min(sf->cwnd, MU_OOO_BYTES);
}

static void mu_subflow_grow_reo_wnd(struct mu_subflow *sf, u64 reo_wnd)
{
	reo_wnd = min(reo_wnd, max_t(u64, 2ULL * sf->rtt.srtt, MU_SUBFLOW_RTO_MIN_NS));
	sf->reo_wnd = max_t(u32, sf->reo_wnd, reo_wnd);
}

/* Widens RACK's reordering window for a tx record that was delivered out of order, at @age. */
void mu_subflow_on_reorder(struct mu_subflow *sf, u64 age)
{
	if (age > sf->min_rtt)
		mu_subflow_grow_reo_wnd(sf, age - sf->min_rtt);
}

/*
 * Multiplicative decrease, once per RTT. cwnd loses the share that was standing in a queue: at most
 * 30%, as in CUBIC, and 12% if there is no queue, because the loss was then probably random.
 */
void mu_subflow_on_loss(struct mu_subflow *sf, ktime_t sent_at, ktime_t now)
{
	u32 percent = clamp_t(u64, 100ULL * sf->min_rtt / max(sf->rtt.srtt, 1ULL), 70, 88);

	if (!ktime_after(sent_at, sf->cut_at))
		return;

	sf->cut_at = now;
	sf->prior_cwnd = sf->cwnd;
	sf->cwnd = max(sf->cwnd / 100 * percent, MU_GSO_MIN_FRAMES * sf->mss);
	sf->ssthresh = sf->cwnd;
	sf->reo_wnd = max_t(u32, sf->reo_wnd - sf->reo_wnd / 8, MU_REO_WND_MIN_NS);
}

/* DSACK undo: the loss was spurious, so restore cwnd and widen the reordering window. */
void mu_subflow_undo_cwnd(struct mu_subflow *sf)
{
	sf->cwnd = max(sf->cwnd, sf->prior_cwnd);
	mu_subflow_grow_reo_wnd(sf, 2ULL * sf->reo_wnd);
}

/* Restarts slow start after a TLP has gone unanswered. */
void mu_subflow_on_timeout(struct mu_subflow *sf)
{
	sf->ssthresh = max(sf->cwnd / 2, MU_SUBFLOW_MIN_CWND * sf->mss);
	sf->cwnd = MU_GSO_MIN_FRAMES * sf->mss;
	sf->prior_cwnd = 0;
	sf->tlp_sent = false;
	sf->backoff = min(sf->backoff + 1, MU_SUBFLOW_BACKOFF_MAX);
}

/* Return: the payload limit of the next GSO batch. A large one would swamp a slow link. */
u32 mu_subflow_gso_size(const struct mu_subflow *sf)
{
	u32 bytes = min3(sf->rate * MU_GSO_MS, sf->cwnd / 2, (u32)MU_GSO_BYTES);

	return max(bytes, MU_GSO_MIN_FRAMES * sf->mss);
}

/*
 * Checks cwnd, and a limit like TCP Small Queues (TSQ), without which TCP would starve in this
 * host's qdisc. @queued covers all QPs on the rail, so each may send a minimal batch regardless.
 */
bool mu_subflow_has_room(const struct mu_subflow *sf, u32 queued)
{
	return sf->inflight < sf->cwnd &&
	       (sf->inflight < MU_GSO_MIN_FRAMES * sf->mss ||
		queued < max(sf->rate * MU_TSQ_MS, 2 * mu_subflow_gso_size(sf)));
}

/* Return: the PTO, which is how long to wait for an ACK before a TLP, and again after the TLP. */
u64 mu_subflow_pto(const struct mu_subflow *sf)
{
	u64 ns = sf->rtt.srtt + 4 * sf->rtt.rttvar + MU_SUBFLOW_PTO_SLACK_NS;

	if (!sf->min_rtt)
		ns = max_t(u64, ns, MU_SUBFLOW_PTO_INIT_NS);
	if (sf->tlp_sent)
		ns = max_t(u64, ns, MU_SUBFLOW_RTO_MIN_NS);
	return ns << sf->backoff;
}
