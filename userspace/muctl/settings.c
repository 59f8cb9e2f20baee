// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "policy.h"
#include "settings.h"

enum kind { SWITCH, MODE, CPU };

static const struct {
	const char *key;
	enum mu_genl_attr attr;
	enum kind kind;
} settings[] = {
	{ "local", MU_ATTR_LOCAL, SWITCH },
	{ "mailbox", MU_ATTR_MAILBOX, SWITCH },
	{ "progress", MU_ATTR_PROGRESS, MODE },
	{ "cpu", MU_ATTR_CPU, CPU },
	{ "extended", MU_ATTR_EXTENDED, SWITCH },
};

/* The words for 0 and 1. */
static const char *const choices[][2] = {
	[SWITCH] = { "off", "on" },
	[MODE] = { [MU_PROGRESS_MANUAL] = "manual", [MU_PROGRESS_AUTO] = "auto" },
};

void settings_print(struct nlattr **attrs, struct nlmsghdr *header)
{
	for (size_t i = 0; i < COUNT(settings); i++) {
		struct nlattr *attr = attrs[settings[i].attr];
		const char *key = settings[i].key;

		if (!attr)
			continue;
		if (settings[i].kind == SWITCH)
			put_switch(key, nla_get_u8(attr));
		else if (settings[i].kind == MODE)
			put_string(key, choices[MODE][nla_get_u8(attr) != 0]);
		else if (nla_get_u32(attr) != MU_ANY_CPU)
			put_number(key, nla_get_u32(attr));
	}
	policy_print(header);
}

static uint32_t parse_cpu(const char *word)
{
	unsigned long cpu;
	char *end;

	if (!strcmp(word, "any"))
		return MU_ANY_CPU;

	cpu = strtoul(word, &end, 10);
	if (!isdigit((unsigned char)*word) || *end || cpu >= MU_ANY_CPU)
		errx(EXIT_USAGE, "cpu is a number or \"any\", not \"%s\"", word);
	return cpu;
}

static uint32_t parse_choice(const char *key, const char *const words[2], const char *word)
{
	if (strcmp(word, words[0]) != 0 && strcmp(word, words[1]) != 0)
		errx(EXIT_USAGE, "%s is \"%s\" or \"%s\", not \"%s\"", key, words[1], words[0],
		     word);
	return !strcmp(word, words[1]);
}

void settings_change(const char *device, char **words)
{
	uint32_t values[COUNT(settings)];
	bool given[COUNT(settings)] = {};
	struct policy policy = {};
	struct nl_msg *request;
	size_t i;

	for (; *words; words += 2) {
		bool is_policy = !strcmp(words[0], "policy");

		for (i = 0; !is_policy && strcmp(words[0], settings[i].key) != 0; i++)
			if (i + 1 == COUNT(settings))
				errx(EXIT_USAGE, "there is no setting \"%s\"; try --help", words[0]);
		if (!words[1])
			errx(EXIT_USAGE, "%s needs a value; try --help", words[0]);

		if (is_policy) {
			policy_parse(&policy, words[1]);
			continue;
		}
		given[i] = true;
		values[i] = settings[i].kind == CPU ? parse_cpu(words[1]) :
			    parse_choice(words[0], choices[settings[i].kind], words[1]);
	}

	request = request_new(MU_CMD_DEVICE_SET, device);
	for (i = 0; i < COUNT(settings); i++) {
		int attr = settings[i].attr;

		if (given[i])
			request_check(settings[i].kind == CPU ? nla_put_u32(request, attr, values[i]) :
								nla_put_u8(request, attr, values[i]));
	}
	policy_put(request, &policy);
	request_run(request, NULL, NULL);
}
