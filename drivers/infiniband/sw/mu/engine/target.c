// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Executes a request at its target QP: checks rights, moves the data and completes the receive. */
#include "core/crew.h"
#include "core/guard.h"
#include "diag/fault_inject.h"
#include "diag/report.h"
#include "engine/keys.h"
#include "engine/pager.h"
#include "engine/qp_state.h"
#include "engine/target.h"

/* Every slot is at least this large. */
#define MU_RECV_DESC_HEAD	(sizeof(struct mu_recv_desc) + sizeof(struct mu_sge))

/* Claims and copies the oldest receive WQE of @fifo, unless it holds fewer than @min_len bytes. */
static __always_inline enum mu_reason
mu_target_take(struct mu_qp *qp, struct mu_fifo *fifo, u32 min_len)
{
	struct mu_rx *rx = &qp->rx;
	struct mu_recv_desc *desc = rx->desc;
	int pending = mu_fifo_pending(fifo);
	const struct mu_recv_desc *slot;
	u64 capacity = 0;
	u32 i;

	if (unlikely(pending <= 0))
		return pending ? MU_REASON_BAD_INDEX : MU_REASON_NO_RECEIVE;

	rx->index = fifo->consumer++;
	rx->claimed = true;
	slot = mu_fifo_slot(fifo, rx->index);
	__builtin_memcpy(desc, slot, MU_RECV_DESC_HEAD);
	/* The process can change the slot, so the compiler must not read it again. */
	barrier();

	if (unlikely(desc->num_sge > rx->max_sge || desc->reserved[0] || desc->reserved[1]))
		return MU_REASON_RECV_DESCRIPTOR;
	if (desc->num_sge > 1) {
		memcpy(&desc->sge[1], &slot->sge[1], (desc->num_sge - 1) * sizeof(struct mu_sge));
		barrier();
	}

	for (i = 0; i < desc->num_sge; i++)
		capacity += desc->sge[i].length;
	rx->capacity = min_t(u64, capacity, MU_MAX_MSG_SIZE);
	if (likely(rx->capacity >= min_len))
		return MU_REASON_NONE;

	fifo->consumer--;
	rx->claimed = false;
	return MU_REASON_RECV_TOO_SHORT;
}

static __always_inline enum mu_reason
mu_target_take_shared(struct mu_qp *qp, struct mu_srq *srq, u32 min_len)
{
	enum mu_reason reason;

	spin_lock(&srq->lock);
	mu_srq_close_head(srq);
	reason = unlikely(srq->failed) ? MU_REASON_BAD_INDEX :
					 mu_target_take(qp, &srq->fifo, min_len);
	if (unlikely(reason == MU_REASON_BAD_INDEX)) {
		mu_srq_fail(srq);
	} else if (qp->rx.claimed) {
		qp->rx.index = qp->rx.desc->tag;
		if (srq->limit)
			mu_srq_check_limit(srq);
	}
	mu_srq_open_head(srq);
	spin_unlock(&srq->lock);
	return reason;
}

/* Claims a receive for @request, if the request needs one and has none yet. */
static __always_inline enum mu_reason
mu_target_claim(struct mu_qp *qp, const struct mu_request *request)
{
	/* Anyone can send a datagram, so an oversized one must not consume a receive. */
	u32 min_len = mu_qp_is_datagram(qp) ? sizeof(union rdma_network_hdr) + request->length : 0;

	if (!mu_op_in(request->opcode, MU_OPS_RECEIVE))
		return MU_REASON_NONE;
	if (qp->rx.claimed)
		return qp->rx.capacity < min_len ? MU_REASON_RECV_TOO_SHORT : MU_REASON_NONE;
	if (qp->rx.srq)
		return mu_target_take_shared(qp, qp->rx.srq, min_len);
	return mu_target_take(qp, &qp->rx.fifo, min_len);
}

static __always_inline enum mu_reason mu_target_allows(const struct mu_qp *qp,
						       const struct mu_request *request)
{
	if (unlikely(mu_remote_access(request) & ~qp->attrs.access))
		return MU_REASON_QP_RIGHTS;
	if (unlikely(!qp->attrs.max_dest_rd_atomic && mu_op_in(request->opcode, MU_OPS_RD_ATOMIC)))
		return MU_REASON_NO_RESPONDER_DEPTH;
	return MU_REASON_NONE;
}

/* Has an XRC target let go of its SRQ. A message that has begun will fail as out of sequence. */
void mu_target_leave_srq(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->rx.lock);
	mu_target_abandon(qp);
	mu_qp_flush_claimed(qp);
	mu_waiter_wake(qp);
	qp->rx.srq = NULL;
}

