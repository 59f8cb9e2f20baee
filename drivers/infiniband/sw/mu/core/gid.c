// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hashtable.h>
#include <linux/if_vlan.h>
#include <linux/nospec.h>
#include <net/rtnetlink.h>
#include <rdma/ib_addr.h>

#include "core/gid.h"
#include "core/guard.h"
#include "core/waiter.h"

static DEFINE_HASHTABLE(mu_gids, 8);
/* Guards changes to mu_gids and each device's gids[]; taken in any context. */
static DEFINE_SPINLOCK(mu_gids_lock);

atomic_long_t mu_route_generation = ATOMIC_LONG_INIT(1);

static u32 mu_gid_hash(const union ib_gid *gid, u64 net_cookie)
{
	return ipv6_addr_hash((const struct in6_addr *)gid) ^ net_cookie;
}

/* Call after the change, and before waiting for the guard. It may sleep. */
void mu_routes_invalidate(void)
{
	/* Pairs with the acquire in mu_route_find(). */
	atomic_long_inc_return_release(&mu_route_generation);
	mu_waiters_wake_all();
}

/* Finds who has @gid, as seen from a netdev. The caller holds the guard. */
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
		 * A link-local address of another netdev may be a stranger's
		 * on ours; not so a default GID, which is made from a MAC.
		 */
		if (!link_local || entry->index == 0)
			elsewhere = entry;
	}
	return elsewhere;
}

/* Finds any GID of a netdev. The caller holds the guard. */
const struct mu_gid *mu_gid_find_netdev(u64 net_cookie, int ifindex)
{
	const struct mu_gid *entry, *found = NULL;
	int bucket;

	rcu_read_lock();
	hash_for_each_rcu(mu_gids, bucket, entry, node)
		if (entry->net_cookie == net_cookie && entry->ifindex == ifindex)
			found = entry;
	rcu_read_unlock();
	return found;
}

/**
 * mu_route_find() - find the source GID, and the destination if it is ours
 * @dev: the sending device
 * @av: a private copy of the address vector
 * @route: filled in, unless the GID is bad; current only if nothing is
 *
 * Context: under the guard, or under mu_gids_lock.
 * Return: why there is no route, or MU_REASON_NONE.
 */
enum mu_reason mu_route_find(struct mu_dev *dev, const struct mu_av *av,
			     struct mu_route *route)
{
	/* Pairs with the release in mu_routes_invalidate(). */
	long generation = atomic_long_read_acquire(&mu_route_generation);
	const union ib_gid *dgid = (const union ib_gid *)av->dgid;
	enum ib_mtu mtu = IB_MTU_4096;
	u8 index;

	route->generation = 0;
	if (av->sgid_index >= MU_MAX_GIDS)
		return MU_REASON_BAD_SGID;

	index = array_index_nospec(av->sgid_index, MU_MAX_GIDS);
	/* Pairs with the releases in mu_add_gid() and mu_gids_relink(). */
	route->src = smp_load_acquire(&dev->gids[index]);
	if (!route->src)
		return READ_ONCE(dev->former_gids[index].ifindex) ? MU_REASON_SGID_GONE :
								    MU_REASON_BAD_SGID;
	if (mu_gid_is_ipv4(&route->src->gid) != mu_gid_is_ipv4(dgid))
		return MU_REASON_BAD_SGID;

	route->dst = mu_gid_find(route->src->net_cookie, route->src->ifindex, dgid);
	if (!READ_ONCE(dev->port_up) || (route->dst && !READ_ONCE(route->dst->dev->port_up)))
		return MU_REASON_PORT_DOWN;

	/* A device's traffic to itself would never be put on its link. */
	if (route->dst && route->dst->dev != dev)
		mtu = min(READ_ONCE(dev->active_mtu), READ_ONCE(route->dst->dev->active_mtu));
	route->max_payload = ib_mtu_enum_to_int(mtu);
	route->generation = generation;
	return MU_REASON_NONE;
}

/* Where @av leads, for callers that cannot take the guard. */
enum mu_reason mu_route_check(struct mu_dev *dev, const struct mu_av *av, enum mu_reach *reach)
{
	struct mu_route route;
	enum mu_reason reason;
	unsigned long flags;

	spin_lock_irqsave(&mu_gids_lock, flags);
	reason = mu_route_find(dev, av, &route);
	if (mu_route_lacks_source(reason) || !route.dst)
		*reach = MU_REACH_REMOTE;
	else
		*reach = mu_route_is_local(&route) ? MU_REACH_LOCAL : MU_REACH_LOOPBACK;
	spin_unlock_irqrestore(&mu_gids_lock, flags);
	return reason;
}

static void mu_gid_remember(struct mu_former_gid *former, const struct mu_gid *entry)
{
	former->gid = entry->gid;
	former->net_cookie = entry->net_cookie;
	WRITE_ONCE(former->ifindex, entry->ifindex);
}

static bool mu_gid_succeeds(const struct mu_gid *entry, const struct mu_former_gid *former)
{
	return entry && mu_gid_is_at(entry, &former->gid, former->net_cookie, former->ifindex);
}

/*
 * The core does not reuse a slot while a QP or an AH holds it, so an address that
 * comes back, as after a bond's failover, gets another. The old slot then leads to it too.
 */
static void mu_gids_relink(struct mu_dev *dev)
{
	unsigned int slot, other;

	lockdep_assert_held(&mu_gids_lock);
	for (slot = 0; slot < MU_MAX_GIDS; slot++) {
		const struct mu_former_gid *former = &dev->former_gids[slot];

		if (!former->ifindex)
			continue;
		for (other = 0; other < MU_MAX_GIDS && !dev->gids[slot]; other++) {
			if (!mu_gid_succeeds(dev->gids[other], former))
				continue;
			/* Pairs with the acquire in mu_route_find(). */
			smp_store_release(&dev->gids[slot], dev->gids[other]);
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
	/* The core holds the netdev for as long as it is adding the GID. */
	struct net_device *ndev = rcu_dereference_protected(attr->ndev, true);
	struct mu_dev *dev = to_mu_dev(attr->device);
	struct mu_gid *entry;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;

	entry->gid = attr->gid;
	entry->dev = dev;
	entry->ifindex = ndev->ifindex;
	entry->vlan_id = is_vlan_dev(ndev) ? vlan_dev_vlan_id(ndev) : MU_NO_VLAN;
	entry->index = attr->index;
	entry->host_only = mu_netdev_is_dummy(is_vlan_dev(ndev) ? vlan_dev_real_dev(ndev) : ndev);
	*context = entry;

	/* The netdev may be leaving a namespace that is on its way out. */
	rcu_read_lock();
	entry->net = dev_net(ndev);
	entry->net_cookie = entry->net->net_cookie;
	spin_lock_irq(&mu_gids_lock);
	if (check_net(entry->net)) {
		hash_add_rcu(mu_gids, &entry->node, mu_gid_hash(&entry->gid, entry->net_cookie));
		mu_gid_remember(&dev->former_gids[attr->index], entry);
		/* Pairs with the acquire in mu_route_find(). */
		smp_store_release(&dev->gids[attr->index], entry);
		mu_gids_relink(dev);
	}
	spin_unlock_irq(&mu_gids_lock);
	rcu_read_unlock();

	mu_routes_invalidate();
	return 0;
}

/* The core deletes GIDs at its leisure, perhaps after their namespace is freed. */
void mu_gids_forget_net(const struct net *net)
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
