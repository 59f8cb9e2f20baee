// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's checks of a device's port: its state, its GIDs and its MTU. */
#include <inttypes.h>

#include "base/util.h"
#include "doctor/checks.h"
#include "doctor/report.h"
#include "system/adapter.h"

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

static void check_gids(const struct device *device, const struct gids *gids, bool is_tunnel)
{
	const struct gid *gid = device_address(gids);

	if (gids->hidden) {
		report_warning("gid", "/sys does not show %s, so its GIDs are unknown",
			       device->name);
		report_cure("mount this network namespace's sysfs, as \"ip netns exec\" does");
	} else if (gid) {
		report_ok("gid", "%s has the address %s, as GID %u", device->name,
			  ADDRESS_TEXT(&gid->address), gid->index);
	} else if (!gids->full) {
		report_failure("gid", "%s has no GID from an IP address, so rdma_cm cannot reach it",
			       device->name);
		report_cure("sudo ip address add ADDRESS/PREFIX dev %s%s",
			    *device->netdev ? QUOTED(device->netdev) : "NETDEV",
			    is_tunnel ? "; the RDMA core misreads an address that has a \"peer\"" : "");
	}
	if (gids->full) {
		report_failure("gid", "the GID table of %s is full, so some addresses may have no GID",
			       device->name);
		report_cure("remove addresses, or turn IPv6 off in pods that do not use it; then add the missing ones again");
	}
}

static void check_netdev(const struct device *device, const struct netdev *netdev)
{
	struct adapter adapter;
	struct netdev vrf;

	if (netdev->is_tunnel) {
		report_warning("netdev", "%s is not Ethernet, so the RDMA core's rdma_cm cannot use it",
			       netdev->name);
		report_cure(TUNNEL_CURE);
	}
	if (netdev_vrf(netdev, &vrf)) {
		report_warning("netdev", "%s is in the VRF %s, which rdma_cm finds only by a source address",
			       netdev->name, vrf.name);
		report_cure("have clients bind to an address of %s, as in \"rping -c -I ADDRESS\"",
			    netdev->name);
	}
	if (adapter_under(netdev->name, &adapter)) {
		report_failure("netdev", "the adapter %s takes the RoCEv2 packets that come to %s, so no other host can reach %s",
			       adapter.name, netdev->name, device->name);
		report_cure(ADAPTER_CURE "; or use that adapter instead", adapter.handle,
			    adapter.handle);
	}
}

static void check_mtu(const struct device *device, const struct netdev *netdev)
{
	if (netdev->mtu < device->mtu + HEADER_ROOM) {
		report_failure("mtu", "%s has an MTU of %u, and %s's smallest packets need %u",
			       netdev->name, netdev->mtu, device->name, device->mtu + HEADER_ROOM);
		report_cure("sudo ip link set dev %s mtu %u", QUOTED(netdev->name),
			    MAX(1500U, device->mtu + HEADER_ROOM));
	} else if (device->mtu < LARGEST_MTU) {
		report_ok("mtu", "%s has %u; with %u on %s it would have %u", device->name,
			  device->mtu, LARGEST_MTU + HEADER_ROOM, netdev->name, LARGEST_MTU);
	} else {
		report_ok("mtu", "%s has %u", device->name, device->mtu);
	}
}

void check_port(const struct device *device, const struct gids *gids)
{
	const struct gid *gid = device_address(gids);
	struct netdev netdev;
	bool is_here = netdev_find(device->netdev, 0, &netdev);

	check_state(device, is_here ? &netdev : NULL);
	/* A netdev that is down has lost its GIDs, which is not worth a second report. */
	if (device->active)
		check_gids(device, gids, is_here && netdev.is_tunnel);
	/* In a pod, the netdev to look at is the one that has the address. */
	if (!is_here && !(gid && netdev_find(gid->netdev, 0, &netdev)))
		return;
	if (!is_here && !netdev.up) {
		report_failure("port", "%s, which has the address, is down", netdev.name);
		report_cure("sudo ip link set dev %s up", QUOTED(netdev.name));
	}
	check_mtu(device, &netdev);
	check_netdev(device, &netdev);
}
