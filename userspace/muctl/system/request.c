// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Builds requests to the driver, and validates its replies. */
#include <errno.h>
#include <string.h>
#include <netlink/genl/ctrl.h>

#include "base/output.h"
#include "system/request.h"

struct handler {
	reply_fn *reply;
	void *arg;
};

static const char *request_device;

int request_family(void)
{
	struct nl_sock *sock = netlink_open(NETLINK_GENERIC);
	int family = genl_ctrl_resolve(sock, MU_GENL_NAME);

	nl_socket_free(sock);
	if (family == -NLE_OBJ_NOTFOUND)
		return 0;
	netlink_check(family);
	return family;
}

struct nl_msg *request_new(enum mu_genl_command command, const char *device)
{
	int family = request_family();
	struct nl_msg *request;

	if (!family)
		die(EXIT_FAILURE, "the module is not loaded; try \"muctl up\" or \"modprobe rdma_mu\"");
	if (device && strlen(device) >= DEVICE_NAME_SIZE)
		die(EXIT_FAILURE, "a device's name has at most %d bytes", DEVICE_NAME_SIZE - 1);

	request = nlmsg_alloc();
	if (!request || !genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
				     device ? 0 : NLM_F_DUMP, command, MU_GENL_VERSION))
		netlink_check(-NLE_NOMEM);
	if (device)
		netlink_check(nla_put_string(request, MU_ATTR_NAME, device));
	request_device = device;
	return request;
}

static void on_reply(struct nlmsghdr *header, void *arg)
{
	static const struct nla_policy policy[MU_ATTR_MAX + 1] = {
		[MU_ATTR_NAME] = { .type = NLA_STRING },
		[MU_ATTR_NETDEV] = { .type = NLA_STRING },
		[MU_ATTR_PORT_UP] = { .type = NLA_U8 },
		[MU_ATTR_MTU] = { .type = NLA_U32 },
		[MU_ATTR_QPS] = { .type = NLA_U32 },
		[MU_ATTR_LOCAL] = { .type = NLA_U8 },
		[MU_ATTR_MAILBOX] = { .type = NLA_U8 },
		[MU_ATTR_PROGRESS] = { .type = NLA_U8 },
		[MU_ATTR_CPU] = { .type = NLA_U32 },
		[MU_ATTR_EXTENDED] = { .type = NLA_U8 },
		[MU_ATTR_FLAP] = { .type = NLA_U32 },
	};
	struct nlattr *attrs[MU_ATTR_MAX + 1];
	struct handler *handler = arg;

	netlink_check(genlmsg_parse(header, 0, attrs, MU_ATTR_MAX, policy));
	if (handler->reply && attrs[MU_ATTR_NAME])
		handler->reply(attrs, header, handler->arg);
}

static int run(struct nl_msg *request, reply_fn *reply, void *arg)
{
	struct handler handler = { reply, arg };

	return netlink_run(NETLINK_GENERIC, request, on_reply, &handler);
}

static void check(int error)
{
	if (error)
		die(EXIT_FAILURE, "%s%s%s", request_device ?: "", request_device ? ": " : "",
		    netlink_why(error));
}

void request_run(struct nl_msg *request, reply_fn *reply, void *arg)
{
	check(run(request, reply, arg));
}

void request_dump(enum mu_genl_command command, const char *device, reply_fn *reply, void *arg)
{
	struct nl_msg *request = request_new(command, device);
	int error;

	nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
	error = run(request, reply, arg);
	/* Linux 6.1 drops the extack message of a dump, so get it from a plain request. */
	if (error == ENODEV && device)
		request_run(request_new(MU_CMD_DEVICE_GET, device), NULL, NULL);
	check(error);
}
