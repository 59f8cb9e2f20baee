// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netlink requests on top of libnl, with the kernel's extended ACK messages. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/netlink.h"
#include "base/output.h"

struct exchange {
	message_fn *reply;
	void *arg;
	bool done;
	int error;
};

static char extack[256];

void netlink_check(int result)
{
	if (result < 0)
		die(EXIT_FAILURE, "netlink: %s", nl_geterror(result));
}

struct nl_sock *netlink_open(int protocol)
{
	struct nl_sock *sock = nl_socket_alloc();
	int on = 1;

	netlink_check(sock ? nl_connect(sock, protocol) : -NLE_NOMEM);
	nl_socket_enable_msg_peek(sock);
	/* Ask for extack messages, and for ACKs that do not repeat the request. */
	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		die(EXIT_FAILURE, "netlink: %s", strerror(errno));
	return sock;
}

/* NLMSG_ERROR, which is also the ACK, and NLMSG_DONE both begin with a negative errno or 0. */
static void finish(struct exchange *exchange, struct nlmsghdr *header)
{
	int length = header->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	struct nlattr *text = NULL;

	exchange->done = true;
	if (nlmsg_datalen(header) >= length)
		exchange->error = -*(int *)nlmsg_data(header);
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(header, length, NLMSGERR_ATTR_MSG);
	NETLINK_STRING(extack, text);
}

static void receive(struct nl_sock *sock, struct exchange *exchange)
{
	unsigned char *buffer = NULL;
	struct sockaddr_nl from;
	struct nlmsghdr *header;
	int left = nl_recv(sock, &from, &buffer, NULL);

	netlink_check(left);
	for (header = (struct nlmsghdr *)buffer; !from.nl_pid && nlmsg_ok(header, left);
	     header = nlmsg_next(header, &left)) {
		if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
			finish(exchange, header);
		else if (exchange->reply)
			exchange->reply(header, exchange->arg);
	}
	free(buffer);
}

int netlink_run(int protocol, struct nl_msg *request, message_fn *reply, void *arg)
{
	struct exchange exchange = { .reply = reply, .arg = arg };
	struct nl_sock *sock = netlink_open(protocol);

	netlink_check(nl_send_auto(sock, request));
	nlmsg_free(request);
	while (!exchange.done)
		receive(sock, &exchange);
	nl_socket_free(sock);
	return exchange.error;
}

const char *netlink_why(int error)
{
	if (*extack)
		return extack;
	if (error == EPERM)
		return "only an administrator may do that: it needs CAP_NET_ADMIN";
	if (error == EOPNOTSUPP)
		return "the running kernel or module does not support that";
	return strerror(error);
}
