/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Requests to the driver's generic netlink family. A failure exits with the kernel's message. */
#ifndef MUCTL_REQUEST_H
#define MUCTL_REQUEST_H

#include <netlink/genl/genl.h>
#include <rdma/mu-netlink.h>

#include "base/netlink.h"

/* The kernel's IB_DEVICE_NAME_MAX. */
#define DEVICE_NAME_SIZE	64

/* @attrs has been checked against the family's policy, and includes MU_ATTR_NAME. */
typedef void reply_fn(struct nlattr **attrs, struct nlmsghdr *header, void *arg);

/* Returns the family's ID, which is new at each load of the module, or 0 if it is not loaded. */
int request_family(void);
/* If @device is NULL, the request is a dump of all devices. */
struct nl_msg *request_new(enum mu_genl_command command, const char *device);
void request_run(struct nl_msg *request, reply_fn *reply, void *arg);
/* Runs a command that is a dump even for one device. */
void request_dump(enum mu_genl_command command, const char *device, reply_fn *reply, void *arg);

#endif /* MUCTL_REQUEST_H */
