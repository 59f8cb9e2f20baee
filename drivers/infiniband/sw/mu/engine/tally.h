/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the puts of peers do to byte counters, under the guard and rx.lock. */
#ifndef MU_ENGINE_TALLY_H
#define MU_ENGINE_TALLY_H

#include "core/qp.h"

/* The last byte of a put has landed through @key, which the caller has got. */
static __always_inline void mu_tally_landed(struct mu_qp *qp, const struct mu_bat_entry *key,
					    u32 length)
{
	struct mu_counter *own = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_counter *regions = mu_bat_counter(key);

	mu_counter_add(regions, length);
	if (own != regions)
		mu_counter_add(own, length);
}

void mu_tally_failed(struct mu_qp *qp, const struct mu_request *request);

#endif /* MU_ENGINE_TALLY_H */
