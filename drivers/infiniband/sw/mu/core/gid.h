/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The GIDs of all Soft-MU devices, and routes between them. */
#ifndef MU_CORE_GID_H
#define MU_CORE_GID_H

#include <net/ipv6.h>
#include <rdma/ib_addr.h>

#include "core/device.h"

#define MU_NO_VLAN	0xffff

/* Where an address lives, or is seen from. */
struct mu_scope {
	u64 net_cookie;
	int vrf;	/* the ifindex of the netdev's VRF, or 0 */
	int ifindex;
};

/* A GID table entry, which is read under the guard. Only @vrf and @deaf ever change. */
struct mu_gid {
	struct hlist_node node;
	struct hlist_node by_net;
	union ib_gid gid;
	struct mu_dev *dev;
	struct net *net;	/* holds no reference; see mu_gids_unpublish_net() */
	u64 net_cookie;
	int vrf;
	int ifindex;
	u16 vlan_id;
	u16 index;
	/* It is on a dummy netdev or a tunnel, so packets from another netdev are not for it. */
	bool strong;
	bool tunnel;
	/* Another socket has its UDP port, and would get its packets, so it stays off the wire. */
	bool deaf;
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
	bool aliased;	/* the source GID is not the one at the address vector's index */
	u16 index;	/* of the source GID */
	union ib_gid sgid;
	struct mu_scope scope;	/* of @sgid */
};

/* In a context's home, this says that the namespace had GIDs of the device when it was opened. */
#define MU_HOME_SERVED	BIT_ULL(63)

struct mu_qp;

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

static inline struct mu_scope mu_gid_scope(const struct mu_gid *entry)
{
	return (struct mu_scope){ entry->net_cookie, READ_ONCE(entry->vrf), entry->ifindex };
}

/* A link-local address is unique only on its link, so for such a GID the netdev must match too. */
static inline bool mu_gid_is_at(const struct mu_gid *entry, const union ib_gid *gid,
				struct mu_scope scope)
{
	return mu_gid_equal(&entry->gid, gid) && entry->net_cookie == scope.net_cookie &&
	       READ_ONCE(entry->vrf) == scope.vrf &&
	       (entry->ifindex == scope.ifindex || !rdma_link_local_addr((struct in6_addr *)gid));
}

/* Whether @entry is the address that was at @scope, though it or its netdev may have moved. */
static inline bool mu_gid_was_at(const struct mu_gid *entry, const union ib_gid *gid,
				 struct mu_scope scope)
{
	if (entry->ifindex == scope.ifindex)
		scope.vrf = READ_ONCE(entry->vrf);
	return mu_gid_is_at(entry, gid, scope);
}

/* A process writes the address vector of a UD WQE, so its SL may have more than four bits. */
static inline u8 mu_av_sl(const struct mu_av *av)
{
	return av->sl & 0xf;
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
const struct mu_gid *mu_gid_find(struct mu_scope scope, const union ib_gid *gid, u32 qpn);
const struct mu_gid *mu_gid_next_on_netdev(u64 net_cookie, int ifindex, const struct mu_gid *prev);
const struct mu_gid *mu_gid_find_in_net(const struct mu_dev *dev, u64 net_cookie);
const struct mu_gid *mu_gid_find_own(const struct mu_dev *dev, struct mu_scope scope,
				     const union ib_gid *gid);
u64 mu_gid_home(const struct mu_dev *dev, const struct net *net);
const struct mu_gid *mu_qp_source(const struct mu_qp *qp);
enum mu_reason mu_qp_route(const struct mu_qp *qp, const struct mu_av *av, u32 qpn,
			   struct mu_route *route);
enum mu_reason mu_route_find(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
			     struct mu_route *route);
enum mu_reason mu_route_check(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
			      struct mu_reach *reach);

struct mu_gid *mu_gid_add(const struct ib_gid_attr *attr, bool deaf);
void mu_gid_del(struct mu_gid *entry);
bool mu_gid_has_deaf_sibling(const struct mu_gid *entry);
void mu_gids_follow(const struct net_device *ndev, bool deaf);
void mu_gids_unpublish_net(const struct net *net);

/*
 * Whether a context that was opened in the network namespace @home may use @entry. It has the GIDs
 * of that namespace. If the device had none there, and still has none, it has those of the device's
 * own. The kernel, whose @home is 0, has all.
 */
static inline bool mu_gid_serves(const struct mu_gid *entry, u64 home)
{
	return entry->net_cookie == (home & ~MU_HOME_SERVED) || !home ||
	       (!(home & MU_HOME_SERVED) &&
		entry->net_cookie == READ_ONCE(entry->dev->net_cookie) &&
		!mu_gid_find_in_net(entry->dev, home));
}

#endif /* MU_CORE_GID_H */
