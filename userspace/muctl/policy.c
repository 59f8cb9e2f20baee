// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/output.h"
#include "base/text.h"
#include "policy.h"

static const char *const names[] = {
	[MU_POLICY_FIXED] = "fixed",
	[MU_POLICY_ROUND_ROBIN] = "round-robin",
	[MU_POLICY_STRIPING] = "striping",
	[MU_POLICY_QUICKEST] = "quickest",
};

/* Moves *@words past the size, if they begin with one. */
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

	for (size_t i = 0; i < COUNT(names); i++) {
		if (strlen(names[i]) == length && !strncmp(*words, names[i], length)) {
			*words += length;
			return i;
		}
	}
	die(EXIT_USAGE, "a policy is fixed, round-robin, striping or quickest, not \"%.*s\"",
	    (int)length, *words);
}

void policy_parse(struct policy *policy, const char *words)
{
	policy->count = 0;
	do {
		if (policy->count == MU_MAX_RULES)
			die(EXIT_USAGE, "a policy has at most %d rules", MU_MAX_RULES);
		policy->rules[policy->count].size = parse_size(&words);
		policy->rules[policy->count++].kind = parse_kind(&words);
	} while (*words++);
}

void policy_put(struct nl_msg *request, const struct policy *policy)
{
	for (size_t i = 0; i < policy->count; i++) {
		struct nlattr *nest = nla_nest_start(request, MU_ATTR_RULE | NLA_F_NESTED);

		netlink_check(nest ? 0 : -NLE_NOMEM);
		netlink_check(nla_put_u32(request, MU_RULE_ATTR_SIZE, policy->rules[i].size));
		netlink_check(nla_put_u8(request, MU_RULE_ATTR_POLICY, policy->rules[i].kind));
		netlink_check(nla_nest_end(request, nest));
	}
}

void policy_print(struct nlmsghdr *header)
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
