// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resolves an address vector to its source GID, and to its destination if that is on this host. */
#include <linux/nospec.h>

#include "core/gid.h"
#include "core/waiter.h"

atomic_long_t mu_route_generation = ATOMIC_LONG_INIT(1);

/* Invalidates cached routes. Call after the change and before mu_guard_sync(). May sleep. */
void mu_routes_invalidate(void)
{
	/* Pairs with the acquire in mu_route_find(). */
	atomic_long_inc_return_release(&mu_route_generation);
	mu_waiters_wake_all();
}

/**
 * mu_route_find() - find the source GID, and the destination GID if it is on this host
 * @dev: the sending device
 * @av: a private copy of the address vector
 * @route: filled in unless the source GID is bad, and marked current only on success
 *
 * Return: why there is no route, or MU_REASON_NONE.
 */
enum mu_reason mu_route_find(struct mu_dev *dev, const struct mu_av *av, struct mu_route *route)
{
	/* Pairs with the release in mu_routes_invalidate(). */
	long generation = atomic_long_read_acquire(&mu_route_generation);
	const union ib_gid *dgid = (const union ib_gid *)av->dgid;
	enum ib_mtu mtu = IB_MTU_4096;
	u8 index;

	lockdep_assert(mu_guard_held() || lockdep_is_held(&mu_gids_lock));
	route->generation = 0;
	if (av->sgid_index >= MU_MAX_GIDS)
		return MU_REASON_BAD_SGID;

	index = array_index_nospec(av->sgid_index, MU_MAX_GIDS);
	/* Pairs with the releases in mu_add_gid() and mu_gids_relink(). */
	route->src = smp_load_acquire(&dev->gids[index]);
	if (!route->src)
		return READ_ONCE(dev->former_gids[index].ifindex) ? MU_REASON_SGID_GONE :
								    MU_REASON_BAD_SGID;
	if (mu_gid_is_ipv4(&route->src->gid) != mu_gid_is_ipv4(dgid))
		return MU_REASON_BAD_SGID;

	route->dst = mu_gid_find(route->src->net_cookie, route->src->ifindex, dgid);
	if (!READ_ONCE(dev->port_up) || (route->dst && !READ_ONCE(route->dst->dev->port_up)))
		return MU_REASON_PORT_DOWN;

	/* A device's traffic to itself never crosses its link, so the link's MTU does not apply. */
	if (route->dst && route->dst->dev != dev)
		mtu = min(READ_ONCE(dev->active_mtu), READ_ONCE(route->dst->dev->active_mtu));
	route->max_payload = ib_mtu_enum_to_int(mtu);
	route->generation = generation;
	return MU_REASON_NONE;
}

/* Like mu_route_find(), for callers that cannot enter the guard. */
enum mu_reason mu_route_check(struct mu_dev *dev, const struct mu_av *av, struct mu_reach *reach)
{
	struct mu_route route;
	enum mu_reason reason;
	unsigned long flags;

	spin_lock_irqsave(&mu_gids_lock, flags);
	reason = mu_route_find(dev, av, &route);
	reach->same_net = !mu_route_lacks_source(reason) && route.dst;
	reach->local = reach->same_net && mu_route_is_local(&route);
	spin_unlock_irqrestore(&mu_gids_lock, flags);
	return reason;
}
