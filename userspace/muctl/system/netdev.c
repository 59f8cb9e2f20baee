// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Netdevs, their addresses and their routes, through rtnetlink. */
#include <string.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>

#include "base/netlink.h"
#include "base/util.h"
#include "system/netdev.h"

#define for_each_in(object, cache) \
	for (void *(object) = nl_cache_get_first(cache); (object); \
	     (object) = nl_cache_get_next(object))

static struct netdev describe(struct rtnl_link *link)
{
	const char *kind = rtnl_link_get_type(link) ?: "";
	unsigned int type = rtnl_link_get_arptype(link);
	struct netdev netdev = {
		.index = rtnl_link_get_ifindex(link),
		.mtu = rtnl_link_get_mtu(link),
		.up = rtnl_link_get_flags(link) & IFF_UP,
		.carrier = rtnl_link_get_flags(link) & IFF_LOWER_UP,
		.master = rtnl_link_get_master(link),
		.can_have_device = type != ARPHRD_LOOPBACK && type != ARPHRD_INFINIBAND,
		.is_tunnel = type != ARPHRD_ETHER,
		.is_vrf = !strcmp(kind, "vrf"),
		.is_vlan = !strcmp(kind, "vlan"),
		.is_dummy = !strcmp(kind, "dummy"),
	};

	snprintf(netdev.name, sizeof(netdev.name), "%s", rtnl_link_get_name(link));
	return netdev;
}

bool netdev_find(const char *name, int index, struct netdev *netdev)
{
	struct rtnl_link *link;
	struct nl_sock *sock;
	int result;

	if (name && (!*name || strlen(name) >= NETDEV_NAME_SIZE))
		return false;

	sock = netlink_open(NETLINK_ROUTE);
	result = rtnl_link_get_kernel(sock, name ? 0 : index, name, &link);
	nl_socket_free(sock);
	if (result == -NLE_NODEV || result == -NLE_OBJ_NOTFOUND)
		return false;
	netlink_check(result);
	*netdev = describe(link);
	rtnl_link_put(link);
	return true;
}

bool netdev_vrf(const struct netdev *netdev, struct netdev *vrf)
{
	*vrf = *netdev;
	return vrf->is_vrf || (vrf->master && netdev_find(NULL, vrf->master, vrf) && vrf->is_vrf);
}

struct netdev_addresses netdev_addresses(void)
{
	struct nl_sock *sock = netlink_open(NETLINK_ROUTE);
	struct netdev_addresses all = {};
	struct nl_cache *addresses;

	netlink_check(rtnl_addr_alloc_cache(sock, &addresses));
	for_each_in(address, addresses) {
		struct nl_addr *local = rtnl_addr_get_local(address);
		typeof(*all.items) item = { .index = rtnl_addr_get_ifindex(address) };
		size_t size = local ? nl_addr_get_len(local) : 0;

		if (size != sizeof(struct in_addr) && size != sizeof(item.gid))
			continue;
		/* An IPv6 address overwrites this prefix of an IPv4 one. */
		item.gid.s6_addr32[2] = htonl(0xffff);
		memcpy(item.gid.s6_addr + sizeof(item.gid) - size, nl_addr_get_binary_addr(local),
		       size);
		*APPEND(&all) = item;
	}
	nl_cache_free(addresses);
	nl_socket_free(sock);
	return all;
}

bool netdev_has_address(int index)
{
	struct nl_sock *sock = netlink_open(NETLINK_ROUTE);
	struct nl_cache *addresses;
	bool found = false;

	netlink_check(rtnl_addr_alloc_cache(sock, &addresses));
	for_each_in(address, addresses)
		found |= rtnl_addr_get_ifindex(address) == index &&
			 rtnl_addr_get_scope(address) == RT_SCOPE_UNIVERSE;
	nl_cache_free(addresses);
	nl_socket_free(sock);
	return found;
}

