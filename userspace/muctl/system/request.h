/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Requests to the driver. Any failure ends the program, with the kernel's words. */
#ifndef MUCTL_REQUEST_H
#define MUCTL_REQUEST_H

#include <netlink/genl/genl.h>
#include <rdma/mu-netlink.h>

#include "base/netlink.h"

/* The kernel's IB_DEVICE_NAME_MAX. */
#define DEVICE_NAME_SIZE	64

/* @attrs has been checked against the family's policy, and has a name. */
typedef void reply_fn(struct nlattr **attrs, struct nlmsghdr *header, void *arg);

/* The family's number, which is new each time that the module loads; 0 if it is not loaded. */
int request_family(void);
/* With no @device, it asks for all of them. */
struct nl_msg *request_new(enum mu_genl_command command, const char *device);
void request_run(struct nl_msg *request, reply_fn *reply, void *arg);
/* For the commands that are dumps even of one device. */
void request_dump(enum mu_genl_command command, const char *device, reply_fn *reply, void *arg);

#endif /* MUCTL_REQUEST_H */
