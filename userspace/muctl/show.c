// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "show", which lists the devices. */
#include "base/output.h"
#include "command.h"
#include "fault.h"
#include "settings.h"

static void print_device(struct nlattr **attrs, struct nlmsghdr *header,
			 void *arg __attribute__((unused)))
{
	record_begin();
	put_string("device", nla_get_string(attrs[MU_ATTR_NAME]));
	if (attrs[MU_ATTR_NETDEV])
		put_string("netdev", nla_get_string(attrs[MU_ATTR_NETDEV]));
	if (attrs[MU_ATTR_PORT_UP])
		put_string("state", nla_get_u8(attrs[MU_ATTR_PORT_UP]) ? "active" : "down");
	fault_put_active(attrs);
	if (attrs[MU_ATTR_MTU])
		put_number("mtu", nla_get_u32(attrs[MU_ATTR_MTU]));
	if (attrs[MU_ATTR_QPS])
		put_number("qps", nla_get_u32(attrs[MU_ATTR_QPS]));
	settings_print(attrs, header);
	record_end();
}

static int show(const struct call *call)
{
	struct nl_msg *request = request_new(MU_CMD_DEVICE_GET, call->args[0]);

	list_begin();
	request_run(request, print_device, NULL);
	list_end();
	return EXIT_SUCCESS;
}

const struct command show_command = {
	.name = "show",
	.arguments = "[DEV]",
	.summary = "list the devices, with their state and settings",
	.help = "An injected fault or flap is shown while it lasts. The netdev is left out if it\n"
		"is in another network namespace.\n",
	.max = 1,
	.run = show,
};
