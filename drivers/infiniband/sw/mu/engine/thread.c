// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The engine thread busy-polls the send queues of active QPs, like io_uring's SQPOLL, so that their
 * processes need not ring the doorbell. The thread uses only a CPU that is otherwise idle.
 *
 * A doorbell only nominates its QP. The thread clears MU_FIFO_DOORBELL once it is running, and sets
 * the flag again before it yields, so no post ever waits for the thread to be scheduled.
 */
#include <linux/cpuhotplug.h>
#include <linux/kthread.h>
#include <linux/rtnetlink.h>
#include <linux/sched/clock.h>
#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>
#include <rdma/mu-netlink.h>
#include <uapi/linux/sched/types.h>

#include "core/guard.h"
#include "engine/progress.h"
#include "engine/thread.h"
#include "mailbox/mailbox.h"

/* A pass runs one section per QP, so this limit bounds the latency. Further QPs ring. */
#define MU_THREAD_QPS		16

/* A QP is busy if it rings this often. A build for a slow debug kernel may define more. */
#ifndef MU_THREAD_BUSY_NS
#define MU_THREAD_BUSY_NS	(25 * NSEC_PER_USEC)
#endif
/* A QP is idle if it posts nothing for this long. */
#define MU_THREAD_IDLE_NS	(500 * NSEC_PER_USEC)

/* How long the thread sleeps after it has found no spare CPU. */
#define MU_THREAD_SLEEP_MS	10

/* The number of polling passes between two checks for idle QPs. */
#define MU_THREAD_PASSES	32

/* A polled QP. The thread keeps only the QP number, so destroying a QP need not tell it. */
struct mu_watch {
	u32 qpn;
	u32 producer;		/* the producer index when the queue last ran */
	bool unfinished;
	bool active;		/* has had work since the last idle check */
	u64 active_at;
};

struct mu_thread {
	struct mu_dev *dev;
	struct task_struct *task;
	struct hlist_node hotplug;

	/* Guards changes to @cpu, and keeps @cpu in step with the task's affinity. */
	struct mutex cpu_lock;
	u32 cpu;

	/* The QP to poll next, or 0. A doorbell sets the number, and the thread clears it. */
	u32 candidate;

	/* Only the thread uses the remaining fields. */
	unsigned int count ____cacheline_aligned_in_smp;
	struct mu_watch watches[MU_THREAD_QPS];
};

static enum cpuhp_state mu_thread_hotplug __ro_after_init;

/* Return: the device's thread, or NULL until a setting has asked for one. */
static struct mu_thread *mu_thread_of(const struct mu_dev *dev)
{
	/* Pairs with the release in mu_thread_create(). */
	return smp_load_acquire(&dev->thread);
}

/* Nominates @qp for polling if its last MU_THREAD_SAMPLE doorbells came fast enough. */
void mu_thread_nominate(struct mu_qp *qp)
{
	struct mu_thread *thread = mu_thread_of(qp->dev);
	u64 now = local_clock(), then = READ_ONCE(qp->tx.poll.doorbell_at);

	lockdep_assert(mu_guard_held());
	WRITE_ONCE(qp->tx.poll.doorbell_at, now);
	if (now - then > MU_THREAD_SAMPLE * MU_THREAD_BUSY_NS || !thread ||
	    READ_ONCE(thread->candidate))
		return;

	if (!cmpxchg(&thread->candidate, 0, qp->ibqp.qp_num))
		wake_up_process(thread->task);
}

/* Turns the QP's doorbell off, unless an open outbox needs it. Return: true on success. */
static bool mu_thread_watch(struct mu_dev *dev, struct mu_watch *watch)
{
	bool taken = false;
	struct mu_qp *qp;

	mu_guard_enter();
	qp = mu_qp_find(dev, watch->qpn);
	if (qp && qp->owner) {
		spin_lock(&qp->tx.lock);
		taken = !qp->tx.poll.watched && !mu_outbox_is_open(qp) && !READ_ONCE(dev->dying);
		if (taken)
			mu_qp_watch(qp);
		spin_unlock(&qp->tx.lock);
	}
	mu_guard_exit();
	return taken;
}