static noinline enum mu_reason mu_target_choose_srq(struct mu_qp *qp, u32 srqn)
{
	struct mu_srq *srq = mu_qp_find_srq(qp, srqn);

	if (!srq)
		return MU_REASON_SRQN;
	if (srq != qp->rx.srq) {
		mu_target_leave_srq(qp);
		mu_qp_use_srq(qp, srq);
	}
	return MU_REASON_NONE;
}

static __always_inline void mu_target_record(struct mu_qp *qp, const struct mu_request *request)
{
	qp->rx.request = *request;
	qp->rx.offset = 0;
	qp->rx.active = true;
}

static __always_inline enum mu_reason
__mu_target_begin(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	lockdep_assert(mu_guard_held());
	lockdep_assert_held(&rx->lock);

	if (unlikely(rx->active || rx->mbox.copying))
		return mu_target_refuse(qp, request, MU_REASON_SEQUENCE);

	reason = unlikely(qp->xrcd) ? mu_target_choose_srq(qp, request->srqn) : MU_REASON_NONE;
	reason = reason ?: mu_target_allows(qp, request) ?: mu_target_claim(qp, request);
	if (unlikely(reason))
		return mu_target_refuse(qp, request, reason);

	mu_target_record(qp, request);
	return MU_REASON_NONE;
}

/* Whether fault injection makes this message get an RNR NAK, even if a receive is posted. */
static __always_inline bool mu_target_fi_rnr(struct mu_qp *qp, u8 opcode)
{
	return mu_op_in(opcode, MU_OPS_RECEIVE) && !qp->rx.claimed &&
	       mu_fi_should_fail(qp, MU_FI_RNR);
}

enum mu_reason mu_target_begin(struct mu_qp *qp, const struct mu_request *request)
{
	if (mu_fi_enabled(qp) && !qp->rx.active) {
		if (mu_target_fi_rnr(qp, request->opcode))
			return mu_target_refuse(qp, request, MU_REASON_INJECTED_RNR);
		if (mu_fi_should_fail(qp, MU_FI_ERROR))
			return mu_target_refuse(qp, request, MU_REASON_INJECTED_ERROR);
	}
	return __mu_target_begin(qp, request);
}

/* Updates the request from its last packet, which alone has immediate data or an invalidate key. */
enum mu_reason mu_target_amend(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	reason = mu_target_fi_rnr(qp, request->opcode) ? MU_REASON_INJECTED_RNR :
							 mu_target_claim(qp, request);
	if (unlikely(reason)) {
		if (!mu_qp_is_reliable(qp))
			mu_target_abandon(qp);
		return reason;
	}

	rx->request.opcode = request->opcode;
	rx->request.imm = request->imm;
	rx->request.solicited = request->solicited;
	return MU_REASON_NONE;
}

/* Translates the @len bytes at @addr of @mkey into rx.segs, of which the first @used will move. */
static __always_inline enum mu_reason
mu_target_translate(struct mu_qp *qp, const struct mu_request *request, const struct mu_mkey *mkey,
		    u32 access, u64 addr, u32 len, u32 used)
{
	const struct ib_pd *pd = mu_qp_target_pd(qp, request);
	enum mu_key_err err;

	if (unlikely(!pd))
		return MU_REASON_SRQN;
	err = mu_range_translate(&mkey->range, pd, access, addr, len, qp->rx.segs);
	if (unlikely(err) && err != MU_KEY_ON_DEMAND)
		return mu_key_reason(err, MU_REASON_RKEY_UNKNOWN);
	if (unlikely(mkey->kind == MU_MKEY_MW_2) && mkey->qpn != qp->ibqp.qp_num)
		return MU_REASON_RKEY_QP;
	if (likely(!err))
		return MU_REASON_NONE;

	return mu_page_in(qp, &qp->rx.pager, qp->rx.segs, (struct mu_page_need){
		.len = used,
		/* The wire asks for a long READ in segments, which would each fault. */
		.ahead = request->opcode == MU_OP_READ && request->partial ? MU_CHUNK : 0,
		.write = access != IB_ACCESS_REMOTE_READ,
		.unmapped = MU_REASON_RKEY_UNMAPPED,
	});
}

static enum mu_reason mu_target_modify_word(struct mu_qp *qp, u64 *old)
{
	const struct mu_request *request = &qp->rx.request;
	atomic64_t *word = mu_seg_address(qp->rx.segs);

