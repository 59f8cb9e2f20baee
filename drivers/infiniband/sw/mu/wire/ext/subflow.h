/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A requester's use of one track: its window, its rate and its round trip. */
#ifndef MU_WIRE_EXT_SUBFLOW_H
#define MU_WIRE_EXT_SUBFLOW_H

#include <linux/ktime.h>

#include "wire/rtt.h"

/* Sizes are in bytes, and spans of time in ns. */
struct mu_subflow {
	u32 epoch;		/* its track's; 0 if it is not in use */
	u32 mss;		/* the payload of a full one */
	u8 rail;

	u32 inflight;
	u32 bytes_since_ackreq;		/* sent since it last asked for an answer */
	u32 cwnd;
	u32 ssthresh;		/* below it the window doubles each round trip */
	u32 prior_cwnd;		/* the window then, in case the loss was none */
	ktime_t cut_at;

	u32 rate;		/* bytes delivered in a millisecond */
	struct mu_rtt rtt;
	u32 min_rtt;		/* with no queue; 0 until measured */
	u32 latest_rtt;
	u32 reo_wnd;		/* how late an overtaken flight may be */

	/* The newest flights whose requests, and whose responses, have got through. */
	u32 rack_serial[2];
	ktime_t used_at;
	ktime_t acked_at;	/* the latest delivery, or probe */
	bool tlp_sent;
	u8 backoff;
};

void mu_subflow_init(struct mu_subflow *sf, u32 epoch, u32 mss, u32 srtt, u32 serial);
void mu_subflow_update_rtt(struct mu_subflow *sf, u64 sample, u32 inflight);
void mu_subflow_on_ack(struct mu_subflow *sf, u32 bytes, u32 inflight, bool short_queue);
void mu_subflow_on_reorder(struct mu_subflow *sf, u64 age);
void mu_subflow_on_loss(struct mu_subflow *sf, ktime_t sent_at, ktime_t now);
void mu_subflow_undo_cwnd(struct mu_subflow *sf);
void mu_subflow_on_timeout(struct mu_subflow *sf);

u32 mu_subflow_gso_size(const struct mu_subflow *sf);
bool mu_subflow_has_room(const struct mu_subflow *sf, u32 in_host);
u64 mu_subflow_pto(const struct mu_subflow *sf);

/* How old an overtaken flight is when it counts as lost. */
static inline u64 mu_subflow_rack_timeout(const struct mu_subflow *sf)
{
	return max_t(u64, sf->rtt.srtt, sf->latest_rtt) + sf->reo_wnd;
}

/* How long until @bytes more, sent now, would be delivered. */
static inline u64 mu_subflow_delay(const struct mu_subflow *sf, u32 bytes)
{
	return ((u64)sf->inflight + bytes) * NSEC_PER_MSEC / sf->rate;
}

#endif /* MU_WIRE_EXT_SUBFLOW_H */
