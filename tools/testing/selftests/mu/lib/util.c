// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Seeded random numbers, the settings from the environment, and other small helpers. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "util.h"

int slowness = 1;
static uint64_t seed = 1;
static __thread uint64_t draws;

static __attribute__((constructor)) void read_environment(void)
{
	const char *text = getenv("MU_TEST_SEED");

	if (text)
		seed = strtoull(text, NULL, 0);
	text = getenv("MU_TEST_SLOWNESS");
	if (text)
		slowness = (int)strtol(text, NULL, 0);
}

/* The harness times each test with alarm(), and has no other way to be given longer. */
unsigned int alarm(unsigned int seconds)
{
	struct itimerval timer = { .it_value.tv_sec = (time_t)seconds * slowness };

	REQUIRE(!setitimer(ITIMER_REAL, &timer, NULL));
	return 0;
}

void give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: failed: %s (errno: %s; seed %llu)\n", file, line, what,
		strerror(errno), (unsigned long long)seed);
	_exit(1);
}

uint32_t repeats(uint32_t count)
{
	/* On the wire, each round waits for a delayed rail. */
	uint32_t divisor = getenv("MU_TEST_WIRE") ? 100 : 20;
	static bool reported;

	if (!getenv("MU_TEST_BRIEF"))
		return count;
	/* Each test has a process of its own, and so reports once. */
	if (!__atomic_exchange_n(&reported, true, __ATOMIC_RELAXED))
		dprintf(STDOUT_FILENO, "# ok - all but 1/%u of the rounds # SKIP short run: too slow\n",
			divisor);
	return count / divisor;
}

void random_stream(uint64_t number)
{
	draws = number << 32;
}

/* Scrambles a counter, so that every seed gives a sequence of its own. */
uint64_t random64(void)
{
	uint64_t x = (seed << 40) + ++draws;

	for (int round = 0; round < 3; round++) {
		x *= 0x9e3779b97f4a7c15;
		x ^= x >> 29;
	}
	return x;
}

uint64_t random_below(uint64_t limit)
{
	return random64() % limit;
}

void fill_random(void *buf, size_t size)
{
	uint64_t word = random64();
	uint8_t *byte = buf;

	for (; size >= sizeof(word); size -= sizeof(word), byte += sizeof(word)) {
		memcpy(byte, &word, sizeof(word));
		word = word * 0x9e3779b97f4a7c15 + (word >> 32) + 1;
	}
	memcpy(byte, &word, size);
}

bool all_equal(const void *buf, size_t size, uint8_t value)
{
	const uint8_t *byte = buf;

	return !size || (*byte == value && !memcmp(byte, byte + 1, size - 1));
}

void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	REQUIRE(!sched_setaffinity(0, sizeof(set), &set));
}

int shell(const char *format, ...)
{
	char command[512];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	return system(command);
}

long long read_number(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256];
	bool found = false;

	REQUIRE(file);
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, label, strlen(label));
	fclose(file);
	REQUIRE(found);
	return strtoll(line + strlen(label), NULL, 0);
}
