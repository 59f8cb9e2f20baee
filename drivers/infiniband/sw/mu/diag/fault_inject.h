/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The faults that an administrator or a process injects, to test a program against them. */
#ifndef MU_DIAG_FAULT_INJECT_H
#define MU_DIAG_FAULT_INJECT_H

#include <rdma/mu-abi.h>

#include "core/qp.h"

int mu_fi_parse(struct mu_fault_attr *attr, const struct mu_faults *asked);
void mu_fi_attach(struct mu_qp *qp, struct mu_context_faults *own);
void mu_fi_set(struct mu_dev *dev, const struct mu_fault_attr *attr);
bool __mu_fi_enabled(const struct mu_qp *qp);
bool mu_fi_spares_connection(const struct mu_qp *qp);
bool __mu_fi_should_fail(struct mu_qp *qp, enum mu_fi_kind kind);
int __mu_fi_delay(struct mu_qp *qp);

/* Whether faults are injected into @qp. If so, it avoids the fast paths, which inject none. */
static __always_inline bool mu_fi_enabled(const struct mu_qp *qp)
{
	return unlikely(READ_ONCE(qp->dev->faults.epoch) || qp->has_own_faults) &&
	       __mu_fi_enabled(qp);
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
