/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The netdevs by which a device's extended wire may leave, and how it uses them. */
#ifndef MU_WIRE_EXT_RAIL_H
#define MU_WIRE_EXT_RAIL_H

#include <linux/netdevice.h>

#include "wire/ext/frame.h"

/* Fixed while it is published. It goes when its netdev does, which is not held. */
struct mu_rail {
	struct net_device *ndev;
	struct socket *owner;	/* never used: it counts the bytes that wait to leave */
};

/* A request of up to @size bytes, and more than the rule before, is sent by @policy. */
struct mu_rule {
	u32 size;
	enum mu_policy policy;
};

struct mu_rails {
	struct list_head node;
	/* Read under the guard. The first is the device's own netdev. */
	struct mu_rail *rail[MU_MAX_RAILS];
	/* Read with no lock: a mix of old and new rules does no harm. */
	struct mu_rule rules[MU_MAX_RULES];
};

/* Under the guard or the RTNL. Return: the rail, or NULL. */
static inline struct mu_rail *mu_rail_of(const struct mu_dev *dev, unsigned int index)
{
	/* Pairs with the release in mu_rail_make(). */
	return smp_load_acquire(&dev->rails->rail[index]);
}

static inline enum mu_policy mu_rails_policy(const struct mu_dev *dev, u32 size)
{
	const struct mu_rule *rule = dev->rails->rules;

	while (rule != &dev->rails->rules[MU_MAX_RULES - 1] && size > READ_ONCE(rule->size))
		rule++;
	return READ_ONCE(rule->policy);
}

int mu_rails_create(struct mu_dev *dev);
void mu_rails_destroy(struct mu_dev *dev);
int mu_rail_add(struct mu_dev *dev, struct net_device *ndev, struct netlink_ext_ack *extack);
int mu_rail_del(struct mu_dev *dev, struct net_device *ndev, struct netlink_ext_ack *extack);
void mu_rails_set_rules(struct mu_dev *dev, const struct mu_rule *rules);
void mu_rails_get_rules(struct mu_dev *dev, struct mu_rule *rules);
void mu_rails_describe(const struct mu_dev *dev, struct mu_hello_rail *list);

#endif /* MU_WIRE_EXT_RAIL_H */
