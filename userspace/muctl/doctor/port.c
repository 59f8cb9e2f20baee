// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of a device's port: its state, its GIDs and its MTU. */
#include <inttypes.h>

#include "base/util.h"
#include "doctor/checks.h"
#include "doctor/report.h"

/* What the RDMA core sets aside for headers when it works out the port's MTU. */
#define HEADER_ROOM	96
#define LARGEST_MTU	4096

/* @netdev is NULL if the device's netdev is in another namespace. */
static void check_state(const struct device *device, const struct netdev *netdev)
{
	if (device->active) {
		report_ok("port", "%s is active", device->name);
	} else if (device->flap >= 0) {
		report_failure("port", "%s is down, since \"muctl fault\" flaps it", device->name);
		report_cure("wait %" PRId64 " ms", device->flap);
	} else if (!netdev) {
		report_failure("port", "%s is down", device->name);
		report_cure("bring its netdev up, in that netdev's network namespace");
	} else if (!netdev->up) {
		report_failure("port", "%s is down, since %s is", device->name, netdev->name);
		report_cure("sudo ip link set dev %s up", QUOTED(netdev->name));
	} else {
		report_failure("port", "%s is down, since %s has no carrier", device->name,
			       netdev->name);
		report_cure("plug its cable in, or bring the other end up");
	}
}

static void check_gids(const struct device *device)
{
	struct gids gids = device_gids(device);
	struct in6_addr address;

	if (gids.hidden) {
		report_warning("gid", "/sys does not show %s, so its GIDs are unknown",
			       device->name);
		report_cure("mount this network namespace's sysfs, as \"ip netns exec\" does");
	} else if (device_address(&gids, &address)) {
		report_ok("gid", "%s has the address %s", device->name, ADDRESS_TEXT(&address));
	} else {
		report_failure("gid", "%s has no GID from an IP address, so rdma_cm cannot reach it",
			       device->name);
		report_cure("sudo ip address add ADDRESS/PREFIX dev %s",
			    *device->netdev ? QUOTED(device->netdev) : "NETDEV");
	}
	free(gids.items);
}

static void check_mtu(const struct device *device, const struct netdev *netdev)
{
	if (netdev->mtu < device->mtu + HEADER_ROOM) {
		report_failure("mtu", "%s has an MTU of %u, and %s's smallest packets need %u",
			       netdev->name, netdev->mtu, device->name, device->mtu + HEADER_ROOM);
		report_cure("sudo ip link set dev %s mtu 1500", QUOTED(netdev->name));
	} else if (device->mtu < LARGEST_MTU) {
		report_ok("mtu", "%s has %u; with %u on %s it would have %u", device->name,
			  device->mtu, LARGEST_MTU + HEADER_ROOM, netdev->name, LARGEST_MTU);
	} else {
		report_ok("mtu", "%s has %u", device->name, device->mtu);
	}
}

void check_port(const struct device *device)
{
	struct netdev netdev;
	bool is_here = netdev_find(device->netdev, 0, &netdev);

	check_state(device, is_here ? &netdev : NULL);
	/* A netdev that is down has lost its GIDs, which is not worth a second report. */
	if (device->active)
		check_gids(device);
	if (is_here)
		check_mtu(device, &netdev);
}
