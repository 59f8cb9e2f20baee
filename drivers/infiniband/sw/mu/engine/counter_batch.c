// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "engine/counter_batch.h"

void __mu_tally_settle(struct mu_qp *qp)
{
	struct mu_counter *own = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_rx *rx = &qp->rx;

	mu_counter_add(rx->owed_to, rx->owed);
	if (own != rx->owed_to)
		mu_counter_add(own, rx->owed);
	rx->owed = 0;
}

/* The counter of the region that the put @request names, or NULL. */
static struct mu_counter *mu_tally_region(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_bat_entry *key = mu_bat_find(&qp->dev->bat, request->rkey);
	struct mu_counter *counter = NULL;

	if (!key)
		return NULL;

	/* One who has only guessed the key must not move another's counter. */
	if (mu_bat_get_rkey(key, request->rkey) && key->region.pd == qp->ibqp.pd)
		counter = mu_bat_counter(key);
	mu_bat_put_rkey(key);
	return counter;
}

/* Whether @request would move a counter. */
bool mu_tally_counts(struct mu_qp *qp, const struct mu_request *request)
{
	return mu_op_in(request->opcode, MU_OPS_PUT) &&
	       (qp->counters[MU_COUNTED_ARRIVALS] || mu_tally_region(qp, request));
}

/* @request, if it is a put, will never finish. */
void mu_tally_failed(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_counter *own = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_counter *regions;

	mu_tally_settle(qp);
	if (!mu_op_in(request->opcode, MU_OPS_PUT))
		return;

	regions = mu_tally_region(qp, request);
	mu_counter_fail(regions);
	if (own != regions)
		mu_counter_fail(own);
}
