/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Looks up the reasons of <rdma/mu-reasons.h>, which the driver reports by name. */
#ifndef MUCTL_REASONS_H
#define MUCTL_REASONS_H

#include <infiniband/verbs.h>
#include <rdma/mu-reasons.h>

/* Returns MU_REASON_NONE if @name is not a reason, or is one of a later release. */
enum mu_reason reason_find(const char *name);
/* Returns the status of a send that fails for @reason, or IBV_WC_GENERAL_ERR if none can. */
enum ibv_wc_status reason_send_status(enum mu_reason reason);

#endif /* MUCTL_REASONS_H */
