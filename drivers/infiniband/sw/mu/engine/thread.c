// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The engine thread polls the busy send queues of a whole device, on an otherwise idle CPU. */
#include <linux/cpuhotplug.h>
#include <linux/kthread.h>
#include <linux/rtnetlink.h>
#include <linux/sched/clock.h>
#include <linux/sched/isolation.h>
#include <rdma/mu-netlink.h>
#include <uapi/linux/sched/types.h>

#include "core/guard.h"
#include "engine/thread.h"
#include "engine/watch.h"

/* How long the thread sleeps after it has found no spare CPU. */
#define MU_THREAD_SLEEP_MS	10

struct mu_thread {
	struct mu_dev *dev;
	struct task_struct *task;
	struct hlist_node hotplug;

	/* Guards changes to @cpu, and keeps @cpu in step with the task's affinity. */
	struct mutex cpu_lock;
	u32 cpu;

	/* The QP to poll next, or 0. A doorbell sets the number, and the thread clears it. */
	u32 candidate;

	struct mu_watches watches ____cacheline_aligned_in_smp;
};

static enum cpuhp_state mu_thread_hotplug __ro_after_init;

/* Return: the device's thread, or NULL until a setting has asked for one. */
static struct mu_thread *mu_thread_of(const struct mu_dev *dev)
{
	/* Pairs with the release in mu_thread_create(). */
	return smp_load_acquire(&dev->thread);
}

/* Nominates @qp for polling if its last MU_DOORBELL_SAMPLE doorbells came fast enough. */
void mu_thread_nominate(struct mu_qp *qp)
{
	struct mu_thread *thread = mu_thread_of(qp->dev);
	u64 now = local_clock(), then = READ_ONCE(qp->tx.poll.doorbell_at);

	lockdep_assert(mu_guard_held());
	WRITE_ONCE(qp->tx.poll.doorbell_at, now);
	if (now - then > MU_DOORBELL_SAMPLE * MU_THREAD_BUSY_NS || !thread ||
	    READ_ONCE(thread->candidate))
		return;

	if (!cmpxchg(&thread->candidate, 0, qp->ibqp.qp_num))
		wake_up_process(thread->task);
}

static bool mu_thread_may_spin(const struct mu_thread *thread)
{
	u32 cpu = READ_ONCE(thread->cpu);

	/* A pinned thread must not spin on another CPU while its own is offline. */
	return !mu_cpu_is_wanted() && READ_ONCE(thread->dev->progress) == MU_PROGRESS_AUTO &&
	       (cpu == MU_ANY_CPU || cpu == raw_smp_processor_id());
}

/* Preemption is off, because the doorbells must be back on before another task runs here. */
static void mu_thread_spin(struct mu_thread *thread)
{
	unsigned long began = jiffies;

	mu_watches_start(&thread->watches);
	/* Yield at each tick even if no task wants the CPU, or RCU grace periods would stall. */
	do {
		mu_watches_pass(&thread->watches);
	} while (thread->watches.count && time_before_eq(jiffies, began) &&
		 mu_thread_may_spin(thread));
	mu_watches_stop(&thread->watches);
}

static int mu_thread_main(void *data)
{
	struct mu_thread *thread = data;

	for (;;) {
		/* Set the state first; pairs with the cmpxchg() in mu_thread_nominate(). */
		set_current_state(TASK_INTERRUPTIBLE);
		if (kthread_should_stop())
			break;
		if (thread->watches.count || READ_ONCE(thread->candidate))
			__set_current_state(TASK_RUNNING);
		schedule();
		if (!thread->watches.count && !READ_ONCE(thread->candidate))
			continue;

		if (mu_thread_may_spin(thread)) {
			preempt_disable();
			mu_thread_spin(thread);
			preempt_enable();
		} else {
			/* Clear the candidate last, so that no doorbell wakes the thread. */
			thread->watches.count = 0;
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
	thread->watches.dev = &thread->dev;
	thread->watches.candidate = &thread->candidate;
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
