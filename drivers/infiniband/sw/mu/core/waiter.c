// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The lists of RNR waiters, and the wake-ups that end their waits. */
#include "core/qp.h"

/* The most waiters that are woken at a time with softirqs off. */
#define MU_WAKE_BATCH	256
/* The delay before an SRQ is checked again, when no doorbell is sure to wake its waiters. */
#define MU_SRQ_RECHECK	msecs_to_jiffies(8)

/* Guards all waiters and their lists. Taken with softirqs off, inside a QP's or an SRQ's lock. */
static DEFINE_SPINLOCK(mu_waiters_lock);
static LIST_HEAD(mu_waiters);

static void mu_waiter_unlink(struct mu_qp *sender)
{
	struct mu_waiter *waiter = &sender->waiter;

	lockdep_assert_held(&mu_waiters_lock);
	if (!waiter->target)
		return;

	list_del(&waiter->node);
	list_del(&waiter->srq_node);
	WRITE_ONCE(waiter->target->waiter.sender, NULL);
	WRITE_ONCE(waiter->target, NULL);
}

static void mu_waiter_resume(struct mu_qp *sender)
{
	if (!sender)
		return;

	mu_waiter_unlink(sender);
	mu_qp_schedule(sender);
}

/* Wakes the sender that waits for @target, if any, whether or not a receive has been posted. */
void mu_waiter_wake(struct mu_qp *target)
{
	lockdep_assert_held(&target->rx.lock);
	WRITE_ONCE(target->rx.starved, false);
	if (!READ_ONCE(target->waiter.sender))
		return;

	spin_lock(&mu_waiters_lock);
	mu_waiter_resume(target->waiter.sender);
	spin_unlock(&mu_waiters_lock);
}

/* Wakes the waiter if @target's own receive queue has a WQE. */
void mu_waiter_check(struct mu_qp *target)
{
	struct mu_rx *rx = &target->rx;

	lockdep_assert_held(&rx->lock);
	if (!rx->starved || !mu_fifo_peek(&rx->fifo))
		return;

	WRITE_ONCE(rx->fifo.ctrl->flags, 0);
	mu_waiter_wake(target);
}

/* Wakes a waiter for each receive, oldest first. */
void mu_waiters_check_srq(struct mu_srq *srq)
{
	u32 receives, left;
	bool more;

	lockdep_assert_in_softirq();
	spin_lock(&srq->lock);
	receives = mu_srq_peek(srq);
	spin_lock(&mu_waiters_lock);
	for (left = min(receives, MU_WAKE_BATCH); left && !list_empty(&srq->waiters); left--)
		mu_waiter_resume(list_first_entry(&srq->waiters, struct mu_qp, waiter.srq_node));
	more = !list_empty(&srq->waiters);
	spin_unlock(&mu_waiters_lock);

	/* A waiter that was woken may fail, and leave its receive to the others. */
	if (more && (receives || !srq->has_doorbell))
		mu_srq_schedule(srq, MU_SRQ_RECHECK);
	else if (!more)
		WRITE_ONCE(srq->fifo.ctrl->flags, 0);
	spin_unlock(&srq->lock);
}

/* Arranges for mu_waiter_wake() to schedule @sender. So do the receives of @srq, if any. */
void mu_waiter_link(struct mu_qp *target, struct mu_qp *sender, struct mu_srq *srq)
{
	struct mu_waiter *waiter = &sender->waiter;

	spin_lock(&mu_waiters_lock);
	if (waiter->target != target) {
		mu_waiter_unlink(sender);
		mu_waiter_resume(target->waiter.sender);
		WRITE_ONCE(waiter->target, target);
		WRITE_ONCE(target->waiter.sender, sender);
		list_add_tail(&waiter->node, &mu_waiters);
		INIT_LIST_HEAD(&waiter->srq_node);
	}
	if (srq && list_empty(&waiter->srq_node))
		list_add_tail(&waiter->srq_node, &srq->waiters);
	spin_unlock(&mu_waiters_lock);
}

static void mu_fifo_request_doorbell(struct mu_fifo *fifo)
{
	WRITE_ONCE(fifo->ctrl->flags, MU_FIFO_DOORBELL);
	/* (D), pairs with (C). */
	smp_mb();
}

/* Arranges for @sender to be scheduled when @target gets a receive or changes its state. */
void mu_waiter_add(struct mu_qp *target, struct mu_qp *sender)
{
	struct mu_srq *srq = target->rx.srq;

	lockdep_assert_held(&target->rx.lock);
	mu_waiter_link(target, sender, srq);
	if (!srq) {
		WRITE_ONCE(target->rx.starved, true);
		mu_fifo_request_doorbell(&target->rx.fifo);
		mu_waiter_check(target);
		return;
	}

	spin_lock(&srq->lock);
	mu_fifo_request_doorbell(&srq->fifo);
	spin_unlock(&srq->lock);
	mu_waiters_check_srq(srq);
}

void mu_waiter_cancel(struct mu_qp *sender)
{
	lockdep_assert_in_softirq();
	spin_lock(&mu_waiters_lock);
	mu_waiter_unlink(sender);
	spin_unlock(&mu_waiters_lock);
}

/* Wakes all waiters after a route change, so that each finds out if its target is unreachable. */
void mu_waiters_wake_all(void)
{
	unsigned int woken = 0;
	LIST_HEAD(waiters);

	spin_lock_bh(&mu_waiters_lock);
	list_splice_init(&mu_waiters, &waiters);
	while (!list_empty(&waiters)) {
		mu_waiter_resume(list_first_entry(&waiters, struct mu_qp, waiter.node));
		if (++woken % MU_WAKE_BATCH)
			continue;
		spin_unlock_bh(&mu_waiters_lock);
		cond_resched();
		spin_lock_bh(&mu_waiters_lock);
	}
	spin_unlock_bh(&mu_waiters_lock);
}
