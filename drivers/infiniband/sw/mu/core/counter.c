// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "core/counter.h"

/* It has its mapping. */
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

/* Whoever has set a threshold is on the queue already, and will set it again. */
void mu_counter_wake(struct mu_counter *counter)
{
	atomic64_set(&counter->wake_at, U64_MAX);
	wake_up_all(&counter->wait);
}

void mu_counter_fail(struct mu_counter *counter)
{
	if (!counter)
		return;

	/* After the bytes that did move; pairs with the acquire in mu_counter_check(). */
	atomic64_inc_return_release(counter->failures);
	if (wq_has_sleeper(&counter->wait))
		mu_counter_wake(counter);
}

/* Asks to be woken at the threshold. Return: -EAGAIN if that is still to come. */
static int mu_counter_check(struct mu_counter *counter, const struct mu_counter_wait *until)
{
	s64 wake_at = atomic64_read(&counter->wake_at);
	u64 failures;

	while (until->bytes < (u64)wake_at &&
	       !atomic64_try_cmpxchg(&counter->wake_at, &wake_at, until->bytes))
		;
	/* Threshold before count; pairs with the addition in mu_counter_add(). */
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

/* Makes a deadline of @until's time-out. Return: -ERESTARTNOHAND after a signal. */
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

/* It is out of its table. Sends the sleepers away, and waits until they have gone. */
void mu_counter_stop(struct mu_counter *counter)
{
	WRITE_ONCE(counter->stopped, true);
	wake_up_all(&counter->wait);
	mu_counter_put(counter);
	wait_for_completion(&counter->unused);
}
