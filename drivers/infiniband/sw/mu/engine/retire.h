/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What follows an attempt to send: a completion, a wait, or a failure. */
#ifndef MU_ENGINE_RETIRE_H
#define MU_ENGINE_RETIRE_H

#include "core/qp.h"

void mu_retire_fault(struct mu_qp *qp, enum mu_reason reason);
void mu_retire_fatal(struct mu_qp *qp, enum mu_reason reason);
bool mu_retire_resume(struct mu_qp *qp);

/* @len more bytes of the operation in hand have moved. */
static __always_inline void mu_retire_advance(struct mu_qp *qp, u32 len)
{
	struct mu_tx *tx = &qp->tx;

	tx->retries = 0;
	tx->rnr_retries = 0;
	tx->offset += len;
	if (tx->offset < tx->request.length)
		return;

	mu_count(qp->dev, MU_COUNT_SENT_REQUESTS, 1);
	mu_count(qp->dev, MU_COUNT_SENT_BYTES, tx->offset);
	if (!qp->signal_all && !(tx->desc->flags & MU_DESC_SIGNALED)) {
		tx->active = false;
		tx->fifo.consumer++;
	} else if (unlikely(!mu_qp_complete_send(qp, MU_REASON_NONE))) {
		mu_retire_fatal(qp, MU_REASON_CQ_OVERRUN);
	}
}

#endif /* MU_ENGINE_RETIRE_H */
