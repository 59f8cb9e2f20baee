// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* muctl: shows Soft-MU's devices and counters, and changes their settings and rails. */
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "netlink.h"
#include "output.h"
#include "rails.h"
#include "settings.h"

static const char usage[] =
	"Usage: muctl [--json] show [DEV]\n"
	"       muctl [--json] stats DEV\n"
	"       muctl set DEV KEY VALUE...\n"
	"       muctl rail add|del DEV NETDEV\n"
	"       muctl [--json] rail show [DEV]\n"
	"\n"
	"  show   list the Soft-MU devices, with their state and settings\n"
	"  stats  list a device's counters\n"
	"  set    change settings:\n"
	"           local on|off          off sends even this host's traffic over the\n"
	"                                 wire; QPs that are connected keep their path\n"
	"           mailbox on|off        pass small SENDs with no system call\n"
	"           progress manual|auto  auto has a thread run busy send queues\n"
	"           cpu NUMBER|any        where that thread may run\n"
	"           extended on|off       off keeps to standard RoCEv2\n"
	"           policy [SIZE:HOW,]...HOW\n"
	"                                 how requests of up to SIZE bytes use the rails:\n"
	"                                 quickest, striping, round-robin or fixed\n"
	"  rail   give a device another netdev to send by, or take one away; or list\n"
	"         the rails, and what each does for each peer\n"
	"\n"
	"  -j, --json  print JSON\n"
	"  -h, --help  print this\n";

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

static void show(char **args)
{
	struct nl_msg *request = request_new(MU_CMD_DEVICE_GET, args[0]);

	list_begin();
	request_run(request, print_device, NULL);
	list_end();
}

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

static void stats(char **args)
{
	request_run(request_new(MU_CMD_STATS_GET, args[0]), print_counters, NULL);
}

static void set(char **args)
{
	settings_change(args[0], args + 1);
}

static const struct {
	const char *name;
	const char *arguments;
	int least, most;
	void (*run)(char **args);
} commands[] = {
	{ "show", "[DEV]", 0, 1, show },
	{ "stats", "DEV", 1, 1, stats },
	{ "set", "DEV KEY VALUE...", 3, INT_MAX, set },
	{ "rail add", "DEV NETDEV", 2, 2, rail_add },
	{ "rail del", "DEV NETDEV", 2, 2, rail_del },
	{ "rail show", "[DEV]", 0, 1, rail_show },
};

/* Returns how many of @words spell @name, or 0 if they do not. */
static int words_of(const char *name, char **words)
{
	size_t length = strcspn(name, " ");

	if (strlen(words[0]) != length || strncmp(words[0], name, length) != 0)
		return 0;
	if (!name[length])
		return 1;
	return words[1] && !strcmp(words[1], name + length + 1) ? 2 : 0;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	size_t i = 0;
	int option;

	while ((option = getopt_long(argc, argv, "jh", options, NULL)) == 'j')
		output_json = true;
	if (option != -1 || optind == argc) {
		fputs(usage, option == 'h' ? stdout : stderr);
		return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
	}

	while (i < COUNT(commands) && !words_of(commands[i].name, argv + optind))
		i++;
	if (i == COUNT(commands) && !strcmp(argv[optind], "rail"))
		errx(EXIT_USAGE, "rail is followed by add, del or show; try --help");
	if (i == COUNT(commands))
		errx(EXIT_USAGE, "there is no command \"%s\"; try --help", argv[optind]);
	optind += words_of(commands[i].name, argv + optind);
	if (argc - optind < commands[i].least || argc - optind > commands[i].most)
		errx(EXIT_USAGE, "usage: muctl %s %s", commands[i].name, commands[i].arguments);

	commands[i].run(argv + optind);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "standard output");
	return EXIT_SUCCESS;
}
