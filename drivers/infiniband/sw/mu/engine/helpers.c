// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Notices work for a context's helpers, asks the process for threads, and hands the jobs out. */
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/seccomp.h>

#include "core/guard.h"
#include "engine/helpers.h"
#include "engine/watch.h"

/* A helper that gets no job for this long returns to the process, which ends the thread. */
#define MU_HELPER_IDLE		HZ
/* So does one whose job pauses for this long: a second thread makes each system call dearer. */
#define MU_LONG_PAUSE_NS	(3 * NSEC_PER_MSEC)
/* The time that the scheduler gets to move a waiting task to an idle CPU. */
#define MU_RIVAL_NS		(3 * TICK_NSEC)
/* The pause before the process is asked again for a thread that has not come. */
#define MU_ASK_NS		(100 * NSEC_PER_MSEC)

/* The WQEs, or the chunks, after which a job is first offered. Less would not pay for a thread. */
#define MU_FIRST_WQES		1024
#define MU_FIRST_CHUNKS		128

/* Copying is busy if this many chunks take less than a few milliseconds. */
#define MU_COPY_SAMPLE		16
#define MU_COPY_BUSY_NS		(10 * MU_COPY_SAMPLE * MU_THREAD_BUSY_NS)

struct mu_helpers *mu_helpers_create(struct mu_dev *dev, const struct ib_ucontext *owner)
{
	struct mu_helpers *helpers = kzalloc(sizeof(*helpers), GFP_KERNEL_ACCOUNT);

	if (!helpers)
		return NULL;

	kref_init(&helpers->ref);
	init_waitqueue_head(&helpers->idle);
	helpers->dev = dev;
	helpers->owner = owner;
	return helpers;
}

static void mu_helpers_free(struct kref *ref)
{
	kfree(container_of(ref, struct mu_helpers, ref));
}

void mu_helpers_put(struct mu_helpers *helpers)
{
	kref_put(&helpers->ref, mu_helpers_free);
}

/* Offers a job to the helpers, unless it has one or is backing off, or no CPU could be spare. */
static void mu_helpers_offer(struct mu_helpers *helpers, unsigned int job, u64 now)
{
	unsigned long busy = READ_ONCE(helpers->offered) | READ_ONCE(helpers->taken);

	if (busy & BIT(job) || now < READ_ONCE(helpers->jobs[job].not_before) ||
	    hweight_long(busy) + 1 >= num_online_cpus())
		return;

	spin_lock(&helpers->idle.lock);
	if (!((helpers->offered | helpers->taken) & BIT(job))) {
		WRITE_ONCE(helpers->offered, helpers->offered | BIT(job));
		wake_up_locked(&helpers->idle);
	}
	spin_unlock(&helpers->idle.lock);
}

/* Return: whether the previous sample was at most @limit_ns before @now. */
static bool mu_hints_sample(struct mu_job_hints *hints, u64 now, u64 limit_ns)
{
	u64 then = READ_ONCE(hints->sampled_at);

	WRITE_ONCE(hints->sampled_at, now);
	WRITE_ONCE(hints->cpu, smp_processor_id());
	return now - then <= limit_ns;
}

/*
 * If a job has run dry and its thread has been preempted, another task may share that thread's CPU.
 * The spare CPU then stays idle for a while, or the scheduler would not move that task there.
 */
static void mu_job_yield_to_rival(struct mu_job *job, struct mu_job_hints *hints, u64 now)
{
	unsigned long preemptions = READ_ONCE(current->nivcsw);

	if (preemptions == READ_ONCE(hints->preemptions))
		return;
	WRITE_ONCE(hints->preemptions, preemptions);
	if (!READ_ONCE(job->ran_dry))
		return;
	/* The job pauses only once, or brief but frequent preemptions would end it for good. */
	WRITE_ONCE(job->ran_dry, false);
	WRITE_ONCE(job->not_before, max(READ_ONCE(job->not_before), now + MU_RIVAL_NS));
}

/* Called for every MU_DOORBELL_SAMPLE doorbells of @qp, by the thread that rings. */
void mu_helpers_sample(struct mu_qp *qp)
{
	unsigned int job = task_pid_nr(current) % MU_POLLING_JOBS;
	struct mu_job_hints *hints = mu_job_hints(qp->helpers, job);
	u32 posted = mu_qp_count_posted(qp, READ_ONCE(qp->tx.fifo.ctrl->producer));
	u64 now = local_clock();

	lockdep_assert(mu_guard_held());
	WRITE_ONCE(hints->work, READ_ONCE(hints->work) + posted);
	mu_job_yield_to_rival(&qp->helpers->jobs[job], hints, now);
	if (!mu_hints_sample(hints, now, MU_DOORBELL_SAMPLE * MU_THREAD_BUSY_NS) ||
	    READ_ONCE(hints->work) < MU_FIRST_WQES)
		return;

	WRITE_ONCE(hints->candidate, qp->ibqp.qp_num);
	mu_helpers_offer(qp->helpers, job, now);
}

