// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The state that a process's monitors share, and its lock. */
#include "monitor.h"
#include "tools.h"

struct mu_monitors mu_monitors;
__thread unsigned int mu_guard_depth;

/* A child of fork() calls this too, and so forgets its parent's monitors. */
void mu_monitors_init(void)
{
	mu_monitors = (struct mu_monitors){ .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
	TAILQ_INIT(&mu_monitors.holding);
}

/* The monitor reads buffers and stacks whatever they hold, which valgrind must not report. */
struct mu_guard mu_guard_enter(void)
{
	struct mu_guard guard = { .saved_errno = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
	mu_guard_depth++;
	pthread_mutex_lock(&mu_monitors.lock);
	VALGRIND_DISABLE_ERROR_REPORTING;
	return guard;
}

void mu_guard_leave(const struct mu_guard *guard)
{
	VALGRIND_ENABLE_ERROR_REPORTING;
	pthread_mutex_unlock(&mu_monitors.lock);
	mu_guard_depth--;
	pthread_setcancelstate(guard->cancel_state, NULL);
	errno = guard->saved_errno;
}

/* Knuth's 64-bit linear congruential generator. It leaves the program's own random() alone. */
uint32_t mu_random(struct mu_monitor *monitor, uint32_t below)
{
	monitor->random = monitor->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (monitor->random >> 32) * below >> 32;
}
