/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Target, the second step of a request. A transport calls mu_target_begin(); then _place(), _read()
 * or _atomic() for each chunk; then _finish(). It passes any error to mu_target_abort().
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

/* Whether the QP's state lets it accept requests. */
static inline bool mu_target_is_open(const struct mu_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state != IB_QPS_ERR;
}

/* Notes an in-sequence request from the peer. The first one in RTR establishes the connection. */
static inline void mu_target_reached(struct mu_qp *qp)
{
	if (unlikely(qp->state == IB_QPS_RTR && !qp->rx.established)) {
		qp->rx.established = true;
		mu_qp_raise(qp, IB_EVENT_COMM_EST);
	}
}

/* Abandons the message in progress, if there is one. */
static inline void mu_target_abandon(struct mu_qp *qp)
{
	if (unlikely(qp->rx.active))
		mu_counter_batch_fail(qp, &qp->rx.request);
	qp->rx.active = false;
}

/* On UC a new message may begin at any PSN, and ends the message in progress. */
static inline void mu_target_resynchronize(struct mu_qp *qp, u32 psn)
{
	mu_target_abandon(qp);
	qp->rx.psn = psn & MU_PSN_MASK;
}

/* Tells the counters that @request was refused before it began. Return: @reason. */
static inline enum mu_reason mu_target_refuse(struct mu_qp *qp, const struct mu_request *request,
					      enum mu_reason reason)
{
	/* RC retransmits after a transient error such as RNR, so the request has not failed. */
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
enum mu_reason mu_target_whole_write(struct mu_qp *qp, const struct mu_request *request,
				     struct mu_seg *src);
enum mu_reason mu_target_whole(struct mu_qp *qp, const struct mu_request *request,
			       struct mu_seg *other, u32 src_qpn);

enum mu_reason mu_target_reread(struct mu_qp *qp, const struct mu_request *request, u32 offset,
				struct mu_seg *dst, u32 len);
void mu_target_datagram(struct mu_qp *qp, const struct mu_datagram *datagram);
void mu_target_resume(struct mu_qp *qp);
void mu_target_leave_srq(struct mu_qp *qp);
void mu_target_abort(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);

#endif /* MU_ENGINE_TARGET_H */
