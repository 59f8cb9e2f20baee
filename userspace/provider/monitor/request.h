/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The beginning and the end of a request's record. The caller holds the monitor's lock. */
#ifndef MU_MONITOR_REQUEST_H
#define MU_MONITOR_REQUEST_H

#include "monitor.h"

void mu_request_open(struct mu_request *req, const struct mu_sge *sges);
void mu_request_retire(struct mu_request *req, const struct mu_cqe *cqe);

#endif /* MU_MONITOR_REQUEST_H */
