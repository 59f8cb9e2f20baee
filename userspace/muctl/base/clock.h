/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Time, in seconds. */
#ifndef MUCTL_CLOCK_H
#define MUCTL_CLOCK_H

#include <errno.h>
#include <time.h>

static inline double clock_seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void clock_sleep(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000L };

	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
}

#endif /* MUCTL_CLOCK_H */
