/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The commands of the family. Each mu_fill_*() returns whether @skb is full. */
#ifndef MU_NETLINK_COMMANDS_H
#define MU_NETLINK_COMMANDS_H

#include "netlink/message.h"

struct mu_rule;

/* settings.c */
int mu_device_get_doit(struct sk_buff *skb, struct genl_info *info);
int mu_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int mu_device_set_doit(struct sk_buff *skb, struct genl_info *info);
int mu_stats_get_doit(struct sk_buff *skb, struct genl_info *info);

/* rails.c */
extern const struct nla_policy mu_rule_policy[MU_RULE_ATTR_MAX + 1];
int mu_parse_rules(struct genl_info *info, struct mu_rule *rules);
bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev);
int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info);
int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);

/* owned.c */
int mu_error_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int mu_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);

/* faults.c */
extern const struct nla_policy mu_fault_policy[MU_FAULT_ATTR_MAX + 1];
bool mu_fill_faults(struct sk_buff *skb, struct mu_dev *dev);
int mu_fault_set_doit(struct sk_buff *skb, struct genl_info *info);
int mu_qp_fail_doit(struct sk_buff *skb, struct genl_info *info);
int mu_port_flap_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* MU_NETLINK_COMMANDS_H */
