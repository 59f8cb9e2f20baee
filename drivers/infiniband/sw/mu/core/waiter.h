/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A sender with endless RNR retries need not poll for a receive. Its target asks
 * for the receive queue's doorbell, and wakes it when that is rung.
 *
 * The waiter is the sender's QP on the local path. On the wire it is the target
 * itself, whose responder then tells the peer.
 */
#ifndef MU_CORE_WAITER_H
#define MU_CORE_WAITER_H

#include <linux/list.h>

struct mu_qp;
struct mu_srq;

/* Guarded by mu_waiters_lock. A QP is taken out of all of these before it is freed. */
struct mu_waiter {
	struct mu_qp *target;		/* for whose receive this QP waits; or NULL */
	struct mu_qp *sender;		/* which waits for a receive of this QP; or NULL */
	/* While @target is set. */
	struct list_head node;
	struct list_head srq_node;
};

/* The target's rx.lock is held. */
void mu_waiter_add(struct mu_qp *target, struct mu_qp *sender);
void mu_waiter_check(struct mu_qp *target);
void mu_waiter_wake(struct mu_qp *target);

/* Softirqs are off. */
void mu_waiter_cancel(struct mu_qp *sender);
void mu_waiters_check_srq(struct mu_srq *srq);

void mu_waiters_wake_all(void);

#endif /* MU_CORE_WAITER_H */
