// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Delivers a datagram to its target, which is a UD QP or QP 1, at once or after a page fault. */
#include <rdma/ib_mad.h>

#include "diag/fault_inject.h"
#include "engine/pager.h"
#include "engine/target.h"

/* The most parked datagrams that one guard section delivers. */
#define MU_PARKED_BATCH	(MU_CHUNK / SZ_4K)

/* Nothing would send a datagram again, so one that meets a page fault is kept. */
struct mu_parked_datagram {
	struct mu_parked parked;
	struct mu_datagram datagram;
	struct mu_request request;
	u8 payload[];
};

static_assert(!offsetof(struct mu_parked_datagram, parked));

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

static noinline enum mu_reason mu_target_park(struct mu_qp *qp, const struct mu_datagram *datagram)
{
	u32 len = datagram->request->length;
	struct mu_parked_datagram *copy;
	struct mu_seg room;

	mu_target_abort(qp, MU_REASON_PAGE_FAULT, NULL);
	if (qp->rx.parked_count == MU_MAX_QP_PARKED ||
	    mu_quota_take(qp->ibqp.device, MU_OBJECT_PARKED_DATAGRAM))
		return MU_REASON_BACKLOG_FULL;

	copy = kmalloc(struct_size(copy, payload, len), GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		mu_quota_return(qp->ibqp.device, MU_OBJECT_PARKED_DATAGRAM);
		return MU_REASON_BACKLOG_FULL;
	}

	copy->request = *datagram->request;
	copy->datagram = *datagram;
	copy->datagram.request = &copy->request;
	room = mu_seg_linear(copy->payload, len);
	mu_copy(&room, datagram->payload, len, false);
	list_add_tail(&copy->parked.node, &qp->rx.parked);
	qp->rx.parked_count++;
	return MU_REASON_NONE;
}

static enum mu_reason mu_target_datagram_steps(struct mu_qp *qp, const struct mu_datagram *datagram)
{
	enum mu_reason reason = MU_REASON_PAGE_FAULT;

	if (unlikely(!mu_target_is_open(qp)))
		return MU_REASON_PEER_STATE;
	if (mu_fi_should_fail(qp, MU_FI_DROP))
		return MU_REASON_INJECTED_DROP;
	if (unlikely(datagram->qkey != qp->attrs.qkey))
		return MU_REASON_QKEY;
	if (unlikely(qp->ibqp.qp_type == IB_QPT_GSI))
		return mu_target_place_mad(qp, datagram);

	if (likely(!qp->rx.parked_count))
		reason = mu_target_place_datagram(qp, datagram, datagram->payload);
	return unlikely(reason == MU_REASON_PAGE_FAULT) ? mu_target_park(qp, datagram) : reason;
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

/* Return: false if the oldest parked datagram has met another page fault. */
static bool mu_target_unpark(struct mu_qp *qp)
{
	struct mu_parked_datagram *copy = list_first_entry(&qp->rx.parked, typeof(*copy),
							   parked.node);
	struct mu_seg payload = mu_seg_linear(copy->payload, copy->request.length);
	enum mu_reason reason = MU_REASON_PEER_STATE;

	if (mu_target_is_open(qp))
		reason = mu_target_place_datagram(qp, &copy->datagram, &payload);
	if (reason)
		mu_target_abort_datagram(qp, reason, &copy->datagram);
	if (reason != MU_REASON_PAGE_FAULT)
		mu_parked_free(qp, &copy->parked);
	return reason != MU_REASON_PAGE_FAULT;
}

/* Once the target's page fault has ended, wakes its local sender and delivers its datagrams. */
void mu_target_resume(struct mu_qp *qp)
{
	struct mu_rx *rx = &qp->rx;
	unsigned int left;

	lockdep_assert_held(&rx->lock);
	if (mu_pager_is_busy(&rx->pager))
		return;

	mu_waiter_wake(qp);
	for (left = MU_PARKED_BATCH; rx->parked_count; left--) {
		if (!left)
			mu_qp_schedule(qp);
		if (!left || !mu_target_unpark(qp))
			return;
	}
	WRITE_ONCE(rx->paging, false);
}
