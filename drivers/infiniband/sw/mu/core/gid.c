// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The host-wide hashes of the GIDs of all Soft-MU devices, and each device's GID table. */
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <net/l3mdev.h>
#include <net/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "core/gid.h"
#include "core/qp.h"

static DEFINE_HASHTABLE(mu_gids, 10);
static DEFINE_HASHTABLE(mu_gids_by_net, 10);
/* Guards changes to those, to entries' VRFs and to devices' gids[]. It is taken in any context. */
DEFINE_SPINLOCK(mu_gids_lock);

#define mu_gids_are_safe()	(mu_guard_held() || lockdep_is_held(&mu_gids_lock))

#define mu_for_each_gid_near(entry, net_cookie) \
	hash_for_each_possible_rcu(mu_gids_by_net, entry, by_net, net_cookie, mu_gids_are_safe())

static u32 mu_gid_hash(const union ib_gid *gid, u64 net_cookie)
{
	return ipv6_addr_hash((const struct in6_addr *)gid) ^ net_cookie;
}

static unsigned int mu_gid_rank(const struct mu_gid *entry, int ifindex, u32 qpn)
{
	bool has_qp = qpn >= MU_QPN_FIRST && xa_load(&entry->dev->qps.entries, qpn);

	return 4 * has_qp + 2 * (entry->ifindex == ifindex) +
	       rdma_dev_access_netns(&entry->dev->ibdev, entry->net);
}

/*
 * A bridge or a macvlan can give one address to several devices. A message is for the one that has
 * its QP. A CM message is for the one that rdma_cm would bind: the first that the namespace sees.
 */
static bool mu_gid_is_better(const struct mu_gid *entry, const struct mu_gid *best, int ifindex,
			     u32 qpn)
{
	int lead = mu_gid_rank(entry, ifindex, qpn) - mu_gid_rank(best, ifindex, qpn);

	return lead ? lead > 0 : READ_ONCE(entry->dev->order) < READ_ONCE(best->dev->order);
}

/* Looks up @gid as seen from @scope, for a message to QP @qpn, or to none if that is 0. */
const struct mu_gid *mu_gid_find(struct mu_scope scope, const union ib_gid *gid, u32 qpn)
{
	const struct mu_gid *entry, *best = NULL;

	hash_for_each_possible_rcu(mu_gids, entry, node, mu_gid_hash(gid, scope.net_cookie),
				   mu_gids_are_safe()) {
		struct mu_scope from = scope;

		/* A default GID is made from a MAC address, so it is unique on every link. */
		if (!entry->index && !entry->tunnel)
			from.ifindex = entry->ifindex;
		if (mu_gid_is_at(entry, gid, from) &&
		    (!best || mu_gid_is_better(entry, best, scope.ifindex, qpn)))
			best = entry;
	}
	return best;
}

/* Yields one GID of each device that has some on a netdev. @prev is NULL for the first. */
const struct mu_gid *mu_gid_next_on_netdev(u64 net_cookie, int ifindex, const struct mu_gid *prev)
{
	const struct mu_gid *entry, *next = NULL;

	mu_for_each_gid_near(entry, net_cookie)
		if (entry->net_cookie == net_cookie && entry->ifindex == ifindex &&
		    (!prev || entry->dev > prev->dev) && (!next || entry->dev < next->dev))
			next = entry;
	return next;
}

/* Looks up any one GID that @dev has in a network namespace. */
const struct mu_gid *mu_gid_find_in_net(const struct mu_dev *dev, u64 net_cookie)
{
	const struct mu_gid *entry;

	mu_for_each_gid_near(entry, net_cookie)
		if (entry->net_cookie == net_cookie && entry->dev == dev)
			return entry;
	return NULL;
}

const struct mu_gid *mu_gid_find_own(const struct mu_dev *dev, struct mu_scope scope,
				     const union ib_gid *gid)
{
	const struct mu_gid *entry;

	mu_for_each_gid_near(entry, scope.net_cookie)
		if (entry->dev == dev && mu_gid_was_at(entry, gid, scope))
			return entry;
	return NULL;
}

/* Return: the home of a context that is opened in @net, for mu_gid_serves(). */
u64 mu_gid_home(const struct mu_dev *dev, const struct net *net)
{
	bool served;

	spin_lock_irq(&mu_gids_lock);
	served = mu_gid_find_in_net(dev, net->net_cookie);
	spin_unlock_irq(&mu_gids_lock);
	return net->net_cookie | (served ? MU_HOME_SERVED : 0);
}

static bool mu_gid_was(const struct mu_gid *entry, const struct mu_former_gid *old)
{
	return old->ifindex && mu_gid_was_at(entry, &old->gid, (struct mu_scope){
		old->net_cookie, old->vrf, old->ifindex });
}

/*
 * The RDMA core does not reuse a slot while a QP or an AH holds it. An address that comes back, as
 * after a bond's failover, therefore gets a new slot. Point the old slots at the new entry too.
 */
static void mu_gids_relink(struct mu_gid *entry)
{
	struct mu_dev *dev = entry->dev;
	unsigned int slot;

	lockdep_assert_held(&mu_gids_lock);
	for (slot = 0; slot < MU_MAX_GIDS; slot++) {
		if (dev->gids[slot] || !mu_gid_was(entry, &dev->former_gids[slot]))
			continue;
		/* Pairs with the acquire in mu_gid_source(). */
		smp_store_release(&dev->gids[slot], entry);
	}
}

