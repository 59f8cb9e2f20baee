// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/nospec.h>

#include "engine/inject.h"
#include "engine/opcode.h"

#define MU_DESC_FLAGS	(MU_DESC_FENCE | MU_DESC_SIGNALED | MU_DESC_SOLICITED | MU_DESC_INLINE)

/* Every slot has room for this much, which is all that most descriptors use. */
#define MU_DESC_HEAD	(sizeof(struct mu_desc) + sizeof(struct mu_sge))

static_assert(MU_DESC_HEAD == 64);

/* Reads each byte of the descriptor once, into memory of our own. */
static enum mu_reason mu_inject_snapshot(struct mu_qp *qp)
{
	const void *slot = mu_fifo_slot(&qp->tx.fifo, qp->tx.fifo.consumer);
	struct mu_desc *desc = qp->tx.desc;
	size_t size = sizeof(*desc);

	__builtin_memcpy(desc, slot, MU_DESC_HEAD);
	/* The compiler must not go back to the slot for what it has copied. */
	barrier();

	if (unlikely(desc->flags & ~MU_DESC_FLAGS || desc->reserved0 || desc->reserved1 ||
		     desc->reserved2))
		return MU_REASON_BAD_DESCRIPTOR;

	if (desc->flags & MU_DESC_INLINE) {
		if (unlikely(desc->inline_length > qp->cap.max_inline_data))
			return MU_REASON_BAD_DESCRIPTOR;
		size += desc->inline_length;
	} else {
		if (unlikely(desc->num_sge > qp->cap.max_send_sge))
			return MU_REASON_BAD_DESCRIPTOR;
		size += desc->num_sge * sizeof(struct mu_sge);
	}

	if (size > MU_DESC_HEAD) {
		memcpy((void *)desc + MU_DESC_HEAD, slot + MU_DESC_HEAD, size - MU_DESC_HEAD);
		barrier();
	}
	return MU_REASON_NONE;
}

static u64 mu_desc_length(const struct mu_desc *desc)
{
	u64 length = 0;
	int i;

	if (desc->flags & MU_DESC_INLINE)
		return desc->inline_length;
	for (i = 0; i < desc->num_sge; i++)
		length += desc->sge[i].length;
	return length;
}

static enum mu_reason mu_inject_check(const struct mu_qp *qp, u64 length)
{
	const struct mu_desc *desc = qp->tx.desc;

	if (mu_qp_is_datagram(qp)) {
		if (unlikely(!mu_op_in(desc->opcode, MU_OPS_SEND)))
			return MU_REASON_BAD_OPCODE;
		if (unlikely(length > ib_mtu_enum_to_int(READ_ONCE(qp->dev->active_mtu))))
			return MU_REASON_TOO_LONG;
		return MU_REASON_NONE;
	}

	if (unlikely(length > MU_MAX_MSG_SIZE))
		return MU_REASON_TOO_LONG;
	if (!mu_op_in(desc->opcode, MU_OPS_FETCH))
		return MU_REASON_NONE;

	if (unlikely(desc->flags & MU_DESC_INLINE))
		return MU_REASON_BAD_DESCRIPTOR;
	if (unlikely(!qp->attrs.max_rd_atomic))
		return MU_REASON_NO_READ_DEPTH;
	if (unlikely(mu_op_in(desc->opcode, MU_OPS_ATOMIC) && length != sizeof(u64)))
		return MU_REASON_ATOMIC_LENGTH;
	return MU_REASON_NONE;
}

static enum mu_reason mu_inject_begin(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	const struct mu_desc *desc = tx->desc;
	enum mu_reason reason;
	u64 length;

	reason = mu_inject_snapshot(qp);
	if (unlikely(reason))
		return reason;
	if (unlikely(desc->opcode > MU_OP_LAST))
		return MU_REASON_BAD_OPCODE;

	length = mu_desc_length(desc);
	tx->request = (struct mu_request){
		.addr = desc->rdma.remote_addr,
		.compare_add = desc->rdma.compare_add,
		.swap = desc->rdma.swap,
		.rkey = desc->rdma.rkey,
		.length = length,
		.imm = desc->imm,
		.opcode = array_index_nospec(desc->opcode, MU_OP_LAST + 1),
		.solicited = desc->flags & MU_DESC_SOLICITED,
	};
	tx->offset = 0;
	tx->active = true;
	return mu_inject_check(qp, length);
}

/* All that is left, so a bad key late in the list fails before a byte moves. */
static enum mu_reason mu_inject_translate(struct mu_qp *qp)
{
	struct mu_tx *tx = &qp->tx;
	u32 access = mu_op_in(tx->request.opcode, MU_OPS_FETCH) ? IB_ACCESS_LOCAL_WRITE : 0;
	enum mu_key_fault fault;

	if (tx->desc->flags & MU_DESC_INLINE) {
		/* It is shorter than a chunk, so none of it has moved yet. */
		tx->segs[0] = mu_seg_linear(tx->desc->sge, tx->request.length);
		return MU_REASON_NONE;
	}

	fault = mu_bat_translate_list(&qp->dev->bat, qp->ibqp.pd, access, tx->desc->sge,
				      tx->offset, tx->request.length - tx->offset, tx->segs);
	return mu_key_reason(fault, MU_REASON_LKEY_UNKNOWN);
}

/*
 * Makes the oldest descriptor, which must be there, the operation in hand if it
 * is not yet, and translates what is left of it into tx.segs.
 */
enum mu_reason mu_inject(struct mu_qp *qp)
{
	enum mu_reason reason = MU_REASON_NONE;

	lockdep_assert_held(&qp->tx.lock);

	if (!qp->tx.active)
		reason = mu_inject_begin(qp);
	return reason ?: mu_inject_translate(qp);
}
