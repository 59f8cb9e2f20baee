// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command "set", and the conversion of a device's settings between words and netlink. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/format.h"
#include "base/output.h"
#include "base/parse.h"
#include "base/util.h"
#include "choice.h"
#include "command.h"
#include "settings.h"

/* The ACK timeout that an exponent stands for. */
#define TIMEOUT_NS(exponent)	(4096ULL << (exponent))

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
	static const struct mu_quantity bytes = {
		MU_SIZE, .bare = 1, .step = 1, .max = MU_ANY_SIZE - 1,
		.range = "a whole number of bytes below 4G, such as 4096, 64K or 1MiB",
	};
	const char *colon = strchr(*words, ':');
	char word[TEXT_LINE_SIZE];

	if (!isdigit((unsigned char)**words))
		return MU_ANY_SIZE;
	if (!colon)
		die(EXIT_USAGE, "a size in a policy is followed by a colon, as in 64K:fixed, not \"%s\"",
		    *words);

	snprintf(word, sizeof(word), "%.*s", (int)(colon - *words), *words);
	*words = colon + 1;
	return parse_quantity("a size in a policy", word, &bytes);
}

static uint8_t parse_kind(const char **words)
{
	size_t length = strcspn(*words, ",");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strlen(names[i]) == length && !strncasecmp(*words, names[i], length)) {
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
		if (size != MU_ANY_SIZE && output_json)
			fprintf(words, "%u:", size);
		else if (size != MU_ANY_SIZE)
			fprintf(words, "%s:", SIZE_WORD(size));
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
	{ "dmabuf", MU_ATTR_DMABUF, SWITCH },
};

static const char *const modes[] = {
	[MU_PROGRESS_MANUAL] = "manual",
	[MU_PROGRESS_AUTO] = "auto",
	[MU_PROGRESS_ADAPTIVE] = "adaptive",
};

static void put_timeout(const char *key, uint8_t exponent)
{
	char text[2 * FORMAT_SIZE];

	if (output_json) {
		put_number(key, exponent);
		return;
	}
	snprintf(text, sizeof(text), "%u (%s)", exponent,
		 exponent ? TIME_TEXT(TIMEOUT_NS(exponent & MU_MAX_TIMEOUT)) : "no floor");
	put_string(key, text);
}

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
			put_string(key, nla_get_u8(attr) < ARRAY_SIZE(modes) ?
					modes[nla_get_u8(attr)] : "unknown");
		else if (settings[i].kind == TIMEOUT)
			put_timeout(key, nla_get_u8(attr));
		else if (nla_get_u32(attr) != MU_ANY_CPU)
			put_number(key, nla_get_u32(attr));
	}
	policy_print(header);
}

static uint32_t parse_cpu(const char *word)
{
	unsigned long cpu;
	char *end;

	if (!strcasecmp(word, "any"))
		return MU_ANY_CPU;

	cpu = strtoul(word, &end, 10);
	if (!isdigit((unsigned char)*word) || *end || cpu >= MU_ANY_CPU)
		die(EXIT_USAGE, "cpu is a number or \"any\", not \"%s\"", word);
	return cpu;
}

/* A bare number is the exponent, and a duration gives the exponent that comes nearest. */
static uint32_t parse_timeout(const char *word, const char *next)
{
	static const struct mu_quantity duration = {
		MU_DURATION, .step = 1, .max = 3600U * MU_SECOND,
		.range = "an exponent from 0 to 31, where N means 4.096 us * 2^N, or a duration up to 1h, such as 268ms",
	};
	uint32_t exponent;
	uint64_t ns;

	refuse_detached_unit("min_timeout", word, next, MU_DURATION);
	if (mu_parse_number(word, 0, MU_MAX_TIMEOUT, &exponent))
		return exponent;

	ns = parse_quantity("min_timeout", word, &duration) * 1000ULL;
	for (exponent = ns != 0; ns > TIMEOUT_NS(exponent) * 3 / 2; exponent++)
		continue;
	return exponent;
}

static uint32_t parse_switch(const char *key, const char *word)
{
	if (strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0)
		die(EXIT_USAGE, "%s is \"on\" or \"off\", not \"%s\"", key, word);
	return !strcasecmp(word, "on");
}

static uint32_t parse_mode(const char *word)
{
	for (size_t mode = 0; mode < ARRAY_SIZE(modes); mode++)
		if (!strcasecmp(word, modes[mode]))
			return mode;
	die(EXIT_USAGE, "progress is \"adaptive\", \"auto\" or \"manual\", not \"%s\"", word);
}

/* Returns the index in settings[], or the size of that array if @word is not in it. */
static size_t find_setting(const char *word)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(settings) && strcasecmp(word, settings[i].key) != 0)
		i++;
	return i;
}

static bool is_key(const char *word)
{
	return find_setting(word) < ARRAY_SIZE(settings) || !strcasecmp(word, "policy");
}

/* One request carries all the settings, so that either all change or none does. */
static int set(const struct call *call)
{
	char **words = call->args;
	const char *device = take_device(&words, is_key);
	uint32_t values[ARRAY_SIZE(settings)];
	bool given[ARRAY_SIZE(settings)] = {};
	struct policy policy = {};
	struct nl_msg *request;
	size_t i;

	if (!*words)
		die(EXIT_USAGE, "set needs a key and its value; try \"muctl help set\"");
	for (; *words; words += 2) {
		if (!is_key(words[0]))
			die(EXIT_USAGE, "there is no setting \"%s\"; try \"muctl help set\"",
			    words[0]);
		if (!words[1])
			die(EXIT_USAGE, "%s needs a value; try \"muctl help set\"", words[0]);

		i = find_setting(words[0]);
		if (i == ARRAY_SIZE(settings)) {
			policy_parse(&policy, words[1]);
			continue;
		}
		given[i] = true;
		values[i] = settings[i].kind == CPU ? parse_cpu(words[1]) :
			    settings[i].kind == TIMEOUT ? parse_timeout(words[1], words[2]) :
			    settings[i].kind == MODE ? parse_mode(words[1]) :
			    parse_switch(words[0], words[1]);
	}

	request = request_new(MU_CMD_DEVICE_SET, choose_device(device));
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
	.arguments = "[DEV] KEY VALUE...",
	.summary = "change a device's settings",
	.help = "All are changed, or none. Only an administrator may.\n"
		"\n"
		"  local on|off          off sends even this host's traffic over the wire;\n"
		"                        QPs that are connected keep their path\n"
		"  mailbox on|off        pass short SENDs with no system call\n"
		"  progress adaptive|auto|manual\n"
		"                        which threads run busy send queues on idle CPUs:\n"
		"                        each program's own, one of the kernel's, or none\n"
		"  cpu NUMBER|any        where the kernel's thread may run\n"
		"  extended on|off       off keeps to standard RoCEv2\n"
		"  min_timeout N|DURATION\n"
		"                        the least ACK timeout on the wire, 4.096 us * 2^N;\n"
		"                        16 (268ms) by default, and 0 for no floor\n"
		"  dmabuf on|off         on lets programs register a dma-buf; off by default\n"
		"  policy [SIZE:HOW,]...HOW\n"
		"                        how requests up to SIZE, as in 64K, use the rails:\n"
		"                        quickest, striping, round-robin or fixed\n",
	.min = 1,
	.max = INT_MAX,
	.run = set,
};
