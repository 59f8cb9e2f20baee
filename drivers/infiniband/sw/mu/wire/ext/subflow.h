/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A subflow is one QP's congestion state on one path. It has the extended wire's congestion window
 * (cwnd), RTT and rate. The standard wire's congestion window is in wire/rc/cwnd.c.
 */
#ifndef MU_WIRE_EXT_SUBFLOW_H
#define MU_WIRE_EXT_SUBFLOW_H

#include <linux/ktime.h>

#include "wire/rtt.h"

/* Sizes are in bytes, and durations in ns. */
struct mu_subflow {
	u32 epoch;		/* the path's epoch; 0 if the subflow is unusable */
	u32 mss;		/* the payload of a full frame */
	u8 rail;

	u32 inflight;
	u32 bytes_since_ackreq;
	u32 cwnd;
	u32 ssthresh;		/* the slow start threshold */
	u32 prior_cwnd;		/* cwnd before the last cut, for DSACK undo */
	ktime_t cut_at;		/* losses of data sent before this time cause no further cut */

	u32 rate;		/* bytes delivered per millisecond */
	struct mu_rtt rtt;
	u32 min_rtt;		/* the RTT with empty queues; 0 until measured */
	u32 latest_rtt;
	u32 reo_wnd;		/* RACK's reordering window */

	/* RACK: the newest tx record whose request [0], and whose responses [1], were delivered. */
	u32 rack_serial[2];
	ktime_t used_at;
	ktime_t acked_at;	/* the last delivery or tail-loss probe (TLP) */
	bool tlp_sent;
	u8 backoff;		/* the PTO is doubled this many times */
};

void mu_subflow_init(struct mu_subflow *sf, u32 epoch, u32 mss, u32 srtt, u32 serial);
void mu_subflow_update_rtt(struct mu_subflow *sf, u64 sample, u32 inflight);
void mu_subflow_on_ack(struct mu_subflow *sf, u32 bytes, u32 inflight, bool short_queue);
void mu_subflow_on_reorder(struct mu_subflow *sf, u64 age);
void mu_subflow_on_loss(struct mu_subflow *sf, ktime_t sent_at, ktime_t now);
void mu_subflow_undo_cwnd(struct mu_subflow *sf);
void mu_subflow_on_timeout(struct mu_subflow *sf);

u32 mu_subflow_gso_size(const struct mu_subflow *sf);
bool mu_subflow_has_room(const struct mu_subflow *sf, u32 queued);
u64 mu_subflow_pto(const struct mu_subflow *sf);

/* Return: the age at which RACK declares an overtaken tx record lost. */
static inline u64 mu_subflow_rack_timeout(const struct mu_subflow *sf)
{
	return max_t(u64, sf->rtt.srtt, sf->latest_rtt) + sf->reo_wnd;
}

/* Return: how long the subflow would take to deliver @bytes more, if they were sent now. */
static inline u64 mu_subflow_delay(const struct mu_subflow *sf, u32 bytes)
{
	return ((u64)sf->inflight + bytes) * NSEC_PER_MSEC / sf->rate;
}

#endif /* MU_WIRE_EXT_SUBFLOW_H */
