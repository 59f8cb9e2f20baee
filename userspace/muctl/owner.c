// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parses, compares and prints the owners that the driver reports. */
#include <inttypes.h>
#include <string.h>

#include "base/output.h"
#include "base/util.h"
#include "owner.h"

void owner_parse(struct owner *owner, struct nlattr *attr)
{
	static const struct nla_policy policy[MU_OWNER_ATTR_MAX + 1] = {
		[MU_OWNER_ATTR_PID] = { .type = NLA_U32 },
		[MU_OWNER_ATTR_UID] = { .type = NLA_U32 },
		[MU_OWNER_ATTR_COMMAND] = { .type = NLA_STRING },
	};
	struct nlattr *attrs[MU_OWNER_ATTR_MAX + 1] = {};

	if (attr)
		netlink_check(nla_parse_nested(attrs, MU_OWNER_ATTR_MAX, attr, policy));
	owner->pid = netlink_optional(attrs[MU_OWNER_ATTR_PID]);
	owner->uid = netlink_optional(attrs[MU_OWNER_ATTR_UID]);
	NETLINK_STRING(owner->command, attrs[MU_OWNER_ATTR_COMMAND]);
}

int owner_compare(const struct owner *a, const struct owner *b)
{
	/* Compare PIDs where possible, since the threads of a process may differ in name. */
	if (a->pid >= 0 || b->pid >= 0)
		return ORDER(a->pid, b->pid);
	return ORDER(a->uid, b->uid) ?: strcmp(a->command, b->command);
}

const char *owner_label(const struct owner *owner, char label[OWNER_LABEL_SIZE])
{
	if (owner->uid < 0)
		return "kernel";
	if (owner->pid < 0)
		snprintf(label, OWNER_LABEL_SIZE, "%s[?]", owner->command);
	else
		snprintf(label, OWNER_LABEL_SIZE, "%s[%" PRId64 "]", owner->command, owner->pid);
	return label;
}

void owner_put(const struct owner *owner)
{
	put_optional("pid", owner->pid);
	put_optional("uid", owner->uid);
	put_string("process", owner->uid < 0 ? NULL : owner->command);
}
