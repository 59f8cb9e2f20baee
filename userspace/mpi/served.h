/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The communicators that have a group. */
#ifndef MU_SERVED_H
#define MU_SERVED_H

#include <infiniband/mudv.h>
#include <mpi.h>

#define MU_EXPORT __attribute__((visibility("default")))

/* Each takes memory and files, and a program may have thousands of communicators. */
#define MU_MAX_SERVED 32

/* MPI lets one thread at a time call collectives on a communicator, so this needs no lock. */
struct mu_served {
	MPI_Comm comm;			/* atomic; set only while it is served */
	struct mudv_group *group;	/* NULL once a collective has failed */
	int rank;
	int size;

	/* Testing it, which never succeeds, has MPI make progress. */
	MPI_Request idle;

	/* The latest dense type. Those are predefined, so the handle stays good. */
	MPI_Datatype type;
	MPI_Count type_size;

	unsigned long barriers;
	unsigned long broadcasts;
	bool taken;		/* atomic */
} __attribute__((aligned(64)));

extern struct mu_served mu_served[MU_MAX_SERVED];

__attribute__((noinline, cold)) struct mu_served *mu_served_look_up(MPI_Comm comm);

static inline struct mu_served *mu_served_known(MPI_Comm comm)
{
	/* Pairs with the release in mu_served_create(). */
	for (int i = 0; comm && i < MU_MAX_SERVED; i++)
		if (__atomic_load_n(&mu_served[i].comm, __ATOMIC_ACQUIRE) == comm)
			return &mu_served[i];
	return NULL;
}

/* Collective, the first time. Returns NULL on all ranks or on none. */
static inline struct mu_served *mu_served_find(MPI_Comm comm)
{
	return mu_served_known(comm) ?: mu_served_look_up(comm);
}

#endif /* MU_SERVED_H */
