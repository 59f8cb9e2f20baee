/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The entry points that a context with a monitor has in place of the plain ones. */
#ifndef MU_MONITOR_CALLS_H
#define MU_MONITOR_CALLS_H

#include "object.h"
#include "refuse.h"

extern const struct verbs_ops mu_monitor_queue_ops;
extern const struct verbs_ops mu_monitor_memory_ops;
extern const struct verbs_ops mu_monitor_shared_ops;

/* Records a new object, or explains why there is none. @invalid is as for mu_refuse_call(). */
static inline void *mu_created(struct ibv_context *context, void *ibv, const char *kind,
			       const char *call, const char *invalid)
{
	if (!ibv)
		mu_refuse_call(context, call, errno, invalid);
	return mu_object_add(context, ibv, kind);
}

#endif /* MU_MONITOR_CALLS_H */
