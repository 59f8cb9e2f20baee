// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "set", and the conversion of a device's settings between words and netlink. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/output.h"
#include "base/util.h"
#include "command.h"
#include "settings.h"

/* The setting "policy", such as 16384:quickest,striping. */
struct policy {
	size_t count;
	struct {
		uint32_t size;
		uint8_t kind;
	} rules[MU_MAX_RULES];
};

static const char *const names[] = {
	[MU_POLICY_FIXED] = "fixed",
	[MU_POLICY_ROUND_ROBIN] = "round-robin",
	[MU_POLICY_STRIPING] = "striping",
	[MU_POLICY_QUICKEST] = "quickest",
};

/* Parses an optional "SIZE:" at *@words, and advances *@words past it. */
static uint32_t parse_size(const char **words)
{
	unsigned long long size;
	char *end;

	if (!isdigit((unsigned char)**words))
		return MU_ANY_SIZE;

	size = strtoull(*words, &end, 10);
	if (*end != ':' || size >= MU_ANY_SIZE)
		die(EXIT_USAGE, "a size in a policy is a number of bytes below 4 GiB and a colon, not \"%s\"",
		    *words);
	*words = end + 1;
	return size;
}

static uint8_t parse_kind(const char **words)
{
	size_t length = strcspn(*words, ",");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strlen(names[i]) == length && !strncmp(*words, names[i], length)) {
			*words += length;
			return i;
		}
	}
	die(EXIT_USAGE, "a policy is fixed, round-robin, striping or quickest, not \"%.*s\"",
	    (int)length, *words);
}

static void policy_parse(struct policy *policy, const char *words)
{
	policy->count = 0;
	do {
		if (policy->count == MU_MAX_RULES)
			die(EXIT_USAGE, "a policy has at most %d rules", MU_MAX_RULES);
		policy->rules[policy->count].size = parse_size(&words);
		policy->rules[policy->count++].kind = parse_kind(&words);
	} while (*words++);
}

static void policy_put(struct nl_msg *request, const struct policy *policy)
{
	for (size_t i = 0; i < policy->count; i++) {
		struct nlattr *nest = nla_nest_start(request, MU_ATTR_RULE | NLA_F_NESTED);

		netlink_check(nest ? 0 : -NLE_NOMEM);
		netlink_check(nla_put_u32(request, MU_RULE_ATTR_SIZE, policy->rules[i].size));
		netlink_check(nla_put_u8(request, MU_RULE_ATTR_POLICY, policy->rules[i].kind));
		netlink_check(nla_nest_end(request, nest));
	}
}

static void policy_print(struct nlmsghdr *header)
{
	static const struct nla_policy policy[MU_RULE_ATTR_MAX + 1] = {
		[MU_RULE_ATTR_SIZE] = { .type = NLA_U32 },
		[MU_RULE_ATTR_POLICY] = { .type = NLA_U8 },
	};
	struct nlattr *attr, *rule[MU_RULE_ATTR_MAX + 1];
	char *text = NULL;
	size_t length;
	FILE *words = open_memstream(&text, &length);
	int left;

	if (!words)
		die(EXIT_FAILURE, "out of memory");
	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left) {
		uint32_t size;
		uint8_t kind;

		if (nla_type(attr) != MU_ATTR_RULE ||
		    nla_parse_nested(rule, MU_RULE_ATTR_MAX, attr, policy) ||
		    !rule[MU_RULE_ATTR_SIZE] || !rule[MU_RULE_ATTR_POLICY])
			continue;

		size = nla_get_u32(rule[MU_RULE_ATTR_SIZE]);
		kind = nla_get_u8(rule[MU_RULE_ATTR_POLICY]);
		if (size != MU_ANY_SIZE)
			fprintf(words, "%u:", size);
		fprintf(words, "%s%s", NAME_IN(names, kind),
			size != MU_ANY_SIZE ? "," : "");
	}
	if (fclose(words))
		die(EXIT_FAILURE, "out of memory");
	if (length)
		put_string("policy", text);
	free(text);
}

enum kind { SWITCH, MODE, CPU, TIMEOUT };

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
	{ "min_timeout", MU_ATTR_MIN_TIMEOUT, TIMEOUT },
};

