/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A requester's use of one track: its window, its rate and its round trip. */
#ifndef MU_WIRE_EXT_SUBFLOW_H
#define MU_WIRE_EXT_SUBFLOW_H

#include <linux/ktime.h>

/* Sizes are in bytes, and spans of time in ns. */
struct mu_lane {
	u32 epoch;		/* its track's; 0 if it is not in use */
	u32 frame;		/* the payload of a full one */
	u8 rail;

	u32 flying;
	u32 unasked;		/* sent since it last asked for an answer */
	u32 window;
	u32 threshold;		/* below it the window doubles each round trip */
	u32 before_cut;		/* the window then, in case the loss was none */
	ktime_t cut_at;

	u32 rate;		/* bytes delivered in a millisecond */
	u32 round_trip;		/* smoothed */
	u32 deviation;
	u32 least;		/* with no queue; 0 until measured */
	u32 latest;
	u32 reorder;		/* how late an overtaken flight may be */

	/* The newest flights whose requests, and whose responses, have got through. */
	u32 passed[2];
	ktime_t used_at;
	ktime_t heard_at;	/* the latest delivery, or probe */
	bool probed;
	u8 backoff;
};

void mu_lane_init(struct mu_lane *lane, u32 epoch, u32 frame, u32 round_trip, u32 serial);
void mu_lane_measure(struct mu_lane *lane, u64 sample, u32 load);
void mu_lane_delivered(struct mu_lane *lane, u32 bytes, u32 load, bool short_queue);
void mu_lane_overtaken(struct mu_lane *lane, u64 age);
void mu_lane_lost(struct mu_lane *lane, ktime_t sent_at, ktime_t now);
void mu_lane_mistaken(struct mu_lane *lane);
void mu_lane_silent(struct mu_lane *lane);

u32 mu_lane_train(const struct mu_lane *lane);
bool mu_lane_has_room(const struct mu_lane *lane, u32 in_host);
u64 mu_lane_silence(const struct mu_lane *lane);

/* How old an overtaken flight is when it counts as lost. */
static inline u64 mu_lane_patience(const struct mu_lane *lane)
{
	return (u64)max(lane->round_trip, lane->latest) + lane->reorder;
}

/* How long until @bytes more, sent now, would be delivered. */
static inline u64 mu_lane_delay(const struct mu_lane *lane, u32 bytes)
{
	return ((u64)lane->flying + bytes) * NSEC_PER_MSEC / lane->rate;
}

#endif /* MU_WIRE_EXT_SUBFLOW_H */
