/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A rate limit for packets that no ACK follows, and that cwnd therefore cannot govern. */
#ifndef MU_WIRE_PACER_H
#define MU_WIRE_PACER_H

#include <linux/ktime.h>

struct mu_pacer {
	u64 rate;		/* bytes per millisecond; 0 for no limit */
	ktime_t cut_at;
	ktime_t paced_at;	/* when all that has been sent will have left at @rate */
	/* The bytes sent since @since, which is recent. */
	u64 bytes;
	ktime_t since;
};

void mu_pacer_sent(struct mu_pacer *pacer, u32 bytes, ktime_t now);
void mu_pacer_cut(struct mu_pacer *pacer, ktime_t now);

/* A sender may run a millisecond ahead, so that it can sleep for that long. */
static inline bool mu_pacer_allows(const struct mu_pacer *pacer, ktime_t now)
{
	return ktime_sub(pacer->paced_at, now) <= NSEC_PER_MSEC;
}

#endif /* MU_WIRE_PACER_H */
