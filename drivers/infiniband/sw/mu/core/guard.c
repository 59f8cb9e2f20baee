// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The writer's side of the guard, which is the counterpart of synchronize_rcu(). */
#include <linux/cpumask.h>

#include "core/guard.h"

/* The most running sections that are noted at a time. */
#define MU_GUARD_BATCH	32

DEFINE_PER_CPU(struct mu_guard, mu_guards) = { .lock = __SPIN_LOCK_UNLOCKED(mu_guards.lock) };

struct mu_section {
	struct mu_guard *guard;
	unsigned long seen;	/* the guard's count while the section ran */
};

static void mu_section_wait(const struct mu_section *section)
{
	struct mu_guard *guard = section->guard;

	/* The caller may have preempted the section. Blocking lends it our priority. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		spin_lock_bh(&guard->lock);
		spin_unlock_bh(&guard->lock);
		return;
	}
	/* Pairs with the release in __mu_guard_exit(). */
	while (smp_load_acquire(&guard->count) == section->seen) {
		cond_resched();
		cpu_relax();
	}
}

static void mu_sections_wait(const struct mu_section *sections, unsigned int count)
{
	while (count)
		mu_section_wait(&sections[--count]);
}

/*
 * Waits for every section that could still see what the caller unpublished. It notes the sections
 * of many CPUs before it waits for any, so that it does not also wait for those that follow them.
 */
void mu_guard_sync(void)
{
	struct mu_section running[MU_GUARD_BATCH];
	unsigned int count = 0, cpu;

	might_sleep();
	/* Unpublish before loading the counts. Pairs with the barrier in __mu_guard_enter(). */
	smp_mb();
	for_each_possible_cpu(cpu) {
		running[count].guard = per_cpu_ptr(&mu_guards, cpu);
		/* Pairs with the release in __mu_guard_exit(). */
		running[count].seen = smp_load_acquire(&running[count].guard->count);
		count += running[count].seen & 1;
		if (count == MU_GUARD_BATCH) {
			mu_sections_wait(running, count);
			count = 0;
		}
	}
	mu_sections_wait(running, count);
}
