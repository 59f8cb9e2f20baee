/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The lifetime of a device, from "rdma link add" to its removal. */
#ifndef MU_DEVICE_H
#define MU_DEVICE_H

#include <linux/netdevice.h>

#include "core/device.h"

int mu_device_add(const char *name, struct net_device *ndev);
void mu_device_netdev_event(struct net_device *ndev, unsigned long event);
struct mu_dev *mu_device_next(const struct net *net, unsigned long *cursor);
struct mu_dev *mu_device_on(const struct net_device *ndev);

int mu_devices_init(void);
void mu_devices_exit(void);

/* address.c */
int mu_add_gid(const struct ib_gid_attr *attr, void **context);
int mu_del_gid(const struct ib_gid_attr *attr, void **context);
void mu_addresses_rescan(struct mu_dev *dev, bool some_are_gone);
void mu_addresses_init(void);
void mu_addresses_exit(void);

/* netdevs.c */
int mu_netdevs_init(void);
void mu_netdevs_exit(void);

/* netns.c */
int mu_bind(const struct net_device *ndev, struct mu_binding **result);
void mu_unbind(struct mu_binding *binding, bool linger);
bool mu_binding_has_extended(const struct mu_binding *binding);
int mu_bindings_follow(const struct net_device *ndev);
int mu_sockets_init(void);
void mu_sockets_exit(void);

#endif /* MU_DEVICE_H */
