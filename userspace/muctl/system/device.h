/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Lists Soft-MU's devices and their GIDs. */
#ifndef MUCTL_DEVICE_H
#define MUCTL_DEVICE_H

#include <stdbool.h>
#include <netinet/in.h>

#include "system/netdev.h"
#include "system/request.h"

struct device {
	char name[DEVICE_NAME_SIZE];
	char netdev[NETDEV_NAME_SIZE];	/* empty if in another namespace */
	uint32_t mtu;
	bool active, local, extended, has_faults;
	int64_t flap;			/* ms left of an injected flap, or negative */
};

struct devices {
	struct device *items;
	size_t count;
};

struct gid {
	struct in6_addr address;
	unsigned int index;
	char netdev[NETDEV_NAME_SIZE];	/* empty if the address is not this namespace's */
};

/* The GIDs that a program here can use: this namespace's, or if it has none, all. */
struct gids {
	struct gid *items;
	size_t count;
	bool here;	/* they are this namespace's */
	bool full;	/* the table has no free entry */
	bool hidden;	/* sysfs is missing, or is another namespace's */
};

/* The caller frees the items of both lists. If the module is not loaded, there are no devices. */
struct devices device_list(void);
struct gids device_gids(const struct device *device);

bool device_find(const char *name, struct device *device);
/* Finds the device on @netdev. */
bool device_on(const char *netdev, struct device *device);
/* Finds a device that has @netdev as a rail. @name has room for DEVICE_NAME_SIZE bytes. */
bool device_with_rail(const char *netdev, char *name);
/* Returns a GID that is not link-local, which rdma_cm can use without a scope; or NULL. */
const struct gid *device_address(const struct gids *gids);

#endif /* MUCTL_DEVICE_H */
