/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Decides by measurement whether a helper pays. The helper assists for a while, stands back for a
 * moment, and compares the rates. It assists for longer after each gain, and otherwise backs off.
 */
#ifndef MU_ENGINE_PAYOFF_H
#define MU_ENGINE_PAYOFF_H

#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

#define MU_ASSIST_MIN_NS	(4 * NSEC_PER_MSEC)
#define MU_ASSIST_MAX_NS	(256 * NSEC_PER_MSEC)
#define MU_ASSIST_GROWTH	8
#define MU_OBSERVE_NS		(2 * NSEC_PER_MSEC)
#define MU_BACKOFF_MIN_NS	(2 * NSEC_PER_MSEC)
#define MU_BACKOFF_MAX_NS	(512 * NSEC_PER_MSEC)

struct mu_rate {
	u64 work;
	u64 ns;
};

/* All zeros is a valid start. Time counts only while there is work, so it may span many bursts. */
struct mu_payoff {
	struct mu_rate with;
	struct mu_rate without;
	u64 proven_ns;		/* how long to assist; 0 unless the last verdict was a gain */
	u64 backoff_ns;
};

static inline u64 mu_payoff_period(const struct mu_payoff *payoff)
{
	return payoff->proven_ns ?: MU_ASSIST_MIN_NS;
}

static inline bool mu_payoff_assists(const struct mu_payoff *payoff)
{
	return payoff->with.ns < mu_payoff_period(payoff);
}

/* Records a step in which @work was done. Return: for how long the helper should stop, or 0. */
static inline u64 mu_payoff_add(struct mu_payoff *payoff, u64 work, u64 ns)
{
	struct mu_rate *rate = mu_payoff_assists(payoff) ? &payoff->with : &payoff->without;
	struct mu_payoff next = {};

	rate->work += work;
	rate->ns += ns;
	if (payoff->without.ns < MU_OBSERVE_NS)
		return 0;

	/* A whole CPU must buy at least a sixteenth more. */
	if (16 * payoff->with.work * payoff->without.ns >
	    17 * payoff->without.work * payoff->with.ns)
		next.proven_ns = min_t(u64, MU_ASSIST_GROWTH * mu_payoff_period(payoff),
				       MU_ASSIST_MAX_NS);
	else
		next.backoff_ns = clamp_t(u64, 2 * payoff->backoff_ns, MU_BACKOFF_MIN_NS,
					  MU_BACKOFF_MAX_NS);
	*payoff = next;
	return next.backoff_ns;
}

#endif /* MU_ENGINE_PAYOFF_H */