/* Turns the QP's doorbell back on, and runs the WQEs that were posted while it was off. */
static void mu_thread_unwatch(struct mu_dev *dev, struct mu_watch *watch)
{
	struct mu_qp *qp;
	bool watched;

	mu_guard_enter();
	qp = mu_qp_find(dev, watch->qpn);
	if (qp) {
		spin_lock(&qp->tx.lock);
		watched = qp->tx.poll.watched;
		mu_qp_unwatch(qp);
		spin_unlock(&qp->tx.lock);
		if (watched || watch->unfinished)
			mu_progress_send(qp, true);
	}
	mu_guard_exit();
	watch->unfinished = false;
}

static void mu_thread_adopt(struct mu_thread *thread)
{
	struct mu_watch *watch = &thread->watches[thread->count];

	*watch = (struct mu_watch){ .qpn = xchg(&thread->candidate, 0), .unfinished = true };
	if (mu_thread_watch(thread->dev, watch)) {
		mu_stat_add(thread->dev, MU_STAT_THREAD_WATCHES, 1);
		thread->count++;
	}
}

static void mu_thread_release(struct mu_thread *thread, struct mu_watch *watch)
{
	mu_thread_unwatch(thread->dev, watch);
	*watch = thread->watches[--thread->count];
}

/* Runs one section if the QP has work. Return: whether to keep polling the QP. */
static bool mu_thread_serve(struct mu_thread *thread, struct mu_watch *watch)
{
	struct mu_qp *qp;
	bool watched;

	mu_guard_enter();
	qp = mu_qp_find(thread->dev, watch->qpn);
	watched = qp && READ_ONCE(qp->tx.poll.watched);
	if (watched) {
		u32 producer = READ_ONCE(qp->tx.fifo.ctrl->producer);

		if (producer != watch->producer || watch->unfinished) {
			watch->producer = producer;
			watch->unfinished = mu_progress_send(qp, false);
			watch->active = true;
		}
	}
	mu_guard_exit();
	return watched;
}

static void mu_thread_release_idle(struct mu_thread *thread)
{
	unsigned int i = thread->count;
	u64 now = local_clock();

	while (i--) {
		struct mu_watch *watch = &thread->watches[i];

		if (watch->active)
			watch->active_at = now;
		watch->active = false;
		if (now - watch->active_at > MU_THREAD_IDLE_NS)
			mu_thread_release(thread, watch);
	}
}

/* Under PREEMPT_LAZY, a task that has been woken does not show in need_resched(). */
static bool mu_cpu_is_wanted(void)
{
	return need_resched() || !single_task_running();
}

static bool mu_thread_may_spin(const struct mu_thread *thread)
{
	u32 cpu = READ_ONCE(thread->cpu);

	/* A pinned thread must not spin on another CPU while its own is offline. */
	return !mu_cpu_is_wanted() && READ_ONCE(thread->dev->use_thread) &&
	       (cpu == MU_ANY_CPU || cpu == raw_smp_processor_id());
}

/* Preemption is off, because the doorbells must be back on before another task runs here. */
static void mu_thread_spin(struct mu_thread *thread)
{
	unsigned long began = jiffies;
	unsigned int passes = 0, i;

	for (i = thread->count; i--;)
		if (!mu_thread_watch(thread->dev, &thread->watches[i]))
			thread->watches[i] = thread->watches[--thread->count];

	/* Yield at each tick even if no task wants the CPU, or RCU grace periods would stall. */
	do {
		if (READ_ONCE(thread->candidate) && thread->count < MU_THREAD_QPS)
			mu_thread_adopt(thread);

		for (i = thread->count; i-- && !mu_cpu_is_wanted();)
			if (!mu_thread_serve(thread, &thread->watches[i]))
				mu_thread_release(thread, &thread->watches[i]);

		if (!(++passes % MU_THREAD_PASSES))
			mu_thread_release_idle(thread);
	} while (thread->count && time_before_eq(jiffies, began) && mu_thread_may_spin(thread));

	mu_thread_release_idle(thread);
	for (i = 0; i < thread->count; i++)
		mu_thread_unwatch(thread->dev, &thread->watches[i]);
}