static void mu_gid_unpublish(struct mu_gid *entry)
{
	struct mu_dev *dev = entry->dev;
	struct mu_gid *other;
	unsigned int slot;

	hash_del_rcu(&entry->node);
	hash_del_rcu(&entry->by_net);
	for (slot = 0; slot < MU_MAX_GIDS; slot++)
		if (dev->gids[slot] == entry)
			WRITE_ONCE(dev->gids[slot], NULL);

	/* The address may have moved to another netdev before it left this one. */
	hash_for_each_possible(mu_gids, other, node, mu_gid_hash(&entry->gid, entry->net_cookie))
		if (other->dev == dev && mu_gid_equal(&other->gid, &entry->gid))
			mu_gids_relink(other);
}

static bool mu_netdev_is_dummy(const struct net_device *ndev)
{
	return ndev->rtnl_link_ops && !strcmp(ndev->rtnl_link_ops->kind, "dummy");
}

static void mu_gid_publish(struct mu_gid *entry)
{
	struct mu_former_gid *former = &entry->dev->former_gids[entry->index];

	hash_add_rcu(mu_gids, &entry->node, mu_gid_hash(&entry->gid, entry->net_cookie));
	hash_add_rcu(mu_gids_by_net, &entry->by_net, entry->net_cookie);
	former->gid = entry->gid;
	former->net_cookie = entry->net_cookie;
	former->vrf = entry->vrf;
	WRITE_ONCE(former->ifindex, entry->ifindex);
	/* Pairs with the acquire in mu_gid_source(). */
	smp_store_release(&entry->dev->gids[entry->index], entry);
	mu_gids_relink(entry);
}

/* Return: the new entry, or NULL if memory is short. */
struct mu_gid *mu_gid_add(const struct ib_gid_attr *attr, bool deaf)
{
	/* The RDMA core holds the netdev for as long as it is adding the GID. */
	struct net_device *ndev = rcu_dereference_protected(attr->ndev, true);
	struct mu_gid *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return NULL;

	entry->gid = attr->gid;
	entry->dev = to_mu_dev(attr->device);
	entry->index = attr->index;
	entry->deaf = deaf;
	entry->tunnel = ndev->type != ARPHRD_ETHER;
	entry->strong = entry->tunnel ||
			mu_netdev_is_dummy(is_vlan_dev(ndev) ? vlan_dev_real_dev(ndev) : ndev);
	/* The CM finds its source GID by this number, which may be that of a lower netdev. */
	rdma_read_gid_l2_fields(attr, &entry->vlan_id, NULL);

	/* The netdev may be moving out of a namespace that is being destroyed. */
	rcu_read_lock();
	entry->net = dev_net(ndev);
	entry->net_cookie = entry->net->net_cookie;
	entry->ifindex = READ_ONCE(ndev->ifindex);
	spin_lock_irq(&mu_gids_lock);
	entry->vrf = l3mdev_master_ifindex_rcu(ndev);
	if (check_net(entry->net))
		mu_gid_publish(entry);
	spin_unlock_irq(&mu_gids_lock);
	rcu_read_unlock();

	mu_routes_invalidate();
	return entry;
}

/* Once the last of a device's GIDs is gone, no other device can reach it. */
void mu_gid_del(struct mu_gid *entry)
{
	spin_lock_irq(&mu_gids_lock);
	mu_gid_unpublish(entry);
	spin_unlock_irq(&mu_gids_lock);

	mu_routes_invalidate();
	mu_guard_sync();
	kfree(entry);
}

/* Return: whether a GID on the netdev of @entry has no socket. */
bool mu_gid_has_deaf_sibling(const struct mu_gid *entry)
{
	const struct mu_gid *other;
	bool deaf = false;

	rcu_read_lock();
	spin_lock_irq(&mu_gids_lock);
	mu_for_each_gid_near(other, entry->net_cookie)
		deaf |= other->deaf && other->net_cookie == entry->net_cookie &&
			other->ifindex == entry->ifindex;
	spin_unlock_irq(&mu_gids_lock);
	rcu_read_unlock();
	return deaf;
}

/* A netdev keeps its IPv4 addresses, and so their GIDs, when it joins or leaves a VRF. */
void mu_gids_follow(const struct net_device *ndev, bool deaf)
{
	bool changed = false;
	struct mu_gid *entry;
	u64 net_cookie;
	int vrf;

	rcu_read_lock();
	net_cookie = dev_net(ndev)->net_cookie;
	spin_lock_irq(&mu_gids_lock);
	vrf = l3mdev_master_ifindex_rcu(ndev);
	mu_for_each_gid_near(entry, net_cookie) {
		if (entry->net_cookie != net_cookie || entry->ifindex != ndev->ifindex)
			continue;
		changed |= entry->vrf != vrf;
		WRITE_ONCE(entry->vrf, vrf);
		entry->dev->former_gids[entry->index].vrf = vrf;
		WRITE_ONCE(entry->deaf, deaf);
	}
	spin_unlock_irq(&mu_gids_lock);
	rcu_read_unlock();

	if (changed)
		mu_routes_invalidate();
}

/* Unpublishes @net's GIDs, which the RDMA core may not delete until after @net is freed. */
void mu_gids_unpublish_net(const struct net *net)
{
	struct hlist_node *next;
	struct mu_gid *entry;

	spin_lock_irq(&mu_gids_lock);
	hash_for_each_possible_safe(mu_gids_by_net, entry, next, by_net, net->net_cookie)
		if (entry->net == net)
			mu_gid_unpublish(entry);
	spin_unlock_irq(&mu_gids_lock);

	mu_routes_invalidate();
	mu_guard_sync();
}
