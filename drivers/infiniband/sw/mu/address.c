// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The GIDs that the RDMA core gives a device, and the addresses of tunnels, which it ignores. */
#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "compat.h"
#include "core/gid.h"
#include "device.h"
#include "wire/ext/ext.h"

/* The bits of mu_dev.rescan. */
enum { MU_RESCAN_ADD, MU_RESCAN_DELETE };

struct mu_address {
	struct mu_gid *gid;
	struct mu_binding *binding;
};

/* If a pod has the port for something else, its GID still serves the local data path. */
int mu_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct mu_address *address = kzalloc(sizeof(*address), GFP_KERNEL);
	/* The RDMA core holds the netdev for as long as it is adding the GID. */
	const struct net_device *ndev = rcu_dereference_protected(attr->ndev, true);
	int err;

	if (!address)
		return -ENOMEM;

	err = mu_bind(ndev, &address->binding);
	if (err != -ENOMEM)
		address->gid = mu_gid_add(attr, err);
	if (!address->gid) {
		mu_unbind(address->binding, false);
		kfree(address);
		return -ENOMEM;
	}
	/* The port may have become free for the netdev's other GIDs. */
	if (!err && mu_gid_has_deaf_sibling(address->gid))
		mu_gids_follow(ndev, mu_bindings_follow(ndev));
	*context = address;
	return 0;
}

int mu_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct mu_address *address = *context;

	mu_gid_del(address->gid);
	mu_peers_prune(to_mu_dev(attr->device));
	mu_unbind(address->binding, !READ_ONCE(to_mu_dev(attr->device)->dying));
	kfree(address);
	return 0;
}

/* The RDMA core can delete only all of a netdev's GIDs. QPs find those that come back. */
static void mu_rescan_worker(struct work_struct *work)
{
	unsigned long cursor = 0, asked;
	struct mu_dev *dev;

	while ((dev = mu_device_next(NULL, &cursor))) {
		asked = xchg(&dev->rescan, 0);
		if (asked & BIT(MU_RESCAN_DELETE))
			roce_del_all_netdev_gids(&dev->ibdev, MU_PORT, dev->ndev);
		if (asked)
			rdma_roce_rescan_device(&dev->ibdev);
		ib_device_put(&dev->ibdev);
	}
}

static DECLARE_WORK(mu_rescan_work, mu_rescan_worker);

/* Has the GIDs of a device on a tunnel brought up to date. It may be called in any context. */
void mu_addresses_rescan(struct mu_dev *dev, bool some_are_gone)
{
	set_bit(some_are_gone ? MU_RESCAN_DELETE : MU_RESCAN_ADD, &dev->rescan);
	queue_work(system_long_wq, &mu_rescan_work);
}

static int mu_address_event(const struct net_device *ndev, unsigned long event)
{
	struct mu_dev *dev;

	if (ndev->type == ARPHRD_ETHER || (event != NETDEV_UP && event != NETDEV_DOWN))
		return NOTIFY_DONE;

	rcu_read_lock();
	dev = mu_device_on(ndev);
	if (dev)
		mu_addresses_rescan(dev, event == NETDEV_DOWN);
	rcu_read_unlock();
	return NOTIFY_DONE;
}

static int mu_ipv4_notify(struct notifier_block *block, unsigned long event, void *address)
{
	return mu_address_event(((struct in_ifaddr *)address)->ifa_dev->dev, event);
}

static int mu_ipv6_notify(struct notifier_block *block, unsigned long event, void *address)
{
	return mu_address_event(((struct inet6_ifaddr *)address)->idev->dev, event);
}

static struct notifier_block mu_ipv4_notifier = { .notifier_call = mu_ipv4_notify };
static struct notifier_block mu_ipv6_notifier = { .notifier_call = mu_ipv6_notify };

/* Neither registration can fail, since each block is registered only once. */
void __init mu_addresses_init(void)
{
	register_inetaddr_notifier(&mu_ipv4_notifier);
	register_inet6addr_notifier(&mu_ipv6_notifier);
}

/* No device may be left. */
void mu_addresses_exit(void)
{
	unregister_inet6addr_notifier(&mu_ipv6_notifier);
	unregister_inetaddr_notifier(&mu_ipv4_notifier);
	cancel_work_sync(&mu_rescan_work);
}
