/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The congestion window (cwnd) and probe timeout of the standard wire. RoCEv2 expects a lossless
 * network, and cwnd lets it run on ordinary Ethernet. The extended wire has its own congestion
 * window, in wire/ext/subflow.c.
 */
#ifndef MU_WIRE_RC_CWND_H
#define MU_WIRE_RC_CWND_H

#include <linux/ktime.h>

#include "wire/rtt.h"

/* In packets. Both wires also set AckReq on at least one packet in a quarter of this many. */
#define MU_CWND_MAX	128

struct mu_cc {
	u32 cwnd;		/* in packets */
	u32 ssthresh;		/* slow start threshold */
	u32 prior_cwnd;		/* cwnd before the timeout, for undo; 0 after a real loss */
	u32 cwnd_cnt;		/* packets acknowledged since cwnd last grew */

	struct mu_rtt rtt;	/* zero until the first sample */
	u8 backoff;		/* probes since the last progress */

	/* One packet is timed at a time, and never a retransmitted one (Karn's rule). */
	u32 rtt_psn;
	ktime_t rtt_start;	/* 0 if no packet is being timed */
};

void mu_cc_init(struct mu_cc *cc);
void mu_cc_start_rtt(struct mu_cc *cc, u32 psn, ktime_t now);
void mu_cc_on_ack(struct mu_cc *cc, u32 packets, u32 psn_una, ktime_t now);
void mu_cc_on_loss(struct mu_cc *cc);
void mu_cc_on_timeout(struct mu_cc *cc);
void mu_cc_undo(struct mu_cc *cc);
u64 mu_cc_pto(const struct mu_cc *cc);

#endif /* MU_WIRE_RC_CWND_H */
