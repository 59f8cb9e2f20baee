// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>

#include "wire/ext/gso.h"
#include "wire/ext/subflow.h"
#include "wire/rc/ooo_queue.h"

/* In frames. */
#define MU_SUBFLOW_MIN_CWND		4
#define MU_SUBFLOW_INIT_CWND		10
#define MU_GSO_MIN		2

#define MU_MAX_SAMPLE_NS	(2 * NSEC_PER_SEC)
#define MU_REO_WND_MIN_NS	NSEC_PER_MSEC
#define MU_SUBFLOW_PTO_SLACK_NS	(2 * NSEC_PER_MSEC)
#define MU_SUBFLOW_PTO_INIT_NS	(10 * NSEC_PER_MSEC)
/* A busy host can be quiet for this long; after it the track is given up. */
#define MU_SUBFLOW_RTO_MIN_NS	(25 * NSEC_PER_MSEC)
#define MU_SUBFLOW_BACKOFF_MAX	6

/* The queue that a lane allows itself when it is to keep a short one. */
#define MU_SHORT_QUEUE_NS	(20 * NSEC_PER_MSEC)
/* How much of the lane's time a train takes, and all that waits in our own host. */
#define MU_GSO_MS		2
#define MU_IN_HOST_MS		4

/* @srtt is a guess. No flight up to @serial is the lane's. */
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

/* A flight took @sample, with @inflight on the lane once it was sent. */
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

	/* By Little's law. A lone small message says nothing of the rate. */
	if (inflight >= sf->mss) {
		u64 rate = clamp_t(u64, (u64)inflight * NSEC_PER_MSEC / sample, 1, U32_MAX / 8);

		sf->rate = (3 * sf->rate + rate) / 4;
	}
}

/**
 * mu_subflow_on_ack() - adjust the window for a flight that has all arrived
 * @sf: the lane
 * @bytes: the flight's
 * @inflight: the lane's, once it was sent
 * @short_queue: fill no deep buffer, as TCP would
 */
void mu_subflow_on_ack(struct mu_subflow *sf, u32 bytes, u32 inflight, bool short_queue)
{
	u32 floor = MU_SUBFLOW_MIN_CWND * sf->mss;

	if (short_queue && sf->latest_rtt > sf->min_rtt + MU_SHORT_QUEUE_NS) {
		/* Then the queue is another's, or the way has grown longer. */
		if (sf->cwnd <= floor && inflight <= 2 * max(floor, bytes))
			sf->min_rtt = sf->latest_rtt;
		sf->cwnd = max(min(sf->cwnd, inflight), floor + bytes / 4) - bytes / 4;
		sf->ssthresh = sf->cwnd;
		return;
	}

	/* A window that is not being filled has not been tried. */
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

/* A flight has arrived, at @age, after one that was sent later. */
void mu_subflow_on_reorder(struct mu_subflow *sf, u64 age)
{
	if (age > sf->min_rtt)
		mu_subflow_grow_reo_wnd(sf, age - sf->min_rtt);
}

/*
 * The window loses what was only standing in a queue: at most 30%, as CUBIC's
 * does, and 12% if there is no queue, since then the loss was likely by chance.
 */
void mu_subflow_on_loss(struct mu_subflow *sf, ktime_t sent_at, ktime_t now)
{
	u32 percent = clamp_t(u64, 100ULL * sf->min_rtt / max(sf->rtt.srtt, 1ULL), 70, 88);

	if (!ktime_after(sent_at, sf->cut_at))
		return;

	sf->cut_at = now;
	sf->prior_cwnd = sf->cwnd;
	sf->cwnd = max(sf->cwnd / 100 * percent, MU_GSO_MIN * sf->mss);
	sf->ssthresh = sf->cwnd;
	sf->reo_wnd = max_t(u32, sf->reo_wnd - sf->reo_wnd / 8, MU_REO_WND_MIN_NS);
}

/* What it took for lost has come twice. */
void mu_subflow_undo_cwnd(struct mu_subflow *sf)
{
	sf->cwnd = max(sf->cwnd, sf->prior_cwnd);
	mu_subflow_grow_reo_wnd(sf, 2ULL * sf->reo_wnd);
}

/* Not even a probe was answered. */
void mu_subflow_on_timeout(struct mu_subflow *sf)
{
	sf->ssthresh = max(sf->cwnd / 2, MU_SUBFLOW_MIN_CWND * sf->mss);
	sf->cwnd = MU_GSO_MIN * sf->mss;
	sf->prior_cwnd = 0;
	sf->tlp_sent = false;
	sf->backoff = min(sf->backoff + 1, MU_SUBFLOW_BACKOFF_MAX);
}

/* The payload of its next train. A long one would be a burst on a slow link. */
u32 mu_subflow_gso_size(const struct mu_subflow *sf)
{
	u32 bytes = min3(sf->rate * MU_GSO_MS, sf->cwnd / 2, (u32)MU_GSO_BYTES);

	return max(bytes, MU_GSO_MIN * sf->mss);
}

/*
 * TCP keeps little in its own host's queues, and would be starved there if we
 * did not. @in_host is what all QPs have there, so each may have a train anyway.
 */
bool mu_subflow_has_room(const struct mu_subflow *sf, u32 in_host)
{
	u32 gso = mu_subflow_gso_size(sf);

	return sf->inflight < sf->cwnd &&
	       (sf->inflight < MU_GSO_MIN * sf->mss ||
		in_host < max(sf->rate * MU_IN_HOST_MS, 2 * gso));
}

/* How long it may be quiet before it is probed, and then before it is given up. */
u64 mu_subflow_pto(const struct mu_subflow *sf)
{
	u64 ns = sf->rtt.srtt + 4 * sf->rtt.rttvar + MU_SUBFLOW_PTO_SLACK_NS;

	if (!sf->min_rtt)
		ns = max_t(u64, ns, MU_SUBFLOW_PTO_INIT_NS);
	if (sf->tlp_sent)
		ns = max_t(u64, ns, MU_SUBFLOW_RTO_MIN_NS);
	return ns << sf->backoff;
}
