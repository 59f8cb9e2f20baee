/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The congestion controller and RTT estimator of both wires. Sizes are in bytes, times in ns. */
#ifndef MU_WIRE_CC_H
#define MU_WIRE_CC_H

#include <linux/ktime.h>
#include <linux/sizes.h>

/* The largest cwnd. The smallest is a fraction of a packet, which pacing enforces. */
#define MU_CWND_MAX	((u32)SZ_32M)
/* The largest burst, which is about what one GSO batch holds. */
#define MU_BURST_MAX	SZ_64K

/* For this long after a loss, more are expected. */
#define MU_LOSSY_NS	NSEC_PER_SEC

struct mu_cc {
	u32 mss;		/* the payload of a full packet or frame */
	u32 cwnd;
	u32 ssthresh;		/* the slow start threshold */
	u32 max_inflight;	/* the most in flight since @max_inflight_at, about an RTT ago */
	ktime_t max_inflight_at;

	ktime_t cut_at;		/* signals about data sent before this time cause no further cut */
	ktime_t lost_at;	/* the latest loss that has not proved spurious */
	u32 prior_cwnd;		/* these two undo the latest cut */
	u32 prior_ssthresh;
	bool timed_out;		/* nothing has been delivered since an RTO */

	/* DCTCP (RFC 8257). A round ends when data sent after @round_at is delivered. */
	bool marked;		/* a mark has been reported since the last ACK */
	u32 alpha;		/* the average share of marked bytes, of MU_ALPHA_ONE */
	u32 round_bytes;
	u32 round_marked;
	ktime_t round_at;

	/* RFC 6298. @srtt may hold a guess until @min_rtt is set by the first sample. */
	u32 srtt;
	u32 rttvar;
	u32 min_rtt;
	u32 latest_rtt;
	bool rtt_stale;		/* there has been no sample since an RTO */
	u32 reordering;		/* the longest delay that reordering has been seen to cause */
	u32 rate;		/* bytes delivered per millisecond */

	ktime_t delivered_at;	/* the latest delivery */
	ktime_t rack_sent_at;	/* when the most recently sent of all delivered data was sent */
};

/* What an ACK or a response says about some data that was sent together. */
struct mu_cc_ack {
	ktime_t now;
	ktime_t sent_at;	/* 0 if it is not known */
	u32 bytes;		/* how many have left the network */
	u32 inflight;		/* what was in flight just after they were sent */
	bool timed;		/* @sent_at gives an RTT sample */
	bool after_probe;	/* go-back-N cannot tell whether a probe drew the ACK */
	bool short_queue;	/* the queueing delay must stay small */
};

static inline bool mu_cc_is_lossy(const struct mu_cc *cc, ktime_t now)
{
	return cc->lost_at && ktime_sub(now, cc->lost_at) <= MU_LOSSY_NS;
}

void mu_cc_init(struct mu_cc *cc, u32 mss, u32 srtt);
void mu_cc_on_send(struct mu_cc *cc, u32 inflight, ktime_t now);
void mu_cc_on_ack(struct mu_cc *cc, const struct mu_cc_ack *ack);
void mu_cc_on_mark(struct mu_cc *cc, u32 bytes);
void mu_cc_on_loss(struct mu_cc *cc, ktime_t sent_at, ktime_t now);
void mu_cc_on_repair(struct mu_cc *cc, ktime_t sent_at, ktime_t probed_at, ktime_t now);
void mu_cc_on_timeout(struct mu_cc *cc, ktime_t now);
void mu_cc_undo(struct mu_cc *cc);
void mu_cc_on_reorder(struct mu_cc *cc, u64 delay);

u32 mu_cc_burst(const struct mu_cc *cc);
u64 mu_cc_pace(const struct mu_cc *cc, u32 bytes);
u64 mu_cc_pace_slack(const struct mu_cc *cc);
u32 mu_cc_reo_wnd(const struct mu_cc *cc);
u64 mu_cc_pto(const struct mu_cc *cc, ktime_t now);

#endif /* MU_WIRE_CC_H */
