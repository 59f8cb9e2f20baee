/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What an operation does at its target. A transport calls begin; then place,
 * fetch or atomic for each piece; then finish. It passes any reason that these
 * return to mu_target_abort(). All run under the guard and the QP's rx.lock.
 */
#ifndef MU_ENGINE_TARGET_H
#define MU_ENGINE_TARGET_H

#include "diag/report.h"
#include "engine/counter_batch.h"

struct mu_datagram {
	const struct mu_request *request;
	union rdma_network_hdr header;
	struct mu_seg *payload;
	u32 src_qpn;
	u32 qkey;
	u16 vlan_id;
	bool ipv4;
};

/* In RTR and in the later states, but for ERR. */
static inline bool mu_target_is_open(const struct mu_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state != IB_QPS_ERR;
}

/* A request has come from the peer, in sequence. */
static inline void mu_target_reached(struct mu_qp *qp)
{
	if (unlikely(qp->state == IB_QPS_RTR && !qp->rx.established)) {
		qp->rx.established = true;
		mu_qp_raise(qp, IB_EVENT_COMM_EST);
	}
}

/* Gives up the message that is open, if one is. */
static inline void mu_target_abandon(struct mu_qp *qp)
{
	if (unlikely(qp->rx.active))
		mu_counter_batch_fail(qp, &qp->rx.request);
	qp->rx.active = false;
}

/* On UC a message may begin at any PSN, and ends the one before it. */
static inline void mu_target_resynchronize(struct mu_qp *qp, u32 psn)
{
	mu_target_abandon(qp);
	qp->rx.psn = psn & MU_PSN_MASK;
}

/* For a request that is refused before it has begun. Return: @reason. */
static inline enum mu_reason mu_target_refuse(struct mu_qp *qp, const struct mu_request *request,
					      enum mu_reason reason)
{
	/* With no receive, RC sends it again. */
	if (!mu_reason_is_transient(reason) || !mu_qp_is_reliable(qp))
		mu_counter_batch_fail(qp, request);
	return reason;
}

enum mu_reason mu_target_begin(struct mu_qp *qp, const struct mu_request *request);
enum mu_reason mu_target_amend(struct mu_qp *qp, const struct mu_request *request);
enum mu_reason mu_target_place(struct mu_qp *qp, struct mu_seg *src, u32 len, bool last);
enum mu_reason mu_target_read(struct mu_qp *qp, struct mu_seg *dst, u32 len, bool last);
enum mu_reason mu_target_atomic(struct mu_qp *qp, u64 *old);
enum mu_reason mu_target_finish(struct mu_qp *qp, struct mu_cqe *cqe);
enum mu_reason mu_target_whole(struct mu_qp *qp, const struct mu_request *request,
			       struct mu_seg *other, u32 src_qpn);

enum mu_reason mu_target_reread(struct mu_qp *qp, const struct mu_request *request, u32 offset,
				struct mu_seg *dst, u32 len);
void mu_target_datagram(struct mu_qp *qp, const struct mu_datagram *datagram);
void mu_target_abort(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);

#endif /* MU_ENGINE_TARGET_H */
