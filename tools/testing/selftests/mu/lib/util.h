/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Small things that every test needs. */
#ifndef MU_TEST_UTIL_H
#define MU_TEST_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "../../../lib/clock.h"

#define KIB	1024UL
#define MIB	(1024 * KIB)

/* MU_TEST_SLOWNESS: how many times slower than a stock kernel this one is. */
extern int slowness;

/* How long anything that must happen may take, on a slow and busy machine. */
#define TIMEOUT_S	(20 * slowness)

#define REQUIRE(condition) \
	((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

/* Waits until @condition holds, and ends the test if that takes too long. */
#define AWAIT(condition) do {					\
		double deadline_ = seconds() + TIMEOUT_S;	\
								\
		while (!(condition)) {				\
			REQUIRE(seconds() < deadline_);		\
			usleep(1000);				\
		}						\
	} while (0)

__attribute__((noreturn)) void give_up(const char *file, int line, const char *what);

/*
 * Returns @count. With MU_TEST_BRIEF it returns a twentieth of that, or on the wire a
 * hundredth, and reports the rest as skipped.
 */
uint32_t repeats(uint32_t count);
/* Gives the calling thread a sequence of its own, one of 256. */
void random_stream(uint64_t number);
uint64_t random64(void);
uint64_t random_below(uint64_t limit);
void fill_random(void *buf, size_t size);
bool all_equal(const void *buf, size_t size, uint8_t value);

/* Pins the caller to one CPU, so that two threads that spin do not take turns on it. */
void pin(int cpu);
__attribute__((format(printf, 1, 2))) int shell(const char *format, ...);
/* Returns the number after @label in a file, or with an empty label the first number. */
long long read_number(const char *path, const char *label);

#endif /* MU_TEST_UTIL_H */
