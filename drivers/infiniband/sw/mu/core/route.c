// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resolves an address vector to its source GID, and to its destination if that is on this host. */
#include <linux/nospec.h>

#include "core/gid.h"
#include "core/qp.h"
#include "core/waiter.h"

atomic_long_t mu_route_generation = ATOMIC_LONG_INIT(1);

/* Invalidates cached routes. Call after the change and before mu_guard_sync(). May sleep. */
void mu_routes_invalidate(void)
{
	/* Pairs with the acquire in mu_route_resolve(). */
	atomic_long_inc_return_release(&mu_route_generation);
	mu_waiters_wake_all();
}

/*
 * Return: the source GID of @av, or NULL. Verbs keep only the low 8 bits of a GID's index. A
 * process can use only the GIDs of one namespace, which tells those with the same low bits apart.
 */
static const struct mu_gid *mu_gid_source(struct mu_dev *dev, u64 home, const struct mu_av *av)
{
	unsigned int index;

	for (index = av->sgid_index; index < MU_MAX_GIDS; index += MU_GID_INDICES) {
		unsigned int slot = array_index_nospec(index, MU_MAX_GIDS);
		/* Pairs with the releases in mu_gid_publish() and mu_gids_relink(). */
		const struct mu_gid *entry = smp_load_acquire(&dev->gids[slot]);

		if (likely(entry && mu_gid_serves(entry, home)))
			return entry;
		if (!home)
			break;
	}
	return NULL;
}

/* A connected QP keeps the address that it was given, whichever GID its index leads to now. */
const struct mu_gid *mu_qp_source(const struct mu_qp *qp)
{
	const struct mu_qp_attrs *attrs = &qp->attrs;
	const struct mu_gid *entry = mu_gid_source(qp->dev, qp->home, &attrs->av);

	if (likely(entry && mu_gid_was_at(entry, &attrs->sgid, attrs->scope)))
		return entry;
	return mu_gid_find_own(qp->dev, attrs->scope, &attrs->sgid);
}

static enum mu_reason mu_route_why_no_source(struct mu_dev *dev, const struct mu_av *av)
{
	unsigned int index;

	for (index = av->sgid_index; index < MU_MAX_GIDS; index += MU_GID_INDICES)
		if (!READ_ONCE(dev->gids[index]) && READ_ONCE(dev->former_gids[index].ifindex))
			return MU_REASON_SGID_GONE;
	return MU_REASON_BAD_SGID;
}

/* The source is that of the @connected QP, or else the one that @av names in @home. */
static enum mu_reason mu_route_resolve(struct mu_dev *dev, u64 home, const struct mu_qp *connected,
				       const struct mu_av *av, u32 qpn, struct mu_route *route)
{
	/* Read before the GIDs are. Pairs with the release in mu_routes_invalidate(). */
	long generation = atomic_long_read_acquire(&mu_route_generation);
	const union ib_gid *dgid = (const union ib_gid *)av->dgid;
	enum ib_mtu mtu = IB_MTU_4096;

	lockdep_assert(mu_guard_held() || lockdep_is_held(&mu_gids_lock));
	route->generation = 0;
	route->src = connected ? mu_qp_source(connected) : mu_gid_source(dev, home, av);
	if (!route->src)
		return connected ? MU_REASON_SGID_GONE : mu_route_why_no_source(dev, av);
	if (mu_gid_is_ipv4(&route->src->gid) != mu_gid_is_ipv4(dgid))
		return MU_REASON_BAD_SGID;

	route->dst = mu_gid_find(mu_gid_scope(route->src), dgid, qpn);
	if (!READ_ONCE(dev->port_up) || (route->dst && !READ_ONCE(route->dst->dev->port_up)))
		return MU_REASON_PORT_DOWN;

	/* A device's traffic to itself never crosses its link, so the link's MTU does not apply. */
	if (route->dst && route->dst->dev != dev)
		mtu = min(READ_ONCE(dev->active_mtu), READ_ONCE(route->dst->dev->active_mtu));
	route->max_payload = ib_mtu_enum_to_int(mtu);
	route->generation = generation;
	return MU_REASON_NONE;
}

/**
 * mu_route_find() - find the source GID, and the destination GID if it is on this host
 * @dev: the sending device
 * @home: the sender's network namespace, as for mu_gid_serves()
 * @av: a private copy of the address vector
 * @qpn: the destination QP, or 0 if it is not known
 * @route: filled in unless the source GID is bad, and marked current only on success
 *
 * Return: why there is no route, or MU_REASON_NONE.
 */
enum mu_reason mu_route_find(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
			     struct mu_route *route)
{
	return mu_route_resolve(dev, home, NULL, av, qpn, route);
}

/* Like mu_route_find(), for a packet or request of @qp. */
enum mu_reason mu_qp_route(const struct mu_qp *qp, const struct mu_av *av, u32 qpn,
			   struct mu_route *route)
{
	return mu_route_resolve(qp->dev, qp->home, mu_qp_is_datagram(qp) ? NULL : qp, av, qpn,
				route);
}

/* Like mu_route_find(), for callers that cannot enter the guard. */
enum mu_reason mu_route_check(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
			      struct mu_reach *reach)
{
	struct mu_route route;
	enum mu_reason reason;
	unsigned long flags;

	spin_lock_irqsave(&mu_gids_lock, flags);
	reason = mu_route_find(dev, home, av, qpn, &route);
	if (!mu_route_lacks_source(reason))
		*reach = (struct mu_reach){
			.same_net = route.dst,
			.local = mu_route_is_local(&route),
			.aliased = route.src != dev->gids[av->sgid_index],
			.index = route.src->index,
			.sgid = route.src->gid,
			.scope = mu_gid_scope(route.src),
		};
	spin_unlock_irqrestore(&mu_gids_lock, flags);
	return reason;
}
