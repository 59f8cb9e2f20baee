// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's work items, timer, doorbell flag, byte counters and asynchronous events. */
#include "core/qp.h"
#include "trace.h"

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
	INIT_LIST_HEAD(&qp->rx.parked);
	INIT_WORK(&qp->event_work, mu_qp_event_work);
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, MU_FIFO_DOORBELL);
}

/* Schedules a worker to run both of the QP's queues soon. Safe in any context. */
void mu_qp_schedule(struct mu_qp *qp)
{
	queue_work(qp->is_user ? mu_wake_wq : mu_wq, &qp->tx.wake_work);
}

/* Queues the rest of a long job for the bulk worker, where it takes turns with other QPs. */
void mu_qp_defer(struct mu_qp *qp)
{
	queue_work(mu_qp_workqueue(qp), &qp->tx.work);
}

/* Makes the send queue run no later than @time. */
void mu_qp_wake_at(struct mu_qp *qp, ktime_t time)
{
	struct hrtimer *timer = &qp->tx.timer;

	/* Moving an earlier timer for each request would cost more than a spurious wake-up. */
	if (!hrtimer_is_queued(timer) || ktime_before(time, hrtimer_get_expires(timer)))
		hrtimer_start(timer, time, HRTIMER_MODE_ABS);
}

/* Turns the send queue's doorbell off, because a thread polls the queue. */
void mu_qp_watch(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	qp->tx.poll.watched = true;
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, 0);
}

/* Turns the doorbell on again. The caller must then run the WQEs that were posted without it. */
void mu_qp_unwatch(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	if (!qp->tx.poll.watched)
		return;

	WRITE_ONCE(qp->tx.poll.watched, false);
	WRITE_ONCE(qp->tx.fifo.ctrl->flags, MU_FIFO_DOORBELL);
	/* (D), pairs with (C). */
	smp_mb();
}

static void mu_qp_set_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter)
{
	unsigned int kind;

	for_each_set_bit(kind, &counted, MU_COUNTED_KINDS) {
		mu_counter_bound(counter);
		mu_counter_unbound(qp->counters[kind]);
		qp->counters[kind] = counter;
	}
}

/* Binds @counter to each kind of operation whose bit is set in @counted. NULL unbinds. */
void mu_qp_bind_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter)
{
	mu_qp_lock(qp);
	mu_qp_set_counter(qp, counted, counter);
	mu_qp_unlock(qp);
}

/* Like mu_qp_bind_counter(), by the rules of completion counters. */
int mu_qp_attach_counter(struct mu_qp *qp, unsigned long counted, struct mu_counter *counter)
{
	unsigned int kind;
	int err = 0;

	mu_qp_lock(qp);
	for_each_set_bit(kind, &counted, MU_COUNTED_KINDS)
		if (qp->counters[kind])
			err = -EBUSY;
	if (qp->state > IB_QPS_INIT)
		err = -EINVAL;
	if (!err)
		mu_qp_set_counter(qp, counted, counter);
	mu_qp_unlock(qp);
	return err;
}

/* Has @qp take its receives from @srq. It has none claimed, and no sender waits for one. */
void mu_qp_use_srq(struct mu_qp *qp, struct mu_srq *srq)
{
	struct mu_rx *rx = &qp->rx;

	rx->srq = srq;
	rx->pd = srq->ibsrq.pd;
	rx->max_sge = srq->max_sge;
	if (qp->xrcd) {
		rx->cq = to_mu_cq(srq->ibsrq.ext.cq);
		rx->cookie = srq->cookie;
	}
}

/* Raises an asynchronous event. A worker calls the handler, with no driver lock held. */
void mu_qp_raise(struct mu_qp *qp, enum ib_event_type event)
{
	trace_mu_event(qp->ibqp.device, qp->ibqp.qp_num, event);
	set_bit(event, &qp->events);
	queue_work(mu_wq, &qp->event_work);
}
