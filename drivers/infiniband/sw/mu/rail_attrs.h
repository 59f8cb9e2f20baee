/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Rails, tracks and policies as netlink attributes. */
#ifndef MU_RAIL_ATTRS_H
#define MU_RAIL_ATTRS_H

#include <net/genetlink.h>

#include "wire/track.h"

extern const struct nla_policy mu_rule_policy[MU_RULE_ATTR_MAX + 1];

int mu_parse_rules(struct genl_info *info, struct mu_rule *rules);

/* These return whether @skb is full. A netdev is named only to its own @net. */
bool mu_fill_rules(struct sk_buff *skb, struct mu_dev *dev);
int mu_fill_rails(struct sk_buff *skb, struct mu_dev *dev, const struct net *net);
bool mu_fill_tracks(struct sk_buff *skb, const struct mu_peer *peer, const struct net *net);

#endif /* MU_RAIL_ATTRS_H */
