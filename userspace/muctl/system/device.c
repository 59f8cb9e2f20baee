// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads the devices from the driver's netlink family, and their GIDs from sysfs. */
#include <stdlib.h>
#include <string.h>
#include <arpa/inet.h>

#include "base/util.h"
#include "system/device.h"

#define PORT "/sys/class/infiniband/%s/ports/1/"

static void collect(struct nlattr **attrs, struct nlmsghdr *header __attribute__((unused)),
		    void *arg)
{
	struct device *device = APPEND((struct devices *)arg);

	NETLINK_STRING(device->name, attrs[MU_ATTR_NAME]);
	NETLINK_STRING(device->netdev, attrs[MU_ATTR_NETDEV]);
	device->mtu = attrs[MU_ATTR_MTU] ? nla_get_u32(attrs[MU_ATTR_MTU]) : 0;
	device->active = attrs[MU_ATTR_PORT_UP] && nla_get_u8(attrs[MU_ATTR_PORT_UP]);
	device->local = attrs[MU_ATTR_LOCAL] && nla_get_u8(attrs[MU_ATTR_LOCAL]);
	device->extended = attrs[MU_ATTR_EXTENDED] && nla_get_u8(attrs[MU_ATTR_EXTENDED]);
	device->has_faults = attrs[MU_ATTR_FAULTS];
	device->flap = netlink_optional(attrs[MU_ATTR_FLAP]);
}

struct devices device_list(void)
{
	struct devices devices = {};

	if (request_family())
		request_dump(MU_CMD_DEVICE_GET, NULL, collect, &devices);
	return devices;
}

static bool find(const char *name, bool of_netdev, struct device *device)
{
	struct devices devices = device_list();
	bool found = false;

	for (size_t i = 0; i < devices.count && !found; i++) {
		found = !strcmp(of_netdev ? devices.items[i].netdev : devices.items[i].name, name);
		if (found)
			*device = devices.items[i];
	}
	free(devices.items);
	return found;
}

bool device_find(const char *name, struct device *device)
{
	return find(name, false, device);
}

bool device_on(const char *netdev, struct device *device)
{
	return find(netdev, true, device);
}

struct rail_search {
	const char *netdev;
	char device[DEVICE_NAME_SIZE];
};

static void match_rail(struct nlattr **attrs, struct nlmsghdr *header, void *arg)
{
	struct rail_search *search = arg;
	struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, left) {
		struct nlattr *netdev;

		if (nla_type(attr) != MU_ATTR_RAIL)
			continue;
		netdev = nla_find(nla_data(attr), nla_len(attr), MU_RAIL_ATTR_NETDEV);
		if (netdev && !nla_strcmp(netdev, search->netdev))
			NETLINK_STRING(search->device, attrs[MU_ATTR_NAME]);
	}
}

bool device_with_rail(const char *netdev, char *name)
{
	struct rail_search search = { .netdev = netdev };

	if (request_family())
		request_dump(MU_CMD_RAIL_GET, NULL, match_rail, &search);
	memcpy(name, search.device, sizeof(search.device));
	return *name;
}

/* sysfs shows the GIDs of every namespace alike, so ours are told by their netdev and address. */
static void locate(struct gids *gids, const struct device *device)
{
	struct netdev_addresses own = netdev_addresses();
	char name[NETDEV_NAME_SIZE + 1];
	struct netdev netdev;

	for (struct gid *gid = gids->items; gid < gids->items + gids->count; gid++) {
		for (size_t i = 0; i < own.count; i++) {
			if (IN6_ARE_ADDR_EQUAL(&own.items[i].gid, &gid->address) &&
			    file_read(name, sizeof(name), PORT "gid_attrs/ndevs/%u", device->name,
				      gid->index) &&
			    netdev_find(name, 0, &netdev) && netdev.index == own.items[i].index)
				memcpy(gid->netdev, netdev.name, sizeof(netdev.name));
		}
	}
	free(own.items);
}

/* The default GID is made from the MAC address, and so may be no address of the netdev. */
static void keep_own(struct gids *gids, const struct device *device)
{
	size_t kept = 0;

	gids->here = *device->netdev;
	for (size_t i = 0; i < gids->count; i++)
		gids->here |= *gids->items[i].netdev != '\0';
	if (!gids->here)
		return;

	for (size_t i = 0; i < gids->count; i++)
		if (*gids->items[i].netdev || (*device->netdev && !gids->items[i].index))
			gids->items[kept++] = gids->items[i];
	gids->count = kept;
}

struct gids device_gids(const struct device *device)
{
	struct gids gids = {};
	struct gid gid = {};
	char text[64];

	/* An entry that is not in use reads as zeros. */
	for (; file_read(text, sizeof(text), PORT "gids/%u", device->name, gid.index); gid.index++)
		if (inet_pton(AF_INET6, text, &gid.address) == 1 &&
		    !IN6_IS_ADDR_UNSPECIFIED(&gid.address))
			*APPEND(&gids) = gid;
	locate(&gids, device);
	gids.hidden = !gid.index;
	gids.full = gid.index && gids.count == gid.index;
	keep_own(&gids, device);
	return gids;
}

const struct gid *device_address(const struct gids *gids)
{
	for (size_t i = 0; i < gids->count; i++)
		if (!IN6_IS_ADDR_LINKLOCAL(&gids->items[i].address))
			return &gids->items[i];
	return NULL;
}
