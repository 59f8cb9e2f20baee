/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Declarations that all of libmudv shares. */
#ifndef MUDV_LIBRARY_H
#define MUDV_LIBRARY_H

#include <stdlib.h>
#include <infiniband/mudv.h>

#include "direct.h"

/* Returns NULL if @context belongs to another driver. */
const struct mu_direct *mu_direct_find(struct ibv_context *context);

/* The error return of a call that creates an object. */
static inline void *mu_fail_with(int err)
{
	errno = err;
	return NULL;
}

#endif /* MUDV_LIBRARY_H */