	/* A zero-based MW can start at any byte, so an aligned IOVA proves nothing. */
	if (unlikely(!IS_ALIGNED((unsigned long)word, sizeof(u64))))
		return MU_REASON_ATOMIC_ALIGNMENT;

	if (request->opcode == MU_OP_CMP_SWAP)
		*old = atomic64_cmpxchg(word, request->compare_add, request->swap);
	else if (request->opcode == MU_OP_FETCH_ADD)
		*old = atomic64_fetch_add(request->compare_add, word);
	else
		*old = atomic64_xchg(word, request->swap);
	return MU_REASON_NONE;
}

static noinline void mu_target_share(struct mu_qp *qp, struct mu_seg *dst, struct mu_seg *src,
				     u32 len, bool last)
{
	u32 shared = mu_crew_copy(qp->rx.crew, dst, src, len, last);

	mu_stat_add(qp->dev, MU_STAT_SHARED_BYTES, shared);
}

static __always_inline void mu_target_copy(struct mu_qp *qp, struct mu_seg *dst, struct mu_seg *src,
					   u32 len, bool last)
{
	if (unlikely(qp->rx.crew))
		mu_target_share(qp, dst, src, len, last);
	else
		mu_copy(dst, src, len, last);
}

/* Moves @len bytes between @other and the rkey, at @offset. An atomic's result goes to @other. */
static __always_inline enum mu_reason
mu_target_access(struct mu_qp *qp, const struct mu_request *request, u32 access, u32 offset,
		 struct mu_seg *other, u32 len, bool last)
{
	enum mu_reason reason = MU_REASON_RKEY_UNKNOWN;
	u32 left = request->length - offset;
	struct mu_mkey *mkey;

	if (unlikely(len > left))
		return MU_REASON_BAD_LENGTH;
	/* The rkey of a zero-length request is never checked. */
	if (!left) {
		if (access == IB_ACCESS_REMOTE_WRITE && last)
			mu_counter_batch_add(qp, NULL, request);
		return MU_REASON_NONE;
	}

	mkey = mu_bat_find(&qp->dev->bat, request->rkey);
	if (unlikely(!mkey))
		return reason;

	/* Check all that is left, so that a request that overruns its MR moves no byte. */
	if (likely(mu_mkey_get_rkey(mkey, request->rkey)))
		reason = mu_target_translate(qp, request, mkey, access, request->addr + offset,
					     left, len);
	if (likely(!reason)) {
		if (access == IB_ACCESS_REMOTE_READ) {
			/* Load after earlier READs; pairs with the program's release of a flag. */
			smp_rmb();
			mu_target_copy(qp, other, qp->rx.segs, len, last);
		} else if (mu_op_in(request->opcode, MU_OPS_ATOMIC)) {
			reason = mu_target_modify_word(qp, mu_seg_address(other));
		} else {
			mu_target_copy(qp, qp->rx.segs, other, len, last);
		}
	}
	if (access == IB_ACCESS_REMOTE_WRITE && last && likely(!reason))
		mu_counter_batch_add(qp, mu_mkey_counter(mkey), request);
	mu_mkey_put_rkey(mkey);
	return reason;
}

/* The wire does not say how long a SEND is, so a long one is taken to be half done. */
static noinline enum mu_reason mu_target_page_in_receive(struct mu_qp *qp, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	u32 end = rx->offset + len;
	u32 ahead = qp->conn ? max_t(u32, end, MU_CHUNK) : max(rx->request.length, end) - end;

	return mu_page_in(qp, &rx->pager, rx->segs, (struct mu_page_need){
		.len = len,
		.ahead = last || rx->desc->num_sge > 1 ? 0 : min(ahead, rx->capacity - end),
		.write = true,
		.unmapped = MU_REASON_RECV_UNMAPPED,
	});
}

static __always_inline enum mu_reason
mu_target_receive(struct mu_qp *qp, struct mu_seg *src, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_key_err err;

	if (unlikely(len > rx->capacity - rx->offset))
		return MU_REASON_RECV_TOO_SHORT;

	err = mu_bat_translate_sgl(&qp->dev->bat, rx->pd, IB_ACCESS_LOCAL_WRITE,
				   rx->desc->sge, rx->offset, len, rx->segs);
	if (unlikely(err)) {
		enum mu_reason reason = err == MU_KEY_ON_DEMAND ?
					mu_target_page_in_receive(qp, len, last) :
					mu_key_reason(err, MU_REASON_RECV_LKEY_UNKNOWN);

		if (reason)
			return reason;
	}
	mu_target_copy(qp, rx->segs, src, len, last);
	return MU_REASON_NONE;
}

