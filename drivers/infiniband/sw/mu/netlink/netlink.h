/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family that Documentation/netlink/specs/rdma_mu.yaml specifies. */
#ifndef MU_NETLINK_NETLINK_H
#define MU_NETLINK_NETLINK_H

#include <net/genetlink.h>
#include <rdma/mu-netlink.h>

#include "core/device.h"

/* Describes @dev, naming only netdevs in @net. Each mu_fill_*() returns true if @skb is full. */
typedef bool (*mu_fill_fn)(struct sk_buff *skb, struct mu_dev *dev, const struct net *net);

/* A dump's position within one device, which starts as zero. */
struct mu_dump_pos {
	unsigned long cursor;
	bool begun;		/* the device's first message has been sent */
};

/* The context in which a dump adds one device's messages to one skb. */
struct mu_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct mu_dev *dev;
	const struct net *net;
	struct mu_dump_pos *pos;
	bool admin;		/* has CAP_NET_ADMIN; set only by mu_dump_start_private() */
};

/* family.c */
extern struct genl_family mu_family;

/* message.c */
int mu_netlink_reply(struct genl_info *info, mu_fill_fn fill);
int mu_netlink_change(struct genl_info *info,
		      int (*change)(struct mu_dev *dev, struct genl_info *info));
int mu_dump_start(struct netlink_callback *cb);
int mu_dump_start_private(struct netlink_callback *cb);
int mu_dump_devices(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*visit)(struct mu_dump *dump));
void *mu_dump_begin(struct mu_dump *dump);
int mu_dump_end(struct mu_dump *dump, void *header, bool full);
int mu_dump_one(struct mu_dump *dump, mu_fill_fn fill);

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
struct mu_rule;

#ifdef CONFIG_RDMA_MU_EXTENDED
int mu_parse_rules(struct genl_info *info, struct mu_rule *rules);
bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev);
int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info);
int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
#else
static inline int mu_parse_rules(struct genl_info *info, struct mu_rule *rules) { return 0; }
static inline bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev) { return false; }
static inline int mu_rail_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb) { return 0; }
static inline int mu_rail_change_doit(struct sk_buff *skb, struct genl_info *info)
{
	return mu_netlink_no_extended(info->extack);
}
#endif

/* dumps.c */
int mu_error_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int mu_qp_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);

/* faults.c */
bool mu_fill_faults(struct sk_buff *skb, struct mu_dev *dev);
int mu_fault_set_doit(struct sk_buff *skb, struct genl_info *info);
int mu_qp_fail_doit(struct sk_buff *skb, struct genl_info *info);
int mu_port_flap_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* MU_NETLINK_NETLINK_H */
