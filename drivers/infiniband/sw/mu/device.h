/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The lifetime of a device, from "rdma link add" to its removal. */
#ifndef MU_DEVICE_H
#define MU_DEVICE_H

#include <linux/netdevice.h>

#include "core/device.h"

int mu_device_add(const char *name, struct net_device *ndev);
void mu_device_netdev_event(struct net_device *ndev, unsigned long event);
struct mu_dev *mu_device_next(const struct net *net, unsigned long *cursor);

int mu_devices_init(void);
void mu_devices_exit(void);

/* netdevs.c */
int mu_netdevs_init(void);
void mu_netdevs_exit(void);

/* netns.c */
int mu_sockets_get(struct mu_dev *dev);
void mu_sockets_put(struct mu_sockets *sockets);
int mu_sockets_init(void);
void mu_sockets_exit(void);

#endif /* MU_DEVICE_H */