/* Whether the main table has a route that @matches. */
static bool has_route(bool (*matches)(struct rtnl_route *route, void *arg), void *arg)
{
	struct nl_sock *sock = netlink_open(NETLINK_ROUTE);
	struct nl_cache *routes;
	bool found = false;

	netlink_check(rtnl_route_alloc_cache(sock, AF_UNSPEC, 0, &routes));
	for_each_in(route, routes)
		found |= rtnl_route_get_table(route) == RT_TABLE_MAIN && matches(route, arg);
	nl_cache_free(routes);
	nl_socket_free(sock);
	return found;
}

static bool is_default_by(struct rtnl_route *route, void *index)
{
	if (nl_addr_get_prefixlen(rtnl_route_get_dst(route)))
		return false;
	for (int hop = 0; hop < rtnl_route_get_nnexthops(route); hop++)
		if (rtnl_route_nh_get_ifindex(rtnl_route_nexthop_n(route, hop)) == *(int *)index)
			return true;
	return false;
}

bool netdev_has_default_route(int index)
{
	return has_route(is_default_by, &index);
}

static bool leads_into(struct rtnl_route *route, void *subnet)
{
	struct nl_addr *to = rtnl_route_get_dst(route);

	return nl_addr_get_prefixlen(to) >= nl_addr_get_prefixlen(subnet) &&
	       !nl_addr_cmp_prefix(to, subnet);
}

bool netdev_subnet_is_used(const char *prefix)
{
	struct nl_addr *subnet;
	bool used;

	netlink_check(nl_addr_parse(prefix, AF_UNSPEC, &subnet));
	used = has_route(leads_into, subnet);
	nl_addr_put(subnet);
	return used;
}

static struct rtnl_link *new_link(int index)
{
	struct rtnl_link *link = rtnl_link_alloc();

	netlink_check(link ? 0 : -NLE_NOMEM);
	if (index)
		rtnl_link_set_ifindex(link, index);
	return link;
}

/* Without NLM_F_CREATE in @flags, the request changes an existing link. */
static int send_link(struct rtnl_link *link, int flags)
{
	struct nl_msg *request;

	netlink_check(rtnl_link_build_add_request(link, flags, &request));
	rtnl_link_put(link);
	return netlink_run(NETLINK_ROUTE, request, NULL, NULL);
}

int netdev_add_dummy(const char *name, unsigned int mtu)
{
	struct rtnl_link *link = new_link(0);

	netlink_check(rtnl_link_set_type(link, "dummy"));
	rtnl_link_set_name(link, name);
	rtnl_link_set_mtu(link, mtu);
	rtnl_link_set_flags(link, IFF_UP);
	return send_link(link, NLM_F_CREATE | NLM_F_EXCL);
}

int netdev_set_up(int index, bool up)
{
	struct rtnl_link *link = new_link(index);

	if (up)
		rtnl_link_set_flags(link, IFF_UP);
	else
		rtnl_link_unset_flags(link, IFF_UP);
	return send_link(link, 0);
}

int netdev_delete(int index)
{
	struct rtnl_link *link = new_link(index);
	struct nl_msg *request;

	netlink_check(rtnl_link_build_delete_request(link, &request));
	rtnl_link_put(link);
	return netlink_run(NETLINK_ROUTE, request, NULL, NULL);
}

int netdev_add_address(int index, const char *prefix)
{
	struct rtnl_addr *address = rtnl_addr_alloc();
	struct nl_msg *request;
	struct nl_addr *local;

	netlink_check(address ? 0 : -NLE_NOMEM);
	netlink_check(nl_addr_parse(prefix, AF_UNSPEC, &local));
	rtnl_addr_set_ifindex(address, index);
	netlink_check(rtnl_addr_set_local(address, local));
	netlink_check(rtnl_addr_build_add_request(address, 0, &request));
	nl_addr_put(local);
	rtnl_addr_put(address);
	return netlink_run(NETLINK_ROUTE, request, NULL, NULL);
}
