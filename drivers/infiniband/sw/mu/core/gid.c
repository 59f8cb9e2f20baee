// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The host-wide hash of the GIDs of all Soft-MU devices, and each device's GID table. */
#include <linux/if_vlan.h>
#include <net/rtnetlink.h>

#include "core/gid.h"

static DEFINE_HASHTABLE(mu_gids, 8);
/* Guards changes to mu_gids and to each device's gids[]. Taken in any context. */
DEFINE_SPINLOCK(mu_gids_lock);

static u32 mu_gid_hash(const union ib_gid *gid, u64 net_cookie)
{
	return ipv6_addr_hash((const struct in6_addr *)gid) ^ net_cookie;
}

/* Looks up @gid as seen from the netdev @ifindex, whose own entry is preferred. */
const struct mu_gid *mu_gid_find(u64 net_cookie, int ifindex, const union ib_gid *gid)
{
	bool link_local = rdma_link_local_addr((struct in6_addr *)gid);
	const struct mu_gid *entry, *elsewhere = NULL;

	hash_for_each_possible_rcu(mu_gids, entry, node, mu_gid_hash(gid, net_cookie),
				   mu_guard_held() || lockdep_is_held(&mu_gids_lock)) {
		if (entry->net_cookie != net_cookie || !mu_gid_equal(&entry->gid, gid))
			continue;
		if (entry->ifindex == ifindex)
			return entry;
		/*
		 * Another netdev's link-local address may belong to a different host on this link.
		 * A default GID (index 0) is made from a MAC address, and so is unique.
		 */
		if (!link_local || entry->index == 0)
			elsewhere = entry;
	}
	return elsewhere;
}

/* Looks up any one GID of a netdev. */
const struct mu_gid *mu_gid_find_netdev(u64 net_cookie, int ifindex)
{
	const struct mu_gid *entry, *found = NULL;
	int bucket;

	lockdep_assert(mu_guard_held());
	rcu_read_lock();
	hash_for_each_rcu(mu_gids, bucket, entry, node)
		if (entry->net_cookie == net_cookie && entry->ifindex == ifindex)
			found = entry;
	rcu_read_unlock();
	return found;
}

/*
 * The RDMA core does not reuse a slot while a QP or an AH holds it. An address that comes back, as
 * after a bond's failover, therefore gets a new slot. Point the old slot at the new entry too.
 */
static void mu_gids_relink(struct mu_dev *dev)
{
	unsigned int slot, other;

	lockdep_assert_held(&mu_gids_lock);
	for (slot = 0; slot < MU_MAX_GIDS; slot++) {
		const struct mu_former_gid *old = &dev->former_gids[slot];

		if (!old->ifindex)
			continue;
		for (other = 0; other < MU_MAX_GIDS && !dev->gids[slot]; other++) {
			struct mu_gid *new = dev->gids[other];

			if (!new || !mu_gid_is_at(new, &old->gid, old->net_cookie, old->ifindex))
				continue;
			/* Pairs with the acquire in mu_route_find(). */
			smp_store_release(&dev->gids[slot], new);
		}
	}
}

static void mu_gid_unpublish(struct mu_gid *entry)
{
	struct mu_dev *dev = entry->dev;
	unsigned int slot;

	hash_del_rcu(&entry->node);
	for (slot = 0; slot < MU_MAX_GIDS; slot++)
		if (dev->gids[slot] == entry)
			WRITE_ONCE(dev->gids[slot], NULL);
	mu_gids_relink(dev);
}

static bool mu_netdev_is_dummy(const struct net_device *ndev)
{
	return ndev->rtnl_link_ops && !strcmp(ndev->rtnl_link_ops->kind, "dummy");
}

int mu_add_gid(const struct ib_gid_attr *attr, void **context)
{
	/* The RDMA core holds the netdev for as long as it is adding the GID. */
	struct net_device *ndev = rcu_dereference_protected(attr->ndev, true);
	struct mu_dev *dev = to_mu_dev(attr->device);
	struct mu_former_gid *former = &dev->former_gids[attr->index];
	struct mu_gid *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return -ENOMEM;

	entry->gid = attr->gid;
	entry->dev = dev;
	entry->ifindex = ndev->ifindex;
	entry->vlan_id = is_vlan_dev(ndev) ? vlan_dev_vlan_id(ndev) : MU_NO_VLAN;
	entry->index = attr->index;
	entry->host_only = mu_netdev_is_dummy(is_vlan_dev(ndev) ? vlan_dev_real_dev(ndev) : ndev);
	*context = entry;

	/* The netdev may be moving out of a namespace that is being destroyed. */
	rcu_read_lock();
	entry->net = dev_net(ndev);
	entry->net_cookie = entry->net->net_cookie;
	spin_lock_irq(&mu_gids_lock);
	if (check_net(entry->net)) {
		hash_add_rcu(mu_gids, &entry->node, mu_gid_hash(&entry->gid, entry->net_cookie));
		former->gid = entry->gid;
		former->net_cookie = entry->net_cookie;
		WRITE_ONCE(former->ifindex, entry->ifindex);
		/* Pairs with the acquire in mu_route_find(). */
		smp_store_release(&dev->gids[attr->index], entry);
		mu_gids_relink(dev);
	}
	spin_unlock_irq(&mu_gids_lock);
	rcu_read_unlock();

	mu_routes_invalidate();
	return 0;
}

/* Unpublishes @net's GIDs, which the RDMA core may not delete until after @net is freed. */
void mu_gids_unpublish_net(const struct net *net)
{
	struct hlist_node *next;
	struct mu_gid *entry;
	int bucket;

	spin_lock_irq(&mu_gids_lock);
	hash_for_each_safe(mu_gids, bucket, next, entry, node)
		if (entry->net == net)
			mu_gid_unpublish(entry);
	spin_unlock_irq(&mu_gids_lock);

	mu_routes_invalidate();
	mu_guard_sync();
}

/* Once the last of a device's GIDs is gone, no other device can reach it. */
int mu_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct mu_gid *entry = *context;

	spin_lock_irq(&mu_gids_lock);
	mu_gid_unpublish(entry);
	spin_unlock_irq(&mu_gids_lock);

	mu_routes_invalidate();
	mu_guard_sync();
	kfree(entry);
	return 0;
}
