// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The lifetime of served communicators. A communicator gets its group at its first
 * collective. An MPI attribute records the group, or that the communicator is left to MPI,
 * and its delete callback ends the group when the communicator is freed.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "form.h"
#include "served.h"

struct mu_served mu_served[MU_MAX_SERVED];

static pthread_once_t mu_once = PTHREAD_ONCE_INIT;
static int mu_keyval = MPI_KEYVAL_INVALID;
static bool mu_verbose;
static bool mu_finalizing;

/* The communicators that this thread is freeing, innermost first. */
static __thread const struct mu_freeing {
	MPI_Comm comm;
	const struct mu_freeing *outer;
} *mu_freeing;

static int mu_idle_query(void *state __attribute__((unused)), MPI_Status *status)
{
	PMPI_Status_set_cancelled(status, 0);
	return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int mu_idle_free(void *state __attribute__((unused)))
{
	return MPI_SUCCESS;
}

static int mu_idle_cancel(void *state __attribute__((unused)), int done __attribute__((unused)))
{
	return MPI_SUCCESS;
}

static void mu_served_progress(void *arg)
{
	struct mu_served *served = arg;
	int done;

	PMPI_Test(&served->idle, &done, MPI_STATUS_IGNORE);
}

static struct mu_served *mu_served_take(void)
{
	for (struct mu_served *served = mu_served; served < mu_served + MU_MAX_SERVED; served++) {
		/* Pairs with the release in mu_served_give_back(). */
		if (__atomic_exchange_n(&served->taken, true, __ATOMIC_ACQUIRE))
			continue;
		PMPI_Grequest_start(mu_idle_query, mu_idle_free, mu_idle_cancel, NULL,
				    &served->idle);
		served->barriers = 0;
		served->broadcasts = 0;
		return served;
	}
	return NULL;
}

static void mu_served_give_back(struct mu_served *served)
{
	PMPI_Grequest_complete(served->idle);
	PMPI_Wait(&served->idle, MPI_STATUS_IGNORE);
	/* Pairs with the acquire in mu_served_take(). */
	__atomic_store_n(&served->taken, false, __ATOMIC_RELEASE);
}

static void mu_served_destroy(struct mu_served *served)
{
	if (mu_verbose && !served->rank)
		fprintf(stderr, "libmudv-mpi: %d ranks: served %lu barriers and %lu broadcasts\n",
			served->size, served->barriers, served->broadcasts);

	__atomic_store_n(&served->comm, 0, __ATOMIC_RELAXED);
	mudv_group_leave(served->group);
	mu_served_give_back(served);
}

static int mu_comm_freed(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
			 void *served, void *extra __attribute__((unused)))
{
	if (served && !mu_finalizing)
		mu_served_destroy(served);
	return MPI_SUCCESS;
}

static void mu_served_stop(void)
{
	mu_finalizing = true;
	for (int i = 0; i < MU_MAX_SERVED; i++)
		if (mu_served[i].comm)
			mu_served_destroy(&mu_served[i]);
}

/* Fortran's MPI_Finalize bypasses ours, but any MPI_Finalize first frees MPI_COMM_SELF. */
static int mu_self_freed(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
			 void *value __attribute__((unused)), void *extra __attribute__((unused)))
{
	mu_served_stop();
	return MPI_SUCCESS;
}

/*
 * The delete callbacks of the program's own attributes may call collectives. Our attribute
 * may be deleted before those on one rank and after them on another. So the groups end
 * first, and all such collectives go to MPI.
 */
MU_EXPORT int MPI_Finalize(void)
{
	mu_served_stop();
	return PMPI_Finalize();
}

static int mu_served_free(MPI_Comm *comm, int (*call)(MPI_Comm *comm))
{
	struct mu_freeing freeing = { comm ? *comm : MPI_COMM_NULL, mu_freeing };
	int code;

	if (freeing.comm != MPI_COMM_WORLD && mu_served_known(freeing.comm))
		PMPI_Comm_delete_attr(freeing.comm, mu_keyval);
	mu_freeing = &freeing;
	code = call(comm);
	mu_freeing = freeing.outer;
	return code;
}

MU_EXPORT int MPI_Comm_free(MPI_Comm *comm)
{
	return mu_served_free(comm, PMPI_Comm_free);
}

MU_EXPORT int MPI_Comm_disconnect(MPI_Comm *comm)
{
	return mu_served_free(comm, PMPI_Comm_disconnect);
}

static void mu_served_init(void)
{
	const char *verbose = getenv("MUDV_MPI_VERBOSE");
	int self;

	mu_verbose = verbose && *verbose && strcmp(verbose, "0") != 0;
	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, mu_comm_freed, &mu_keyval, NULL);
	PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, mu_self_freed, &self, NULL);
	PMPI_Comm_set_attr(MPI_COMM_SELF, self, NULL);
}

static struct mu_served *mu_served_create(MPI_Comm comm, int rank, int size)
{
	struct mu_served *served = mu_served_take();
	struct mudv_group_attr attr = {
		.rank = rank,
		.size = size,
		.progress = mu_served_progress,
		.progress_arg = served,
	};
	const char *why;
	struct mudv_group *group = mu_form_group(comm, attr, served, &why);

	if (!group || !served) {
		if (mu_verbose && !rank)
			fprintf(stderr, "libmudv-mpi: %d ranks: left to MPI: %s\n", size, why);
		if (served)
			mu_served_give_back(served);
		return NULL;
	}

	served->group = group;
	served->rank = rank;
	served->size = size;
	/* Pairs with the acquire in mu_served_find(). */
	__atomic_store_n(&served->comm, comm, __ATOMIC_RELEASE);
	return served;
}

struct mu_served *mu_served_look_up(MPI_Comm comm)
{
	int started, finished, known, inter, rank, size;
	struct mu_served *served;

	PMPI_Initialized(&started);
	PMPI_Finalized(&finished);
	if (!comm || comm == MPI_COMM_NULL || !started || finished || mu_finalizing)
		return NULL;

	for (const struct mu_freeing *freeing = mu_freeing; freeing; freeing = freeing->outer)
		if (freeing->comm == comm)
			return NULL;

	pthread_once(&mu_once, mu_served_init);
	if (PMPI_Comm_get_attr(comm, mu_keyval, &served, &known) != MPI_SUCCESS)
		return NULL;
	if (known)
		return served;

	PMPI_Comm_test_inter(comm, &inter);
	PMPI_Comm_rank(comm, &rank);
	PMPI_Comm_size(comm, &size);
	served = inter || size == 1 ? NULL : mu_served_create(comm, rank, size);
	PMPI_Comm_set_attr(comm, mu_keyval, served);
	return served;
}
