/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What all parts of libmudv need. */
#ifndef MUDV_LIBRARY_H
#define MUDV_LIBRARY_H

#include <stdlib.h>
#include <infiniband/mudv.h>

#include "direct.h"

/* Returns NULL if @context is another driver's. */
const struct mu_direct *mu_direct_find(struct ibv_context *context);

/* Ends a call that failed to make something. */
static inline void *mu_fail_with(int err)
{
	errno = err;
	return NULL;
}

#endif /* MUDV_LIBRARY_H */
