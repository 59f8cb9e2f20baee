/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Requests to the driver. Any failure ends the program, with the kernel's words. */
#ifndef MUCTL_NETLINK_H
#define MUCTL_NETLINK_H

#include <netlink/attr.h>
#include <netlink/genl/genl.h>
#include <rdma/mu-netlink.h>

/* @attrs has been checked against the family's policy, and has a name. */
typedef void reply_fn(struct nlattr **attrs, struct nlmsghdr *header, void *arg);

/* With no @device, it asks for all of them. */
struct nl_msg *request_new(enum mu_genl_command command, const char *device);
/* Takes what a call of libnl returned. */
void request_check(int result);
void request_run(struct nl_msg *request, reply_fn *reply, void *arg);

#endif /* MUCTL_NETLINK_H */
