/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A member's timeout, and the progress function that it calls while it waits. */
#ifndef MUDV_WAIT_PARAMS_H
#define MUDV_WAIT_PARAMS_H

#include "clock.h"

#define MU_NS_PER_US	UINT64_C(1000)
#define MU_NS_PER_MS	(1000 * MU_NS_PER_US)

/* Effectively infinite, yet safe to add to the clock. */
#define MU_NO_TIMEOUT	(UINT64_MAX / 2)

struct mu_wait_params {
	uint64_t timeout_ns;
	void (*progress)(void *arg);
	void *arg;
};

static inline void mu_progress(const struct mu_wait_params *wait)
{
	if (wait->progress)
		wait->progress(wait->arg);
}

static inline void mu_sleep_briefly(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = MU_NS_PER_MS / 2 }, NULL);
}

#endif /* MUDV_WAIT_PARAMS_H */
