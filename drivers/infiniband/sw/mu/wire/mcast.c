// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Attaches QPs to multicast groups. A netdev of the QP's namespace joins each as an IP multicast
 * group, so the IP stack handles IGMP or MLD, and loops back the packets that this host sends.
 */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "core/guard.h"
#include "wire/mcast.h"

static u32 mu_mcast_hash(const union ib_gid *gid)
{
	return ipv6_addr_hash((const struct in6_addr *)gid);
}

struct mu_mcast_group *mu_mcast_find(struct mu_dev *dev, u64 net_cookie, const union ib_gid *gid)
{
	struct mu_mcast_group *group;

	hash_for_each_possible_rcu(dev->mcast_groups, group, node, mu_mcast_hash(gid),
				   mu_guard_held() || lockdep_rtnl_is_held())
		if (group->net_cookie == net_cookie && mu_gid_equal(&group->gid, gid))
			return group;
	return NULL;
}

/* ip_mc_inc_group() does not report a failed allocation, so look for the group afterwards. */
static int mu_mcast_join_ipv4(struct in_device *ipv4, __be32 address)
{
	const struct ip_mc_list *joined;

	ip_mc_inc_group(ipv4, address);
	joined = rtnl_dereference(ipv4->mc_list);
	while (joined && joined->multiaddr != address)
		joined = rtnl_dereference(joined->next_rcu);
	return joined ? 0 : -ENOMEM;
}

static int mu_mcast_membership(struct net_device *ndev, const union ib_gid *gid, bool join)
{
	const struct in6_addr *address = (const struct in6_addr *)gid;
	struct in_device *ipv4 = __in_dev_get_rtnl(ndev);

	if (!mu_gid_is_ipv4(gid)) {
		if (!IS_REACHABLE(CONFIG_IPV6))
			return -EAFNOSUPPORT;
		return join ? ipv6_dev_mc_inc(ndev, address) : ipv6_dev_mc_dec(ndev, address);
	}

	if (!ipv4)
		return -ENODEV;
	if (join)
		return mu_mcast_join_ipv4(ipv4, address->s6_addr32[3]);
	ip_mc_dec_group(ipv4, address->s6_addr32[3]);
	return 0;
}

/* Return: a netdev whose GIDs serve @home, by preference the device's own; or NULL. */
static struct net_device *mu_mcast_choose_netdev(struct mu_dev *dev, u64 home)
{
	struct net_device *ndev = home & MU_HOME_SERVED ? NULL : dev->ndev;
	u64 net_cookie = home & ~MU_HOME_SERVED;
	const struct mu_gid *entry;

	ASSERT_RTNL();
	if (net_cookie == dev->net_cookie)
		return dev->ndev;
	mu_guard_enter();
	entry = mu_gid_find_in_net(dev, net_cookie);
	if (entry)
		ndev = __dev_get_by_index(entry->net, entry->ifindex);
	mu_guard_exit();
	return ndev;
}

/* A netdev that has gone, or left its namespace, has left its groups. */
static void mu_mcast_leave(const struct mu_mcast_group *group)
{
	struct net_device *ndev = NULL;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net)
		if (net->net_cookie == group->net_cookie)
			ndev = __dev_get_by_index(net, group->ifindex);
	rcu_read_unlock();
	if (ndev)
		mu_mcast_membership(ndev, &group->gid, false);
}

/* On success, the group is built in *@spare, which is then set to NULL. */
static struct mu_mcast_group *mu_mcast_create(struct mu_dev *dev, struct net_device *ndev,
					      const union ib_gid *gid,
					      struct mu_mcast_group **spare)
{
	struct mu_mcast_group *group = *spare;
	int err = mu_quota_take(&dev->ibdev, MU_OBJECT_MCAST_GROUP);

	if (err)
		return ERR_PTR(err);

	err = mu_mcast_membership(ndev, gid, true);
	if (err) {
		mu_quota_return(&dev->ibdev, MU_OBJECT_MCAST_GROUP);
		return ERR_PTR(err);
	}

	*spare = NULL;
	group->gid = *gid;
	group->net_cookie = dev_net(ndev)->net_cookie;
	group->ifindex = ndev->ifindex;
	hash_add_rcu(dev->mcast_groups, &group->node, mu_mcast_hash(gid));
	return group;
}

/* Return: the slot that holds @qp, or NULL. A NULL @qp finds a free slot. */
static struct mu_qp **mu_mcast_slot(struct mu_mcast_group *group, const struct mu_qp *qp)
{
	int i;

	for (i = 0; i < MU_MAX_MCAST_QPS; i++)
		if (group->qps[i] == qp)
			return &group->qps[i];
	return NULL;
}

static struct mu_mcast_group *mu_mcast_find_member(const struct mu_qp *qp, const union ib_gid *gid)
{
	struct mu_mcast_group *group;

	hash_for_each_possible(qp->dev->mcast_groups, group, node, mu_mcast_hash(gid))
		if (mu_gid_equal(&group->gid, gid) && mu_mcast_slot(group, qp))
			return group;
	return NULL;
}

static int mu_mcast_add(struct mu_mcast_group *group, struct mu_qp *qp)
{
	struct mu_qp **slot = mu_mcast_slot(group, NULL);

	if (!slot)
		return -ENOMEM;

	/* Pairs with the address dependency in mu_roce_rx_multicast(). */
	smp_store_release(slot, qp);
	group->count++;
	return 0;
}

int mu_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_mcast_group *group, *spare;
	struct net_device *ndev;
	int err;

	/* Allocate first, so that a cgroup that is short of memory cannot stall the RTNL. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return -ENOMEM;

	rtnl_lock();
	ndev = mu_mcast_choose_netdev(qp->dev, qp->home);
	/* The RDMA core counts each successful attach, and expects as many detaches. */
	if (mu_mcast_find_member(qp, gid))
		group = ERR_PTR(-EEXIST);
	else if (!ndev)
		group = ERR_PTR(-ENODEV);
	else
		group = mu_mcast_find(qp->dev, dev_net(ndev)->net_cookie, gid) ?:
			mu_mcast_create(qp->dev, ndev, gid, &spare);
	err = PTR_ERR_OR_ZERO(group) ?: mu_mcast_add(group, qp);
	rtnl_unlock();
	kfree(spare);
	return err;
}

int mu_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_mcast_group *group;
	bool last;

	rtnl_lock();
	group = mu_mcast_find_member(qp, gid);
	if (!group) {
		rtnl_unlock();
		return -EINVAL;
	}

	WRITE_ONCE(*mu_mcast_slot(group, qp), NULL);
	last = !--group->count;
	if (last) {
		hash_del_rcu(&group->node);
		mu_mcast_leave(group);
	}
	rtnl_unlock();

	mu_guard_sync();
	if (last) {
		kfree(group);
		mu_quota_return(ibqp->device, MU_OBJECT_MCAST_GROUP);
	}
	return 0;
}
