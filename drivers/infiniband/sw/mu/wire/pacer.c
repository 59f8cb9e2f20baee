// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Paces UC packets and READ responses after a sign of congestion, as DCQCN's reaction point does:
 * the rate falls by a quarter at each sign, and recovers with time.
 */
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "wire/pacer.h"

/* The RTT is not known here, so all signs within this time count as one. */
#define MU_PACER_HOLD_NS	(16 * NSEC_PER_MSEC)
/* In this time the rate doubles, and after the next without a cut the limit is lifted. */
#define MU_PACER_DOUBLING_NS	(256 * NSEC_PER_MSEC)
#define MU_PACER_LIFT_NS	(4ULL * NSEC_PER_SEC)
/* The time over which the actual rate is measured. */
#define MU_PACER_MEMORY_NS	(64 * NSEC_PER_MSEC)
/* In bytes per millisecond, so 128 kbit/s. */
#define MU_PACER_MIN_RATE	16
/* A QP that has sent less of late is not the cause, and its rate says nothing. */
#define MU_PACER_MIN_BYTES	SZ_8K
/* No packet is followed by a longer pause, lest the requester of a READ time out. */
#define MU_PACER_MAX_PAUSE_NS	(64 * NSEC_PER_MSEC)

static u64 mu_pacer_rate(const struct mu_pacer *pacer, ktime_t now)
{
	u64 age = ktime_sub(now, pacer->cut_at);
	u64 rate;

	if (!pacer->rate || age >= MU_PACER_LIFT_NS)
		return 0;
	rate = pacer->rate << (age / MU_PACER_DOUBLING_NS);
	return rate + rate * (age % MU_PACER_DOUBLING_NS / NSEC_PER_MSEC) /
		      (MU_PACER_DOUBLING_NS / NSEC_PER_MSEC);
}

void mu_pacer_sent(struct mu_pacer *pacer, u32 bytes, ktime_t now)
{
	u64 rate = mu_pacer_rate(pacer, now), age = ktime_sub(now, pacer->since);

	if (age > 2 * MU_PACER_MEMORY_NS) {
		pacer->bytes = 0;
		pacer->since = now;
	} else if (age > MU_PACER_MEMORY_NS) {
		pacer->bytes /= 2;
		pacer->since = ktime_sub_ns(now, age / 2);
	}
	pacer->bytes += bytes;
	if (rate)
		pacer->paced_at = ktime_add_ns(max(pacer->paced_at, now),
					       min_t(u64, (u64)bytes * NSEC_PER_MSEC / rate,
						     MU_PACER_MAX_PAUSE_NS));
}

void mu_pacer_cut(struct mu_pacer *pacer, ktime_t now)
{
	u64 age = max_t(s64, ktime_sub(now, pacer->since), NSEC_PER_MSEC);
	u64 actual = pacer->bytes * NSEC_PER_MSEC / age;

	if (ktime_sub(now, pacer->cut_at) < MU_PACER_HOLD_NS || age > 2 * MU_PACER_MEMORY_NS ||
	    pacer->bytes < MU_PACER_MIN_BYTES)
		return;
	actual = min_not_zero(actual, mu_pacer_rate(pacer, now));
	pacer->rate = max_t(u64, actual - actual / 4, MU_PACER_MIN_RATE);
	pacer->cut_at = now;
}
