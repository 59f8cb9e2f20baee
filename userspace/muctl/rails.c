// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands "rail add", "rail del" and "rail show". */
#include <inttypes.h>
#include <string.h>

#include "base/format.h"
#include "base/output.h"
#include "base/table.h"
#include "choice.h"
#include "command.h"
#include "system/device.h"

static int rail_change(enum mu_genl_command command, char **args)
{
	const char *name = args[1] ? *args++ : NULL;
	struct nl_msg *request;
	struct device device;
	struct netdev netdev;

	if (!name && device_find(*args, &device) && !netdev_find(*args, 0, &netdev))
		die(EXIT_USAGE, "%s is a device, and a netdev must follow it", *args);

	request = request_new(command, choose_device(name));
	netlink_check(nla_put_string(request, MU_ATTR_NETDEV, *args));
	request_run(request, NULL, NULL);
	return EXIT_SUCCESS;
}

static int rail_add(const struct call *call)
{
	return rail_change(MU_CMD_RAIL_ADD, call->args);
}

const struct command rail_add_command = {
	.name = "rail add",
	.arguments = "[DEV] NETDEV",
	.summary = "give a device another netdev to send by",
	.help = "Only an administrator may, in the device's own network namespace.\n",
	.min = 1,
	.max = 2,
	.run = rail_add,
};

static int rail_del(const struct call *call)
{
	return rail_change(MU_CMD_RAIL_DEL, call->args);
}

const struct command rail_del_command = {
	.name = "rail del",
	.arguments = "[DEV] NETDEV",
	.summary = "take a rail away, even under traffic",
	.help = "Only an administrator may. The device's first netdev is always a rail.\n",
	.min = 1,
	.max = 2,
	.run = rail_del,
};

/* A rail, or a path if it has a peer. A string that the driver did not send is empty. */
struct rail {
	char device[DEVICE_NAME_SIZE], netdev[NETDEV_NAME_SIZE];
	char peer[INET6_ADDRSTRLEN], local[INET6_ADDRSTRLEN], remote[INET6_ADDRSTRLEN];
	const char *state;
	bool has_number[MU_RAIL_ATTR_MAX + 1];
	uint64_t numbers[MU_RAIL_ATTR_MAX + 1];
};

struct rails {
	struct rail *items;
	size_t count;
};

static const char *const number_keys[MU_RAIL_ATTR_MAX + 1] = {
	[MU_RAIL_ATTR_ROUND_TRIP] = "round_trip_ns",
	[MU_RAIL_ATTR_SENT_BYTES] = "sent_bytes",
	[MU_RAIL_ATTR_RECEIVED_BYTES] = "received_bytes",
	[MU_RAIL_ATTR_SENT_PACKETS] = "sent_packets",
	[MU_RAIL_ATTR_LOST_PACKETS] = "lost_packets",
};

static void read_address(char *text, const struct nlattr *attr)
{
	if (attr)
		mu_gid_text(nla_data(attr), text);
}

static void read_rail(struct rail *rail, const struct nlattr *device, struct nlattr **fields)
{
	static const char *const states[] = {
		[MU_RAIL_DOWN] = "down",
		[MU_RAIL_UP] = "up",
		[MU_RAIL_UNANSWERED] = "unanswered",
	};

	NETLINK_STRING(rail->device, device);
	NETLINK_STRING(rail->netdev, fields[MU_RAIL_ATTR_NETDEV]);
	read_address(rail->peer, fields[MU_RAIL_ATTR_PEER]);
	read_address(rail->local, fields[MU_RAIL_ATTR_LOCAL]);
	read_address(rail->remote, fields[MU_RAIL_ATTR_REMOTE]);
	rail->state = NAME_IN(states, nla_get_u8(fields[MU_RAIL_ATTR_STATE]));
	for (size_t i = 0; i < ARRAY_SIZE(number_keys); i++) {
		rail->has_number[i] = number_keys[i] && fields[i];
		if (rail->has_number[i])
			rail->numbers[i] = nla_get_u64(fields[i]);
	}
}

