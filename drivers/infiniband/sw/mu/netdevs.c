// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The "netdevs" module option, which creates a device on each listed netdev when it appears. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "device.h"

#define MU_MAX_NETDEVS	32

static char *mu_netdevs[MU_MAX_NETDEVS];
static int mu_netdev_count;
module_param_array_named(netdevs, mu_netdevs, charp, &mu_netdev_count, 0444);
MODULE_PARM_DESC(netdevs, "Netdevs that get a device whenever they appear, such as eth0,eth1");

/* A bit for each listed netdev that has appeared and awaits the worker. */
static DECLARE_BITMAP(mu_appeared, MU_MAX_NETDEVS);

/* The device is named after its index in the list, whatever order the netdevs appear in. */
static void mu_netdevs_add(unsigned int i)
{
	struct net_device *ndev = dev_get_by_name(&init_net, mu_netdevs[i]);
	char name[IB_DEVICE_NAME_MAX];
	unsigned int number = i;
	int err;

	if (!ndev)
		return;

	/* If the name is taken, step to a number that no other index can produce. */
	do {
		snprintf(name, sizeof(name), "mu%u", number);
		err = mu_device_add(name, ndev);
		number += mu_netdev_count;
	} while (err == -ENFILE && number < MU_MAX_NETDEVS * MU_MAX_NETDEVS);
	if (err && err != -EEXIST)
		pr_err_ratelimited("no device could be made on %s: %pe\n", mu_netdevs[i],
				   ERR_PTR(err));
	dev_put(ndev);
}

static void mu_netdevs_worker(struct work_struct *work)
{
	unsigned int i;

	for (i = 0; i < mu_netdev_count; i++)
		if (test_and_clear_bit(i, mu_appeared))
			mu_netdevs_add(i);
}

static DECLARE_WORK(mu_netdevs_work, mu_netdevs_worker);

/* Defers to a worker, as creation takes the RTNL. udev may rename a netdev after it registers. */
static int mu_netdevs_notify(struct notifier_block *block, unsigned long event, void *info)
{
	const struct net_device *ndev = netdev_notifier_info_to_dev(info);
	unsigned int i;

	if (event != NETDEV_REGISTER && event != NETDEV_CHANGENAME)
		return NOTIFY_DONE;

	for (i = 0; i < mu_netdev_count; i++) {
		if (!strcmp(ndev->name, mu_netdevs[i])) {
			set_bit(i, mu_appeared);
			queue_work(system_long_wq, &mu_netdevs_work);
			break;
		}
	}
	return NOTIFY_DONE;
}

static struct notifier_block mu_netdevs_notifier = {
	.notifier_call = mu_netdevs_notify,
};

/* Listed netdevs that already exist have their devices when this function returns. */
int __init mu_netdevs_init(void)
{
	int i, err;

	for (i = 0; i < mu_netdev_count; i++) {
		if (*mu_netdevs[i] && !dev_valid_name(mu_netdevs[i])) {
			pr_err("netdevs: \"%s\" cannot be the name of a netdev\n", mu_netdevs[i]);
			return -EINVAL;
		}
	}

	err = register_netdevice_notifier_net(&init_net, &mu_netdevs_notifier);
	flush_work(&mu_netdevs_work);
	return err;
}

void mu_netdevs_exit(void)
{
	unregister_netdevice_notifier_net(&init_net, &mu_netdevs_notifier);
	cancel_work_sync(&mu_netdevs_work);
}
