// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "fault", which shows and sets a device's fault injection. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/output.h"
#include "base/parse.h"
#include "command.h"
#include "system/request.h"

#define MAX_QPN		0xffffff
#define PER_PERCENT	(MU_CHANCE_CERTAIN / 100.0)

#define for_each_key(attr) for ((attr) = MU_FAULT_ATTR_SEED; (attr) <= MU_FAULT_ATTR_MAX; (attr)++)

static const struct {
	const char *name;
	bool is_percent;
	uint32_t min, max;
} keys[MU_FAULT_ATTR_MAX + 1] = {
	[MU_FAULT_ATTR_SEED] = { "seed", .max = UINT32_MAX },
	[MU_FAULT_ATTR_DROP] = { "drop", .is_percent = true },
	[MU_FAULT_ATTR_RNR] = { "rnr", .is_percent = true },
	[MU_FAULT_ATTR_ERROR] = { "error", .is_percent = true },
	[MU_FAULT_ATTR_DELAY] = { "delay", .max = MU_MAX_DELAY_US },
	[MU_FAULT_ATTR_QPN] = { "qp", .min = 1, .max = MAX_QPN },
};

static void put_faults(const char *device, const uint32_t *values, int64_t flap)
{
	int attr;

	record_begin();
	put_string("device", device);
	for_each_key(attr) {
		if (keys[attr].is_percent)
			put_real(keys[attr].name, values[attr] / PER_PERCENT, 4);
		else if (values[attr] < keys[attr].min)
			put_string(keys[attr].name, NULL);
		else
			put_number(keys[attr].name, values[attr]);
	}
	put_optional("flap", flap);
	record_end();
}

/* Prints the faults as the arguments that would set them. */
static void print_faults(const uint32_t *values)
{
	int attr;

	printf("seed %u", values[MU_FAULT_ATTR_SEED]);
	for_each_key(attr)
		if (values[attr] && attr != MU_FAULT_ATTR_SEED)
			printf(" %s %.10g", keys[attr].name,
			       values[attr] / (keys[attr].is_percent ? PER_PERCENT : 1));
	putchar('\n');
}

static void show_faults(struct nlattr **attrs, struct nlmsghdr *header __attribute__((unused)),
			void *arg __attribute__((unused)))
{
	struct nla_policy policy[MU_FAULT_ATTR_MAX + 1] = {};
	struct nlattr *faults[MU_FAULT_ATTR_MAX + 1] = {};
	int64_t flap = netlink_optional(attrs[MU_ATTR_FLAP]);
	uint32_t values[MU_FAULT_ATTR_MAX + 1];
	int attr;

	for_each_key(attr)
		policy[attr].type = NLA_U32;
	if (attrs[MU_ATTR_FAULTS])
		netlink_check(nla_parse_nested(faults, MU_FAULT_ATTR_MAX, attrs[MU_ATTR_FAULTS],
					       policy));
	for_each_key(attr)
		values[attr] = faults[attr] ? nla_get_u32(faults[attr]) : 0;

	if (output_json) {
		put_faults(nla_get_string(attrs[MU_ATTR_NAME]), values, flap);
		return;
	}
	if (attrs[MU_ATTR_FAULTS])
		print_faults(values);
	if (flap >= 0)
		printf("flap %" PRId64 "\n", flap);
	else if (!attrs[MU_ATTR_FAULTS])
		puts("off");
}

static bool stands_alone(const char *word)
{
	return !strcmp(word, "off") || !strcmp(word, "fail") || !strcmp(word, "flap");
}

static int find_key(const char *word)
{
	int attr;

	for_each_key(attr)
		if (!strcmp(word, keys[attr].name))
			return attr;
	if (stands_alone(word))
		die(EXIT_USAGE, "%s cannot be given with other faults", word);
	die(EXIT_USAGE, "there is no fault \"%s\"; try \"muctl fault --help\"", word);
}

static void set_faults(const char *device, char **words)
{
	uint32_t values[MU_FAULT_ATTR_MAX + 1] = {}, given = 0;
	struct nl_msg *request;
	struct nlattr *nest;
	int attr;

	for (; *words; words += 2) {
		attr = find_key(words[0]);
		if (!words[1])
			die(EXIT_USAGE, "%s needs a value", words[0]);
		if (given & 1U << attr)
			die(EXIT_USAGE, "%s is given twice", words[0]);
		given |= 1U << attr;
		values[attr] = keys[attr].is_percent ? parse_percent(words[0], words[1]) :
			       parse_number(words[0], words[1], keys[attr].min, keys[attr].max);
	}
	/* Alone, seed or qp would clear the faults that are set, which would surprise. */
	if (!(given & ~(1U << MU_FAULT_ATTR_SEED | 1U << MU_FAULT_ATTR_QPN)))
		die(EXIT_USAGE, "seed and qp go with drop, rnr, error or delay");

	request = request_new(MU_CMD_FAULT_SET, device);
	nest = nla_nest_start(request, MU_ATTR_FAULTS | NLA_F_NESTED);
	netlink_check(nest ? 0 : -NLE_NOMEM);
	for_each_key(attr)
		netlink_check(nla_put_u32(request, attr, values[attr]));
	netlink_check(nla_nest_end(request, nest));
	request_run(request, NULL, NULL);
}

/* Injects a one-off fault, which takes one number. */
static void inject_once(const char *device, char **words, enum mu_genl_command command,
			enum mu_genl_attr attr, uint32_t min, uint32_t max)
{
	struct nl_msg *request;
	uint32_t value;

	if (!words[1] || words[2])
		die(EXIT_USAGE, "%s is followed by one number, and nothing else", words[0]);
	value = parse_number(words[0], words[1], min, max);

	request = request_new(command, device);
	netlink_check(nla_put_u32(request, attr, value));
	request_run(request, NULL, NULL);
}

static int fault(const struct call *call)
{
	char *device = call->args[0], **words = call->args + 1;

	if (!words[0])
		request_run(request_new(MU_CMD_DEVICE_GET, device), show_faults, NULL);
	else if (!strcmp(words[0], "off") && !words[1])
		request_run(request_new(MU_CMD_FAULT_SET, device), NULL, NULL);
	else if (!strcmp(words[0], "fail"))
		inject_once(device, words, MU_CMD_QP_FAIL, MU_ATTR_QPN, 1, MAX_QPN);
	else if (!strcmp(words[0], "flap"))
		inject_once(device, words, MU_CMD_PORT_FLAP, MU_ATTR_FLAP, 0, MU_MAX_FLAP_MS);
	else
		set_faults(device, words);
	return EXIT_SUCCESS;
}

const struct command fault_command = {
	.name = "fault",
	.arguments = "DEV\n"
		     "DEV KEY VALUE...\n"
		     "DEV off\n"
		     "DEV fail QPN\n"
		     "DEV flap MILLISECONDS",
	.summary = "inject faults, to test a program's handling of errors",
	.help = "With DEV alone it shows what is set. The rest is for administrators only, and\n"
		"strikes every user of the device. The keys given replace all that were set:\n"
		"\n"
		"  drop PERCENT        lose that much of what arrives at a QP\n"
		"  rnr PERCENT         let that many messages find no receive\n"
		"  error PERCENT       let that many requests fail the QP that they reach\n"
		"  delay MICROSECONDS  hold each posted request back\n"
		"  seed N              of the chances (default 0)\n"
		"  qp QPN              spare all other QPs\n"
		"\n"
		"\"off\" ends them. \"fail\" puts one QP in the error state, and \"flap\" takes the\n"
		"port down for a while.\n",
	.min = 1,
	.max = INT_MAX,
	.run = fault,
};
