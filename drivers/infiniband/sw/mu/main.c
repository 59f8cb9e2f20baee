// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Module init and exit for Soft-MU, a software RDMA adapter that is modelled on the Messaging Unit
 * of IBM's Blue Gene/Q. It drives no Blue Gene hardware.
 */
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "core/user.h"
#include "core/work.h"
#include "device.h"
#include "engine/thread.h"
#include "netlink/netlink.h"
#include "wire/ext/ext.h"
#include "wire/frags.h"
#include "wire/roce/roce.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static struct rdma_link_ops mu_link_ops = {
	.type = "mu",
	.newlink = mu_device_add,
};

static int mu_netdev_notify(struct notifier_block *block, unsigned long event, void *info)
{
	mu_device_netdev_event(netdev_notifier_info_to_dev(info), event);
	return NOTIFY_DONE;
}

static struct notifier_block mu_netdev_notifier = {
	.notifier_call = mu_netdev_notify,
};

static void mu_wire_exit(void)
{
	mu_sockets_exit();
	mu_icrc_exit();
	mu_frags_exit();
}

static int __init mu_init(void)
{
	int err;

	err = mu_work_init();
	if (err)
		return err;

	err = mu_threads_init();
	if (err)
		goto err_work;

	err = mu_ext_init();
	if (err)
		goto err_threads;

	err = mu_sockets_init();
	if (err)
		goto err_ext;
	mu_icrc_init();

	err = mu_devices_init();
	if (err)
		goto err_wire;

	err = register_netdevice_notifier(&mu_netdev_notifier);
	if (err)
		goto err_devices;

	err = genl_register_family(&mu_family);
	if (err)
		goto err_notifier;

	err = mu_netdevs_init();
	if (err)
		goto err_netlink;

	rdma_link_register(&mu_link_ops);
	return 0;

err_netlink:
	genl_unregister_family(&mu_family);
err_notifier:
	unregister_netdevice_notifier(&mu_netdev_notifier);
err_devices:
	mu_devices_exit();
err_wire:
	mu_wire_exit();
err_ext:
	mu_ext_exit();
err_threads:
	mu_threads_exit();
err_work:
	mu_work_exit();
	return err;
}

static void __exit mu_exit(void)
{
	rdma_link_unregister(&mu_link_ops);
	mu_netdevs_exit();
	genl_unregister_family(&mu_family);
	mu_devices_exit();
	unregister_netdevice_notifier(&mu_netdev_notifier);
	mu_wire_exit();
	mu_ext_exit();
	mu_threads_exit();
	mu_work_exit();
	mu_users_exit();
}

/* A late initcall lets uverbs register its client first even when both are built in. */
late_initcall(mu_init);
module_exit(mu_exit);

MODULE_DESCRIPTION("Soft-MU software RDMA adapter");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("mu");
