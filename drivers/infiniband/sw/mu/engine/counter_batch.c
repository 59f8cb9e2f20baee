// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Applies incoming WRITEs, and their failures, to the counters of the MR and the QP. */
#include "engine/counter_batch.h"

void __mu_counter_batch_flush(struct mu_qp *qp)
{
	struct mu_counter *qp_counter = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_counter_batch *batch = &qp->rx.batch;

	mu_counter_add(batch->mr_counter, batch->pending_bytes, batch->pending_requests);
	if (qp_counter != batch->mr_counter)
		mu_counter_add(qp_counter, batch->pending_bytes, batch->pending_requests);
	batch->pending_bytes = 0;
	batch->pending_requests = 0;
}

/* Return: the counter of the MR that the WRITE @request names, or NULL. */
static struct mu_counter *mu_counter_of_rkey(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_mkey *mkey = mu_bat_find(&qp->dev->bat, request->rkey);
	struct mu_counter *counter = NULL;

	if (!mkey)
		return NULL;

	/* A sender that has only guessed the rkey must not affect a counter in another PD. */
	if (mu_mkey_get_rkey(mkey, request->rkey) && mkey->range.pd == mu_qp_target_pd(qp, request))
		counter = mu_mkey_counter(mkey);
	mu_mkey_put_rkey(mkey);
	return counter;
}

/* Whether @request would advance a byte counter. */
bool mu_counter_is_hit_by(struct mu_qp *qp, const struct mu_request *request)
{
	return mu_op_in(request->opcode, MU_OPS_PUT) &&
	       (qp->counters[MU_COUNTED_ARRIVALS] || mu_counter_of_rkey(qp, request));
}

/* Flushes the batch and, if @request is a WRITE or READ, records its failure in the counters. */
void mu_counter_batch_fail(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_counter *qp_counter = qp->counters[MU_COUNTED_ARRIVALS];
	struct mu_counter *mr_counter;

	mu_counter_batch_flush(qp);
	if (request->opcode == MU_OP_READ)
		mu_counter_fail(qp->counters[MU_COUNTED_DEPARTURES]);
	if (!mu_op_in(request->opcode, MU_OPS_PUT))
		return;

	mr_counter = mu_counter_of_rkey(qp, request);
	mu_counter_fail(mr_counter);
	if (qp_counter != mr_counter)
		mu_counter_fail(qp_counter);
}
