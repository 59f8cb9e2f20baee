/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The faults that an administrator injects, so that programs can be tested against them. */
#ifndef MU_DIAG_FAULT_INJECT_H
#define MU_DIAG_FAULT_INJECT_H

#include "core/qp.h"

void mu_faults_set(struct mu_dev *dev, const u32 *values);
bool __mu_faults_apply(const struct mu_qp *qp);
bool __mu_faults_strike(struct mu_qp *qp, enum mu_die_kind kind);
int __mu_faults_delay(struct mu_qp *qp);

/* If so, the QP keeps off the shortcuts that have no room for a fault. */
static __always_inline bool mu_faults_apply(const struct mu_qp *qp)
{
	return unlikely(READ_ONCE(qp->dev->faults.epoch)) && __mu_faults_apply(qp);
}

/* The caller holds the lock of the die. */
static __always_inline bool mu_faults_strike(struct mu_qp *qp, enum mu_die_kind kind)
{
	return mu_faults_apply(qp) && __mu_faults_strike(qp, kind);
}

/* mu_fifo_refresh() for the send queue, which passes over what is being delayed. */
static __always_inline int mu_faults_refresh(struct mu_qp *qp)
{
	return mu_faults_apply(qp) ? __mu_faults_delay(qp) : mu_fifo_refresh(&qp->tx.fifo);
}

#endif /* MU_DIAG_FAULT_INJECT_H */
