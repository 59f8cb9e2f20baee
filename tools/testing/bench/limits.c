// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the machine can do with no RDMA in the way, in the form of "measure". */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/clock.h"

#define COPY_SIZE	(1 << 20)
#define COPIES		1500
#define ROUNDS		200000

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %d", cpu);
}

static void await(const unsigned int *word, unsigned int value)
{
	while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value)
		;
}

static double system_call_us(void)
{
	double start = seconds();

	for (int i = 0; i < ROUNDS; i++)
		syscall(SYS_getppid);
	return (seconds() - start) * 1e6 / ROUNDS;
}

static double cache_line_us(unsigned int *word)
{
	double start;

	await(word, 1);
	start = seconds();
	for (unsigned int i = 1; i <= ROUNDS; i++) {
		__atomic_store_n(word, 2 * i, __ATOMIC_RELEASE);
		await(word, 2 * i + 1);
	}
	return (seconds() - start) * 1e6 / ROUNDS / 2;
}

static double copy_mib_per_second(pid_t peer, char *buffer)
{
	struct iovec iov = { .iov_base = buffer, .iov_len = COPY_SIZE };
	double start;

	memset(buffer, 2, COPY_SIZE);
	start = seconds();
	for (int i = 0; i < COPIES; i++)
		if (process_vm_readv(peer, &iov, 1, &iov, 1, 0) != COPY_SIZE)
			err(1, "process_vm_readv");
	return COPIES * (double)COPY_SIZE / (1 << 20) / (seconds() - start);
}

static void peer_main(unsigned int *word, char *buffer)
{
	pin(0);
	memset(buffer, 1, COPY_SIZE);
	for (unsigned int i = 0; i <= ROUNDS; i++) {
		await(word, 2 * i);
		__atomic_store_n(word, 2 * i + 1, __ATOMIC_RELEASE);
	}
	/* Asleep during the copies, like perftest's server. */
	pause();
}

int main(void)
{
	unsigned int *word = mmap(NULL, sizeof(*word), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *buffer = aligned_alloc(getpagesize(), COPY_SIZE);
	pid_t peer;

	if (word == MAP_FAILED || !buffer)
		err(1, "out of memory");

	pin(1);
	peer = fork();
	if (peer < 0)
		err(1, "fork");
	if (!peer)
		peer_main(word, buffer);

	printf("machine cache_line %.3f\n", cache_line_us(word));
	printf("machine system_call %.3f\n", system_call_us());
	printf("machine copy %.0f\n", copy_mib_per_second(peer, buffer));

	kill(peer, SIGKILL);
	waitpid(peer, NULL, 0);
	free(buffer);
	return 0;
}
