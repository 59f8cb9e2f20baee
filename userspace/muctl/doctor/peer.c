// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doctor's check of the route to another host. */
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "doctor/checks.h"
#include "doctor/probe.h"
#include "doctor/report.h"

/* The doctor retries by itself, since the CM waits seconds before it retransmits. */
#define TRIES	3
/* The overhead of a WRITE packet above IP: UDP, BTH, RETH, immediate data and ICRC. */
#define HEADERS	(8 + 12 + 16 + 4 + 4)

struct route {
	union mu_address peer;
	struct in6_addr to, from;
	int error;			/* the errno of the route look-up */
	unsigned int mtu;		/* the route's MTU, less all headers */
	const struct device *device;	/* the device that has @from, or NULL */
	struct netdev netdev;		/* that has @from, if it is known */
};

static bool is_unicast(const struct in6_addr *gid)
{
	in_addr_t v4 = ntohl(gid->s6_addr32[3]);

	if (IN6_IS_ADDR_V4MAPPED(gid))
		return v4 != INADDR_ANY && v4 != INADDR_BROADCAST && !IN_MULTICAST(v4);
	return !IN6_IS_ADDR_UNSPECIFIED(gid) && !IN6_IS_ADDR_MULTICAST(gid);
}

static bool is_loopback(const struct in6_addr *gid)
{
	return IN6_IS_ADDR_LOOPBACK(gid) ||
	       (IN6_IS_ADDR_V4MAPPED(gid) && gid->s6_addr[12] == IN_LOOPBACKNET);
}

/* A device whose GIDs sysfs hides is assumed to have @address. rdma_cm will find out. */
static void find_device(struct route *route, const struct devices *own)
{
	for (size_t i = 0; i < own->count && !route->device; i++) {
		struct gids gids = device_gids(&own->items[i]);

		if (gids.hidden)
			route->device = &own->items[i];
		for (size_t j = 0; j < gids.count; j++) {
			if (!IN6_ARE_ADDR_EQUAL(&gids.items[j].address, &route->from))
				continue;
			route->device = &own->items[i];
			netdev_find(gids.items[j].netdev, 0, &route->netdev);
		}
		free(gids.items);
	}
}

static union mu_address address_of(const struct in6_addr *gid, int ifindex)
{
	union mu_address v6 = { .v6 = { AF_INET6, .sin6_addr = *gid, .sin6_scope_id = ifindex } };
	union mu_address v4 = { .v4 = { AF_INET, .sin_addr.s_addr = gid->s6_addr32[3] } };

	return IN6_IS_ADDR_V4MAPPED(gid) ? v4 : v6;
}

/* rdma_cm finds a VRF only by a source address. Elsewhere, one would rule out the host's others. */
static enum probe_result probe_from(const struct in6_addr *gid, const struct netdev *netdev,
				    const union mu_address *to, unsigned int timeout_ms,
				    double *seconds)
{
	struct netdev vrf;
	union mu_address from = netdev_vrf(netdev, &vrf) ? address_of(gid, netdev->index) :
							   (union mu_address){};

	return probe(&from.v6, &to->v6, timeout_ms, seconds);
}

void check_cm(const struct device *device, const struct gid *gid, unsigned int timeout_ms)
{
	union mu_address own = address_of(&gid->address, 0);
	struct netdev netdev;
	double seconds = 0;

	if (!netdev_find(gid->netdev, 0, &netdev) || netdev.is_tunnel)
		return;
	if (gid->index > UINT8_MAX) {
		report_warning("trip", "the RDMA core's rdma_cm can use only GIDs 0 to 255, so here only programs that exchange GIDs work");
		report_cure("turn IPv6 off in pods that do not use it, which frees a GID of each; or use exclusive mode, with a device for each pod");
		return;
	}
	if (probe_from(&gid->address, &netdev, &own, timeout_ms, &seconds) == PROBE_ANSWERED) {
		report_ok("trip", "rdma_cm reaches %s in %.3f ms", ADDRESS_TEXT(&gid->address),
			  seconds * 1000);
		return;
	}
	report_failure("trip", "rdma_cm does not reach %s, the address of %s: %s",
		       ADDRESS_TEXT(&gid->address), device->name, strerror(errno));
	report_cure("sudo ip link set dev lo up; \"muctl errors\" may say more");
}

/* Connecting a UDP socket looks up the route, and sends nothing. */
static struct route find_route(const struct addrinfo *peer, const struct devices *own)
{
	int fd = socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), mtu = 0;
	socklen_t size = sizeof(union mu_address), mtu_size = sizeof(mtu);
	bool v6 = peer->ai_family == AF_INET6;
	union mu_address source = {};
	struct route route = {};

	memcpy(&route.peer, peer->ai_addr, peer->ai_addrlen);
	route.to = mu_gid_of(&route.peer);
	route.peer.v6.sin6_port = htons(ROCE_PORT);
	if (fd < 0 || connect(fd, &route.peer.any, peer->ai_addrlen) ||
	    getsockname(fd, &source.any, &size) ||
	    getsockopt(fd, v6 ? SOL_IPV6 : SOL_IP, v6 ? IPV6_MTU : IP_MTU, &mtu, &mtu_size)) {
		route.error = errno;
	} else {
		route.from = mu_gid_of(&source);
		route.mtu = mtu - (v6 ? 40 : 20) - HEADERS;
		find_device(&route, own);
	}
	if (fd >= 0)
		close(fd);
	return route;
}

