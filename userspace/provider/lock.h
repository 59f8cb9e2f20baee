/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A spinlock for the few instructions of a post or a poll. It yields the CPU after a while. */
#ifndef MU_LOCK_H
#define MU_LOCK_H

#include <sched.h>
#include <stdbool.h>

#define MU_LOCK_SPINS 200

struct mu_lock {
	bool held;
	bool single_thread;	/* the program has promised to use one thread */
};

static __attribute__((noinline, cold, unused)) void mu_lock_slow(struct mu_lock *lock)
{
	unsigned int spins = 0;

	do {
		/* The holder may have been preempted, perhaps by this thread. */
		while (__atomic_load_n(&lock->held, __ATOMIC_RELAXED))
			if (++spins > MU_LOCK_SPINS)
				sched_yield();
	} while (__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE));
}

static inline void mu_lock(struct mu_lock *lock)
{
	if (!lock->single_thread &&
	    __builtin_expect(__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE), 0))
		mu_lock_slow(lock);
}

static inline void mu_unlock(struct mu_lock *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

#endif /* MU_LOCK_H */
