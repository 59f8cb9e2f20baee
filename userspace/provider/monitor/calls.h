/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The entry points that a context with a monitor has in place of the plain ones. */
#ifndef MU_MONITOR_CALLS_H
#define MU_MONITOR_CALLS_H

#include "libibverbs.h"

extern const struct verbs_ops mu_monitor_queue_ops;
extern const struct verbs_ops mu_monitor_memory_ops;

#endif /* MU_MONITOR_CALLS_H */
