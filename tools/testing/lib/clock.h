/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MU_CLOCK_H
#define MU_CLOCK_H

#include <time.h>

static inline double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif /* MU_CLOCK_H */
