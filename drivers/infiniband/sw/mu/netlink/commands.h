/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The commands of the family. Each mu_fill_*() returns whether @skb is full. */
#ifndef MU_NETLINK_COMMANDS_H
#define MU_NETLINK_COMMANDS_H

#include "netlink/message.h"

/* settings.c */
int mu_device_get_doit(struct sk_buff *skb, struct genl_info *info);
int mu_device_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int mu_device_set_doit(struct sk_buff *skb, struct genl_info *info);
int mu_stats_get_doit(struct sk_buff *skb, struct genl_info *info);

static inline int mu_netlink_no_extended(struct netlink_ext_ack *extack)
{
	NL_SET_ERR_MSG(extack, "the module was built without the extended wire");
	return -EOPNOTSUPP;
}

/* rails.c */
#ifdef CONFIG_RDMA_MU_EXTENDED
int mu_set_rules(struct mu_dev *dev, struct genl_info *info, bool apply);
bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev);
int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info);
int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
#else
static inline int mu_set_rules(struct mu_dev *dev, struct genl_info *info, bool apply) { return 0; }
static inline bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev) { return false; }
static inline int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb) { return 0; }
static inline int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_no_extended(info->extack);
}
#endif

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
