/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What follows an attempt to send: a completion, a wait, or a failure. */
#ifndef MU_ENGINE_RETIRE_H
#define MU_ENGINE_RETIRE_H

#include "core/qp.h"

void mu_retire_advance(struct mu_qp *qp, u32 len);
void mu_retire_fault(struct mu_qp *qp, enum mu_reason reason);
void mu_retire_fatal(struct mu_qp *qp, enum mu_reason reason);
bool mu_retire_resume(struct mu_qp *qp);

#endif /* MU_ENGINE_RETIRE_H */
