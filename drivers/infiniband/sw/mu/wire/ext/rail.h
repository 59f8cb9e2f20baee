/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's rails, which are the netdevs that it sends frames on, and its scheduling policy. */
#ifndef MU_WIRE_EXT_RAIL_H
#define MU_WIRE_EXT_RAIL_H

#include <linux/rtnetlink.h>

#include "core/guard.h"
#include "wire/ext/ext.h"
#include "wire/ext/frame.h"

/* A published rail is constant. It holds no reference to its netdev, and is removed with it. */
struct mu_rail {
	struct net_device *ndev;
	struct mu_tsq *tsq[MU_TSQ_KINDS];
};

struct mu_rails {
	struct list_head node;
	/* Slot 0 is the device's own netdev. The guard keeps a rail alive. */
	struct mu_rail *rail[MU_MAX_RAILS];
	/* The rules are read with no lock, because a mix of old and new rules is harmless. */
	struct mu_rule rules[MU_MAX_RULES];
};

/* Return: the rail, or NULL if the slot is empty. */
static inline struct mu_rail *mu_rail_of(const struct mu_dev *dev, unsigned int index)
{
	lockdep_assert(lockdep_rtnl_is_held() || mu_guard_held());
	/* Pairs with the release in mu_rail_create(). */
	return smp_load_acquire(&dev->rails->rail[index]);
}

/* Return: a limit on what waits for rail @index, or NULL if the rail is gone. */
static inline struct mu_tsq *mu_rail_tsq(const struct mu_dev *dev, unsigned int index,
					 enum mu_tsq_kind kind)
{
	const struct mu_rail *rail = mu_rail_of(dev, index);

	return rail ? rail->tsq[kind] : NULL;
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
void mu_rails_get_rules(struct mu_dev *dev, struct mu_rule *rules);
void mu_rails_describe(const struct mu_dev *dev, struct mu_hello_rail *list);

#endif /* MU_WIRE_EXT_RAIL_H */
