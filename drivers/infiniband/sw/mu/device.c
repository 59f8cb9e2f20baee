// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device's creation and removal, its ib_device_ops, and its response to netdev events. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/ib_marshall.h>

#include "device.h"
#include "diag/errlog.h"
#include "engine/thread.h"
#include "kverbs/kverbs.h"
#include "verbs/verbs.h"
#include "wire/ext/ext.h"
#include "wire/mcast.h"
#include "wire/vlan.h"

#define MU_RDMA_DRIVER	((enum rdma_driver_id)MU_DRIVER_ID)

/* Makes the check for an existing device on a netdev atomic with the creation of a new one. */
static DEFINE_MUTEX(mu_add_lock);

/* All devices, indexed by node GUID. */
static DEFINE_XARRAY(mu_guids);

/*
 * The GUID is the MAC's EUI-64, so that it survives a reboot. The CM and librdmacm tell devices
 * apart by GUID, so for a duplicate MAC the middle bytes are decremented until it is unique.
 */
static int mu_guid_alloc(struct ib_device *ibdev, const struct net_device *ndev)
{
	u8 mac[ETH_ALEN] __aligned(2);
	__be64 eui64;
	u64 guid;
	int err;

	if (ndev->type == ARPHRD_ETHER)
		ether_addr_copy(mac, ndev->dev_addr);
	else
		eth_random_addr(mac);
	addrconf_addr_eui48((u8 *)&eui64, mac);
	guid = be64_to_cpu(eui64);
	while ((err = xa_insert(&mu_guids, guid, ibdev, GFP_KERNEL)) == -EBUSY)
		guid -= BIT_ULL(24);
	if (!err)
		ibdev->node_guid = cpu_to_be64(guid);
	return err;
}

static const int mu_quotas[MU_OBJECT_KINDS] = {
	[MU_OBJECT_PD] = MU_MAX_PD,
	[MU_OBJECT_MR] = MU_MAX_MR,
	[MU_OBJECT_MW] = MU_MAX_MW,
	[MU_OBJECT_AH] = MU_MAX_AH,
	[MU_OBJECT_CQ] = MU_MAX_CQ,
	[MU_OBJECT_QP] = MU_MAX_QP,
	[MU_OBJECT_SRQ] = MU_MAX_SRQ,
	[MU_OBJECT_XRCD] = MU_MAX_XRCD,
	[MU_OBJECT_DM_PAGE] = MU_DM_SIZE / PAGE_SIZE,
	[MU_OBJECT_PARKED_DATAGRAM] = MU_MAX_PARKED,
	[MU_OBJECT_COUNTER] = MU_MAX_COUNTERS,
	[MU_OBJECT_MCAST_GROUP] = MU_MAX_MCAST_GROUPS,
};

/* The RDMA core calls this last, whether or not the device was ever registered. */
static void mu_dealloc_driver(struct ib_device *ibdev)
{
	struct mu_dev *dev = to_mu_dev(ibdev);
	int kind;

	for (kind = 0; kind < MU_OBJECT_KINDS; kind++)
		WARN_ON_ONCE(atomic_read(&dev->objects_left[kind]) != mu_quotas[kind]);

	xa_cmpxchg(&mu_guids, be64_to_cpu(ibdev->node_guid), ibdev, NULL, 0);
	mu_port_cleanup(dev);
	mu_thread_destroy(dev);
	mu_ext_dev_cleanup(dev);
	mu_unbind(dev->binding, false);
	mu_table_cleanup(&dev->counters);
	mu_table_cleanup(&dev->srqs);
	mu_table_cleanup(&dev->qps);
	mu_bat_cleanup(&dev->bat);
	mu_errlog_destroy(dev->errlog);
	free_percpu(dev->stats);
}

/* The device's netdev is in a namespace that may be new. */
static void mu_device_arrive(struct mu_dev *dev)
{
	WRITE_ONCE(dev->net_cookie, dev_net(dev->ndev)->net_cookie);
	mu_port_update(dev);
	if (dev->ndev->type != ARPHRD_ETHER)
		mu_addresses_rescan(dev, false);
}

