// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "fault", which shows and sets a device's fault injection. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/output.h"
#include "base/parse.h"
#include "command.h"
#include "faults.h"
#include "system/request.h"

static bool is_percent(int attr)
{
	return mu_fault_keys[attr].quantity && mu_fault_keys[attr].quantity->kind == MU_PERCENTAGE;
}

static void put_faults(const char *device, const uint32_t *values, int64_t flap)
{
	int attr;

	record_begin();
	put_string("device", device);
	mu_for_each_fault(attr) {
		if (is_percent(attr))
			put_real(mu_fault_keys[attr].name, values[attr] / (double)MU_PERCENT, 4);
		else if (values[attr] < mu_fault_keys[attr].min)
			put_string(mu_fault_keys[attr].name, NULL);
		else
			put_number(mu_fault_keys[attr].name, values[attr]);
	}
	put_optional("flap", flap);
	record_end();
}

/* Prints the faults as the arguments that would set them. */
static void print_faults(const uint32_t *values)
{
	int attr;

	printf("seed %u", values[MU_FAULT_ATTR_SEED]);
	mu_for_each_fault(attr)
		if (values[attr] && attr != MU_FAULT_ATTR_SEED)
			printf(" %s %.10g", mu_fault_keys[attr].name,
			       values[attr] / (is_percent(attr) ? (double)MU_PERCENT : 1));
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

	mu_for_each_fault(attr)
		policy[attr].type = NLA_U32;
	if (attrs[MU_ATTR_FAULTS])
		netlink_check(nla_parse_nested(faults, MU_FAULT_ATTR_MAX, attrs[MU_ATTR_FAULTS],
					       policy));
	mu_for_each_fault(attr)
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

static void set_faults(const char *device, char **words)
{
	uint32_t values[MU_FAULT_ATTR_MAX + 1];
	char error[TEXT_LINE_SIZE];
	struct nl_msg *request;
	struct nlattr *nest;
	int attr;

	for (char **word = words; *word; word++)
		if (stands_alone(*word))
			die(EXIT_USAGE, "%s cannot be given with other faults", *word);
	if (!mu_faults_parse(words, values, error, sizeof(error)))
		die(EXIT_USAGE, "%s", error);

	request = request_new(MU_CMD_FAULT_SET, device);
	nest = nla_nest_start(request, MU_ATTR_FAULTS | NLA_F_NESTED);
	netlink_check(nest ? 0 : -NLE_NOMEM);
	mu_for_each_fault(attr)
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
		inject_once(device, words, MU_CMD_QP_FAIL, MU_ATTR_QPN, 1, MU_FAULT_MAX_QPN);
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
