// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "stats", which lists a device's counters. */
#include <inttypes.h>
#include <string.h>

#include "base/format.h"
#include "base/output.h"
#include "base/table.h"
#include "choice.h"
#include "command.h"
#include "reasons.h"
#include "system/request.h"

struct counter {
	char name[64];
	uint64_t value;
};

struct counters {
	struct counter *items;
	size_t count;
};

static void collect(struct nlattr **attrs __attribute__((unused)), struct nlmsghdr *header,
		    void *arg)
{
	static const struct nla_policy policy[MU_COUNTER_ATTR_MAX + 1] = {
		[MU_COUNTER_ATTR_NAME] = { .type = NLA_STRING },
		[MU_COUNTER_ATTR_VALUE] = { .type = NLA_U64 },
	};
	struct nlattr *attr, *fields[MU_COUNTER_ATTR_MAX + 1];
	struct counters *counters = arg;
	int left;

	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left) {
		struct counter *counter;

		if (nla_type(attr) != MU_ATTR_COUNTER ||
		    nla_parse_nested(fields, MU_COUNTER_ATTR_MAX, attr, policy) ||
		    !fields[MU_COUNTER_ATTR_NAME] || !fields[MU_COUNTER_ATTR_VALUE])
			continue;
		counter = APPEND(counters);
		NETLINK_STRING(counter->name, fields[MU_COUNTER_ATTR_NAME]);
		counter->value = nla_get_u64(fields[MU_COUNTER_ATTR_VALUE]);
	}
}

static void put_counters(const struct counters *counters)
{
	record_begin();
	for (size_t i = 0; i < counters->count; i++)
		put_number(counters->items[i].name, counters->items[i].value);
	record_end();
}

/* Adds either the counters of reasons, or the others. */
static void add_rows(struct table *table, const struct counters *counters, bool reasons, bool zeros)
{
	for (size_t i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->items[i];

		if ((reason_find(counter->name) != MU_REASON_NONE) != reasons ||
		    (!counter->value && !zeros))
			continue;
		table_add(table, "%s", counter->name);
		if (strstr(counter->name, "_bytes"))
			table_add(table, "%s", BYTES_TEXT(counter->value));
		else
			table_add(table, "%" PRIu64, counter->value);
	}
}

static void print_counters(const struct counters *counters, bool zeros)
{
	struct table table = { .columns = "lr" };

	add_rows(&table, counters, false, zeros);
	add_rows(&table, counters, true, zeros);
	if (!table.count)
		puts("every counter is zero; --all lists them");
	table_print(&table);
}

static int stats(const struct call *call)
{
	struct counters counters = {};

	request_run(request_new(MU_CMD_STATS_GET, choose_device(call->args[0])), collect,
		    &counters);
	if (output_json)
		put_counters(&counters);
	else
		print_counters(&counters, call->options[OPTION_ALL]);
	free(counters.items);
	return EXIT_SUCCESS;
}

const struct command stats_command = {
	.name = "stats",
	.arguments = "[DEV] [--all]",
	.summary = "list a device's counters",
	.help = "The traffic comes first, and then a counter for each reason for a failure.\n"
		"JSON has every counter, and exact numbers of bytes.\n"
		"\n"
		"  -a, --all  list the counters that are zero too\n",
	.max = 1,
	.options = 1 << OPTION_ALL,
	.run = stats,
};
