// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port's attributes and its state, which follows the netdevs; and the device's sysfs files. */
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "trace.h"
#include "verbs/verbs.h"
#include "wire/ext/ext.h"

/* Return: the remaining time, in ms, for which an injected flap keeps the port down. */
u32 mu_port_flap_left(const struct mu_dev *dev)
{
	u64 until = READ_ONCE(dev->flap_until), now = get_jiffies_64();

	return now < until ? jiffies_to_msecs(until - now) : 0;
}

/* Like a bond, the port is up while any of its rails is. The device must be registered. */
void mu_port_update(struct mu_dev *dev)
{
	bool carrier = (!dev->ndev_gone && mu_netdev_is_up(dev->ndev)) || mu_rails_are_up(dev);
	bool up = carrier && !mu_port_flap_left(dev);
	struct ib_event event = {
		.device = &dev->ibdev,
		.element.port_num = MU_PORT,
		.event = up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};
	bool changed;

	ASSERT_RTNL();

	changed = up != dev->port_up;
	WRITE_ONCE(dev->active_mtu, iboe_get_mtu(dev->ndev->mtu) ?: IB_MTU_256);
	WRITE_ONCE(dev->port_up, up);
	mu_routes_invalidate();
	mu_peers_update(dev);
	if (!changed)
		return;
	if (!up)
		mu_stat_add(dev, MU_STAT_PORT_DOWNS, 1);
	trace_mu_event(event.device, 0, event.event);
	ib_dispatch_event(&event);
}

/* Without this hook, the core would report the port down with its netdev, despite other rails. */
void mu_report_port_event(struct ib_device *ibdev, struct net_device *ndev, unsigned long event)
{
}

/* Injects a flap, which keeps the port down for the next @ms. */
void mu_port_flap(struct mu_dev *dev, u32 ms)
{
	/* Add one jiffy, since the current jiffy may be nearly over. */
	unsigned long length = ms ? msecs_to_jiffies(ms) + 1 : 0;

	WRITE_ONCE(dev->flap_until, get_jiffies_64() + length);
	mu_port_update(dev);
	mod_delayed_work(system_long_wq, &dev->flap_work, length / 2);
}

static void mu_port_flap_work(struct work_struct *work)
{
	struct mu_dev *dev = container_of(work, struct mu_dev, flap_work.work);
	u32 left = mu_port_flap_left(dev);

	/* A timer may fire an eighth late, so sleep for half of the remaining time. */
	if (left) {
		queue_delayed_work(system_long_wq, &dev->flap_work,
				   msecs_to_jiffies(left) / 2 ?: 1);
		return;
	}

	/* This also fails during a move to another namespace, which updates the port itself. */
	if (!ib_device_try_get(&dev->ibdev))
		return;

	rtnl_lock();
	mu_port_update(dev);
	rtnl_unlock();
	ib_device_put(&dev->ibdev);
}

void mu_port_init(struct mu_dev *dev)
{
	dev->active_mtu = IB_MTU_256;
	INIT_DELAYED_WORK(&dev->flap_work, mu_port_flap_work);
}

void mu_port_cleanup(struct mu_dev *dev)
{
	cancel_delayed_work_sync(&dev->flap_work);
}

int mu_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct mu_dev *dev = to_mu_dev(ibdev);
	bool up = READ_ONCE(dev->port_up);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = READ_ONCE(dev->active_mtu);
	attr->gid_tbl_len = MU_MAX_GIDS;
	attr->pkey_tbl_len = 1;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;
	attr->max_msg_sz = MU_MAX_MSG_SIZE;
	attr->max_vl_num = 1;
	attr->qkey_viol_cntr = min_t(u64, mu_stats_read(dev->stats, MU_REASON_QKEY), U16_MAX);

	/* Libraries rank transports by speed, and the netdev does not limit a local copy. */
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	return 0;
}

int mu_get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = MU_MAX_GIDS;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

int mu_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

enum rdma_link_layer mu_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/*
 * The device has no parent in sysfs: udev would rename it after a PCI parent, and libraries would
 * take the parent's link for the device's own. These two attributes replace the parent.
 */
static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct mu_dev *dev = rdma_device_to_drv_device(device, struct mu_dev, ibdev);
	ssize_t size;

	/* The file outlives the device's registration, and so its reference to the netdev. */
	if (!ib_device_try_get(&dev->ibdev))
		return -ENODEV;
	size = sysfs_emit(buf, "%s\n", dev->ndev->name);
	ib_device_put(&dev->ibdev);
	return size;
}
static DEVICE_ATTR_RO(parent);

static ssize_t numa_node_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", dev_to_node(device));
}
static DEVICE_ATTR_RO(numa_node);

static ssize_t mu_identity_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  (const char *)container_of(attr, struct dev_ext_attribute, attr)->var);
}

/* Monitoring tools expect an adapter to have these. */
static struct dev_ext_attribute mu_identity[] = {
	{ __ATTR(board_id, 0444, mu_identity_show, NULL), "Soft-MU" },
	{ __ATTR(hca_type, 0444, mu_identity_show, NULL), "Soft-MU" },
	{ __ATTR(hw_rev, 0444, mu_identity_show, NULL), "0" },
};

static struct attribute *mu_attributes[] = {
	&mu_identity[0].attr.attr,
	&mu_identity[1].attr.attr,
	&mu_identity[2].attr.attr,
	&dev_attr_parent.attr,
	&dev_attr_numa_node.attr,
	NULL
};

const struct attribute_group mu_attribute_group = {
	.attrs = mu_attributes,
};