/* A further copying job opens only once the one before it has paid. */
static void mu_helpers_sample_copy(struct mu_helpers *helpers, struct mu_job_hints *hints)
{
	u64 now = local_clock();
	unsigned int job;

	if (!mu_hints_sample(hints, now, MU_COPY_BUSY_NS) ||
	    READ_ONCE(hints->work) < MU_FIRST_CHUNKS)
		return;
	for (job = MU_POLLING_JOBS; job < MU_JOBS; job++) {
		mu_helpers_offer(helpers, job, now);
		if (!READ_ONCE(helpers->jobs[job].proven))
			break;
	}
}

/* Notes that @qp is about to copy a chunk. Return: the crew that may share it, or NULL. */
struct mu_crew *mu_helpers_offer_copy(struct mu_qp *qp)
{
	struct mu_helpers *helpers = qp->helpers;
	struct mu_job_hints *hints = mu_job_hints(helpers, MU_POLLING_JOBS);
	unsigned long chunks = READ_ONCE(hints->work) + 1;

	lockdep_assert_held(&qp->tx.lock);
	WRITE_ONCE(hints->work, chunks);
	if (!(chunks % MU_COPY_SAMPLE))
		mu_helpers_sample_copy(helpers, hints);

	/* The worker has the queue, so the process may be spinning on the CQ with nothing to do. */
	if (qp->tx.deferred)
		mu_cq_set_backlog(to_mu_cq(qp->ibqp.send_cq), true);
	return qp->tx.deferred || atomic_read(&helpers->crew.members) ? &helpers->crew : NULL;
}

/* Return: whether the doorbell should ask its caller for a thread. Softirqs are off. */
bool mu_helpers_want_thread(struct mu_helpers *helpers)
{
	bool wanted;
	u64 now;

	/* A thread would inherit the caller's real-time priority. */
	if (!READ_ONCE(helpers->offered) || mu_current_is_real_time())
		return false;
	/* A seccomp filter may kill the process for the calls that start a thread. */
	if (seccomp_mode(&current->seccomp) && !helpers->filter_allows)
		return false;

	now = local_clock();
	spin_lock(&helpers->idle.lock);
	wanted = !helpers->dismissed && hweight_long(helpers->offered) > helpers->waiting &&
		 (!helpers->asked_at || now - helpers->asked_at > MU_ASK_NS);
	if (wanted)
		helpers->asked_at = now;
	spin_unlock(&helpers->idle.lock);
	return wanted;
}

/* Sleeps until a job is on offer. Return: the job, which is now the caller's, or an error. */
static int mu_helpers_take(struct mu_helpers *helpers)
{
	long timeout = MU_HELPER_IDLE;
	DECLARE_WAITQUEUE(wait, current);
	bool leaves;
	int job;

	lockdep_assert_held(&helpers->idle.lock);
	helpers->waiting++;
	while (!helpers->dismissed && !helpers->offered && timeout && !signal_pending(current)) {
		__set_current_state(TASK_INTERRUPTIBLE);
		__add_wait_queue_exclusive(&helpers->idle, &wait);
		spin_unlock_bh(&helpers->idle.lock);
		timeout = schedule_timeout(timeout);
		spin_lock_bh(&helpers->idle.lock);
		__remove_wait_queue(&helpers->idle, &wait);
	}
	helpers->waiting--;

	leaves = helpers->dismissed || signal_pending(current) || mu_current_is_real_time();
	/* Two offers may have woken the same helper, and a dismissal wakes only one. */
	if (helpers->dismissed || hweight_long(helpers->offered) > !leaves)
		wake_up_locked(&helpers->idle);
	if (leaves || !helpers->offered)
		return signal_pending(current) ? -EINTR : -ETIMEDOUT;

	job = __ffs(helpers->offered);
	WRITE_ONCE(helpers->offered, helpers->offered & ~BIT(job));
	WRITE_ONCE(helpers->taken, helpers->taken | BIT(job));
	return job;
}

/* Handles MU_DOORBELL_HELP. */
int mu_helpers_serve(struct mu_helpers *helpers)
{
	int job;

	if (mu_current_is_real_time())
		return -EPERM;

	spin_lock_bh(&helpers->idle.lock);
	helpers->asked_at = 0;
	while ((job = mu_helpers_take(helpers)) >= 0) {
		spin_unlock_bh(&helpers->idle.lock);

		mu_job_run(helpers, job);
		cond_resched();

		spin_lock_bh(&helpers->idle.lock);
		WRITE_ONCE(helpers->taken, helpers->taken & ~BIT(job));
		if (!helpers->offered &&
		    READ_ONCE(helpers->jobs[job].not_before) > local_clock() + MU_LONG_PAUSE_NS)
			break;
	}
	spin_unlock_bh(&helpers->idle.lock);
	return job == -EINTR ? job : 0;
}

/* Makes each helper return, and takes no more. @helpers may be NULL. */
void mu_helpers_dismiss(struct mu_helpers *helpers)
{
	if (!helpers)
		return;

	spin_lock_bh(&helpers->idle.lock);
	WRITE_ONCE(helpers->dismissed, true);
	wake_up_locked(&helpers->idle);
	spin_unlock_bh(&helpers->idle.lock);
}

/* The context has no QP left. No helper touches the device once this returns. */
void mu_helpers_destroy(struct mu_helpers *helpers)
{
	if (!helpers)
		return;

	mu_helpers_dismiss(helpers);
	WRITE_ONCE(helpers->dev, NULL);
	mu_guard_sync();
	mu_helpers_put(helpers);
}
