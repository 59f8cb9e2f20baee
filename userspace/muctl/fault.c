// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "fault", which shows and sets a device's fault injection. */
#include <limits.h>
#include <string.h>

#include "base/format.h"
#include "base/output.h"
#include "base/parse.h"
#include "choice.h"
#include "command.h"
#include "fault.h"
#include "faults.h"

/* Room for every key with its longest value. */
#define WORDS_SIZE	128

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

/* Returns the faults as the arguments that would set them. */
static const char *fault_words(const uint32_t *values, char words[WORDS_SIZE])
{
	int attr, used = snprintf(words, WORDS_SIZE, "seed %u", values[MU_FAULT_ATTR_SEED]);

	mu_for_each_fault(attr) {
		const char *name = mu_fault_keys[attr].name;
		uint32_t value = values[attr];

		if (!value || attr == MU_FAULT_ATTR_SEED)
			continue;
		if (is_percent(attr))
			used += snprintf(words + used, WORDS_SIZE - used, " %s %.10g%%", name,
					 value / (double)MU_PERCENT);
		else if (attr == MU_FAULT_ATTR_DELAY)
			used += snprintf(words + used, WORDS_SIZE - used, " %s %s", name,
					 DURATION_WORD(value));
		else
			used += snprintf(words + used, WORDS_SIZE - used, " %s %u", name, value);
	}
	return words;
}

/* @nest is NULL if there are no faults. */
static void read_faults(struct nlattr *nest, uint32_t *values)
{
	struct nla_policy policy[MU_FAULT_ATTR_MAX + 1] = {};
	struct nlattr *faults[MU_FAULT_ATTR_MAX + 1] = {};
	int attr;

	mu_for_each_fault(attr)
		policy[attr].type = NLA_U32;
	if (nest)
		netlink_check(nla_parse_nested(faults, MU_FAULT_ATTR_MAX, nest, policy));
	mu_for_each_fault(attr)
		values[attr] = faults[attr] ? nla_get_u32(faults[attr]) : 0;
}

void fault_put_active(struct nlattr **attrs)
{
	int64_t flap = netlink_optional(attrs[MU_ATTR_FLAP]);
	uint32_t values[MU_FAULT_ATTR_MAX + 1];
	char text[WORDS_SIZE];

	read_faults(attrs[MU_ATTR_FAULTS], values);
	if (attrs[MU_ATTR_FAULTS])
		put_string("fault", fault_words(values, text));
	if (flap >= 0 && output_json) {
		put_number("flap", flap);
	} else if (flap >= 0) {
		snprintf(text, sizeof(text), "%s left", TIME_TEXT(flap * 1000000));
		put_string("flap", text);
	}
}

static void show_faults(struct nlattr **attrs, struct nlmsghdr *header __attribute__((unused)),
			void *arg __attribute__((unused)))
{
	int64_t flap = netlink_optional(attrs[MU_ATTR_FLAP]);
	uint32_t values[MU_FAULT_ATTR_MAX + 1];
	char words[WORDS_SIZE];

	read_faults(attrs[MU_ATTR_FAULTS], values);
	if (output_json) {
		put_faults(nla_get_string(attrs[MU_ATTR_NAME]), values, flap);
		return;
	}
	if (attrs[MU_ATTR_FAULTS])
		puts(fault_words(values, words));
	if (flap >= 0)
		printf("flap %s\n", DURATION_WORD(flap * MU_MILLISECOND));
	else if (!attrs[MU_ATTR_FAULTS])
		puts("off");
}

static bool stands_alone(const char *word)
{
	return !strcasecmp(word, "off") || !strcasecmp(word, "fail") || !strcasecmp(word, "flap");
}

static bool is_key(const char *word)
{
	return stands_alone(word) || mu_fault_find(word);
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

	request = request_new(MU_CMD_FAULT_SET, choose_device(device));
	nest = nla_nest_start(request, MU_ATTR_FAULTS | NLA_F_NESTED);
	netlink_check(nest ? 0 : -NLE_NOMEM);
	mu_for_each_fault(attr)
		netlink_check(nla_put_u32(request, attr, values[attr]));
	netlink_check(nla_nest_end(request, nest));
	request_run(request, NULL, NULL);
}

/* Returns the one value that follows the key of a one-off fault. */
static const char *only_value(char **words)
{
	if (!words[1] || words[2])
		die(EXIT_USAGE, "%s is followed by one value, and nothing else", words[0]);
	return words[1];
}

static uint32_t parse_flap(char **words)
{
	static const struct mu_quantity flap = {
		MU_DURATION, .bare = MU_MILLISECOND, .step = MU_MILLISECOND, .max = MU_MAX_FLAP_MS,
		.range = "a whole number of milliseconds up to 1h, such as 500, 500ms or 2s",
	};

	if (words[1])
		refuse_detached_unit("flap", words[1], words[2], MU_DURATION);
	return parse_quantity("flap", only_value(words), &flap);
}

static void inject_once(const char *device, enum mu_genl_command command, enum mu_genl_attr attr,
			uint32_t value)
{
	struct nl_msg *request = request_new(command, choose_device(device));

	netlink_check(nla_put_u32(request, attr, value));
	request_run(request, NULL, NULL);
}

static int fault(const struct call *call)
{
	char **words = call->args;
	const char *device = take_device(&words, is_key);

	if (!words[0])
		request_run(request_new(MU_CMD_DEVICE_GET, choose_device(device)), show_faults,
			    NULL);
	else if (!strcasecmp(words[0], "off") && !words[1])
		request_run(request_new(MU_CMD_FAULT_SET, choose_device(device)), NULL, NULL);
	else if (!strcasecmp(words[0], "fail"))
		inject_once(device, MU_CMD_QP_FAIL, MU_ATTR_QPN,
			    parse_number("fail", only_value(words), 1, MU_FAULT_MAX_QPN));
	else if (!strcasecmp(words[0], "flap"))
		inject_once(device, MU_CMD_PORT_FLAP, MU_ATTR_FLAP, parse_flap(words));
	else
		set_faults(device, words);
	return EXIT_SUCCESS;
}

const struct command fault_command = {
	.name = "fault",
	.arguments = "[DEV]\n"
		     "[DEV] KEY VALUE...\n"
		     "[DEV] off\n"
		     "[DEV] fail QPN\n"
		     "[DEV] flap DURATION",
	.summary = "inject faults, to test a program's handling of errors",
	.help = "With no key it shows what is set. The rest is for administrators only, and\n"
		"strikes every user of the device. The keys given replace all that were set:\n"
		"\n"
		"  drop PERCENT    lose that much of what arrives at a QP\n"
		"  rnr PERCENT     let that many messages find no receive\n"
		"  error PERCENT   let that many requests fail the QP that they reach\n"
		"  delay DURATION  hold each posted request back, as in 250us or 1.5ms\n"
		"  seed N          of the chances (default 0)\n"
		"  qp QPN          spare all other QPs\n"
		"\n"
		"\"off\" ends them. \"fail\" puts one QP in the error state, and \"flap\" takes the\n"
		"port down for a while, as in 2s. With no unit, a delay is in microseconds and a\n"
		"flap in milliseconds.\n",
	.max = INT_MAX,
	.run = fault,
};
