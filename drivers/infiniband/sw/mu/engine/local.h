/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The local transport, between two QPs of one network namespace. */
#ifndef MU_ENGINE_LOCAL_H
#define MU_ENGINE_LOCAL_H

#include "core/guard.h"
#include "engine/target.h"
#include "engine/transport.h"

extern const struct mu_transport mu_local_reliable;
extern const struct mu_transport mu_local_unreliable;

void mu_local_send_datagram(struct mu_qp *qp, const struct mu_route *route);

/* Finds the peer QP, and checks that the route can carry a message of @len bytes. */
static __always_inline enum mu_reason mu_local_find(struct mu_qp *qp, u32 len, struct mu_qp **peer)
{
	struct mu_route *route = &qp->tx.route;

	lockdep_assert(mu_guard_held());
	lockdep_assert_held(&qp->tx.lock);
	if (unlikely(!mu_route_is_current(route))) {
		enum mu_reason reason = mu_qp_route(qp, &qp->attrs.av, qp->attrs.dest_qpn, route);

		if (reason)
			return reason;
	}

	if (unlikely(!route->dst))
		return MU_REASON_NO_ROUTE;
	if (unlikely(len > route->max_payload && mu_qp_mtu(qp) > route->max_payload))
		return MU_REASON_PORT_MTU;

	*peer = mu_qp_find(route->dst->dev, qp->attrs.dest_qpn);
	if (unlikely(!*peer || (*peer)->ibqp.qp_type != qp->peer_type))
		return MU_REASON_NO_QP;
	return MU_REASON_NONE;
}

/* Checks that @peer accepts requests, and is connected back to @qp. */
static __always_inline enum mu_reason
mu_local_check_peer(const struct mu_qp *qp, const struct mu_qp *peer)
{
	lockdep_assert_held(&peer->rx.lock);
	if (unlikely(!mu_target_is_open(peer)))
		return MU_REASON_PEER_STATE;
	if (unlikely(peer->attrs.dest_qpn != qp->ibqp.qp_num ||
		     peer->attrs.transport != qp->attrs.transport ||
		     peer->attrs.scope.net_cookie != qp->attrs.scope.net_cookie ||
		     !mu_gid_equal(peer->attrs.av.dgid, &qp->attrs.sgid) ||
		     !mu_gid_equal(&peer->attrs.sgid, qp->attrs.av.dgid)))
		return MU_REASON_WRONG_PEER;
	return MU_REASON_NONE;
}

#endif /* MU_ENGINE_LOCAL_H */
