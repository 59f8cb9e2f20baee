// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Defines the netlink family, with each command's attribute policy and permission. */
#include <linux/module.h>

#include "netlink/netlink.h"

#define MU_NAME_POLICY	{ .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 }

static const struct nla_policy mu_get_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
};

static const struct nla_policy mu_rule_policy[MU_RULE_ATTR_MAX + 1] = {
	[MU_RULE_ATTR_SIZE] = { .type = NLA_U32 },
	[MU_RULE_ATTR_POLICY] = NLA_POLICY_MAX(NLA_U8, MU_POLICY_QUICKEST),
};

static const struct nla_policy mu_set_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_LOCAL] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_MAILBOX] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_PROGRESS] = NLA_POLICY_MAX(NLA_U8, MU_PROGRESS_ADAPTIVE),
	[MU_ATTR_CPU] = { .type = NLA_U32 },
	[MU_ATTR_EXTENDED] = NLA_POLICY_MAX(NLA_U8, 1),
	[MU_ATTR_RULE] = NLA_POLICY_NESTED(mu_rule_policy),
	[MU_ATTR_MIN_TIMEOUT] = NLA_POLICY_MAX(NLA_U8, MU_MAX_TIMEOUT),
	[MU_ATTR_DMABUF] = NLA_POLICY_MAX(NLA_U8, 1),
};

static const struct nla_policy mu_rail_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_NETDEV] = { .type = NLA_NUL_STRING, .len = ALTIFNAMSIZ - 1 },
};

static const struct nla_policy mu_fault_policy[MU_FAULT_ATTR_MAX + 1] = {
	[MU_FAULT_ATTR_SEED ... MU_FAULT_ATTR_MAX] = { .type = NLA_U32 },
};

static const struct nla_policy mu_faults_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_FAULTS] = NLA_POLICY_NESTED(mu_fault_policy),
};

static const struct nla_policy mu_fail_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_QPN] = { .type = NLA_U32 },
};

static const struct nla_policy mu_flap_policy[] = {
	[MU_ATTR_NAME] = MU_NAME_POLICY,
	[MU_ATTR_FLAP] = { .type = NLA_U32 },
};

#define MU_COMMAND(name, kind)								\
	.cmd = MU_CMD_##name, .policy = mu_##kind##_policy,				\
	.maxattr = ARRAY_SIZE(mu_##kind##_policy) - 1

static const struct genl_ops mu_ops[] = {
	{ MU_COMMAND(DEVICE_GET, get), .doit = mu_device_get_doit, .start = mu_dump_start,
	  .dumpit = mu_device_get_dumpit },
	{ MU_COMMAND(DEVICE_SET, set), .doit = mu_device_set_doit, .flags = GENL_ADMIN_PERM },
	{ MU_COMMAND(STATS_GET, get), .doit = mu_stats_get_doit },
	{ MU_COMMAND(RAIL_ADD, rail), .doit = mu_rail_change_doit, .flags = GENL_ADMIN_PERM },
	{ MU_COMMAND(RAIL_DEL, rail), .doit = mu_rail_change_doit, .flags = GENL_ADMIN_PERM },
	{ MU_COMMAND(RAIL_GET, get), .start = mu_dump_start, .dumpit = mu_rail_get_dumpit },
	{ MU_COMMAND(ERROR_GET, get), .start = mu_dump_start_private,
	  .dumpit = mu_error_get_dumpit },
	{ MU_COMMAND(QP_GET, get), .start = mu_dump_start_private, .dumpit = mu_qp_get_dumpit },
	{ MU_COMMAND(FAULT_SET, faults), .doit = mu_fault_set_doit, .flags = GENL_ADMIN_PERM },
	{ MU_COMMAND(QP_FAIL, fail), .doit = mu_qp_fail_doit, .flags = GENL_ADMIN_PERM },
	{ MU_COMMAND(PORT_FLAP, flap), .doit = mu_port_flap_doit, .flags = GENL_ADMIN_PERM },
};

struct genl_family mu_family __ro_after_init = {
	.name = MU_GENL_NAME,
	.version = MU_GENL_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = mu_ops,
	.n_ops = ARRAY_SIZE(mu_ops),
};
