/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The table of served communicators: those whose collectives run on a libmudv group. */
#ifndef MU_SERVED_H
#define MU_SERVED_H

#include <infiniband/mudv.h>
#include <mpi.h>

#define MU_EXPORT __attribute__((visibility("default")))

/* Each group costs memory and fds, and a program may have thousands of communicators. */
#define MU_MAX_SERVED 32

/* An entry needs no lock: MPI lets one thread at a time call collectives on a communicator. */
struct mu_served {
	MPI_Comm comm;			/* atomic; set only while the entry is in use */
	struct mudv_group *group;	/* NULL once a collective has failed */
	int rank;
	int size;

	/* A request that stays pending. Testing it drives MPI's progress engine. */
	MPI_Request idle;

	/* The last dense type used. Dense types are predefined, so the handle stays valid. */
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

/* Collective on the first call for @comm. Returns NULL on all ranks or on none. */
static inline struct mu_served *mu_served_find(MPI_Comm comm)
{
	return mu_served_known(comm) ?: mu_served_look_up(comm);
}

#endif /* MU_SERVED_H */
