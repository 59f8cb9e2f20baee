/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Helpers for a ping-pong between two processes that spin on separate CPUs. */
#ifndef MU_BENCH_PINGPONG_H
#define MU_BENCH_PINGPONG_H

#include <err.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../lib/clock.h"

static inline void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %d", cpu);
}

static inline void *shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "out of memory");
	return memory;
}

/* Both processes return: the child, with 0, on CPU 0, and the parent on CPU 1. */
static inline pid_t fork_pinned(void)
{
	pid_t peer;

	pin(0);
	pin(1);
	peer = fork();
	if (peer < 0)
		err(1, "fork");
	if (!peer)
		pin(0);
	return peer;
}

static inline void await(const unsigned int *word, unsigned int value)
{
	while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
		;
}

/* Returns the microseconds that one cache line takes, one way. */
static inline double line_ping(unsigned int *word, unsigned int rounds)
{
	double start;

	await(word, 1);
	start = seconds();
	for (unsigned int i = 1; i <= rounds; i++) {
		__atomic_store_n(word, 2 * i, __ATOMIC_RELEASE);
		await(word, 2 * i + 1);
	}
	return (seconds() - start) * 1e6 / rounds / 2;
}

static inline void line_pong(unsigned int *word, unsigned int rounds)
{
	for (unsigned int i = 0; i <= rounds; i++) {
		await(word, 2 * i);
		__atomic_store_n(word, 2 * i + 1, __ATOMIC_RELEASE);
	}
}

#endif /* MU_BENCH_PINGPONG_H */