static __always_inline enum mu_reason
__mu_target_place(struct mu_qp *qp, struct mu_seg *src, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	if (mu_op_in(rx->request.opcode, MU_OPS_SEND))
		reason = mu_target_receive(qp, src, len, last);
	else
		reason = mu_target_access(qp, &rx->request, IB_ACCESS_REMOTE_WRITE, rx->offset,
					  src, len, last);
	if (likely(!reason))
		rx->offset += len;
	return reason;
}

/* Places the next @len bytes of a SEND or WRITE. @last: these bytes end the message. */
enum mu_reason mu_target_place(struct mu_qp *qp, struct mu_seg *src, u32 len, bool last)
{
	return __mu_target_place(qp, src, len, last);
}

/* Copies out the next @len bytes of a READ. */
enum mu_reason mu_target_read(struct mu_qp *qp, struct mu_seg *dst, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason = mu_target_access(qp, &rx->request, IB_ACCESS_REMOTE_READ,
						 rx->offset, dst, len, last);

	if (likely(!reason))
		rx->offset += len;
	return reason;
}

/* Copies out part of a READ that has already finished, for a late or retransmitted response. */
enum mu_reason mu_target_reread(struct mu_qp *qp, const struct mu_request *request, u32 offset,
				struct mu_seg *dst, u32 len)
{
	lockdep_assert_held(&qp->rx.lock);
	/* Repeat every check, and leave any message in progress undisturbed. */
	return mu_target_allows(qp, request) ?:
	       mu_target_access(qp, request, IB_ACCESS_REMOTE_READ, offset, dst, len, false);
}

/* Earlier requests have landed in coherent memory, so a FLUSH only checks its key. */
static enum mu_reason mu_target_flush(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_mkey *mkey = mu_bat_find(&qp->dev->bat, request->rkey);
	bool whole = request->flush.level == MU_FLUSH_WHOLE_MR;
	enum mu_reason reason = MU_REASON_RKEY_UNKNOWN;

	if (!mkey)
		return reason;
	if (mu_mkey_get_rkey(mkey, request->rkey))
		reason = mu_target_translate(qp, request, mkey, mu_remote_access(request),
					     whole ? mkey->range.iova : request->addr,
					     whole ? 0 : request->flush_length, 0);
	mu_mkey_put_rkey(mkey);
	/* Drain their stores before the response. Pairs with any load by the target's program. */
	smp_mb();
	return reason;
}

/* Executes an atomic or a FLUSH. */
enum mu_reason mu_target_atomic(struct mu_qp *qp, u64 *old)
{
	struct mu_seg result = mu_seg_linear(old, sizeof(*old));
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	*old = 0;
	if (unlikely(rx->request.opcode == MU_OP_FLUSH))
		return mu_target_flush(qp, &rx->request);
	if (unlikely(!IS_ALIGNED(rx->request.addr, sizeof(u64))))
		return MU_REASON_ATOMIC_ALIGNMENT;
	if (unlikely(rx->request.length != sizeof(u64)))
		return MU_REASON_BAD_LENGTH;

	reason = mu_target_access(qp, &rx->request, mu_remote_access(&rx->request), 0, &result,
				  sizeof(u64), true);
	if (likely(!reason))
		rx->offset = sizeof(u64);
	return reason;
}

static __always_inline enum mu_reason __mu_target_finish(struct mu_qp *qp, struct mu_cqe *cqe)
{
	struct mu_rx *rx = &qp->rx;
	const struct mu_request *request = &rx->request;

	if (unlikely(request->opcode == MU_OP_SEND_INV)) {
		if (mu_keys_invalidate(qp, request->invalidate_key, true))
			return MU_REASON_RKEY_INVALIDATE;
		cqe->invalidated_key = request->invalidate_key;
		cqe->flags |= MU_CQE_INV;
	}

	rx->active = false;
	mu_qp_account_served(qp, 1, request->opcode == MU_OP_READ ? request->length : rx->offset,
			     request->opcode == MU_OP_READ);
	/* On the wire, a READ's bytes have yet to be copied out. */
	if (request->opcode == MU_OP_READ && !qp->conn)
		mu_counter_add_read(qp, request);
	if (!mu_op_in(request->opcode, MU_OPS_RECEIVE))
		return MU_REASON_NONE;

	mu_counter_batch_flush(qp);
	cqe->byte_len = rx->offset;
	cqe->opcode = request->opcode == MU_OP_WRITE_IMM ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	if (mu_op_in(request->opcode, MU_OPS_IMM)) {
		cqe->imm = request->imm;
		cqe->flags |= MU_CQE_IMM;
	}
	if (request->solicited)
		cqe->flags |= MU_CQE_SOLICITED;
	cqe->flags |= rx->mbox.request;
	rx->mbox.request = 0;
	return mu_qp_complete_recv(qp, cqe, MU_REASON_NONE) ? MU_REASON_NONE : MU_REASON_CQ_OVERRUN;
}

