/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Forming the group of a communicator, with MPI's help. */
#ifndef MU_FORM_H
#define MU_FORM_H

#include <infiniband/mudv.h>
#include <mpi.h>

/*
 * Collective. @attr has the rank, the size and the progress function; @has_room is
 * false on a rank that has no room. Returns a group on all ranks, or else on each
 * NULL and in @why the reason.
 */
struct mudv_group *mu_form_group(MPI_Comm comm, struct mudv_group_attr attr, bool has_room,
				 const char **why);

#endif /* MU_FORM_H */
