// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sleeping on a byte counter, and waking the sleepers. */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "core/counter.h"

/* The caller has already set counter->mapping. */
void mu_counter_init(struct mu_counter *counter)
{
	struct mu_counts *counts = counter->mapping->base;

	counter->bytes = (atomic64_t *)&counts->bytes;
	counter->failures = (atomic64_t *)&counts->failures;
	atomic64_set(&counter->wake_at, U64_MAX);
	init_waitqueue_head(&counter->wait);
	refcount_set(&counter->users, 1);
	init_completion(&counter->unused);
}

/* Clearing the threshold is safe: every sleeper that set it is woken here, and sets it again. */
void mu_counter_wake(struct mu_counter *counter)
{
	atomic64_set(&counter->wake_at, U64_MAX);
	wake_up_all(&counter->wait);
}

void mu_counter_fail(struct mu_counter *counter)
{
	if (!counter)
		return;

	/* Count the moved bytes first. Pairs with the acquire in mu_counter_check(). */
	atomic64_inc_return_release(counter->failures);
	if (wq_has_sleeper(&counter->wait))
		mu_counter_wake(counter);
}

/* Lowers the wake-up threshold to @until's. Return: -EAGAIN if the caller must go on waiting. */
static int mu_counter_check(struct mu_counter *counter, const struct mu_counter_wait *until)
{
	s64 wake_at = atomic64_read(&counter->wake_at);
	u64 failures;

	while (until->bytes < (u64)wake_at &&
	       !atomic64_try_cmpxchg(&counter->wake_at, &wake_at, until->bytes))
		;
	/* Store the threshold before loading the count. Pairs with mu_counter_add(). */
	smp_mb();

	/* Pairs with the release in mu_counter_fail(). */
	failures = atomic64_read_acquire(counter->failures);
	/* (S), pairs with (R). */
	if ((u64)atomic64_read_acquire(counter->bytes) >= until->bytes)
		return 0;
	if (failures > until->failures)
		return -ECOMM;
	return READ_ONCE(counter->stopped) ? -EIO : -EAGAIN;
}

/* Turns @until's timeout into a deadline for restarts. Return: -ERESTARTNOHAND after a signal. */
int mu_counter_wait(struct mu_counter *counter, struct mu_counter_wait *until)
{
	ktime_t left = min_t(u64, until->timeout_ns, KTIME_MAX), now = ktime_get();
	int err, slept;

	if (!(until->flags & MU_WAIT_DEADLINE))
		until->timeout_ns = ktime_add_safe(now, left);
	else if (left != KTIME_MAX)
		left = max_t(ktime_t, ktime_sub(left, now), 0);
	until->flags |= MU_WAIT_DEADLINE;

	slept = wait_event_interruptible_hrtimeout(counter->wait,
						   (err = mu_counter_check(counter, until)) !=
						   -EAGAIN, left);
	if (!slept)
		return err;
	return slept == -ETIME ? -ETIMEDOUT : -ERESTARTNOHAND;
}

void mu_counter_put(struct mu_counter *counter)
{
	if (refcount_dec_and_test(&counter->users))
		complete(&counter->unused);
}

/* Wakes the sleepers and waits for them to leave. The counter is already out of its table. */
void mu_counter_stop(struct mu_counter *counter)
{
	WRITE_ONCE(counter->stopped, true);
	wake_up_all(&counter->wait);
	mu_counter_put(counter);
	wait_for_completion(&counter->unused);
}
