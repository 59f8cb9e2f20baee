/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Queries and changes the netdevs of this network namespace. */
#ifndef MUCTL_NETDEV_H
#define MUCTL_NETDEV_H

#include <stdbool.h>

/* The kernel's IFNAMSIZ. */
#define NETDEV_NAME_SIZE	16

struct netdev {
	int index;
	char name[NETDEV_NAME_SIZE];
	unsigned int mtu;
	bool up, carrier, is_ethernet, is_vlan, is_dummy;
};

/* Finds a netdev by @name, or by @index if @name is NULL. */
bool netdev_find(const char *name, int index, struct netdev *netdev);
/* A link-local address does not count. */
bool netdev_has_address(int index);
bool netdev_has_default_route(int index);
/* Whether a route leads to the subnet of @prefix, or to a part of it. */
bool netdev_subnet_is_used(const char *prefix);

/* These return 0 or an errno. */
int netdev_add_dummy(const char *name, unsigned int mtu);
int netdev_add_address(int index, const char *prefix);
int netdev_set_up(int index, bool up);
int netdev_delete(int index);

#endif /* MUCTL_NETDEV_H */
