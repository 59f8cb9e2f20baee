/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sends one request in any netlink family, and collects its replies. */
#ifndef MUCTL_NETLINK_H
#define MUCTL_NETLINK_H

#include <netlink/attr.h>
#include <netlink/msg.h>

typedef void message_fn(struct nlmsghdr *header, void *arg);

/* Exits the program if @result, from a call of libnl, is an error. */
void netlink_check(int result);
struct nl_sock *netlink_open(int protocol);
/* Sends and frees @request. Returns 0, or the errno with which the kernel refused it. */
int netlink_run(int protocol, struct nl_msg *request, message_fn *reply, void *arg);
/* Returns why the last request failed: the kernel's extack message, if it sent one. */
const char *netlink_why(int error);

/* Returns a u32, or -1 if @attr is NULL. */
static inline int64_t netlink_optional(const struct nlattr *attr)
{
	return attr ? (int64_t)nla_get_u32(attr) : -1;
}

/* Copies a string attribute into @array, which is left empty if @attr is NULL. */
#define NETLINK_STRING(array, attr) \
	snprintf(array, sizeof(array), "%s", (attr) ? nla_get_string(attr) : "")

#endif /* MUCTL_NETLINK_H */
