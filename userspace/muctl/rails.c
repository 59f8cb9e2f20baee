// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands "rail add", "rail del" and "rail show". */
#include "base/output.h"
#include "base/util.h"
#include "command.h"
#include "system/request.h"

static int rail_change(enum mu_genl_command command, char **args)
{
	struct nl_msg *request = request_new(command, args[0]);

	netlink_check(nla_put_string(request, MU_ATTR_NETDEV, args[1]));
	request_run(request, NULL, NULL);
	return EXIT_SUCCESS;
}

static int rail_add(const struct call *call)
{
	return rail_change(MU_CMD_RAIL_ADD, call->args);
}

const struct command rail_add_command = {
	.name = "rail add",
	.arguments = "DEV NETDEV",
	.summary = "give a device another netdev to send by",
	.help = "Only an administrator may, in the device's own network namespace.\n",
	.min = 2,
	.max = 2,
	.run = rail_add,
};

static int rail_del(const struct call *call)
{
	return rail_change(MU_CMD_RAIL_DEL, call->args);
}

const struct command rail_del_command = {
	.name = "rail del",
	.arguments = "DEV NETDEV",
	.summary = "take a rail away, even under traffic",
	.help = "Only an administrator may. The device's first netdev is always a rail.\n",
	.min = 2,
	.max = 2,
	.run = rail_del,
};

static void put_address(const char *key, const struct nlattr *attr)
{
	if (attr)
		put_string(key, ADDRESS_TEXT(nla_data(attr)));
}

static void print_rail(const char *device, struct nlattr **rail)
{
	static const char *const states[] = {
		[MU_RAIL_DOWN] = "down",
		[MU_RAIL_UP] = "up",
		[MU_RAIL_UNANSWERED] = "unanswered",
	};
	static const char *const numbers[MU_RAIL_ATTR_MAX + 1] = {
		[MU_RAIL_ATTR_ROUND_TRIP] = "round_trip_ns",
		[MU_RAIL_ATTR_SENT_BYTES] = "sent_bytes",
		[MU_RAIL_ATTR_RECEIVED_BYTES] = "received_bytes",
		[MU_RAIL_ATTR_SENT_PACKETS] = "sent_packets",
		[MU_RAIL_ATTR_LOST_PACKETS] = "lost_packets",
	};
	uint8_t state = nla_get_u8(rail[MU_RAIL_ATTR_STATE]);

	record_begin();
	put_string("device", device);
	if (rail[MU_RAIL_ATTR_NETDEV])
		put_string("netdev", nla_get_string(rail[MU_RAIL_ATTR_NETDEV]));
	put_address("peer", rail[MU_RAIL_ATTR_PEER]);
	put_address("local", rail[MU_RAIL_ATTR_LOCAL]);
	put_address("remote", rail[MU_RAIL_ATTR_REMOTE]);
	put_string("state", NAME_IN(states, state));
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (numbers[i] && rail[i])
			put_number(numbers[i], nla_get_u64(rail[i]));
	record_end();
}

static void print_rails(struct nlattr **attrs, struct nlmsghdr *header,
			void *arg __attribute__((unused)))
{
	static const struct nla_policy policy[MU_RAIL_ATTR_MAX + 1] = {
		[MU_RAIL_ATTR_NETDEV] = { .type = NLA_STRING },
		[MU_RAIL_ATTR_STATE] = { .type = NLA_U8 },
		[MU_RAIL_ATTR_PEER] = { .minlen = sizeof(struct in6_addr) },
		[MU_RAIL_ATTR_LOCAL] = { .minlen = sizeof(struct in6_addr) },
		[MU_RAIL_ATTR_REMOTE] = { .minlen = sizeof(struct in6_addr) },
		[MU_RAIL_ATTR_ROUND_TRIP] = { .type = NLA_U64 },
		[MU_RAIL_ATTR_SENT_BYTES] = { .type = NLA_U64 },
		[MU_RAIL_ATTR_RECEIVED_BYTES] = { .type = NLA_U64 },
		[MU_RAIL_ATTR_SENT_PACKETS] = { .type = NLA_U64 },
		[MU_RAIL_ATTR_LOST_PACKETS] = { .type = NLA_U64 },
	};
	struct nlattr *attr, *rail[MU_RAIL_ATTR_MAX + 1];
	int left;

	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left)
		if (nla_type(attr) == MU_ATTR_RAIL &&
		    !nla_parse_nested(rail, MU_RAIL_ATTR_MAX, attr, policy) &&
		    rail[MU_RAIL_ATTR_STATE])
			print_rail(nla_get_string(attrs[MU_ATTR_NAME]), rail);
}

static int rail_show(const struct call *call)
{
	list_begin();
	request_dump(MU_CMD_RAIL_GET, call->args[0], print_rails, NULL);
	list_end();
	return EXIT_SUCCESS;
}

const struct command rail_show_command = {
	.name = "rail show",
	.arguments = "[DEV]",
	.summary = "list the rails, and what each does for each peer",
	.help = "A line with a peer has that path's state, round trip, bytes and losses.\n",
	.max = 1,
	.run = rail_show,
};
