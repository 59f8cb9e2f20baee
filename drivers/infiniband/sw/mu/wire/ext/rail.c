// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adding and removing a device's rails, and describing their addresses for hellos. */
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "wire/ext/ext.h"
#include "wire/ext/rail.h"

/* Guards mu_all_rails, and changes to each struct mu_rails. It nests inside the RTNL. */
static DEFINE_MUTEX(mu_rails_lock);
static LIST_HEAD(mu_all_rails);

static const struct mu_rule mu_default_rules[MU_MAX_RULES] = {
	{ SZ_16K, MU_POLICY_QUICKEST },
	{ MU_ANY_SIZE, MU_POLICY_STRIPING },
};

/* Return: the index of @ndev's rail, or of a free slot if @ndev is NULL; or -1. */
static int mu_rail_find(const struct mu_rails *rails, const struct net_device *ndev)
{
	int i;

	lockdep_assert_held(&mu_rails_lock);

	for (i = ndev ? 0 : 1; i < MU_MAX_RAILS; i++)
		if ((rails->rail[i] ? rails->rail[i]->ndev : NULL) == ndev)
			return i;
	return -1;
}

static void mu_rail_free(struct mu_rail *rail)
{
	mu_tsq_destroy(rail->tsq[MU_TSQ_REQUESTS]);
	mu_tsq_destroy(rail->tsq[MU_TSQ_RESPONSES]);
	kfree(rail);
}

/* The RTNL ensures that the notifier will report the removal of a netdev that is registered. */
static int mu_rail_create(struct mu_rails *rails, int index, struct net_device *ndev)
{
	struct mu_rail *rail;

	if (ndev->reg_state != NETREG_REGISTERED)
		return -ENODEV;

	rail = kzalloc(sizeof(*rail), GFP_KERNEL);
	if (!rail)
		return -ENOMEM;

	rail->ndev = ndev;
	rail->tsq[MU_TSQ_REQUESTS] = mu_tsq_create();
	rail->tsq[MU_TSQ_RESPONSES] = mu_tsq_create();
	if (!rail->tsq[MU_TSQ_REQUESTS] || !rail->tsq[MU_TSQ_RESPONSES]) {
		mu_rail_free(rail);
		return -ENOMEM;
	}
	/* Pairs with the acquire in mu_rail_of(). */
	smp_store_release(&rails->rail[index], rail);
	return 0;
}

static void mu_rail_remove(struct mu_rails *rails, int index)
{
	struct mu_rail *rail = rails->rail[index];

	if (!rail)
		return;

	WRITE_ONCE(rails->rail[index], NULL);
	mu_guard_sync();
	mu_rail_free(rail);
}

int mu_rails_create(struct mu_dev *dev)
{
	struct mu_rails *rails = kzalloc(sizeof(*rails), GFP_KERNEL);
	int err;

	if (!rails)
		return -ENOMEM;
	memcpy(rails->rules, mu_default_rules, sizeof(rails->rules));
	dev->rails = rails;

	rtnl_lock();
	mutex_lock(&mu_rails_lock);
	list_add(&rails->node, &mu_all_rails);
	err = mu_rail_create(rails, 0, dev->ndev);
	mutex_unlock(&mu_rails_lock);
	rtnl_unlock();
	return err;
}

void mu_rails_destroy(struct mu_dev *dev)
{
	int i;

	if (!dev->rails)
		return;

	mutex_lock(&mu_rails_lock);
	for (i = 0; i < MU_MAX_RAILS; i++)
		mu_rail_remove(dev->rails, i);
	list_del(&dev->rails->node);
	mutex_unlock(&mu_rails_lock);
	kfree(dev->rails);
}

int mu_rail_add(struct mu_dev *dev, struct net_device *ndev, struct netlink_ext_ack *extack)
{
	int index, err;

	ASSERT_RTNL();

	if (ndev->flags & IFF_LOOPBACK) {
		NL_SET_ERR_MSG(extack, "the loopback netdev leads to no peer");
		return -EINVAL;
	}

	if (dev->ndev->type != ARPHRD_ETHER) {
		NL_SET_ERR_MSG(extack, "another rail would bypass the tunnel of this device");
		return -EINVAL;
	}

	mutex_lock(&mu_rails_lock);
	index = mu_rail_find(dev->rails, NULL);
	if (mu_rail_find(dev->rails, ndev) >= 0) {
		NL_SET_ERR_MSG(extack, "that netdev is already one of its rails");
		err = -EEXIST;
	} else if (index < 0) {
		NL_SET_ERR_MSG(extack, "a device has at most " __stringify(MU_MAX_RAILS) " rails");
		err = -ENOSPC;
	} else {
		err = mu_rail_create(dev->rails, index, ndev);
	}
	mutex_unlock(&mu_rails_lock);
	return err;
}