/* The words for 0 and 1. */
static const char *const choices[][2] = {
	[SWITCH] = { "off", "on" },
	[MODE] = { [MU_PROGRESS_MANUAL] = "manual", [MU_PROGRESS_AUTO] = "auto" },
};

void settings_print(struct nlattr **attrs, struct nlmsghdr *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		struct nlattr *attr = attrs[settings[i].attr];
		const char *key = settings[i].key;

		if (!attr)
			continue;
		if (settings[i].kind == SWITCH)
			put_switch(key, nla_get_u8(attr));
		else if (settings[i].kind == MODE)
			put_string(key, choices[MODE][nla_get_u8(attr) != 0]);
		else if (settings[i].kind == TIMEOUT)
			put_number(key, nla_get_u8(attr));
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
		die(EXIT_USAGE, "cpu is a number or \"any\", not \"%s\"", word);
	return cpu;
}

static uint32_t parse_timeout(const char *word)
{
	char *end;
	unsigned long exponent = strtoul(word, &end, 10);

	if (!isdigit((unsigned char)*word) || *end || exponent > MU_MAX_TIMEOUT)
		die(EXIT_USAGE,
		    "min_timeout is an exponent from 0 to %d, not \"%s\": N means 4.096 us * 2^N, so 16 is 268 ms",
		    MU_MAX_TIMEOUT, word);
	return exponent;
}

static uint32_t parse_choice(const char *key, const char *const words[2], const char *word)
{
	if (strcmp(word, words[0]) != 0 && strcmp(word, words[1]) != 0)
		die(EXIT_USAGE, "%s is \"%s\" or \"%s\", not \"%s\"", key, words[1], words[0],
		    word);
	return !strcmp(word, words[1]);
}

/* One request carries all the settings, so that either all change or none does. */
static int set(const struct call *call)
{
	uint32_t values[ARRAY_SIZE(settings)];
	bool given[ARRAY_SIZE(settings)] = {};
	struct policy policy = {};
	struct nl_msg *request;
	size_t i;

	for (char **words = call->args + 1; *words; words += 2) {
		bool is_policy = !strcmp(words[0], "policy");

		for (i = 0; !is_policy && strcmp(words[0], settings[i].key) != 0; i++)
			if (i + 1 == ARRAY_SIZE(settings))
				die(EXIT_USAGE, "there is no setting \"%s\"; try --help", words[0]);
		if (!words[1])
			die(EXIT_USAGE, "%s needs a value; try --help", words[0]);

		if (is_policy) {
			policy_parse(&policy, words[1]);
			continue;
		}
		given[i] = true;
		values[i] = settings[i].kind == CPU ? parse_cpu(words[1]) :
			    settings[i].kind == TIMEOUT ? parse_timeout(words[1]) :
			    parse_choice(words[0], choices[settings[i].kind], words[1]);
	}

	request = request_new(MU_CMD_DEVICE_SET, call->args[0]);
	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		int attr = settings[i].attr;

		if (given[i])
			netlink_check(settings[i].kind == CPU ?
				      nla_put_u32(request, attr, values[i]) :
				      nla_put_u8(request, attr, values[i]));
	}
	policy_put(request, &policy);
	request_run(request, NULL, NULL);
	return EXIT_SUCCESS;
}

const struct command set_command = {
	.name = "set",
	.arguments = "DEV KEY VALUE...",
	.summary = "change a device's settings",
	.help = "All are changed, or none. Only an administrator may.\n"
		"\n"
		"  local on|off          off sends even this host's traffic over the wire;\n"
		"                        QPs that are connected keep their path\n"
		"  mailbox on|off        pass small SENDs with no system call\n"
		"  progress manual|auto  auto has a thread run busy send queues\n"
		"  cpu NUMBER|any        where that thread may run\n"
		"  extended on|off       off keeps to standard RoCEv2\n"
		"  min_timeout N         the least ACK timeout on the wire, 4.096 us * 2^N;\n"
		"                        16 by default, and 0 for no floor\n"
		"  policy [SIZE:HOW,]...HOW\n"
		"                        how requests of up to SIZE bytes use the rails:\n"
		"                        quickest, striping, round-robin or fixed\n",
	.min = 3,
	.max = INT_MAX,
	.run = set,
};
