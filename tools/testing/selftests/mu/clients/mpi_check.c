// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An MPI program that checks every byte that it moves. Rank 0 prints "passed".
 * Given any argument, it leaves out the one-sided operations.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

#define MOST	(1024 * 1024)
#define TAGS	20
#define WORDS	20000

static int rank, ranks, next, previous;
static uint8_t out[MOST], in[MOST];

static uint8_t byte_of(int seed, int i)
{
	return seed * 31 + i + (i >> 8);
}

static void fill(uint8_t *buf, int length, int seed)
{
	for (int i = 0; i < length; i++)
		buf[i] = byte_of(seed, i);
}

static void check(const uint8_t *buf, int length, int seed)
{
	for (int i = 0; i < length; i++)
		REQUIRE(buf[i] == byte_of(seed, i));
}

/* The sizes go from inline, through eager and segmented, to rendezvous. */
static void point_to_point(void)
{
	static const int sizes[] = { 0, 1, 63, 257, 4096, 16385, 131073, MOST };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		MPI_Status status;
		int count;

		fill(out, sizes[i], rank + (int)i);
		MPI_Sendrecv(out, sizes[i], MPI_BYTE, next, 0, in, MOST, MPI_BYTE, previous, 0,
			     MPI_COMM_WORLD, &status);
		MPI_Get_count(&status, MPI_BYTE, &count);
		REQUIRE(count == sizes[i]);
		check(in, count, previous + (int)i);
	}
}

/* All messages arrive before any is expected, and are received in reverse order. */
static void unexpected_tags(void)
{
	const size_t room = MOST / TAGS;
	MPI_Request requests[TAGS];

	for (int tag = 0; tag < TAGS; tag++) {
		fill(out + tag * room, 100 * tag * tag, rank + tag);
		MPI_Isend(out + tag * room, 100 * tag * tag, MPI_BYTE, next, tag, MPI_COMM_WORLD,
			  &requests[tag]);
	}
	MPI_Probe(previous, TAGS - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

	for (int tag = TAGS - 1; tag >= 0; tag--) {
		MPI_Status status;

		MPI_Recv(in, MOST, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &status);
		REQUIRE(status.MPI_SOURCE == previous);
		check(in, 100 * tag * tag, previous + tag);
	}
	MPI_Waitall(TAGS, requests, MPI_STATUSES_IGNORE);
}

static void collectives(void)
{
	static long terms[WORDS], sums[WORDS];
	const int share = 5000;

	for (int count = 1; count <= WORDS; count *= WORDS) {
		for (long i = 0; i < count; i++)
			terms[i] = i * (rank + 1);
		MPI_Allreduce(terms, sums, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		for (long i = 0; i < count; i++)
			REQUIRE(sums[i] == i * ranks * (ranks + 1) / 2);
	}

	fill(in, 200000, rank);
	MPI_Bcast(in, 200000, MPI_BYTE, ranks - 1, MPI_COMM_WORLD);
	check(in, 200000, ranks - 1);

	for (int to = 0; to < ranks; to++)
		fill(out + (size_t)to * share, share, rank * ranks + to);
	MPI_Alltoall(out, share, MPI_BYTE, in, share, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		check(in + (size_t)from * share, share, from * ranks + rank);
}

static void one_sided(void)
{
	static struct { long count; uint8_t data[100000]; } exposed;
	const int size = sizeof(exposed.data);
	long one = 1, old;
	MPI_Win window;

	MPI_Win_create(&exposed, sizeof(exposed), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	fill(out, size, rank);
	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, next, sizeof(long), size, MPI_BYTE, window);
	MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window);
	MPI_Win_fence(0, window);
	check(exposed.data, size, previous);
	MPI_Get(in, size, MPI_BYTE, next, sizeof(long), size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check(in, size, rank);

	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 0, MPI_SUM, window);
	MPI_Win_unlock(0, window);
	REQUIRE(old >= ranks && old < 2L * ranks);
	MPI_Win_free(&window);
	REQUIRE(rank || exposed.count == 2L * ranks);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;

	point_to_point();
	unexpected_tags();
	collectives();
	if (argc == 1)
		one_sided();

	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("passed with %d ranks\n", ranks);
	return MPI_Finalize();
}