static void check_route_mtu(const struct route *route, const char *peer)
{
	if (route->mtu >= route->device->mtu)
		return;
	report_failure("mtu", "the route to %s carries %u bytes of data in a packet, and %s sends %u",
		       peer, route->mtu, route->device->name, route->device->mtu);
	report_cure("raise the MTU of that route, or lower that of %s to match",
		    *route->netdev.name ? route->netdev.name : route->device->netdev);
}

static void probe_route(const struct route *route, const char *peer, unsigned int timeout_ms)
{
	enum probe_result result = PROBE_NO_ARP;
	double seconds = 0;

	for (int i = 0; i < TRIES && (result == PROBE_NO_ARP || result == PROBE_NO_ANSWER); i++)
		result = probe_from(&route->from, &route->netdev, &route->peer, timeout_ms,
				    &seconds);

	switch (result) {
	case PROBE_ANSWERED:
		report_ok("peer", "%s answered %s in %.3f ms", peer, route->device->name,
			  seconds * 1000);
		break;
	case PROBE_NO_ARP:
		report_failure("peer", "no answer from %s, or the gateway to it, even to %s", peer,
			       route->peer.any.sa_family == AF_INET ? "ARP" :
			       "neighbour discovery");
		report_cure("check the address, the cable, and that the host is up");
		break;
	case PROBE_NO_ANSWER:
		report_failure("peer", "no answer from %s to RoCEv2, in %d tries", peer, TRIES);
		report_cure("run \"sudo muctl up NETDEV\" there, or for another driver \"sudo modprobe ib_cm\"; and let UDP port %d through firewalls both ways",
			    ROCE_PORT);
		break;
	case PROBE_FAILED:
		report_failure("peer", "no route to %s for rdma_cm: %s", peer, strerror(errno));
		report_cure("make \"ip route get %s\" leave by the netdev of an active device",
			    peer);
		break;
	}
}

static void report_loopback(const char *peer, const struct devices *own)
{
	report_failure("peer", "%s is a loopback address, which the RDMA core's rdma_cm cannot use",
		       peer);
	for (size_t i = 0; i < own->count; i++) {
		struct gids gids = device_gids(&own->items[i]);
		const struct gid *gid = device_address(&gids);

		if (gid)
			report_cure("use %s instead, which is the address of %s",
				    ADDRESS_TEXT(&gid->address), own->items[i].name);
		free(gids.items);
		if (gid)
			return;
	}
	report_cure("use an IP address of a device's netdev instead");
}

static void check_route(const struct route *route, const struct devices *own,
			unsigned int timeout_ms)
{
	const char *peer = ADDRESS_TEXT(&route->to);

	if (!is_unicast(&route->to)) {
		report_failure("peer", "%s is not the address of one host", peer);
		report_cure("give an address of the netdev that the peer's device is on");
	} else if (is_loopback(&route->to)) {
		report_loopback(peer, own);
	} else if (route->error && IN6_IS_ADDR_LINKLOCAL(&route->to) &&
		   !route->peer.v6.sin6_scope_id) {
		report_failure("peer", "no route to %s, which is link-local", peer);
		report_cure("name the netdev too: %s%%NETDEV", peer);
	} else if (route->error) {
		report_failure("peer", "no route to %s: %s", peer, strerror(route->error));
		report_cure("give this host an address in its subnet, or: sudo ip route add %s via GATEWAY; in a VRF, run the doctor by \"ip vrf exec\"",
			    peer);
	} else if (!route->device) {
		report_failure("peer", "no route to %s by Soft-MU: it leaves from %s, which no device has",
			       peer, ADDRESS_TEXT(&route->from));
		report_cure("sudo muctl up NETDEV, for the netdev that \"ip route get %s\" names",
			    peer);
	} else if (route->netdev.is_tunnel) {
		report_warning("peer", "%s was not tried, since rdma_cm cannot use %s", peer,
			       route->netdev.name);
		report_cure("try \"ibv_rc_pingpong -g 1\" at both ends");
	} else {
		check_route_mtu(route, peer);
		probe_route(route, peer, timeout_ms);
	}
}

void check_peer(const char *name, const struct devices *own, unsigned int timeout_ms)
{
	struct addrinfo hints = { .ai_socktype = SOCK_DGRAM }, *addresses;
	int error = getaddrinfo(name, NULL, &hints, &addresses);
	struct route route;

	if (error) {
		report_failure("peer", "%s: %s", name, gai_strerror(error));
		report_cure("give its IP address");
		return;
	}

	/* Use the first of the name's addresses that a device can reach. */
	route = find_route(addresses, own);
	for (struct addrinfo *next = addresses->ai_next; next && !route.device;
	     next = next->ai_next) {
		struct route other = find_route(next, own);

		if (other.device)
			route = other;
	}
	freeaddrinfo(addresses);
	check_route(&route, own, timeout_ms);
}
