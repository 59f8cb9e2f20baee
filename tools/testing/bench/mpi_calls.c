// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: mpi_calls SUBJECT
 *
 * Every rank sends 8 bytes to every other, again and again. This counts the ranks' system calls
 * for each message, and those that are ioctls. See sample.sh for the output.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WARM_UP	200
#define ROUNDS	2000
#define RANKS	64

static int rank, ranks;

/* Returns a descriptor that counts the calling thread's hits of a tracepoint. */
static int count_event(const char *name)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	char text[128];
	FILE *file;
	int fd;

	snprintf(text, sizeof(text), "/sys/kernel/tracing/events/%s/id", name);
	file = fopen(text, "r");
	if (!file || !fgets(text, sizeof(text), file))
		err(1, "cannot find the tracepoint %s", name);
	fclose(file);
	attr.config = strtoull(text, NULL, 10);
	fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "cannot count %s", name);
	return fd;
}

static void exchange(int rounds)
{
	MPI_Request requests[2 * RANKS];
	uint64_t got[RANKS];

	for (uint64_t round = 0; round < (uint64_t)rounds; round++) {
		for (int i = 1; i < ranks; i++)
			MPI_Irecv(&got[i], 1, MPI_UINT64_T, (rank + i) % ranks, 0, MPI_COMM_WORLD,
				  &requests[i - 1]);
		for (int i = 1; i < ranks; i++)
			MPI_Isend(&round, 1, MPI_UINT64_T, (rank + i) % ranks, 0, MPI_COMM_WORLD,
				  &requests[ranks + i - 2]);
		/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it ignores the count. */
		MPI_Waitall(2 * (ranks - 1), requests, MPI_STATUSES_IGNORE);
		for (int i = 1; i < ranks; i++)
			if (got[i] != round)
				errx(1, "a message was lost or damaged");
	}
}

int main(int argc, char **argv)
{
	uint64_t own[2], all[2];
	double start, messages;
	int events[2];

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (argc != 2 || ranks < 2 || ranks > RANKS)
		errx(2, "usage: mpi_calls SUBJECT, on 2 to %d ranks", RANKS);

	exchange(WARM_UP);
	events[0] = count_event("raw_syscalls/sys_enter");
	events[1] = count_event("syscalls/sys_enter_ioctl");
	start = MPI_Wtime();
	exchange(ROUNDS);
	for (int i = 0; i < 2; i++)
		if (read(events[i], &own[i], sizeof(own[i])) != sizeof(own[i]))
			err(1, "cannot read a count");

	MPI_Reduce(own, all, 2, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
	messages = (double)ROUNDS * ranks * (ranks - 1);
	if (!rank)
		printf("%s all_calls %.4f\n%s all_ioctls %.4f\n%s all_round %.1f\n",
		       argv[1], (double)all[0] / messages, argv[1], (double)all[1] / messages,
		       argv[1], (MPI_Wtime() - start) * 1e6 / ROUNDS);
	return MPI_Finalize();
}
