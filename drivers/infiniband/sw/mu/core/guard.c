// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/cpumask.h>
#include <linux/sched.h>

#include "core/guard.h"

DEFINE_PER_CPU(unsigned long, mu_guard_count);

/* Waits for every section that could still see what the caller unpublished. */
void mu_guard_sync(void)
{
	int cpu;

	might_sleep();
	/* Unpublish before counts; pairs with the barrier in mu_guard_enter(). */
	smp_mb();
	for_each_possible_cpu(cpu) {
		unsigned long *count = per_cpu_ptr(&mu_guard_count, cpu);
		/* Pairs with the release in mu_guard_exit(). */
		unsigned long seen = smp_load_acquire(count);

		if (!(seen & 1))
			continue;
		/* As above. */
		while (smp_load_acquire(count) == seen) {
			cond_resched();
			cpu_relax();
		}
	}
}
