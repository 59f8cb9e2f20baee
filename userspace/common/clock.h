/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The monotonic clock, in nanoseconds. */
#ifndef MU_COMMON_CLOCK_H
#define MU_COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t mu_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#endif /* MU_COMMON_CLOCK_H */
