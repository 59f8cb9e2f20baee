/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A QP's state changes, completions and flushes. */
#ifndef MU_ENGINE_QP_STATE_H
#define MU_ENGINE_QP_STATE_H

#include "core/qp.h"

void mu_qp_set_state(struct mu_qp *qp, enum ib_qp_state state);
void mu_qp_reset(struct mu_qp *qp);
void mu_qp_set_error(struct mu_qp *qp, u32 limit);

bool mu_qp_complete_send(struct mu_qp *qp, const struct mu_request *done, enum mu_reason reason);
bool mu_qp_complete_recv(struct mu_qp *qp, struct mu_cqe *cqe, enum mu_reason reason);
void mu_qp_flush_claimed(struct mu_qp *qp);
void mu_qp_flush_sends(struct mu_qp *qp, u32 limit);
void mu_qp_flush_recvs(struct mu_qp *qp, u32 limit);

#endif /* MU_ENGINE_QP_STATE_H */
