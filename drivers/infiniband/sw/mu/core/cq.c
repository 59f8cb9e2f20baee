// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Writing CQEs, and raising a CQ's interrupts, moderated if asked, and its overrun event. */
#include "compat.h"
#include "core/cq.h"
#include "core/work.h"
#include "trace.h"

enum {
	MU_CQ_DEFERRED_INTERRUPT,
	MU_CQ_DEFERRED_ERROR,
};

static void mu_cq_work(struct work_struct *work)
{
	struct mu_cq *cq = container_of(work, struct mu_cq, work);
	struct ib_cq *ibcq = &cq->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	/* Handlers expect interrupt context, and may raise a softirq. */
	local_bh_disable();
	if (test_and_clear_bit(MU_CQ_DEFERRED_INTERRUPT, &cq->deferred) && ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	if (test_and_clear_bit(MU_CQ_DEFERRED_ERROR, &cq->deferred) && ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
	local_bh_enable();
}

static void mu_cq_defer(struct mu_cq *cq, unsigned int what)
{
	set_bit(what, &cq->deferred);
	queue_work(mu_wq, &cq->work);
}

static void mu_cq_ipi_handler(void *info)
{
	struct mu_cq *cq = info;

	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	/* Pairs with the acquire in mu_cq_await_ipis(). */
	atomic_dec_return_release(&cq->ipis);
}

/*
 * Return: the CPU for the handler, which is that of the CQ's vector. Kernel consumers spread their
 * work by vector, and poll where they are interrupted. But a storage target polls in a worker of
 * high priority, which on its local initiator's CPU would preempt that for each request.
 */
static unsigned int mu_cq_choose_cpu(const struct mu_cq *cq)
{
	if (cq->cpu == smp_processor_id() && cq->ibcq.poll_ctx == IB_POLL_WORKQUEUE && in_task() &&
	    !(current->flags & PF_KTHREAD))
		return cq->next_cpu;
	return cq->cpu;
}

static void mu_cq_send_ipi(struct mu_cq *cq)
{
	unsigned int cpu = mu_cq_choose_cpu(cq);

	atomic_inc(&cq->ipis);
	if (cpu == smp_processor_id() || smp_call_function_single_async(cpu, &cq->csd))
		mu_cq_ipi_handler(cq);
}

/* Waits for handlers in flight: ib_free_cq() expects no interrupt once the last QP is gone. */
void mu_cq_await_ipis(struct mu_cq *cq)
{
	/* Pairs with the release in mu_cq_ipi_handler(). */
	while (atomic_read_acquire(&cq->ipis)) {
		/* On PREEMPT_RT the caller may have preempted the handler. */
		if (IS_ENABLED(CONFIG_PREEMPT_RT))
			schedule_timeout_uninterruptible(1);
		cond_resched();
	}
}

static void mu_cq_interrupt(struct mu_cq *cq)
{
	cq->pending = 0;
	if (!xchg(&cq->fifo.ctrl->arm, 0))
		return;

	/*
	 * The handlers of uverbs and of ib_alloc_cq() (which sets ibcq.wc) only wake a poller. A
	 * consumer's own handler may post, which would re-enter the engine, so a worker calls it.
	 */
	if (cq->is_user)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	else if (cq->ibcq.wc)
		mu_cq_send_ipi(cq);
	else
		mu_cq_defer(cq, MU_CQ_DEFERRED_INTERRUPT);
}

static void mu_cq_moderate(struct mu_cq *cq)
{
	if (!cq->moderation_us || ++cq->pending == cq->moderation_count)
		mu_cq_interrupt(cq);
	else if (cq->pending == 1)
		hrtimer_start(&cq->moderation_timer, cq->moderation_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
}

static enum hrtimer_restart mu_cq_moderation_expired(struct hrtimer *timer)
{
	struct mu_cq *cq = container_of(timer, struct mu_cq, moderation_timer);

	spin_lock(&cq->lock);
	if (cq->pending)
		mu_cq_interrupt(cq);
	spin_unlock(&cq->lock);
	return HRTIMER_NORESTART;
}

void mu_cq_init(struct mu_cq *cq)
{
	mutex_init(&cq->resize_lock);
	spin_lock_init(&cq->lock);
	spin_lock_init(&cq->poll_lock);
	INIT_CSD(&cq->csd, mu_cq_ipi_handler, cq);
	INIT_WORK(&cq->work, mu_cq_work);
	hrtimer_setup(&cq->moderation_timer, mu_cq_moderation_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
}

/* No QP uses the CQ any more, so no CQE can restart the timer or the work. */
void mu_cq_stop(struct mu_cq *cq)
{
	hrtimer_cancel(&cq->moderation_timer);
	cancel_work_sync(&cq->work);

	/* The RDMA core's resource dump may still find the CQ after it has been destroyed. */
	spin_lock_bh(&cq->lock);
	cq->fifo.ctrl = NULL;
	spin_unlock_bh(&cq->lock);
}

static void mu_cq_mark_mailbox(struct mu_cq *cq, u32 number, bool open)
{
	u64 *word = &cq->open[number / 64], bit = BIT_ULL(number % 64);
	struct mu_cq_ctrl *ctrl = cq->fifo.ctrl;

	*word = open ? *word | bit : *word & ~bit;
	cq->mailboxes = (cq->mailboxes & ~BIT(number / 64)) | !!*word << number / 64;
	/* Publish a mailbox's last CQEs first. Pairs with the poller's acquire. */
	smp_store_release(&ctrl->open[number / 64], *word);
	/* Pairs with the poller's acquire too. */
	smp_store_release(&ctrl->mailboxes, cq->mailboxes);
}

/* Return: false if @number is in use, or the CQ has overrun or is armed. */
bool mu_cq_add_mailbox(struct mu_cq *cq, u32 number)
{
	bool added;

	lockdep_assert_in_softirq();
	spin_lock(&cq->lock);
	added = !cq->overrun && !(cq->open[number / 64] & BIT_ULL(number % 64));
	if (added)
		mu_cq_mark_mailbox(cq, number, true);
	if (added && !cq->poll_only) {
		/* (Q), pairs with (I). */
		smp_mb();
		added = !READ_ONCE(cq->fifo.ctrl->arm);
		if (!added)
			mu_cq_mark_mailbox(cq, number, false);
	}
	spin_unlock(&cq->lock);
	return added;
}

void mu_cq_remove_mailbox(struct mu_cq *cq, u32 number)
{
	spin_lock(&cq->lock);
	mu_cq_mark_mailbox(cq, number, false);
	spin_unlock(&cq->lock);
}

static noinline void mu_cq_timestamp(struct mu_cq *cq)
{
	struct mu_cqe_times *times = (void *)(mu_cq_fifo_slot(&cq->fifo, cq->fifo.producer) + 1);
	ktime_t now = ktime_get();

	times->monotonic = ktime_to_ns(now);
	times->wallclock = ktime_to_ns(ktime_mono_to_real(now));
}

static void mu_cq_write_and_interrupt(struct mu_cq *cq, const struct mu_cqe *cqe)
{
	struct mu_cq_fifo *fifo = &cq->fifo;
	u32 wanted = MU_CQ_ARM_NEXT;
	bool armed_before;

	if (cqe->status != IB_WC_SUCCESS || cqe->flags & MU_CQE_SOLICITED)
		wanted |= MU_CQ_ARM_SOLICITED;

	armed_before = READ_ONCE(fifo->ctrl->arm) & wanted;
	mu_cq_fifo_write(fifo, fifo->producer++, cqe);

	/* (J), pairs with (I). */
	smp_mb();
	/* Arm word first, then the consumer index. Pairs with the fence of (I). */
	if (!(smp_load_acquire(&fifo->ctrl->arm) & wanted))
		return;

	/* A consumer that has polled this CQE and then armed the CQ is waiting for the next CQE. */
	if (armed_before || READ_ONCE(fifo->ctrl->consumer) != fifo->producer)
		mu_cq_moderate(cq);
}

static noinline void mu_cq_overrun(struct mu_cq *cq)
{
	if (cq->overrun)
		return;

	WRITE_ONCE(cq->overrun, true);
	/* Publish the CQEs that did fit first. Pairs with the poller's acquire. */
	smp_store_release(&cq->fifo.ctrl->flags, MU_CQ_OVERRUN);
	/* (J), pairs with (I). */
	smp_mb();
	mu_cq_interrupt(cq);
	trace_mu_event(cq->ibcq.device, 0, IB_EVENT_CQ_ERR);
	mu_cq_defer(cq, MU_CQ_DEFERRED_ERROR);
}

/* Return: false if the CQE was lost to an overrun. */
bool mu_cq_push(struct mu_cq *cq, const struct mu_cqe *cqe)
{
	bool fits;

	lockdep_assert_in_softirq();
	spin_lock(&cq->lock);
	fits = !cq->overrun && !mu_cq_fifo_full(&cq->fifo);
	if (unlikely(cq->timestamps) && fits)
		mu_cq_timestamp(cq);

	if (unlikely(!fits))
		mu_cq_overrun(cq);
	else if (cq->poll_only)
		mu_cq_fifo_write(&cq->fifo, cq->fifo.producer++, cqe);
	else
		mu_cq_write_and_interrupt(cq, cqe);
	spin_unlock(&cq->lock);
	return fits;
}
