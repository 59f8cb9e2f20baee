/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Queries and changes the netdevs of this network namespace. */
#ifndef MUCTL_NETDEV_H
#define MUCTL_NETDEV_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

/* The kernel's IFNAMSIZ. */
#define NETDEV_NAME_SIZE	16

#define TUNNEL_CURE "programs that exchange GIDs work, and for the others put the device on a VXLAN over it, as in the manual's WireGuard recipe"

struct netdev {
	int index;
	char name[NETDEV_NAME_SIZE];
	unsigned int mtu;
	int master;	/* the index of its bridge, bond or VRF, or 0 */
	bool up, carrier, is_vlan, is_dummy, is_vrf, is_tunnel, can_have_device;
};

struct netdev_addresses {
	struct {
		int index;
		struct in6_addr gid;
	} *items;
	size_t count;
};

/* Lists the IP addresses of all netdevs. The caller frees the items. */
struct netdev_addresses netdev_addresses(void);
/* Finds a netdev by @name, or by @index if @name is NULL. */
bool netdev_find(const char *name, int index, struct netdev *netdev);
/* Finds the VRF that @netdev is in. */
bool netdev_vrf(const struct netdev *netdev, struct netdev *vrf);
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
