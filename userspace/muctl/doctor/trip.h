/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sends one message through an RC QP that is connected to itself. */
#ifndef MUCTL_TRIP_H
#define MUCTL_TRIP_H

#include <infiniband/verbs.h>

#include "system/device.h"

/* @library is libibverbs' handle. Returns NULL, or a text that says which step failed. */
const char *trip(void *library, struct ibv_context *context, const struct gid *gid);

#endif /* MUCTL_TRIP_H */
