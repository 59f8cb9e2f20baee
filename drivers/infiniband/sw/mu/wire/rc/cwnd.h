/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How many packets a requester may have in flight, and when it probes. RoCEv2
 * leaves flow control to a lossless network; this lets it live on Ethernet.
 */
#ifndef MU_WIRE_RC_CWND_H
#define MU_WIRE_RC_CWND_H

#include <linux/ktime.h>

#define MU_WINDOW_MAX	128

struct mu_window {
	u32 size;
	u32 threshold;		/* below it the window doubles each round trip */
	u32 before_silence;	/* its size then; 0 if a loss has been seen since */
	u32 credit;		/* packets acknowledged since it last grew */

	u64 round_trip;		/* smoothed, in ns; 0 until measured */
	u64 deviation;
	u8 backoff;		/* probes since the last progress */

	/* One packet is timed at once, and never one that was sent twice. */
	u32 timed_psn;
	ktime_t timed_at;	/* 0 if none is */
};

void mu_window_init(struct mu_window *window);
void mu_window_time(struct mu_window *window, u32 psn, ktime_t now);
void mu_window_acked(struct mu_window *window, u32 packets, u32 next_unacked, ktime_t now);
void mu_window_lost(struct mu_window *window);
void mu_window_silent(struct mu_window *window);
void mu_window_late(struct mu_window *window);
u64 mu_window_probe_time(const struct mu_window *window);

#endif /* MU_WIRE_RC_CWND_H */
