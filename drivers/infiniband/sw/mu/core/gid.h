/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The GIDs of all Soft-MU devices, and routes between them. */
#ifndef MU_CORE_GID_H
#define MU_CORE_GID_H

#include <net/ipv6.h>
#include <rdma/ib_addr.h>

#include "core/device.h"

#define MU_NO_VLAN	0xffff

/* A GID table entry. It is constant while it is published, and is read under the guard. */
struct mu_gid {
	struct hlist_node node;
	union ib_gid gid;
	struct mu_dev *dev;
	struct net *net;	/* holds no reference; see mu_gids_unpublish_net() */
	u64 net_cookie;
	int ifindex;
	u16 vlan_id;
	u8 index;
	bool host_only;		/* on a dummy netdev, which reaches no other host */
};

struct mu_ah {
	struct ib_ah ibah;
	struct mu_av av;
	bool is_user;
};

static inline struct mu_ah *to_mu_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct mu_ah, ibah);
}

/* Where an address vector leads. A route may be cached; see mu_route_is_current(). */
struct mu_route {
	const struct mu_gid *src;
	const struct mu_gid *dst;	/* NULL unless a device in this namespace has the GID */
	u32 max_payload;		/* the MTU between two devices of this host */
	long generation;
};

/* The summary of a route, for a caller outside the guard, which cannot use its pointers. */
struct mu_reach {
	bool same_net;	/* a device in the same network namespace has the address */
	bool local;	/* @same_net, and both devices allow the local transport */
};

extern spinlock_t mu_gids_lock;

/* Incremented when any GID or port changes. It is never 0. */
extern atomic_long_t mu_route_generation;

static inline bool mu_gid_equal(const void *a, const void *b)
{
	return !__builtin_memcmp(a, b, sizeof(union ib_gid));
}

static inline bool mu_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped((const struct in6_addr *)gid);
}

static inline bool mu_gid_is_multicast(const void *gid)
{
	return rdma_is_multicast_addr((struct in6_addr *)gid);
}

/* A link-local address is unique only on its link, so for such a GID @ifindex must match too. */
static inline bool mu_gid_is_at(const struct mu_gid *entry, const union ib_gid *gid, u64 net_cookie,
				int ifindex)
{
	return mu_gid_equal(&entry->gid, gid) && entry->net_cookie == net_cookie &&
	       (entry->ifindex == ifindex || !rdma_link_local_addr((struct in6_addr *)gid));
}

/* Whether mu_route_find(), having returned @reason, has left the route unfilled. */
static inline bool mu_route_lacks_source(enum mu_reason reason)
{
	return reason == MU_REASON_BAD_SGID || reason == MU_REASON_SGID_GONE;
}

/* The pointers of a current route are valid for the rest of the caller's guard section. */
static inline bool mu_route_is_current(const struct mu_route *route)
{
	return route->generation == atomic_long_read(&mu_route_generation);
}

static inline bool mu_route_is_local(const struct mu_route *route)
{
	return route->dst && READ_ONCE(route->src->dev->use_local) &&
	       READ_ONCE(route->dst->dev->use_local);
}

void mu_routes_invalidate(void);
const struct mu_gid *mu_gid_find(u64 net_cookie, int ifindex, const union ib_gid *gid);
const struct mu_gid *mu_gid_find_netdev(u64 net_cookie, int ifindex);
enum mu_reason mu_route_find(struct mu_dev *dev, const struct mu_av *av, struct mu_route *route);
enum mu_reason mu_route_check(struct mu_dev *dev, const struct mu_av *av, struct mu_reach *reach);
void mu_gids_unpublish_net(const struct net *net);

int mu_add_gid(const struct ib_gid_attr *attr, void **context);
int mu_del_gid(const struct ib_gid_attr *attr, void **context);

#endif /* MU_CORE_GID_H */
