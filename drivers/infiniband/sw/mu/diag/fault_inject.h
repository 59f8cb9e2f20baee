/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The faults that an administrator injects, so that programs can be tested against them. */
#ifndef MU_DIAG_FAULT_INJECT_H
#define MU_DIAG_FAULT_INJECT_H

#include "core/qp.h"

void mu_fi_set(struct mu_dev *dev, const struct mu_fault_attr *attr);
bool __mu_fi_enabled(const struct mu_qp *qp);
bool __mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind);
int __mu_fi_delay(struct mu_qp *qp);

/* Whether faults are injected into @qp. If so, it avoids the fast paths, which inject none. */
static __always_inline bool mu_fi_enabled(const struct mu_qp *qp)
{
	return unlikely(READ_ONCE(qp->dev->faults.epoch)) && __mu_fi_enabled(qp);
}

static __always_inline bool mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind)
{
	return mu_fi_enabled(qp) && __mu_fi_should_fail(qp, kind);
}

/* Like mu_fifo_refresh() on the send queue, but hides the WQEs that are being delayed. */
static __always_inline int mu_fi_sq_refresh(struct mu_qp *qp)
{
	return mu_fi_enabled(qp) ? __mu_fi_delay(qp) : mu_fifo_refresh(&qp->tx.fifo);
}

#endif /* MU_DIAG_FAULT_INJECT_H */
