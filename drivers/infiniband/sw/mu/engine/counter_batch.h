/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Batches a target's counter updates for incoming WRITEs, under the guard and rx.lock. */
#ifndef MU_ENGINE_COUNTER_BATCH_H
#define MU_ENGINE_COUNTER_BATCH_H

#include "core/qp.h"

void __mu_counter_batch_flush(struct mu_qp *qp);

/*
 * The program may be spinning on a counter, so each addition can miss the cache. A series of WRITEs
 * therefore shares one addition. Flush before writing any CQE, and before unlocking.
 */
static __always_inline void mu_counter_batch_flush(struct mu_qp *qp)
{
	if (qp->rx.batch.pending_bytes | qp->rx.batch.pending_requests)
		__mu_counter_batch_flush(qp);
}

/* Adds a WRITE whose last byte has landed. @counter is that of its MR, or NULL. */
static __always_inline void mu_counter_batch_add(struct mu_qp *qp, struct mu_counter *counter,
						 const struct mu_request *request)
{
	struct mu_rx *rx = &qp->rx;

	if (!counter && !qp->counters[MU_COUNTED_ARRIVALS])
		return;
	if (counter != rx->batch.mr_counter)
		mu_counter_batch_flush(qp);
	rx->batch.mr_counter = counter;
	rx->batch.pending_bytes += request->length;
	rx->batch.pending_requests += mu_request_count(request);
}

/* Counts a peer's READ, once all of its bytes have been copied out. */
static __always_inline void mu_counter_add_read(struct mu_qp *qp, const struct mu_request *request)
{
	mu_counter_add(qp->counters[MU_COUNTED_DEPARTURES], request->length,
		       mu_request_count(request));
}

bool mu_counter_is_hit_by(struct mu_qp *qp, const struct mu_request *request);
void mu_counter_batch_fail(struct mu_qp *qp, const struct mu_request *request);

#endif /* MU_ENGINE_COUNTER_BATCH_H */
