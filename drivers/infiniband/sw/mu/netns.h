/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* UDP port 4791 and the extended port, held in each network namespace that has a device. */
#ifndef MU_NETNS_H
#define MU_NETNS_H

#include <linux/netdevice.h>

struct mu_sockets;

int mu_sockets_get(struct net_device *ndev, struct mu_sockets **sockets);
bool mu_sockets_take_frames(const struct mu_sockets *sockets);
void mu_sockets_put(struct mu_sockets *sockets);

int mu_sockets_init(void);
void mu_sockets_exit(void);

#endif /* MU_NETNS_H */
