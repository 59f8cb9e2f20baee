/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The RTT estimator of RFC 6298, which both wires use. */
#ifndef MU_WIRE_RTT_H
#define MU_WIRE_RTT_H

#include <linux/math.h>
#include <linux/types.h>

/* The smoothed RTT and its mean deviation, in ns. */
struct mu_rtt {
	u64 srtt;
	u64 rttvar;
};

static inline void mu_rtt_init(struct mu_rtt *rtt, u64 sample)
{
	rtt->srtt = sample;
	rtt->rttvar = sample / 2;
}

static inline void mu_rtt_update(struct mu_rtt *rtt, u64 sample)
{
	rtt->rttvar = (3 * rtt->rttvar + abs((s64)(sample - rtt->srtt))) / 4;
	rtt->srtt = (7 * rtt->srtt + sample) / 8;
}

#endif /* MU_WIRE_RTT_H */
