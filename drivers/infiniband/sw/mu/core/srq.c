// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An SRQ's asynchronous events, its limit, its head, and the worker that wakes its RNR waiters. */
#include "core/srq.h"
#include "core/waiter.h"
#include "core/work.h"
#include "trace.h"

static void mu_srq_event_work(struct work_struct *work)
{
	struct mu_srq *srq = container_of(work, struct mu_srq, event_work);
	struct ib_srq *ibsrq = &srq->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq };

	mu_work_dispatch(&srq->events, &event, ibsrq->event_handler, ibsrq->srq_context);
}

static void mu_srq_wake_work(struct work_struct *work)
{
	local_bh_disable();
	mu_waiters_check_srq(container_of(work, struct mu_srq, wake_work.work));
	local_bh_enable();
}

/* Schedules a worker to check for receives on behalf of the waiters. Safe in any context. */
void mu_srq_schedule(struct mu_srq *srq, unsigned long delay)
{
	struct workqueue_struct *queue = srq->owner ? mu_wake_wq : mu_wq;

	if (delay)
		queue_delayed_work(queue, &srq->wake_work, delay);
	else
		mod_delayed_work(queue, &srq->wake_work, 0);
}

void mu_srq_init(struct mu_srq *srq)
{
	spin_lock_init(&srq->lock);
	mutex_init(&srq->resize_lock);
	INIT_LIST_HEAD(&srq->waiters);
	INIT_DELAYED_WORK(&srq->wake_work, mu_srq_wake_work);
	INIT_WORK(&srq->event_work, mu_srq_event_work);
}

/* No QP uses the SRQ any more, so nothing can raise an event. */
void mu_srq_stop(struct mu_srq *srq)
{
	cancel_delayed_work_sync(&srq->wake_work);
	cancel_work_sync(&srq->event_work);

	/* The RDMA core's resource dump may still find the SRQ after it has been destroyed. */
	spin_lock_bh(&srq->lock);
	srq->fifo.ctrl = NULL;
	spin_unlock_bh(&srq->lock);
}

static void mu_srq_raise(struct mu_srq *srq, enum ib_event_type event)
{
	lockdep_assert_held(&srq->lock);

	trace_mu_event(srq->ibsrq.device, 0, event);
	set_bit(event, &srq->events);
	queue_work(mu_wq, &srq->event_work);
}

/* Lets the process take receives from now on. Return: false if the SRQ has failed. */
bool mu_srq_share(struct mu_srq *srq)
{
	bool shared;

	spin_lock(&srq->lock);
	if (!srq->shared && !srq->failed) {
		srq->shared = true;
		mu_srq_open_head(srq);
	}
	shared = srq->shared;
	spin_unlock(&srq->lock);
	return shared;
}

/* Like mu_fifo_peek(), but leaves out the receives that the process has taken. */
u32 mu_srq_peek(const struct mu_srq *srq)
{
	const struct mu_fifo *fifo = &srq->fifo;
	u32 head = fifo->consumer;

	lockdep_assert_held(&srq->lock);
	if (srq->shared) {
		/* Load the head before the producer index, which it follows. Pairs with (T). */
		head = smp_load_acquire(&fifo->ctrl->head) >> MU_MAILBOX_INDEX_SHIFT;
	}
	return READ_ONCE(fifo->ctrl->producer) - head;
}

void mu_srq_set_limit(struct mu_srq *srq, u32 limit)
{
	lockdep_assert_held(&srq->lock);
	srq->limit = limit;
	WRITE_ONCE(srq->fifo.ctrl->srq_limit, limit);
}

/* Raises the limit event if the receive just taken has left fewer WQEs than the limit. */
void mu_srq_check_limit(struct mu_srq *srq)
{
	struct mu_fifo *fifo = &srq->fifo;

	if (fifo->producer - fifo->consumer >= srq->limit ||
	    mu_fifo_refresh(fifo) >= (int)srq->limit)
		return;

	mu_srq_set_limit(srq, 0);
	mu_srq_raise(srq, IB_EVENT_SRQ_LIMIT_REACHED);
}

/* Fails the SRQ, and so each QP that needs a receive. The head is closed, and stays so. */
void mu_srq_fail(struct mu_srq *srq)
{
	if (!srq->failed)
		mu_srq_raise(srq, IB_EVENT_SRQ_ERR);
	srq->failed = true;
	srq->shared = false;
}
