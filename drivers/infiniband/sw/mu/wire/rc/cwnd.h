/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How many packets a requester may have in flight, and when it probes. RoCEv2
 * leaves flow control to a lossless network; this lets it live on Ethernet.
 */
#ifndef MU_WIRE_RC_CWND_H
#define MU_WIRE_RC_CWND_H

#include <linux/ktime.h>

#include "wire/rtt.h"

#define MU_CWND_MAX	128

struct mu_cc {
	u32 cwnd;
	u32 ssthresh;		/* below it the window doubles each round trip */
	u32 prior_cwnd;	/* its size then; 0 if a loss has been seen since */
	u32 cwnd_cnt;		/* packets acknowledged since it last grew */

	struct mu_rtt rtt;	/* zero until the first sample */
	u8 backoff;		/* probes since the last progress */

	/* One packet is timed at once, and never one that was sent twice. */
	u32 rtt_psn;
	ktime_t rtt_start;	/* 0 if none is */
};

void mu_cc_init(struct mu_cc *cc);
void mu_cc_start_rtt(struct mu_cc *cc, u32 psn, ktime_t now);
void mu_cc_on_ack(struct mu_cc *cc, u32 packets, u32 psn_una, ktime_t now);
void mu_cc_on_loss(struct mu_cc *cc);
void mu_cc_on_timeout(struct mu_cc *cc);
void mu_cc_undo(struct mu_cc *cc);
u64 mu_cc_pto(const struct mu_cc *cc);

#endif /* MU_WIRE_RC_CWND_H */
