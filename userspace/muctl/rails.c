// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>

#include "netlink.h"
#include "output.h"
#include "rails.h"

static void rail_change(enum mu_genl_command command, char **args)
{
	struct nl_msg *request = request_new(command, args[0]);

	request_check(nla_put_string(request, MU_ATTR_NETDEV, args[1]));
	request_run(request, NULL, NULL);
}

void rail_add(char **args)
{
	rail_change(MU_CMD_RAIL_ADD, args);
}

void rail_del(char **args)
{
	rail_change(MU_CMD_RAIL_DEL, args);
}

static void put_address(const char *key, const struct nlattr *attr)
{
	char text[INET6_ADDRSTRLEN];
	const struct in6_addr *address;

	if (!attr)
		return;
	address = nla_data(attr);
	put_string(key, IN6_IS_ADDR_V4MAPPED(address) ?
			inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text)) :
			inet_ntop(AF_INET6, address, text, sizeof(text)));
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
	put_string("state", state < COUNT(states) ? states[state] : "unknown");
	for (size_t i = 0; i < COUNT(numbers); i++)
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

void rail_show(char **args)
{
	struct nl_msg *request = request_new(MU_CMD_RAIL_GET, args[0]);

	nlmsg_hdr(request)->nlmsg_flags |= NLM_F_DUMP;
	list_begin();
	request_run(request, print_rails, NULL);
	list_end();
}
