/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the checker hides received data until it is polled. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_SHADOW_H
#define MU_MONITOR_SHADOW_H

#include "monitor.h"

void mu_shadow_divert(struct mu_request *req, struct mu_recv_desc *desc);
void mu_shadow_undivert(struct mu_request *req);
bool mu_shadow_land(const struct mu_cqe *cqe);
void mu_shadow_sweep(bool all);
void mu_shadow_free(struct mu_log *log);

#endif /* MU_MONITOR_SHADOW_H */
