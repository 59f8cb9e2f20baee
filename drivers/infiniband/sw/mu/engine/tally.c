// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "engine/tally.h"

void __mu_tally_settle(struct mu_qp *qp)
{
	struct mu_counter *own = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_rx *rx = &qp->rx;

	mu_counter_add(rx->owed_to, rx->owed);
	if (own != rx->owed_to)
		mu_counter_add(own, rx->owed);
	rx->owed = 0;
}

/* @request, if it is a put, will never finish. */
void mu_tally_failed(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_counter *own = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_counter *regions = NULL;
	struct mu_bat_entry *key;

	mu_tally_settle(qp);
	if (!mu_op_in(request->opcode, MU_OPS_PUT))
		return;

	key = mu_bat_find(&qp->dev->bat, request->rkey);
	if (key) {
		/* One who has only guessed the key must not move another's counter. */
		if (mu_bat_get_rkey(key, request->rkey) && key->region.pd == qp->ibqp.pd)
			regions = mu_bat_counter(key);
		mu_bat_put_rkey(key);
	}

	mu_counter_fail(regions);
	if (own != regions)
		mu_counter_fail(own);
}
