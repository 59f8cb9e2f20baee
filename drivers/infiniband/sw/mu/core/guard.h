/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The guard keeps the objects that the data path looks up alive.
 *
 * The data path runs in short sections with softirqs off. It finds QPs, keys
 * and GIDs inside a section and uses no such pointer after it. To free one,
 * unpublish it and call mu_guard_sync().
 *
 * RCU would do, but its grace periods take milliseconds, and MPI libraries
 * deregister memory in the middle of a transfer. This costs the reader a
 * barrier, and the writer only the sections that are running.
 */
#ifndef MU_CORE_GUARD_H
#define MU_CORE_GUARD_H

#include <linux/bottom_half.h>
#include <linux/percpu.h>

/* Odd inside a section. Sections do not nest. */
DECLARE_PER_CPU(unsigned long, mu_guard_count);

/* These two are for a caller that has interrupts off, and so cannot turn softirqs on again. */
static inline void __mu_guard_enter(void)
{
	__this_cpu_inc(mu_guard_count);
	/* Count before look-ups; pairs with the barrier in mu_guard_sync(). */
	smp_mb();
}

static inline void __mu_guard_exit(void)
{
	unsigned long *count = this_cpu_ptr(&mu_guard_count);

	/* Pairs with the acquiring loads in mu_guard_sync(). */
	smp_store_release(count, *count + 1);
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
	return raw_cpu_read(mu_guard_count) & 1;
}

void mu_guard_sync(void);

#endif /* MU_CORE_GUARD_H */
