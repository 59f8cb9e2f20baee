// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * MPI_Barrier() and MPI_Bcast() on libmudv's groups. All ranks must make the same choice
 * between the group and MPI, so the choice depends only on arguments that the MPI standard
 * requires to be equal on all ranks.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "served.h"

/* The ranks are out of step. Leaving the group makes every later collective fail on all ranks. */
static void mu_mpi_break(struct mu_served *served)
{
	mudv_group_leave(served->group);
	served->group = NULL;
}

static __attribute__((noinline, cold)) int mu_mpi_fail(struct mu_served *served, int err)
{
	int code = err == EPROTO ? MPI_ERR_TRUNCATE :
		   err == ENOMEM ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;

	fprintf(stderr, "libmudv-mpi: %s\n",
		!served->group ? "an earlier collective has failed" :
		err == EPROTO ? "the ranks disagree on a broadcast's size or root" :
		err == ECONNRESET ? "another rank has failed" : strerror(err));
	mu_mpi_break(served);
	PMPI_Comm_call_errhandler(served->comm, code);
	return code;
}

MU_EXPORT __attribute__((flatten)) int MPI_Barrier(MPI_Comm comm)
{
	struct mu_served *served = mu_served_find(comm);
	int err;

	if (!served)
		return PMPI_Barrier(comm);
	served->barriers++;
	err = mudv_barrier(served->group);
	return err ? mu_mpi_fail(served, err) : MPI_SUCCESS;
}

/* Whether the elements of @type are certain to lie in memory as MPI_Pack() would put them. */
static bool mu_type_is_dense(MPI_Datatype type, MPI_Count size)
{
	int integers, addresses, types, combiner;
	MPI_Count lower, extent;

	PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
	PMPI_Type_get_extent_x(type, &lower, &extent);
	return combiner == MPI_COMBINER_NAMED && !lower && extent == size;
}

/*
 * Broadcasts a type that is not dense. This rank cannot fall back to MPI, because another
 * rank's type may be dense and that rank would use the group.
 */
static int mu_bcast_packed(struct mu_served *served, void *buf, int count, MPI_Datatype type,
			   int bytes, int root)
{
	MPI_Comm comm = served->comm;
	int code = MPI_SUCCESS, position = 0, err;
	void *packed = malloc(bytes);

	if (!packed)
		return mu_mpi_fail(served, ENOMEM);

	if (root == served->rank)
		code = PMPI_Pack(buf, count, type, packed, bytes, &position, comm);
	if (code != MPI_SUCCESS) {
		mu_mpi_break(served);
	} else {
		err = mudv_broadcast(served->group, packed, bytes, root);
		if (err)
			code = mu_mpi_fail(served, err);
		else if (root != served->rank)
			code = PMPI_Unpack(packed, bytes, &position, buf, count, type, comm);
	}
	free(packed);
	return code;
}

MU_EXPORT int MPI_Bcast(void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
	struct mu_served *served = mu_served_find(comm);
	bool dense = true;
	MPI_Count size;
	int err;

	/* Leave invalid arguments to MPI, which reports them best. */
	if (!served || count < 0 || root < 0 || root >= served->size || !type ||
	    type == MPI_DATATYPE_NULL || buf == MPI_IN_PLACE)
		return PMPI_Bcast(buf, count, type, root, comm);

	size = served->type_size;
	if (type != served->type) {
		PMPI_Type_size_x(type, &size);
		dense = mu_type_is_dense(type, size);
		if (dense) {
			served->type = type;
			served->type_size = size;
		}
	}

	/* MPI_Pack() counts bytes in an int. */
	if (size < 0 || size > INT_MAX || size * count > INT_MAX || (dense && !buf && count))
		return PMPI_Bcast(buf, count, type, root, comm);

	served->broadcasts++;
	if (!dense && size * count > 0)
		return mu_bcast_packed(served, buf, count, type, (int)size * count, root);
	err = mudv_broadcast(served->group, buf, size * count, root);
	return err ? mu_mpi_fail(served, err) : MPI_SUCCESS;
}
