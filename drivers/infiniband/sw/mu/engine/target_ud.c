// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Delivers a datagram to its target, which is a UD QP or QP 1. */
#include <rdma/ib_mad.h>

#include "diag/fault_inject.h"
#include "engine/target.h"

static enum mu_reason mu_target_place_datagram(struct mu_qp *qp, const struct mu_datagram *datagram,
					       struct mu_seg *payload)
{
	struct mu_seg header = mu_seg_linear(&datagram->header, sizeof(datagram->header));
	struct mu_cqe cqe = { .src_qp = datagram->src_qpn, .flags = MU_CQE_GRH };
	const struct mu_request *request = datagram->request;

	if (datagram->ipv4)
		cqe.flags |= MU_CQE_IPV4;
	if (unlikely(qp->features & MU_QP_FEATURE_SOURCE) && datagram->ipv4) {
		cqe.flags |= MU_CQE_SOURCE;
		cqe.source = ntohl(datagram->header.roce4grh.saddr);
	} else if (datagram->vlan_id != MU_NO_VLAN) {
		cqe.flags |= MU_CQE_VLAN;
		cqe.vlan_id = datagram->vlan_id;
	}

	return mu_target_begin(qp, request) ?:
	       mu_target_place(qp, &header, header.len, false) ?:
	       mu_target_place(qp, payload, request->length, true) ?:
	       mu_target_finish(qp, &cqe);
}

/* Filters MADs: the MAD layer logs, with no rate limit, any version or method but the CM's. */
static noinline enum mu_reason mu_target_place_mad(struct mu_qp *qp,
						   const struct mu_datagram *datagram)
{
	struct ib_mad mad;
	struct mu_seg room = mu_seg_linear(&mad, sizeof(mad)), checked = room;

	/* An oversized MAD would fail QP 1, and the MAD layer would read past a short one. */
	if (datagram->request->length != sizeof(mad))
		return MU_REASON_MALFORMED;

	/* Check a copy, since a local sender can still write to the original. */
	mu_copy(&room, datagram->payload, sizeof(mad), false);
	if (mad.mad_hdr.base_version != IB_MGMT_BASE_VERSION ||
	    mad.mad_hdr.method != IB_MGMT_METHOD_SEND)
		return MU_REASON_MALFORMED;
	return mu_target_place_datagram(qp, datagram, &checked);
}

static enum mu_reason mu_target_datagram_steps(struct mu_qp *qp, const struct mu_datagram *datagram)
{
	if (unlikely(!mu_target_is_open(qp)))
		return MU_REASON_PEER_STATE;
	if (mu_fi_should_fail(qp, MU_FI_DROP))
		return MU_REASON_INJECTED_DROP;
	if (unlikely(datagram->qkey != qp->attrs.qkey))
		return MU_REASON_QKEY;
	if (unlikely(qp->ibqp.qp_type == IB_QPT_GSI))
		return mu_target_place_mad(qp, datagram);
	return mu_target_place_datagram(qp, datagram, datagram->payload);
}

static noinline void mu_target_abort_datagram(struct mu_qp *qp, enum mu_reason reason,
					      const struct mu_datagram *datagram)
{
	struct in6_addr from;
	struct mu_err_info info = {
		.request = datagram->request,
		.gid = &from,
		.qpn = datagram->src_qpn,
	};

	if (datagram->ipv4)
		ipv6_addr_set_v4mapped(datagram->header.roce4grh.saddr, &from);
	else
		memcpy(&from, &datagram->header.ibgrh.sgid, sizeof(from));
	mu_target_abort(qp, reason, &info);
}

/* Runs all the target steps for a datagram. Unlike the others, this function takes rx.lock. */
void mu_target_datagram(struct mu_qp *qp, const struct mu_datagram *datagram)
{
	enum mu_reason reason;

	spin_lock(&qp->rx.lock);
	reason = mu_target_datagram_steps(qp, datagram);
	if (unlikely(reason))
		mu_target_abort_datagram(qp, reason, datagram);
	spin_unlock(&qp->rx.lock);
}
