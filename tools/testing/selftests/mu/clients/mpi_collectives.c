// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Barriers and broadcasts of every kind, for libmudv-mpi. Rank 0 prints "passed". */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "util.h"

#define MOST	(1 * MIB)
#define COMMS	34

static uint8_t expected[MOST], buf[MOST];
static int rank, ranks;

/* Each rank makes the same random choices. */
static void broadcast(MPI_Comm comm, int root, int length)
{
	int own;

	MPI_Comm_rank(comm, &own);
	fill_random(expected, length);
	memset(buf, 0, length);
	if (own == root)
		memcpy(buf, expected, length);
	MPI_Bcast(buf, length, MPI_BYTE, root, comm);
	REQUIRE(!memcmp(buf, expected, length));
}

/* Types need only have the same elements. */
static void unlike_types(void)
{
	struct { double value; int index; } pairs[3] = {};
	int ints[200], odd = rank % 2;
	MPI_Datatype sparse;

	MPI_Type_vector(100, 1, 2, MPI_INT, &sparse);
	MPI_Type_commit(&sparse);
	for (int root = 0; root < 2; root++) {
		memset(ints, 0, sizeof(ints));
		for (int i = 0; i < 100 && rank == root; i++)
			ints[i << odd] = i + 1;
		MPI_Bcast(ints, odd ? 1 : 100, odd ? sparse : MPI_INT, root, MPI_COMM_WORLD);
		for (int i = 0; i < 100; i++)
			REQUIRE(ints[i << odd] == i + 1 && !ints[odd ? 2 * i + 1 : 100 + i]);
	}
	MPI_Type_free(&sparse);

	/* This datatype is predefined, and has a gap. */
	pairs[2].index = rank ? 0 : 7;
	MPI_Bcast(pairs, 3, MPI_DOUBLE_INT, 0, MPI_COMM_WORLD);
	REQUIRE(pairs[2].index == 7);
}

/* Rank 1 cannot come to the collective until rank 0, which is in it, has answered. */
static void needs_progress(void)
{
	for (int step = 0; step < 2; step++) {
		MPI_Request request = MPI_REQUEST_NULL;

		if (rank == 0)
			MPI_Irecv(buf, MOST, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
		MPI_Barrier(MPI_COMM_WORLD);
		if (rank == 1)
			MPI_Ssend(buf, MOST, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
		if (step)
			MPI_Bcast(&step, 1, MPI_INT, 1, MPI_COMM_WORLD);
		else
			MPI_Barrier(MPI_COMM_WORLD);
		if (rank == 0)
			MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
}

static void other_communicators(int count)
{
	MPI_Comm comms[COMMS], half, inter;
	int value = rank ? 0 : 9;

	for (int i = 0; i < count; i++) {
		MPI_Comm_split(MPI_COMM_WORLD, 0, i % 2 ? rank : -rank, &comms[i]);
		broadcast(comms[i], i % ranks, 100);
	}
	for (int i = 0; i < count; i++)
		MPI_Comm_free(&comms[i]);

	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	broadcast(half, 0, 100);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 0, &inter);
	MPI_Bcast(&value, 1, MPI_INT, rank % 2 ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, inter);
	REQUIRE(!(rank % 2) || value == 9);
	MPI_Barrier(inter);
	MPI_Comm_free(&inter);
}

static int collect(MPI_Comm comm, int key, void *value, void *extra)
{
	(void)key, (void)value, (void)extra;
	broadcast(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm, 0, 100);
	return MPI_SUCCESS;
}

/* Libraries clean up like this. The next communicator is likely to get the same handle. */
static void collectives_while_freeing(int key)
{
	for (int i = 0; i < 2; i++) {
		MPI_Comm comm;

		MPI_Comm_split(MPI_COMM_WORLD, 0, i ? rank : -rank, &comm);
		if (rank)
			MPI_Comm_set_attr(comm, key, NULL);
		broadcast(comm, 0, 100);
		if (!rank)
			MPI_Comm_set_attr(comm, key, NULL);
		MPI_Comm_free(&comm);
	}
}

/* One rank's mistake must neither hang the others nor give it their data later. */
static void failure(void)
{
	MPI_Datatype uncommitted;
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
	REQUIRE(MPI_Bcast(buf, rank ? 2 : 1, rank ? MPI_INT : uncommitted, 0, comm) != MPI_SUCCESS);
	REQUIRE(MPI_Barrier(comm) != MPI_SUCCESS);
	MPI_Comm_free(&comm);
}

static void mistakes(void)
{
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	REQUIRE(MPI_Bcast(buf, 1, MPI_BYTE, ranks, MPI_COMM_WORLD) == MPI_ERR_ROOT);
	REQUIRE(MPI_Bcast(buf, -1, MPI_BYTE, 0, MPI_COMM_WORLD) == MPI_ERR_COUNT);
	REQUIRE(MPI_Bcast(buf, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD) == MPI_ERR_TYPE);
	REQUIRE(MPI_Barrier(MPI_COMM_NULL) == MPI_ERR_COMM);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Given any argument, the program has more communicators at once than can have groups. */
int main(int argc, char **argv)
{
	int key;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	/* When MPI_Finalize() deletes this key depends on whether a collective came before it. */
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, collect, &key, NULL);
	if (rank)
		MPI_Barrier(MPI_COMM_SELF);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);

	for (int root = 0; root < ranks; root++) {
		broadcast(MPI_COMM_WORLD, root, (int)random_below(MOST >> random_below(20)));
		MPI_Barrier(MPI_COMM_WORLD);
	}
	broadcast(MPI_COMM_WORLD, 1, 0);
	broadcast(MPI_COMM_WORLD, 1, MOST);
	unlike_types();
	needs_progress();
	other_communicators(argc > 1 ? COMMS : 2);
	collectives_while_freeing(key);
	failure();
	mistakes();

	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("passed with %d ranks\n", ranks);
	return MPI_Finalize();
}
