/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The guard is an RCU-like mechanism that keeps alive the objects that the data path looks up.
 *
 * The data path runs in short read-side sections with softirqs off. It looks up QPs, keys and GIDs
 * inside a section, and keeps no such pointer afterwards. To free an object, unpublish it and call
 * mu_guard_sync(), which waits on a seqcount-like counter for each CPU.
 *
 * RCU's grace periods take milliseconds, and MPI libraries deregister memory in the middle of a
 * transfer. The guard costs the reader a barrier, and the writer waits only for running sections.
 *
 * On PREEMPT_RT a section can be preempted, and turning softirqs off does not keep other tasks off
 * the CPU. There a section also holds a per-CPU lock.
 */
#ifndef MU_CORE_GUARD_H
#define MU_CORE_GUARD_H

#include <linux/bottom_half.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

struct mu_guard {
	unsigned long count;	/* odd inside a section; sections do not nest */
	/* On PREEMPT_RT, guards @count and @holder. Only QP 1's posting lock is taken before it. */
	spinlock_t lock;
	struct task_struct *holder;
};

DECLARE_PER_CPU(struct mu_guard, mu_guards);

/* The caller must not be able to migrate to another CPU. */
static inline void __mu_guard_enter(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		spin_lock(this_cpu_ptr(&mu_guards.lock));
		this_cpu_write(mu_guards.holder, current);
	}
	raw_cpu_inc(mu_guards.count);
	/* Store the count before any lookup. Pairs with the barrier in mu_guard_sync(). */
	smp_mb();
}

static inline void __mu_guard_exit(void)
{
	struct mu_guard *guard = this_cpu_ptr(&mu_guards);

	/* Pairs with the acquiring loads in mu_guard_sync(). */
	smp_store_release(&guard->count, guard->count + 1);
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		WRITE_ONCE(guard->holder, NULL);
		spin_unlock(&guard->lock);
	}
}

static inline void mu_guard_enter(void)
{
	local_bh_disable();
	__mu_guard_enter();
}

static inline void mu_guard_exit(void)
{
	__mu_guard_exit();
	local_bh_enable();
}

static inline bool mu_guard_held(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return this_cpu_read(mu_guards.holder) == current;
	return raw_cpu_read(mu_guards.count) & 1;
}

/*
 * Enters a section for a caller that may have interrupts off, hold other locks, or be in a section
 * already. Return: whether it was in one. Pass that to mu_guard_exit_any().
 */
static inline bool mu_guard_enter_any(unsigned long *flags)
{
	bool nested;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_disable();
	else
		local_irq_save(*flags);
	nested = mu_guard_held();
	if (!nested)
		__mu_guard_enter();
	return nested;
}

static inline void mu_guard_exit_any(bool nested, const unsigned long *flags)
{
	if (!nested)
		__mu_guard_exit();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_enable();
	else
		local_irq_restore(*flags);
}

void mu_guard_sync(void);

#endif /* MU_CORE_GUARD_H */
