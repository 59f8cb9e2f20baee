/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Running a QP's send queue from a doorbell, a softirq, a worker or a thread that polls. */
#ifndef MU_ENGINE_PROGRESS_H
#define MU_ENGINE_PROGRESS_H

#include "engine/qp_state.h"

/* The most sections that an ACK or response may run before the worker takes over. */
#define MU_ACK_SECTIONS	8

void mu_progress_init(struct mu_qp *qp);
void mu_progress_stop(struct mu_qp *qp);

bool mu_progress_send(struct mu_qp *qp, bool final);
void mu_progress_hand_over(struct mu_qp *qp);
unsigned int mu_progress_acked(struct mu_qp *qp, unsigned int limit);
void mu_progress_catch_up(struct mu_qp *qp);
void mu_progress_lock(struct mu_qp *qp) __acquires(&qp->tx.lock) __acquires(&qp->rx.lock);
void mu_progress_drain(struct mu_qp *qp, bool notify);
bool mu_progress_fail(struct mu_qp *qp);
void mu_progress_recv(struct mu_qp *qp);

#endif /* MU_ENGINE_PROGRESS_H */
