// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_mad.h>

#include "engine/opcode.h"
#include "engine/target.h"

/* Every slot has room for this much. */
#define MU_RECV_DESC_HEAD	(sizeof(struct mu_recv_desc) + sizeof(struct mu_sge))

/* Takes the oldest receive, and reads each of its bytes once. */
static __always_inline enum mu_reason mu_target_claim(struct mu_qp *qp)
{
	struct mu_rx *rx = &qp->rx;
	struct mu_recv_desc *desc = rx->desc;
	int pending = mu_fifo_pending(&rx->fifo);
	const struct mu_recv_desc *slot;
	u64 capacity = 0;
	u32 i;

	if (unlikely(pending <= 0))
		return pending ? MU_REASON_BAD_INDEX : MU_REASON_NO_RECEIVE;

	rx->index = rx->fifo.consumer++;
	rx->claimed = true;
	slot = mu_fifo_slot(&rx->fifo, rx->index);
	__builtin_memcpy(desc, slot, MU_RECV_DESC_HEAD);
	/* The compiler must not go back to the slot for what it has copied. */
	barrier();

	if (unlikely(desc->num_sge > qp->cap.max_recv_sge || desc->reserved[0] ||
		     desc->reserved[1] || desc->reserved[2]))
		return MU_REASON_RECV_DESCRIPTOR;
	if (desc->num_sge > 1) {
		memcpy(&desc->sge[1], &slot->sge[1], (desc->num_sge - 1) * sizeof(struct mu_sge));
		barrier();
	}

	for (i = 0; i < desc->num_sge; i++)
		capacity += desc->sge[i].length;
	rx->capacity = min_t(u64, capacity, MU_MAX_MSG_SIZE);
	return MU_REASON_NONE;
}

static __always_inline u32 mu_remote_access(u8 opcode)
{
	if (mu_op_in(opcode, MU_OPS_SEND))
		return 0;
	if (mu_op_in(opcode, MU_OPS_WRITE))
		return IB_ACCESS_REMOTE_WRITE;
	return opcode == MU_OP_READ ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_ATOMIC;
}

static __always_inline enum mu_reason mu_target_allows(const struct mu_qp *qp, u8 opcode)
{
	if (unlikely(mu_remote_access(opcode) & ~qp->attrs.access))
		return MU_REASON_QP_RIGHTS;
	if (unlikely(!qp->attrs.max_dest_rd_atomic && mu_op_in(opcode, MU_OPS_FETCH)))
		return MU_REASON_NO_RESPONDER_DEPTH;
	return MU_REASON_NONE;
}

enum mu_reason mu_target_begin(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	lockdep_assert_held(&rx->lock);

	if (unlikely(rx->active))
		return MU_REASON_SEQUENCE;

	reason = mu_target_allows(qp, request->opcode);
	if (!reason && mu_op_in(request->opcode, MU_OPS_RECEIVE))
		reason = mu_target_claim(qp);
	if (unlikely(reason))
		return reason;

	rx->request = *request;
	rx->offset = 0;
	rx->active = true;
	return MU_REASON_NONE;
}

/* On the wire, only a message's last packet tells of immediate data. */
enum mu_reason mu_target_amend(struct mu_qp *qp, const struct mu_request *request)
{
	struct mu_rx *rx = &qp->rx;

	if (!rx->claimed && mu_op_in(request->opcode, MU_OPS_RECEIVE)) {
		enum mu_reason reason = mu_target_claim(qp);

		if (unlikely(reason))
			return reason;
	}

	rx->request.opcode = request->opcode;
	rx->request.imm = request->imm;
	rx->request.solicited = request->solicited;
	return MU_REASON_NONE;
}

/*
 * Translates all that is left of the remote range, so that one that passes the
 * end of its region fails before the first byte moves.
 */
static __always_inline enum mu_reason
mu_target_translate_remote(struct mu_qp *qp, const struct mu_request *request, u32 offset,
			   u32 access, u32 len)
{
	u32 left = request->length - offset;
	enum mu_key_fault fault;

	if (unlikely(len > left))
		return MU_REASON_BAD_LENGTH;
	/* The key of an empty request is never looked at. */
	if (!left)
		return MU_REASON_NONE;

	fault = mu_bat_translate(&qp->dev->bat, qp->ibqp.pd, access, request->rkey,
				 request->addr + offset, left, qp->rx.segs);
	return mu_key_reason(fault, MU_REASON_RKEY_UNKNOWN);
}

static enum mu_reason mu_target_translate_recv(struct mu_qp *qp, u32 len)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_key_fault fault;

	if (unlikely(len > rx->capacity - rx->offset))
		return MU_REASON_RECV_TOO_SHORT;

	fault = mu_bat_translate_list(&qp->dev->bat, qp->ibqp.pd, IB_ACCESS_LOCAL_WRITE,
				      rx->desc->sge, rx->offset, len, rx->segs);
	return mu_key_reason(fault, MU_REASON_RECV_LKEY_UNKNOWN);
}

/* Places the next @len bytes of a SEND or WRITE. @last: they are all the rest. */
enum mu_reason mu_target_place(struct mu_qp *qp, struct mu_seg *src, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	if (mu_op_in(rx->request.opcode, MU_OPS_SEND))
		reason = mu_target_translate_recv(qp, len);
	else
		reason = mu_target_translate_remote(qp, &rx->request, rx->offset,
						    IB_ACCESS_REMOTE_WRITE, len);
	if (unlikely(reason))
		return reason;

	mu_copy(rx->segs, src, len, last);
	rx->offset += len;
	return MU_REASON_NONE;
}

