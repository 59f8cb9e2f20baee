// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A helper's work on one job. The helper spins only on a CPU that is otherwise idle, and only while
 * that makes the process faster. It spins as SCHED_IDLE, so the scheduler still takes the CPU for
 * free, and it leaves as soon as another task comes.
 */
#include <linux/delay.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/tick.h>
#include <linux/topology.h>
#include <uapi/linux/sched/types.h>

#include "core/guard.h"
#include "engine/helpers.h"
#include "engine/watch.h"

/* Work is measured in steps of this length, and a step with none ends the job. */
#define MU_STEP_US		1000
/* The passes between two readings of the clock. */
#define MU_CLOCK_PASSES		16

/* The bounds of the pause after a helper has found no spare CPU. */
#define MU_REST_MIN_NS		(64 * NSEC_PER_USEC)
#define MU_REST_MAX_NS		(256 * NSEC_PER_MSEC)

/* A helper that has had no CPU for this long gets its own policy back. */
#define MU_RESCUE_DELAY		(msecs_to_jiffies(10) + 2)

/* How long a polling thread copies in one call, and how long it waits for a part. */
#define MU_LEND_NS		(4 * MU_THREAD_BUSY_NS)
#define MU_LEND_WAIT_NS		MU_THREAD_BUSY_NS
#define MU_LEND_PASSES		4

enum mu_outcome {
	MU_GOES_ON,
	MU_DONE,	/* there is no more work, or it does not pay */
	MU_NO_CPU,
};

struct mu_helper {
	struct mu_helpers *helpers;
	struct mu_job *job;
	struct mu_job_hints *hints;
	bool polls;
	unsigned int own_cpu;	/* where the work comes from */

	/* The values at the start of the step. */
	u64 step_at;
	unsigned long work;
	u64 siblings_busy_us;

	/* On a busy machine a SCHED_IDLE thread could take seconds to leave, or to die. */
	struct delayed_work rescue;
	struct task_struct *task;
	unsigned int policy;
	bool rescued;

	struct mu_watches watches;
};

static void mu_task_set_policy(struct task_struct *task, unsigned int policy)
{
	struct sched_attr attr = {
		.sched_policy = policy,
		.sched_nice = task_nice(task),
		.sched_flags = task->sched_reset_on_fork ? SCHED_FLAG_RESET_ON_FORK : 0,
	};

	sched_setattr_nocheck(task, &attr);
}

/* Leaves alone a policy that somebody else has set meanwhile, unless that was SCHED_IDLE too. */
static void mu_helper_restore_policy(const struct mu_helper *helper)
{
	if (READ_ONCE(helper->task->policy) == SCHED_IDLE)
		mu_task_set_policy(helper->task, helper->policy);
}

static void mu_helper_rescue(struct work_struct *work)
{
	struct mu_helper *helper = container_of(work, struct mu_helper, rescue.work);

	WRITE_ONCE(helper->rescued, true);
	mu_helper_restore_policy(helper);
	/* The helper may have been preempted just before it lowered its policy. */
	queue_delayed_work(mu_wq, &helper->rescue, MU_RESCUE_DELAY);
}

/* Return: a running total of the time for which this CPU's SMT siblings, except @own, have run. */
static u64 mu_siblings_busy_us(unsigned int own)
{
	unsigned int here = smp_processor_id(), cpu;
	u64 busy = 0, idle;

	for_each_cpu(cpu, topology_sibling_cpumask(here)) {
		idle = cpu == here || cpu == own ? U64_MAX : get_cpu_idle_time_us(cpu, NULL);
		if (idle != U64_MAX)
			busy += ktime_to_us(ktime_get()) - idle;
	}
	return busy;
}

/* A thread that spins would slow whatever else runs on its core. Return: whether something does. */
static bool mu_helper_core_is_shared(struct mu_helper *helper)
{
	u64 before = helper->siblings_busy_us;

	helper->siblings_busy_us = mu_siblings_busy_us(helper->own_cpu);
	return (s64)(helper->siblings_busy_us - before) > MU_STEP_US / 2;
}

static void mu_helper_begin_step(struct mu_helper *helper)
{
	helper->step_at = local_clock();
	helper->work = READ_ONCE(helper->hints->work) + helper->watches.posted;
}

static enum mu_outcome mu_helper_end_step(struct mu_helper *helper)
{
	unsigned long work = helper->work;
	struct mu_job *job = helper->job;
	u64 began = helper->step_at, pause;

	mu_helper_begin_step(helper);
	WRITE_ONCE(job->ran_dry, helper->work == work);
	if (helper->work == work)
		return MU_DONE;

	/* A step that was interrupted for long says little, and must not overflow the products. */
	pause = mu_payoff_add(&job->payoff, min_t(unsigned long, helper->work - work, SZ_1M),
			      min_t(u64, helper->step_at - began, 4 * MU_STEP_US * NSEC_PER_USEC));
	WRITE_ONCE(job->proven, !!job->payoff.proven_ns);
	WRITE_ONCE(job->not_before, helper->step_at + pause);
	return pause ? MU_DONE : MU_GOES_ON;
}

