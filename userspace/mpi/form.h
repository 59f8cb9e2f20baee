/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Forms the libmudv group of a communicator, using MPI's own collectives to agree on it. */
#ifndef MU_FORM_H
#define MU_FORM_H

#include <infiniband/mudv.h>
#include <mpi.h>

/*
 * Collective. @attr gives the rank, the size and the progress function. @has_room is false
 * on a rank that can take no more groups. Either all ranks get a group, or all get NULL and
 * a reason in *@why.
 */
struct mudv_group *mu_form_group(MPI_Comm comm, struct mudv_group_attr attr, bool has_room,
				 const char **why);

#endif /* MU_FORM_H */