int mu_rail_del(struct mu_dev *dev, struct net_device *ndev, struct netlink_ext_ack *extack)
{
	int index;

	mutex_lock(&mu_rails_lock);
	index = mu_rail_find(dev->rails, ndev);
	if (index > 0)
		mu_rail_remove(dev->rails, index);
	mutex_unlock(&mu_rails_lock);

	if (index < 0) {
		NL_SET_ERR_MSG(extack, "that netdev is not one of its rails");
		return -ENOENT;
	}
	if (!index) {
		NL_SET_ERR_MSG(extack, "its own netdev is always a rail");
		return -EINVAL;
	}
	return 0;
}

/* A device follows its own netdev to another namespace, and leaves its other rails behind. */
static void mu_rails_unregister(struct mu_rails *rails, int index, bool moves)
{
	if (index || !moves) {
		mu_rail_remove(rails, index);
		return;
	}
	while (++index < MU_MAX_RAILS)
		mu_rail_remove(rails, index);
}

/* Handles a netdev's @event. Return: whether it was a rail. */
bool mu_rails_notify(const struct net_device *ndev, unsigned long event)
{
	struct mu_rails *rails;
	bool found = false;

	mutex_lock(&mu_rails_lock);
	list_for_each_entry(rails, &mu_all_rails, node) {
		int index = mu_rail_find(rails, ndev);

		found |= index >= 0;
		if (index >= 0 && event == NETDEV_UNREGISTER)
			mu_rails_unregister(rails, index, mu_netdev_moves(ndev));
	}
	mutex_unlock(&mu_rails_lock);
	return found;
}

/* Return: whether the extended wire is on and has a rail with a carrier. */
bool mu_rails_are_up(struct mu_dev *dev)
{
	int count = READ_ONCE(dev->use_extended) ? MU_MAX_RAILS : 0;
	bool up = false;

	mutex_lock(&mu_rails_lock);
	while (count--)
		up |= dev->rails->rail[count] && mu_netdev_is_up(dev->rails->rail[count]->ndev);
	mutex_unlock(&mu_rails_lock);
	return up;
}

/* @rules has MU_MAX_RULES entries, and the last one in use has the size MU_ANY_SIZE. */
void mu_rails_set_rules(struct mu_dev *dev, const struct mu_rule *rules)
{
	int i;

	mutex_lock(&mu_rails_lock);
	for (i = 0; i < MU_MAX_RULES; i++) {
		WRITE_ONCE(dev->rails->rules[i].policy, rules[i].policy);
		WRITE_ONCE(dev->rails->rules[i].size, rules[i].size);
	}
	mutex_unlock(&mu_rails_lock);
}

void mu_rails_get_rules(struct mu_dev *dev, struct mu_rule *rules)
{
	mutex_lock(&mu_rails_lock);
	memcpy(rules, dev->rails->rules, sizeof(dev->rails->rules));
	mutex_unlock(&mu_rails_lock);
}

static void mu_rail_describe_ipv4(const struct net_device *ndev, struct mu_hello_rail *entry)
{
	const struct in_device *idev = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *ifa = idev ? rcu_dereference(idev->ifa_list) : NULL;

	if (ifa) {
		entry->ipv4 = ifa->ifa_local;
		entry->ipv4_prefix = ifa->ifa_prefixlen;
	}
}

/* The kernel sorts addr_list by scope, so the first usable address has the widest. */
static void mu_rail_describe_ipv6(const struct net_device *ndev, struct mu_hello_rail *entry)
{
	struct inet6_dev *idev = __in6_dev_get(ndev);
	const struct inet6_ifaddr *ifa;

	if (!idev)
		return;

	read_lock(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list) {
		if (READ_ONCE(ifa->flags) & (IFA_F_TENTATIVE | IFA_F_TEMPORARY))
			continue;
		memcpy(entry->ipv6, &ifa->addr, sizeof(entry->ipv6));
		entry->ipv6_prefix = ifa->prefix_len;
		break;
	}
	read_unlock(&idev->lock);
}

/* Fills the MU_MAX_RAILS entries of @list with the current addresses and MTUs. */
void mu_rails_describe(const struct mu_dev *dev, struct mu_hello_rail *list)
{
	int i;

	memset(list, 0, MU_MAX_RAILS * sizeof(*list));
	rcu_read_lock();
	for (i = 0; i < MU_MAX_RAILS; i++) {
		const struct mu_rail *rail = mu_rail_of(dev, i);

		if (!rail)
			continue;
		mu_rail_describe_ipv4(rail->ndev, &list[i]);
		mu_rail_describe_ipv6(rail->ndev, &list[i]);
		if (mu_netdev_is_up(rail->ndev))
			list[i].mtu = htons(min_t(u32, READ_ONCE(rail->ndev->mtu), U16_MAX));
	}
	rcu_read_unlock();
}
