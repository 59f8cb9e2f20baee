// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times a cache line transfer, a system call and a copy between processes, which bound what
 * any RDMA driver can do on this machine. See sample.sh for the output.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "pingpong.h"

#define COPY_SIZE	(1 << 20)
#define COPIES		1500
#define ROUNDS		200000

static double system_call_us(void)
{
	double start = seconds();

	for (int i = 0; i < ROUNDS; i++)
		syscall(SYS_getppid);
	return (seconds() - start) * 1e6 / ROUNDS;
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
	memset(buffer, 1, COPY_SIZE);
	line_pong(word, ROUNDS);
	/* The peer sleeps during the copies, like perftest's server. */
	pause();
}

int main(void)
{
	unsigned int *word = shared(sizeof(*word));
	char *buffer = aligned_alloc(getpagesize(), COPY_SIZE);
	pid_t peer;

	if (!buffer)
		err(1, "out of memory");

	peer = fork_pinned();
	if (!peer)
		peer_main(word, buffer);

	printf("machine cache_line %.3f\n", line_ping(word, ROUNDS));
	printf("machine system_call %.3f\n", system_call_us());
	printf("machine copy %.0f\n", copy_mib_per_second(peer, buffer));

	kill(peer, SIGKILL);
	waitpid(peer, NULL, 0);
	free(buffer);
	return 0;
}