static void collect(struct nlattr **attrs, struct nlmsghdr *header, void *arg)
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
	struct nlattr *attr, *fields[MU_RAIL_ATTR_MAX + 1];
	struct rails *rails = arg;
	int left;

	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left)
		if (nla_type(attr) == MU_ATTR_RAIL &&
		    !nla_parse_nested(fields, MU_RAIL_ATTR_MAX, attr, policy) &&
		    fields[MU_RAIL_ATTR_STATE])
			read_rail(APPEND(rails), attrs[MU_ATTR_NAME], fields);
}

static void put_if_known(const char *key, const char *value)
{
	if (*value)
		put_string(key, value);
}

static void put_rails(const struct rails *rails)
{
	list_begin();
	for (size_t i = 0; i < rails->count; i++) {
		const struct rail *rail = &rails->items[i];

		record_begin();
		put_string("device", rail->device);
		put_if_known("netdev", rail->netdev);
		put_if_known("peer", rail->peer);
		put_if_known("local", rail->local);
		put_if_known("remote", rail->remote);
		put_string("state", rail->state);
		for (size_t attr = 0; attr < ARRAY_SIZE(number_keys); attr++)
			if (rail->has_number[attr])
				put_number(number_keys[attr], rail->numbers[attr]);
		record_end();
	}
	list_end();
}

static const char *or_dash(const char *text)
{
	return *text ? text : "-";
}

static void print_rails(const struct rails *rails)
{
	struct table table = { .columns = "lll" };

	if (rails->count)
		table_add_words(&table, "DEVICE NETDEV STATE");
	for (size_t i = 0; i < rails->count; i++) {
		if (*rails->items[i].peer)
			continue;
		table_add(&table, "%s", rails->items[i].device);
		table_add(&table, "%s", or_dash(rails->items[i].netdev));
		table_add(&table, "%s", rails->items[i].state);
	}
	table_print(&table);
}

static void add_path(struct table *table, const struct rail *path)
{
	uint64_t round_trip = path->numbers[MU_RAIL_ATTR_ROUND_TRIP];

	table_add(table, "%s", or_dash(path->netdev));
	table_add(table, "%s", or_dash(path->local));
	table_add(table, "%s", or_dash(path->remote));
	table_add(table, "%s", path->state);
	table_add(table, "%s", round_trip ? TIME_TEXT(round_trip) : "-");
	table_add(table, "%s", BYTES_TEXT(path->numbers[MU_RAIL_ATTR_SENT_BYTES]));
	table_add(table, "%s", BYTES_TEXT(path->numbers[MU_RAIL_ATTR_RECEIVED_BYTES]));
	table_add(table, "%" PRIu64, path->numbers[MU_RAIL_ATTR_SENT_PACKETS]);
	table_add(table, "%" PRIu64, path->numbers[MU_RAIL_ATTR_LOST_PACKETS]);
}

/* Prints a table for each peer. The driver sends a peer's paths together. */
static void print_paths(const struct rails *rails)
{
	struct table table = { .columns = "llllrrrrr" };
	const struct rail *last = NULL;

	for (size_t i = 0; i < rails->count; i++) {
		const struct rail *path = &rails->items[i];

		if (!*path->peer)
			continue;
		if (!last || strcmp(last->device, path->device) != 0 ||
		    strcmp(last->peer, path->peer) != 0) {
			table_print(&table);
			putchar('\n');
			output_note("Paths from %s to %s:", path->device, path->peer);
			table_add_words(&table,
					"NETDEV LOCAL REMOTE STATE RTT SENT RECEIVED PACKETS LOST");
		}
		add_path(&table, path);
		last = path;
	}
	table_print(&table);
}

static int rail_show(const struct call *call)
{
	struct rails rails = {};

	request_dump(MU_CMD_RAIL_GET, call->args[0], collect, &rails);
	if (output_json) {
		put_rails(&rails);
	} else {
		print_rails(&rails);
		print_paths(&rails);
	}
	free(rails.items);
	return EXIT_SUCCESS;
}

const struct command rail_show_command = {
	.name = "rail show",
	.arguments = "[DEV]",
	.summary = "list the rails, and what each does for each peer",
	.help = "Each peer has a table of its paths, with their state, round trip and bytes, and\n"
		"the packets that this host has sent and lost on them.\n",
	.max = 1,
	.run = rail_show,
};
