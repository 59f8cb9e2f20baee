// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Searches the devices' GID tables for an address of this network namespace. */
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>

#include "port.h"

_Static_assert(MUDV_GROUP_ADDRESS_SIZE >= INET6_ADDRSTRLEN, "any address fits");

/* Whether a netdev of our namespace has @gid. A non-zero @ifindex names the netdev. */
static bool mu_gid_is_ours(const struct in6_addr *gid, unsigned int ifindex)
{
	struct ifaddrs *list;
	bool found = false;

	if (getifaddrs(&list))
		return false;
	for (const struct ifaddrs *one = list; one && !found; one = one->ifa_next) {
		const union mu_address *address = (void *)one->ifa_addr;
		struct in6_addr own;

		if (!address ||
		    (address->any.sa_family != AF_INET && address->any.sa_family != AF_INET6))
			continue;
		own = mu_gid_of(address);
		found = IN6_ARE_ADDR_EQUAL(&own, gid) &&
			(!ifindex || if_nametoindex(one->ifa_name) == ifindex);
	}
	freeifaddrs(list);
	return found;
}

bool mu_address_is_ours(const union mu_address *address)
{
	struct in6_addr gid = mu_gid_of(address);

	return mu_gid_is_ours(&gid, 0);
}

/* A namespace also sees the devices of other namespaces, so check that the GID is ours. */
static bool mu_gid_matches(const struct ibv_gid_entry *entry, const union mu_address *address)
{
	struct in6_addr gid, wanted;

	memcpy(&gid, &entry->gid, sizeof(gid));
	wanted = address ? mu_gid_of(address) : gid;
	return IN6_ARE_ADDR_EQUAL(&gid, &wanted) && (address || !IN6_IS_ADDR_LINKLOCAL(&gid)) &&
	       entry->ndev_ifindex && mu_gid_is_ours(&gid, entry->ndev_ifindex);
}

static bool mu_port_search(struct mu_port *port, const union mu_address *address)
{
	struct ibv_gid_entry *gids;
	struct ibv_port_attr attr;
	bool found = false;
	ssize_t count;

	if (!mudv_is_supported(port->context) || ibv_query_port(port->context, 1, &attr) ||
	    attr.state != IBV_PORT_ACTIVE)
		return false;

	port->mtu = attr.active_mtu;
	gids = malloc(attr.gid_tbl_len * sizeof(*gids));
	count = gids ? ibv_query_gid_table(port->context, gids, attr.gid_tbl_len, 0) : 0;
	for (ssize_t i = 0; i < count && !found; i++) {
		port->gid = gids[i];
		found = mu_gid_matches(&port->gid, address);
	}
	free(gids);
	return found;
}

int mu_port_open(struct mu_port *port, const union mu_address *address)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	port->context = NULL;
	if (!list)
		return ENODEV;

	for (struct ibv_device **device = list; *device && !port->context; device++) {
		port->context = ibv_open_device(*device);
		if (port->context && !mu_port_search(port, address)) {
			ibv_close_device(port->context);
			port->context = NULL;
		}
	}
	ibv_free_device_list(list);
	return port->context ? 0 : ENODEV;
}

int mudv_group_address(char *address, size_t size)
{
	struct mu_port port;
	struct in6_addr gid;
	int err;

	err = address && size >= MUDV_GROUP_ADDRESS_SIZE ? mu_port_open(&port, NULL) : EINVAL;
	if (err)
		return err;
	ibv_close_device(port.context);

	memcpy(&gid, &port.gid.gid, sizeof(gid));
	mu_gid_text(&gid, address);
	return 0;
}
