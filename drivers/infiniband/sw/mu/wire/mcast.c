// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Attaches QPs to multicast groups. The device's netdev joins each as an IP multicast group, so the
 * IP stack handles IGMP or MLD, and loops back the packets that this host sends.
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

struct mu_mcast_group *mu_mcast_find(struct mu_dev *dev, const union ib_gid *gid)
{
	struct mu_mcast_group *group;

	hash_for_each_possible_rcu(dev->mcast_groups, group, node, mu_mcast_hash(gid),
				   mu_guard_held() || lockdep_rtnl_is_held())
		if (mu_gid_equal(&group->gid, gid))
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

/* On success, the group is built in *@spare, which is then set to NULL. */
static struct mu_mcast_group *mu_mcast_create(struct mu_dev *dev, const union ib_gid *gid,
					      struct mu_mcast_group **spare)
{
	struct mu_mcast_group *group = *spare;
	int err = mu_quota_take(&dev->ibdev, MU_OBJECT_MCAST_GROUP);

	if (err)
		return ERR_PTR(err);

	err = mu_mcast_membership(dev->ndev, gid, true);
	if (err) {
		mu_quota_return(&dev->ibdev, MU_OBJECT_MCAST_GROUP);
		return ERR_PTR(err);
	}

	*spare = NULL;
	group->gid = *gid;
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

static int mu_mcast_add(struct mu_mcast_group *group, struct mu_qp *qp)
{
	struct mu_qp **slot = mu_mcast_slot(group, NULL);

	/* The RDMA core counts each successful attach, and expects as many detaches. */
	if (mu_mcast_slot(group, qp))
		return -EEXIST;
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
	int err;

	/* Allocate first, so that a cgroup that is short of memory cannot stall the RTNL. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return -ENOMEM;

	rtnl_lock();
	group = mu_mcast_find(qp->dev, gid) ?: mu_mcast_create(qp->dev, gid, &spare);
	err = PTR_ERR_OR_ZERO(group) ?: mu_mcast_add(group, qp);
	rtnl_unlock();
	kfree(spare);
	return err;
}

int mu_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mu_qp *qp = to_mu_qp(ibqp);
	struct mu_mcast_group *group;
	struct mu_qp **slot;
	bool last;

	rtnl_lock();
	group = mu_mcast_find(qp->dev, gid);
	slot = group ? mu_mcast_slot(group, qp) : NULL;
	if (!slot) {
		rtnl_unlock();
		return -EINVAL;
	}

	WRITE_ONCE(*slot, NULL);
	last = !--group->count;
	if (last) {
		hash_del_rcu(&group->node);
		mu_mcast_membership(qp->dev->ndev, gid, false);
	}
	rtnl_unlock();

	mu_guard_sync();
	if (last) {
		kfree(group);
		mu_quota_return(ibqp->device, MU_OBJECT_MCAST_GROUP);
	}
	return 0;
}
