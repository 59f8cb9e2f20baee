// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <netlink/genl/ctrl.h>

#include "netlink.h"

struct exchange {
	reply_fn *reply;
	void *arg;
	bool done;
};

static struct nl_sock *sock;
static const char *subject;

void request_check(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "netlink: %s", nl_geterror(result));
}

/* Returns the family's number. */
static int connect_driver(void)
{
	int on = 1, family;

	sock = nl_socket_alloc();
	request_check(sock ? genl_connect(sock) : -NLE_NOMEM);
	nl_socket_enable_msg_peek(sock);
	/* Explanations, with no copy of the request in front of them. */
	if (setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(EXIT_FAILURE, "netlink");

	family = genl_ctrl_resolve(sock, MU_GENL_NAME);
	if (family == -NLE_OBJ_NOTFOUND)
		errx(EXIT_FAILURE, "the module is not loaded; try \"modprobe rdma_mu\"");
	request_check(family);
	return family;
}

struct nl_msg *request_new(enum mu_genl_command command, const char *device)
{
	int family = connect_driver();
	struct nl_msg *request = nlmsg_alloc();

	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
				     device ? 0 : NLM_F_DUMP, command, MU_GENL_VERSION))
		request_check(-NLE_NOMEM);
	if (device)
		request_check(nla_put_string(request, MU_ATTR_NAME, device));
	subject = device;
	return request;
}

static int on_reply(struct nl_msg *message, void *arg)
{
	static const struct nla_policy policy[MU_ATTR_MAX + 1] = {
		[MU_ATTR_NAME] = { .type = NLA_STRING },
		[MU_ATTR_NETDEV] = { .type = NLA_STRING },
		[MU_ATTR_PORT_UP] = { .type = NLA_U8 },
		[MU_ATTR_MTU] = { .type = NLA_U32 },
		[MU_ATTR_QPS] = { .type = NLA_U32 },
		[MU_ATTR_LOCAL] = { .type = NLA_U8 },
		[MU_ATTR_COUNTER] = { .type = NLA_NESTED },
		[MU_ATTR_MAILBOX] = { .type = NLA_U8 },
		[MU_ATTR_PROGRESS] = { .type = NLA_U8 },
		[MU_ATTR_CPU] = { .type = NLA_U32 },
		[MU_ATTR_EXTENDED] = { .type = NLA_U8 },
	};
	struct nlattr *attrs[MU_ATTR_MAX + 1];
	struct exchange *exchange = arg;

	request_check(genlmsg_parse(nlmsg_hdr(message), 0, attrs, MU_ATTR_MAX, policy));
	if (exchange->reply && attrs[MU_ATTR_NAME])
		exchange->reply(attrs, nlmsg_hdr(message), exchange->arg);
	return NL_OK;
}

static int on_done(struct nl_msg *message __attribute__((unused)), void *arg)
{
	((struct exchange *)arg)->done = true;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *from __attribute__((unused)), struct nlmsgerr *error,
		    void *arg __attribute__((unused)))
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	const char *why = strerror(-error->error);
	struct nlattr *text = NULL;

	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	if (text)
		why = nla_get_string(text);
	else if (error->error == -EPERM)
		why = "changing a device needs CAP_NET_ADMIN";
	errx(EXIT_FAILURE, "%s%s%s", subject ?: "", subject ? ": " : "", why);
}

void request_run(struct nl_msg *request, reply_fn *reply, void *arg)
{
	struct exchange exchange = { reply, arg, false };

	request_check(nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange));
	request_check(nl_socket_modify_cb(sock, NL_CB_ACK, NL_CB_CUSTOM, on_done, &exchange));
	request_check(nl_socket_modify_cb(sock, NL_CB_FINISH, NL_CB_CUSTOM, on_done, &exchange));
	request_check(nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, on_error, NULL));

	request_check(nl_send_auto(sock, request));
	while (!exchange.done)
		request_check(nl_recvmsgs_default(sock));
	nlmsg_free(request);
	nl_socket_free(sock);
}