/* Ends the message. @cqe holds what only the transport knows, such as a datagram's sender. */
enum mu_reason mu_target_finish(struct mu_qp *qp, struct mu_cqe *cqe)
{
	mu_counter_batch_flush(qp);
	return __mu_target_finish(qp, cqe);
}

/* A plain WRITE takes no receive, so the QP need record it only if it fails. */
enum mu_reason mu_target_whole_write(struct mu_qp *qp, const struct mu_request *request,
				     struct mu_seg *src)
{
	enum mu_reason reason;

	if (unlikely(qp->rx.active || qp->xrcd || mu_target_allows(qp, request)))
		return mu_target_whole(qp, request, src, 0);

	reason = mu_target_access(qp, request, IB_ACCESS_REMOTE_WRITE, 0, src, request->length,
				  true);
	if (unlikely(reason))
		mu_target_record(qp, request);
	else
		mu_qp_account_served(qp, 1, request->length, false);
	return reason;
}

/* Runs all the steps for a SEND, WRITE or READ that fits in one chunk, with no fault injection. */
enum mu_reason mu_target_whole(struct mu_qp *qp, const struct mu_request *request,
			       struct mu_seg *other, u32 src_qpn)
{
	enum mu_reason reason = __mu_target_begin(qp, request);
	struct mu_cqe cqe = { .src_qp = src_qpn };

	if (unlikely(reason))
		return reason;
	if (request->opcode == MU_OP_READ)
		reason = mu_target_read(qp, other, request->length, true);
	else
		reason = __mu_target_place(qp, other, request->length, true);
	/* The caller flushes the counter batch after a series of requests. */
	return unlikely(reason) ? reason : __mu_target_finish(qp, &cqe);
}

/* Reports @reason, and fails the QP if @reason refuses the request rather than drops it. */
void mu_target_abort(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info)
{
	enum ib_event_type event;
	struct mu_cqe cqe = {};

	lockdep_assert_held(&qp->rx.lock);
	mu_counter_batch_flush(qp);
	if (reason == MU_REASON_PAGE_FAULT && qp->ibqp.qp_type == IB_QPT_UC) {
		mu_report_rx(qp, MU_REASON_UC_PAGE_FAULT, info);
		mu_target_abandon(qp);
		return;
	}
	if (reason == MU_REASON_PAGE_FAULT) {
		/* A message that has moved no byte begins again, with the receive that it has. */
		if (!qp->rx.offset || mu_qp_is_datagram(qp))
			qp->rx.active = false;
		return;
	}

	mu_report_rx(qp, reason, info);
	if (mu_qp_is_datagram(qp) && reason == MU_REASON_RECV_TOO_SHORT)
		return;
	switch (mu_reasons[reason].send_status) {
	case IB_WC_REM_ACCESS_ERR:
		event = IB_EVENT_QP_ACCESS_ERR;
		break;
	case IB_WC_REM_INV_REQ_ERR:
		event = IB_EVENT_QP_REQ_ERR;
		break;
	case IB_WC_REM_OP_ERR:
		event = IB_EVENT_QP_FATAL;
		break;
	default:
		return;
	}

	mu_target_abandon(qp);
	/* UC drops a bad message and keeps the receive, unless its own queues caused the error. */
	if (qp->ibqp.qp_type == IB_QPT_UC && reason != MU_REASON_RECV_TOO_SHORT &&
	    mu_reasons[reason].send_status != IB_WC_REM_OP_ERR)
		return;

	mu_qp_set_state(qp, IB_QPS_ERR);
	/* Report the error once: by a CQE if possible, and otherwise by an event. */
	if (!qp->rx.claimed || !mu_qp_complete_recv(qp, &cqe, reason))
		mu_qp_raise(qp, event);
	mu_qp_flush_recvs(qp, MU_FLUSH_BATCH);
	mu_qp_schedule(qp);
}
