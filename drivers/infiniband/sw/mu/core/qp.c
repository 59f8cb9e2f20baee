// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/qp.h"

static void mu_qp_event_work(struct work_struct *work)
{
	struct mu_qp *qp = container_of(work, struct mu_qp, event_work);
	struct ib_qp *ibqp = &qp->ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp };

	mu_work_dispatch(&qp->events, &event, ibqp->event_handler, ibqp->qp_context);
}

void mu_qp_init(struct mu_qp *qp)
{
	spin_lock_init(&qp->tx.lock);
	spin_lock_init(&qp->rx.lock);
	INIT_WORK(&qp->event_work, mu_qp_event_work);
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, MU_FIFO_DOORBELL);
}

/* Has a worker look at both queues soon. Safe in any context. */
void mu_qp_schedule(struct mu_qp *qp)
{
	queue_work(qp->owner ? mu_wake_wq : mu_wq, &qp->tx.wake_work);
}

/* The same for what is left of a long job, which takes its turn among the others. */
void mu_qp_defer(struct mu_qp *qp)
{
	queue_work(mu_qp_workqueue(qp), &qp->tx.work);
}

/*
 * Has the send queue run no later than @time. A timer that is due sooner is
 * left alone, since moving it for each request would cost more than waking.
 */
void mu_qp_wake_at(struct mu_qp *qp, ktime_t time)
{
	struct hrtimer *timer = &qp->tx.timer;

	if (!hrtimer_is_queued(timer) || ktime_before(time, hrtimer_get_expires(timer)))
		hrtimer_start(timer, time, HRTIMER_MODE_ABS);
}

/* The engine thread takes the place of the doorbell. The caller holds tx.lock. */
void mu_qp_watch(struct mu_qp *qp)
{
	qp->tx.poll.watched = true;
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, 0);
}

/* The caller holds tx.lock, and then sees to what was posted with no doorbell. */
void mu_qp_unwatch(struct mu_qp *qp)
{
	if (!qp->tx.poll.watched)
		return;

	WRITE_ONCE(qp->tx.poll.watched, false);
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, MU_FIFO_DOORBELL);
	/* (D), pairs with (C). */
	smp_mb();
}

/* Has @counter, or with NULL none, count each kind that has its bit in @counted. */
void mu_qp_bind_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter)
{
	unsigned int kind;

	mu_qp_lock(qp);
	for_each_set_bit(kind, &counted, MU_COUNTED_KINDS) {
		mu_counter_bound(counter);
		mu_counter_unbound(qp->counters[kind]);
		qp->counters[kind] = counter;
	}
	mu_qp_unlock(qp);
}

/* The handler runs later, with no lock of ours held. */
void mu_qp_raise(struct mu_qp *qp, enum ib_event_type event)
{
	set_bit(event, &qp->events);
	queue_work(mu_wq, &qp->event_work);
}