static bool mu_helper_is_employed(const struct mu_helper *helper)
{
	const struct mu_dev *dev;
	bool employed;

	mu_guard_enter();
	dev = READ_ONCE(helper->helpers->dev);
	employed = dev && READ_ONCE(dev->progress) == MU_PROGRESS_ADAPTIVE;
	mu_guard_exit();
	return employed && !READ_ONCE(helper->helpers->dismissed) && !signal_pending(current) &&
	       !mu_current_is_real_time();
}

/* Spins for a step. Preemption is off. */
static enum mu_outcome mu_helper_spin_step(struct mu_helper *helper)
{
	unsigned int passes = 0;

	do {
		if (mu_cpu_is_wanted())
			return MU_NO_CPU;
		if (helper->polls)
			mu_watches_pass(&helper->watches);
		else if (!mu_crew_help(&helper->helpers->crew))
			cpu_relax();
	} while (++passes % MU_CLOCK_PASSES ||
		 local_clock() - helper->step_at < MU_STEP_US * NSEC_PER_USEC);

	if (mu_helper_core_is_shared(helper))
		return MU_NO_CPU;
	helper->job->rest_ns = 0;
	return mu_helper_is_employed(helper) ? mu_helper_end_step(helper) : MU_DONE;
}

/* Preemption is off, because the doorbells must be back on before another task runs here. */
static enum mu_outcome mu_helper_spin(struct mu_helper *helper)
{
	struct mu_crew *crew = &helper->helpers->crew;
	unsigned long began = jiffies;
	enum mu_outcome outcome;

	preempt_disable();
	if (helper->polls)
		mu_watches_start(&helper->watches);
	else
		atomic_inc(&crew->members);
	helper->own_cpu = READ_ONCE(helper->hints->cpu);
	helper->siblings_busy_us = mu_siblings_busy_us(helper->own_cpu);
	mu_helper_begin_step(helper);

	/* Yield at each tick even if no task wants the CPU, or RCU grace periods would stall. */
	do {
		outcome = mu_helper_spin_step(helper);
	} while (!outcome && mu_payoff_assists(&helper->job->payoff) &&
		 time_before_eq(jiffies, began));

	if (helper->polls)
		mu_watches_stop(&helper->watches);
	else
		atomic_dec(&crew->members);
	preempt_enable();
	return outcome;
}

static enum mu_outcome mu_helper_assist(struct mu_helper *helper)
{
	enum mu_outcome outcome = MU_GOES_ON;

	if (mu_cpu_is_wanted())
		return MU_NO_CPU;

	helper->policy = READ_ONCE(current->policy);
	mod_delayed_work(mu_wq, &helper->rescue, MU_RESCUE_DELAY);
	mu_task_set_policy(current, SCHED_IDLE);
	while (!outcome && mu_payoff_assists(&helper->job->payoff)) {
		mod_delayed_work(mu_wq, &helper->rescue, MU_RESCUE_DELAY);
		outcome = READ_ONCE(helper->rescued) ? MU_NO_CPU : mu_helper_spin(helper);
		if (!outcome)
			schedule();
	}
	mu_helper_restore_policy(helper);
	cancel_delayed_work_sync(&helper->rescue);
	return outcome;
}

/* Sleeps for a step, to see how the process does alone. */
static enum mu_outcome mu_helper_observe(struct mu_helper *helper)
{
	mu_helper_begin_step(helper);
	usleep_range_state(MU_STEP_US, MU_STEP_US + MU_STEP_US / 8, TASK_IDLE);
	return mu_helper_end_step(helper);
}

/* Does the job that the calling thread has taken, until that is no longer worth a CPU. */
void mu_job_run(struct mu_helpers *helpers, unsigned int number)
{
	struct mu_job_hints *hints = mu_job_hints(helpers, number);
	struct mu_job *job = &helpers->jobs[number];
	enum mu_outcome outcome = MU_GOES_ON;
	struct mu_helper helper = {
		.helpers = helpers,
		.job = job,
		.hints = hints,
		.polls = mu_job_polls(number),
		.task = current,
		.watches.dev = &helpers->dev,
		.watches.owner = helpers->owner,
		.watches.candidate = &hints->candidate,
	};

	INIT_DELAYED_WORK_ONSTACK(&helper.rescue, mu_helper_rescue);
	while (!outcome && mu_helper_is_employed(&helper))
		outcome = mu_payoff_assists(&job->payoff) ? mu_helper_assist(&helper) :
							    mu_helper_observe(&helper);
	destroy_delayed_work_on_stack(&helper.rescue);
	if (outcome != MU_NO_CPU)
		return;

	job->rest_ns = clamp_t(u64, 4 * job->rest_ns, MU_REST_MIN_NS, MU_REST_MAX_NS);
	WRITE_ONCE(job->not_before, local_clock() + job->rest_ns);
}

/* Handles MU_DOORBELL_LEND. Return: -EAGAIN if there was nothing to copy. */
int mu_helpers_lend(struct mu_helpers *helpers)
{
	u64 began = local_clock(), helped_at = began, now = began;
	bool helped = false;

	while (now - began < MU_LEND_NS && now - helped_at < MU_LEND_WAIT_NS && !need_resched()) {
		unsigned int passes, parts = 0;

		for (passes = 0; passes < MU_LEND_PASSES; passes++)
			if (mu_crew_help(&helpers->crew))
				parts++;
			else
				cpu_relax();
		now = local_clock();
		if (parts) {
			helped_at = now;
			helped = true;
		}
	}
	return helped ? 0 : -EAGAIN;
}
