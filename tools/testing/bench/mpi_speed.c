// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: mpi_speed SUBJECT
 *
 * Times the barrier and broadcast of a preloaded libmudv-mpi in turns with MPI's own, which
 * are reported as SUBJECT. See sample.sh for the output.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../lib/clock.h"
#include "turns.h"

#define TURNS	31
#define LARGEST	(1024 * 1024)

static char buf[LARGEST] __attribute__((aligned(4096)));
static int rank, ranks;

/* Returns the mean microseconds of a call on the slowest rank. A @size of 0 means a barrier. */
static double take_a_turn(bool ours, int size, bool rotating)
{
	int calls = 20 + 4000000 / (size + 4000);
	double start, us, slowest;

	PMPI_Barrier(MPI_COMM_WORLD);
	start = seconds();
	for (int i = 0; i < calls; i++) {
		if (size)
			(ours ? MPI_Bcast : PMPI_Bcast)(buf, size, MPI_BYTE,
							rotating ? i % ranks : 0, MPI_COMM_WORLD);
		else
			(ours ? MPI_Barrier : PMPI_Barrier)(MPI_COMM_WORLD);
	}
	us = (seconds() - start) * 1e6 / calls;
	PMPI_Allreduce(&us, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return slowest;
}

static void print_times(const char *subject, int size, bool rotating)
{
	double times[2][TURNS];

	for (int turn = 0; turn < 2 * TURNS; turn++)
		times[turn % 2][turn / 2] = take_a_turn(turn % 2, size, rotating);
	for (int ours = 0; ours < 2 && !rank; ours++)
		printf("%s mpi_%s_%d %.3f\n", ours ? "mu" : subject,
		       !size ? "barrier" : rotating ? "rotating" : "stream", size ?: ranks,
		       median(times[ours], TURNS));
}

int main(int argc, char **argv)
{
	static const int sizes[] = { 8, 8192, LARGEST };

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (argc != 2)
		MPI_Abort(MPI_COMM_WORLD, 2);

	memset(buf, 1, sizeof(buf));
	print_times(argv[1], 0, false);
	for (int i = 0; i < 6; i++)
		print_times(argv[1], sizes[i % 3], i < 3);
	return MPI_Finalize();
}