/* Copies out the next @len bytes of a READ. */
enum mu_reason mu_target_fetch(struct mu_qp *qp, struct mu_seg *dst, u32 len, bool last)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;

	reason = mu_target_translate_remote(qp, &rx->request, rx->offset, IB_ACCESS_REMOTE_READ,
					    len);
	if (unlikely(reason))
		return reason;

	mu_copy(dst, rx->segs, len, last);
	rx->offset += len;
	return MU_REASON_NONE;
}

/*
 * Copies out part of a READ that has finished here, for a response that is sent
 * late or again. It makes every check anew, and leaves an open message alone.
 */
enum mu_reason mu_target_reread(struct mu_qp *qp, const struct mu_request *request, u32 offset,
				struct mu_seg *dst, u32 len)
{
	enum mu_reason reason;

	reason = mu_target_allows(qp, MU_OP_READ) ?:
		 mu_target_translate_remote(qp, request, offset, IB_ACCESS_REMOTE_READ, len);
	if (likely(!reason))
		mu_copy(dst, qp->rx.segs, len, false);
	return reason;
}

enum mu_reason mu_target_atomic(struct mu_qp *qp, u64 *old)
{
	struct mu_rx *rx = &qp->rx;
	enum mu_reason reason;
	atomic64_t *word;

	/* Registration keeps an address's offset in its page, so the word is aligned. */
	if (unlikely(!IS_ALIGNED(rx->request.addr, sizeof(u64))))
		return MU_REASON_ATOMIC_ALIGNMENT;
	reason = mu_target_translate_remote(qp, &rx->request, 0, IB_ACCESS_REMOTE_ATOMIC,
					    sizeof(u64));
	if (unlikely(reason))
		return reason;

	word = mu_seg_address(rx->segs);
	if (rx->request.opcode == MU_OP_CMP_SWAP)
		*old = atomic64_cmpxchg(word, rx->request.compare_add, rx->request.swap);
	else
		*old = atomic64_fetch_add(rx->request.compare_add, word);
	rx->offset = sizeof(u64);
	return MU_REASON_NONE;
}

/* @cqe holds what only the transport knows, such as a datagram's sender. */
enum mu_reason mu_target_finish(struct mu_qp *qp, struct mu_cqe *cqe)
{
	struct mu_rx *rx = &qp->rx;
	const struct mu_request *request = &rx->request;

	rx->active = false;
	mu_count(qp->dev, MU_COUNT_SERVED_REQUESTS, 1);
	mu_count(qp->dev, MU_COUNT_SERVED_BYTES,
		 request->opcode == MU_OP_READ ? request->length : rx->offset);
	if (!rx->claimed)
		return MU_REASON_NONE;

	cqe->byte_len = rx->offset;
	cqe->opcode = request->opcode == MU_OP_WRITE_IMM ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	if (mu_op_in(request->opcode, MU_OPS_IMM)) {
		cqe->imm = request->imm;
		cqe->flags |= MU_CQE_IMM;
	}
	if (request->solicited)
		cqe->flags |= MU_CQE_SOLICITED;
	return mu_qp_complete_recv(qp, cqe, MU_REASON_NONE) ? MU_REASON_NONE :
							      MU_REASON_CQ_OVERRUN;
}

/* All the steps, for a datagram. */
enum mu_reason mu_target_datagram(struct mu_qp *qp, const struct mu_datagram *datagram)
{
	struct mu_seg header = mu_seg_linear(&datagram->header, sizeof(datagram->header));
	struct mu_cqe cqe = { .src_qp = datagram->src_qpn, .flags = MU_CQE_GRH };
	const struct mu_request *request = datagram->request;

	if (unlikely(!mu_target_is_open(qp)))
		return MU_REASON_PEER_STATE;
	if (unlikely(datagram->qkey != qp->attrs.qkey))
		return MU_REASON_QKEY;
	/* A longer one would fail QP 1; the MAD layer would read past a shorter. */
	if (unlikely(qp->ibqp.qp_type == IB_QPT_GSI && request->length != IB_MGMT_MAD_SIZE))
		return MU_REASON_MALFORMED;

	if (mu_gid_is_ipv4(&datagram->to->gid))
		cqe.flags |= MU_CQE_IPV4;
	if (datagram->to->vlan_id != MU_NO_VLAN) {
		cqe.flags |= MU_CQE_VLAN;
		cqe.vlan_id = datagram->to->vlan_id;
	}

	return mu_target_begin(qp, request) ?:
	       mu_target_place(qp, &header, header.len, false) ?:
	       mu_target_place(qp, datagram->payload, request->length, true) ?:
	       mu_target_finish(qp, &cqe);
}

/* Records @reason. If it is one for refusing a request, the QP fails. */
void mu_target_abort(struct mu_qp *qp, enum mu_reason reason)
{
	enum ib_event_type event;
	struct mu_cqe cqe = {};

	mu_qp_fault(qp, reason);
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

	mu_qp_set_state(qp, IB_QPS_ERR);
	/* The owner hears of it once: by a completion if there can be one. */
	if (!qp->rx.claimed || !mu_qp_complete_recv(qp, &cqe, reason))
		mu_qp_raise(qp, event);
	mu_qp_flush_recvs(qp);
	mu_qp_schedule(qp);
}
