/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * RNR waiters. A sender with infinite RNR retries need not poll for a receive. Its target asks for
 * the receive queue's doorbell, and wakes the sender when that rings. On the local path the waiter
 * is the sender's QP. On the wire it is the target QP itself, whose responder then tells the peer.
 * A local sender also waits like this for its target's page fault.
 */
#ifndef MU_CORE_WAITER_H
#define MU_CORE_WAITER_H

#include <linux/list.h>

struct mu_srq;

/* Guarded by mu_waiters_lock. A QP is unlinked in both directions before it is freed. */
struct mu_waiter {
	struct mu_qp *target;		/* the QP at which this QP waits, or NULL */
	struct mu_qp *sender;		/* the QP that waits at this QP, or NULL */
	struct list_head node;		/* in mu_waiters, while @target is set */
	struct list_head srq_node;	/* also in the list of @target's SRQ, if any */
};

void mu_waiter_link(struct mu_qp *target, struct mu_qp *sender, struct mu_srq *srq);
void mu_waiter_add(struct mu_qp *target, struct mu_qp *sender);
void mu_waiter_check(struct mu_qp *target);
void mu_waiter_wake(struct mu_qp *target);
void mu_waiter_cancel(struct mu_qp *sender);
void mu_waiters_check_srq(struct mu_srq *srq);
void mu_waiters_wake_all(void);

#endif /* MU_CORE_WAITER_H */
