// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands "show" and "stats". */
#include "base/output.h"
#include "command.h"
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
	.help = "The netdev is left out if it is in another network namespace.\n",
	.max = 1,
	.run = show,
};

static void print_counters(struct nlattr **attrs __attribute__((unused)), struct nlmsghdr *header,
			   void *arg __attribute__((unused)))
{
	static const struct nla_policy policy[MU_COUNTER_ATTR_MAX + 1] = {
		[MU_COUNTER_ATTR_NAME] = { .type = NLA_STRING },
		[MU_COUNTER_ATTR_VALUE] = { .type = NLA_U64 },
	};
	struct nlattr *attr, *counter[MU_COUNTER_ATTR_MAX + 1];
	int left;

	record_begin();
	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left) {
		if (nla_type(attr) == MU_ATTR_COUNTER &&
		    !nla_parse_nested(counter, MU_COUNTER_ATTR_MAX, attr, policy) &&
		    counter[MU_COUNTER_ATTR_NAME] && counter[MU_COUNTER_ATTR_VALUE])
			put_number(nla_get_string(counter[MU_COUNTER_ATTR_NAME]),
				   nla_get_u64(counter[MU_COUNTER_ATTR_VALUE]));
	}
	record_end();
}

static int stats(const struct call *call)
{
	request_run(request_new(MU_CMD_STATS_GET, call->args[0]), print_counters, NULL);
	return EXIT_SUCCESS;
}

const struct command stats_command = {
	.name = "stats",
	.arguments = "DEV",
	.summary = "list a device's counters",
	.help = "Each reason for a failure has a counter of its name.\n",
	.min = 1,
	.max = 1,
	.run = stats,
};