/* The netdev notifier can find the device from here on. Catch up on the events that it missed. */
static int mu_enable_driver(struct ib_device *ibdev)
{
	struct mu_dev *dev = to_mu_dev(ibdev);
	static u64 devices;	/* guarded by the RTNL */
	bool gone;

	/* A move to another namespace removes the clients and then enables the device again. */
	WRITE_ONCE(dev->dying, false);

	rtnl_lock();
	gone = dev->ndev_gone || dev->ndev->reg_state != NETREG_REGISTERED;
	WRITE_ONCE(dev->order, ++devices);
	if (!gone)
		mu_device_arrive(dev);
	rtnl_unlock();
	return gone ? -ENODEV : 0;
}

static const struct ib_device_ops mu_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = MU_RDMA_DRIVER,
	.uverbs_abi_ver = MU_UVERBS_ABI_VERSION,

	.add_gid = mu_add_gid,
	.advise_mr = mu_advise_mr,
	.alloc_dm = mu_alloc_dm,
	.alloc_hw_port_stats = mu_alloc_hw_port_stats,
	.alloc_mr = mu_alloc_mr,
	.alloc_mw = mu_alloc_mw,
	.alloc_pd = mu_alloc_pd,
	.alloc_ucontext = mu_alloc_ucontext,
	.alloc_xrcd = mu_alloc_xrcd,
	.attach_mcast = mu_attach_mcast,
	.create_ah = mu_create_ah,
	.create_cq = mu_create_cq,
	.create_qp = mu_create_qp,
	.create_srq = mu_create_srq,
	.create_user_ah = mu_create_ah,
	.dealloc_dm = mu_dealloc_dm,
	.dealloc_driver = mu_dealloc_driver,
	.dealloc_mw = mu_dealloc_mw,
	.dealloc_pd = mu_dealloc_pd,
	.dealloc_ucontext = mu_dealloc_ucontext,
	.dealloc_xrcd = mu_dealloc_xrcd,
	.del_gid = mu_del_gid,
	.dereg_mr = mu_dereg_mr,
	.destroy_ah = mu_destroy_ah,
	.destroy_cq = mu_destroy_cq,
	.destroy_qp = mu_destroy_qp,
	.destroy_srq = mu_destroy_srq,
	.detach_mcast = mu_detach_mcast,
	.device_group = &mu_attribute_group,
	.disassociate_ucontext = mu_disassociate_ucontext,
	.enable_driver = mu_enable_driver,
	.fill_res_cq_entry = mu_fill_res_cq,
	.fill_res_mr_entry = mu_fill_res_mr,
	.fill_res_qp_entry = mu_fill_res_qp,
	.fill_stat_mr_entry = mu_fill_stat_mr,
	.get_dev_fw_str = mu_get_dev_fw_str,
	.get_dma_mr = mu_get_dma_mr,
	.get_hw_stats = mu_get_hw_stats,
	.get_link_layer = mu_get_link_layer,
	.get_port_immutable = mu_get_port_immutable,
	.map_mr_sg = mu_map_mr_sg,
	.mmap = mu_mmap,
	.mmap_free = mu_mmap_free,
	.modify_cq = mu_modify_cq,
	.modify_qp = mu_modify_qp,
	.modify_srq = mu_modify_srq,
	.poll_cq = mu_poll_cq,
	.post_recv = mu_post_recv,
	.post_send = mu_post_send,
	.post_srq_recv = mu_post_srq_recv,
	.process_mad = mu_process_mad,
	.query_ah = mu_query_ah,
	.query_device = mu_query_device,
	.query_pkey = mu_query_pkey,
	.query_port = mu_query_port,
	.query_qp = mu_query_qp,
	.query_srq = mu_query_srq,
	.query_ucontext = mu_query_ucontext,
	.reg_dm_mr = mu_reg_dm_mr,
	.reg_user_mr = mu_reg_user_mr,
	.reg_user_mr_dmabuf = mu_reg_dmabuf_mr,
	.req_notify_cq = mu_req_notify_cq,
	.rereg_user_mr = mu_rereg_user_mr,
	.resize_user_cq = mu_resize_cq,
	MU_REPORT_PORT_EVENT_OP(mu_report_port_event)
	MU_FILL_RES_SRQ_OP(mu_fill_res_srq)

	INIT_RDMA_OBJ_SIZE(ib_ah, mu_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, mu_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, mu_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, mu_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, mu_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, mu_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mu_ucontext, ibucontext),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, mu_xrcd, ibxrcd),
};