static int mu_thread_main(void *data)
{
	struct mu_thread *thread = data;

	for (;;) {
		/* Set the state first; pairs with the cmpxchg() in mu_thread_nominate(). */
		set_current_state(TASK_INTERRUPTIBLE);
		if (kthread_should_stop())
			break;
		if (thread->count || READ_ONCE(thread->candidate))
			__set_current_state(TASK_RUNNING);
		schedule();
		if (!thread->count && !READ_ONCE(thread->candidate))
			continue;

		if (mu_thread_may_spin(thread)) {
			preempt_disable();
			mu_thread_spin(thread);
			preempt_enable();
		} else {
			/* Clear the candidate last, so that no doorbell wakes the thread. */
			thread->count = 0;
			schedule_timeout_interruptible(msecs_to_jiffies(MU_THREAD_SLEEP_MS));
			WRITE_ONCE(thread->candidate, 0);
		}
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* Return: -EINVAL unless @cpu is online, or is MU_ANY_CPU. */
int mu_thread_set_cpu(struct mu_dev *dev, u32 cpu)
{
	const struct cpumask *cpus = housekeeping_cpumask(HK_TYPE_DOMAIN);
	struct mu_thread *thread;
	int err;

	if (cpu != MU_ANY_CPU) {
		if (cpu >= nr_cpu_ids || !cpu_online(cpu))
			return -EINVAL;
		cpus = cpumask_of(cpu);
	}
	err = mu_thread_create(dev);
	if (err)
		return err;

	thread = dev->thread;
	mutex_lock(&thread->cpu_lock);
	err = set_cpus_allowed_ptr(thread->task, cpus);
	if (!err)
		WRITE_ONCE(thread->cpu, cpu);
	mutex_unlock(&thread->cpu_lock);
	return err;
}

u32 mu_thread_cpu(const struct mu_dev *dev)
{
	const struct mu_thread *thread = mu_thread_of(dev);

	return thread ? READ_ONCE(thread->cpu) : MU_ANY_CPU;
}

static void mu_thread_free(struct mu_thread *thread)
{
	/* On a busy machine, a SCHED_IDLE task could take seconds to exit. */
	sched_set_normal(thread->task, 0);
	kthread_stop(thread->task);
	kfree(thread);
}

/* Starts the device's thread, unless it is running already. */
int mu_thread_create(struct mu_dev *dev)
{
	static const struct sched_attr idle = { .sched_policy = SCHED_IDLE };
	struct mu_thread *thread;
	int err;

	ASSERT_RTNL();
	if (dev->thread)
		return 0;
	thread = kzalloc(sizeof(*thread), GFP_KERNEL);
	if (!thread)
		return -ENOMEM;

	thread->dev = dev;
	thread->cpu = MU_ANY_CPU;
	mutex_init(&thread->cpu_lock);
	thread->task = kthread_run(mu_thread_main, thread, "mu_engine/%s", dev->ibdev.name);
	if (IS_ERR(thread->task)) {
		err = PTR_ERR(thread->task);
		kfree(thread);
		return err;
	}

	err = sched_setattr_nocheck(thread->task, &idle) ?:
	      cpuhp_state_add_instance_nocalls(mu_thread_hotplug, &thread->hotplug);
	if (err) {
		mu_thread_free(thread);
		return err;
	}
	/* Pairs with the acquire in mu_thread_of(). */
	smp_store_release(&dev->thread, thread);
	return 0;
}

/* The device must have no QP left. */
void mu_thread_destroy(struct mu_dev *dev)
{
	if (!dev->thread)
		return;
	cpuhp_state_remove_instance_nocalls(mu_thread_hotplug, &dev->thread->hotplug);
	mu_thread_free(dev->thread);
}

/* Pins the thread again: the scheduler drops a task's affinity when its only CPU goes offline. */
static int mu_thread_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct mu_thread *thread = container_of(node, struct mu_thread, hotplug);

	mutex_lock(&thread->cpu_lock);
	if (thread->cpu == cpu)
		set_cpus_allowed_ptr(thread->task, cpumask_of(cpu));
	mutex_unlock(&thread->cpu_lock);
	return 0;
}

int __init mu_threads_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "rdma_mu:online",
					    mu_thread_cpu_online, NULL);

	mu_thread_hotplug = state;
	return min(state, 0);
}

void mu_threads_exit(void)
{
	cpuhp_remove_multi_state(mu_thread_hotplug);
}
