// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The writer's side of the guard, which is the counterpart of synchronize_rcu(). */
#include <linux/cpumask.h>

#include "core/guard.h"

DEFINE_PER_CPU(struct mu_guard, mu_guards) = { .lock = __SPIN_LOCK_UNLOCKED(mu_guards.lock) };

/* Waits for every section that could still see what the caller unpublished. */
void mu_guard_sync(void)
{
	int cpu;

	might_sleep();
	/* Unpublish before loading the counts. Pairs with the barrier in __mu_guard_enter(). */
	smp_mb();
	for_each_possible_cpu(cpu) {
		struct mu_guard *guard = per_cpu_ptr(&mu_guards, cpu);
		/* Pairs with the release in __mu_guard_exit(). */
		unsigned long seen = smp_load_acquire(&guard->count);

		if (!(seen & 1))
			continue;
		/* The caller may have preempted the section. Blocking lends it our priority. */
		if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
			spin_lock_bh(&guard->lock);
			spin_unlock_bh(&guard->lock);
			continue;
		}
		/* Pairs with the release in __mu_guard_exit(). */
		while (smp_load_acquire(&guard->count) == seen) {
			cond_resched();
			cpu_relax();
		}
	}
}
