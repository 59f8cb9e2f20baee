/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the puts of peers do to byte counters, under the guard and rx.lock. */
#ifndef MU_ENGINE_COUNTER_BATCH_H
#define MU_ENGINE_COUNTER_BATCH_H

#include "core/qp.h"

void __mu_tally_settle(struct mu_qp *qp);

/*
 * The target may be spinning on a counter, so each addition can miss the cache. A
 * run of puts makes one. This comes before any completion, and before unlocking.
 */
static __always_inline void mu_tally_settle(struct mu_qp *qp)
{
	if (qp->rx.owed)
		__mu_tally_settle(qp);
}

/* The last byte of a put has landed through @key, which the caller has got. */
static __always_inline void mu_tally_landed(struct mu_qp *qp, const struct mu_bat_entry *key,
					    u32 length)
{
	struct mu_counter *counter = mu_bat_counter(key);
	struct mu_rx *rx = &qp->rx;

	if (!counter && !qp->counters[MU_COUNTED_ARRIVALS])
		return;
	if (counter != rx->owed_to)
		mu_tally_settle(qp);
	rx->owed_to = counter;
	rx->owed += length;
}

bool mu_tally_counts(struct mu_qp *qp, const struct mu_request *request);
void mu_tally_failed(struct mu_qp *qp, const struct mu_request *request);

#endif /* MU_ENGINE_COUNTER_BATCH_H */
