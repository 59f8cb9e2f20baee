/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* MU_TRACE. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_TRACE_H
#define MU_MONITOR_TRACE_H

#include "monitor.h"

int mu_trace_open(const char *pattern);
void mu_trace_post(const struct mu_request *req);
void mu_trace_retire(const struct mu_request *req, const struct mu_cqe *cqe);
void mu_trace_state(struct mu_log *log, uint32_t state);
void mu_trace_event(const struct mu_monitor *monitor, uint32_t qpn, const char *name);

#endif /* MU_MONITOR_TRACE_H */
