/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The checks on a program's objects as they come and go. Only the first needs the lock held. */
#ifndef MU_MONITOR_OBJECT_H
#define MU_MONITOR_OBJECT_H

#include "monitor.h"

void mu_check_overrun(const struct mu_cq_log *log);
void mu_check_portable(struct ibv_context *context, uint32_t sges, uint32_t inline_bytes);
void mu_check_acked(struct ibv_context *context, const void *ibv, const uint32_t *async_acks,
		    const uint32_t *cq_acks);

void *mu_object_add(struct ibv_context *context, void *ibv, const char *kind);
struct mu_object *mu_object_detach(struct ibv_context *context, const void *ibv);
int mu_object_settle(struct mu_object *object, int err);
void mu_object_count_event(struct ibv_context *context, const void *ibv);
void mu_objects_close(struct mu_monitor *monitor);

#endif /* MU_MONITOR_OBJECT_H */