static const struct uapi_definition mu_uapi_defs[] = {
	UAPI_DEF_CHAIN(mu_counter_defs),
	UAPI_DEF_CHAIN(mu_dm_defs),
	UAPI_DEF_CHAIN(mu_doorbell_defs),
	UAPI_DEF_CHAIN(mu_path_defs),
	{}
};

static void mu_device_init(struct mu_dev *dev, struct net_device *ndev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int kind;

	dev->ndev = ndev;
	dev->use_local = true;
	dev->use_mailbox = true;
	dev->progress = IS_ENABLED(CONFIG_PREEMPT_RT) ? MU_PROGRESS_MANUAL : MU_PROGRESS_ADAPTIVE;
	dev->min_timeout = MU_MIN_TIMEOUT;
	mu_port_init(dev);
	mu_table_init(&dev->counters, 0);
	mu_table_init(&dev->srqs, 0);
	/* The CM may remember the QP numbers of an earlier device of this GUID. */
	mu_table_init(&dev->qps, get_random_u32() % BIT(MU_QPN_BITS - 1));

	for (kind = 0; kind < MU_OBJECT_KINDS; kind++)
		atomic_set(&dev->objects_left[kind], mu_quotas[kind]);

	strscpy(ibdev->node_desc, "Soft-MU", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	set_dev_node(&ibdev->dev, dev_to_node(&ndev->dev));
	ibdev->driver_def = mu_uapi_defs;
	ib_set_device_ops(ibdev, &mu_device_ops);
}

static int mu_device_create(const char *name, struct net_device *ndev)
{
	struct mu_dev *dev = ib_alloc_device_with_net(mu_dev, ibdev, dev_net(ndev));
	int err;

	if (!dev)
		return -ENOMEM;
	mu_device_init(dev, ndev);

	dev->stats = alloc_percpu(struct mu_stats);
	dev->errlog = mu_errlog_create();
	err = dev->stats && dev->errlog ? mu_guid_alloc(&dev->ibdev, ndev) : -ENOMEM;
	err = err ?: mu_bat_init(&dev->bat) ?: mu_bind(ndev, &dev->binding);
	dev->has_extended = !err && mu_binding_has_extended(dev->binding);
	dev->use_extended = dev->has_extended;
	err = err ?: mu_ext_dev_init(dev) ?: ib_device_set_netdev(&dev->ibdev, ndev, MU_PORT) ?:
	      ib_register_device(&dev->ibdev, name, NULL);
	if (err)
		ib_dealloc_device(&dev->ibdev);
	return err;
}

int mu_device_add(const char *name, struct net_device *ndev)
{
	struct ib_device *other;
	int err;

	/* The RDMA core would give no working GID to a device on these. */
	if (ndev->flags & IFF_LOOPBACK || ndev->type == ARPHRD_INFINIBAND) {
		pr_err_ratelimited("%s cannot have a device; a dummy netdev will do\n", ndev->name);
		return -EINVAL;
	}
	if (is_vlan_dev(ndev)) {
		pr_err_ratelimited("%s is a VLAN; a link on %s will have its addresses\n",
				   ndev->name, vlan_dev_real_dev(ndev)->name);
		return -EINVAL;
	}

	mutex_lock(&mu_add_lock);
	other = ib_device_get_by_netdev(ndev, MU_RDMA_DRIVER);
	if (other) {
		ibdev_err_ratelimited(other, "is already the link on %s\n", ndev->name);
		ib_device_put(other);
		err = -EEXIST;
	} else {
		err = mu_device_create(name, ndev);
	}
	mutex_unlock(&mu_add_lock);
	return err;
}

/* Return: the next registered device after *@cursor in @net (NULL for any), to be put; or NULL. */
struct mu_dev *mu_device_next(const struct net *net, unsigned long *cursor)
{
	struct ib_device *ibdev;

	xa_lock(&mu_guids);
	do
		ibdev = xa_find_after(&mu_guids, cursor, ULONG_MAX, XA_PRESENT);
	while (ibdev && !((!net || rdma_dev_access_netns(ibdev, net)) && ib_device_try_get(ibdev)));
	xa_unlock(&mu_guids);
	return ibdev ? to_mu_dev(ibdev) : NULL;
}

/* Return: the device on @ndev, registered or not, which RCU keeps from being freed; or NULL. */
struct mu_dev *mu_device_on(const struct net_device *ndev)
{
	struct ib_device *ibdev;
	unsigned long guid;

	xa_for_each(&mu_guids, guid, ibdev)
		if (to_mu_dev(ibdev)->ndev == ndev && !READ_ONCE(to_mu_dev(ibdev)->dying))
			return to_mu_dev(ibdev);
	return NULL;
}

/* A device that is not registered yet checks ndev_gone in mu_enable_driver(). */
static void mu_devices_mark_gone(const struct net_device *ndev)
{
	struct ib_device *ibdev;
	unsigned long guid;

	xa_lock(&mu_guids);
	xa_for_each(&mu_guids, guid, ibdev)
		if (to_mu_dev(ibdev)->ndev == ndev)
			to_mu_dev(ibdev)->ndev_gone = true;
	xa_unlock(&mu_guids);
}

static void mu_device_own_event(struct mu_dev *dev, unsigned long event)
{
	if (event == NETDEV_UNREGISTER)
		mu_vlan_update(dev, false);
	if (event == NETDEV_REGISTER && dev->ndev->type != ARPHRD_ETHER)
		mu_addresses_rescan(dev, true);

	if (event == NETDEV_UNREGISTER && dev->ndev_gone)
		ib_unregister_device_queued(&dev->ibdev);
	else if (event == NETDEV_REGISTER)
		mu_device_arrive(dev);
	else
		mu_port_update(dev);
}

void mu_device_netdev_event(struct net_device *ndev, unsigned long event)
{
	bool arrives = event == NETDEV_REGISTER || event == NETDEV_CHANGEUPPER, is_rail;
	unsigned long cursor = 0;
	struct mu_dev *dev;

	if (!arrives && event != NETDEV_UNREGISTER && event != NETDEV_UP && event != NETDEV_DOWN &&
	    event != NETDEV_CHANGE && event != NETDEV_CHANGEMTU)
		return;
	/* A tunnel's GIDs can follow it only if those in its old namespace can be deleted. */
	if (event == NETDEV_UNREGISTER &&
	    !(mu_netdev_moves(ndev) && (ndev->type == ARPHRD_ETHER || MU_CAN_DELETE_GIDS)))
		mu_devices_mark_gone(ndev);
	if (arrives || event == NETDEV_UP)
		mu_gids_follow(ndev, mu_bindings_follow(ndev));
	is_rail = mu_rails_notify(ndev, event);

	while ((dev = mu_device_next(NULL, &cursor))) {
		if (dev->ndev == ndev)
			mu_device_own_event(dev, event);
		else if (is_rail && net_eq(dev_net(dev->ndev), dev_net(ndev)))
			mu_port_update(dev);
		if (arrives)
			mu_vlan_update(dev, !dev->ndev_gone && !READ_ONCE(dev->dying));
		ib_device_put(&dev->ibdev);
	}
}

static int mu_client_add(struct ib_device *ibdev)
{
	if (ibdev->ops.driver_id != MU_RDMA_DRIVER)
		return -EOPNOTSUPP;

	rtnl_lock();
	mu_vlan_update(to_mu_dev(ibdev), !to_mu_dev(ibdev)->ndev_gone);
	rtnl_unlock();
	return 0;
}

static void mu_client_remove(struct ib_device *ibdev, void *data)
{
	struct mu_dev *dev = to_mu_dev(ibdev);

	WRITE_ONCE(dev->dying, true);
	mu_fail_user_qps(dev);
	rtnl_lock();
	mu_vlan_update(dev, false);
	rtnl_unlock();
}

/*
 * The RDMA core does not tell a driver that "rdma link del" has begun. But it removes clients
 * newest first, so this client, being newer than uverbs, runs while user queues still exist.
 */
static struct ib_client mu_client = {
	.name = KBUILD_MODNAME,
	.add = mu_client_add,
	.remove = mu_client_remove,
};

/* Referring to a symbol of ib_uverbs makes that module load before this one, and stay loaded. */
static void *const mu_uverbs_dependency __used = ib_copy_qp_attr_to_user;

int __init mu_devices_init(void)
{
	int err = ib_register_client(&mu_client);

	if (!err)
		mu_addresses_init();
	return err;
}

void mu_devices_exit(void)
{
	ib_unregister_driver(MU_RDMA_DRIVER);
	ib_unregister_client(&mu_client);
	mu_addresses_exit();
}
