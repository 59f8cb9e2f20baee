// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Copies a send WQE out of shared memory, checks the copy, and translates its lkeys. */
#include <linux/nospec.h>

#include "engine/inject.h"
#include "engine/pager.h"

#define MU_DESC_FLAGS	(MU_DESC_FENCE | MU_DESC_SIGNALED | MU_DESC_SOLICITED | MU_DESC_INLINE | \
			 MU_DESC_CONTINUES | MU_DESC_PARTIAL)

/* Every slot is at least this large, and most WQEs are no larger. */
#define MU_DESC_HEAD	(sizeof(struct mu_desc) + sizeof(struct mu_sge))

static_assert(MU_DESC_HEAD == 64);

/* Copies the WQE to private memory. The process can change the slot, so each byte is read once. */
static __always_inline enum mu_reason
mu_inject_snapshot(struct mu_qp *qp, struct mu_desc *desc, u32 index)
{
	const void *slot = mu_fifo_slot(&qp->tx.fifo, index);
	size_t size = sizeof(*desc);

	__builtin_memcpy(desc, slot, MU_DESC_HEAD);
	/* Keep the compiler from reading the slot again in place of the copy. */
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

static enum mu_reason mu_inject_check_flush(struct mu_request *request)
{
	if (!mu_flush_is_valid(request->flush))
		return MU_REASON_BAD_DESCRIPTOR;
	if (request->flush.level == MU_FLUSH_WHOLE_MR)
		request->flush_length = 0;
	return request->flush_length > MU_MAX_MSG_SIZE ? MU_REASON_TOO_LONG : MU_REASON_NONE;
}

static __always_inline enum mu_reason
mu_inject_check(const struct mu_qp *qp, struct mu_op *op, u64 length)
{
	const struct mu_desc *desc = op->desc;
	bool atomic_write = desc->opcode == MU_OP_ATOMIC_WRITE;

	if (unlikely(length > mu_qp_max_length(qp)))
		return MU_REASON_TOO_LONG;
	if (!mu_op_in(desc->opcode, MU_OPS_RD_ATOMIC))
		return MU_REASON_NONE;

	/* An atomic write carries its value inline. READs and other atomics need a buffer. */
	if (unlikely(atomic_write != !!(desc->flags & MU_DESC_INLINE)))
		return MU_REASON_BAD_DESCRIPTOR;
	if (unlikely(!qp->attrs.max_rd_atomic))
		return MU_REASON_NO_READ_DEPTH;
	if (unlikely(mu_op_in(desc->opcode, MU_OPS_ATOMIC) && length != sizeof(u64)))
		return MU_REASON_ATOMIC_LENGTH;

	if (unlikely(desc->opcode == MU_OP_FLUSH))
		return mu_inject_check_flush(&op->request);
	if (unlikely(atomic_write))
		memcpy(&op->request.swap, desc->sge, sizeof(u64));
	return MU_REASON_NONE;
}

static __always_inline enum mu_reason __mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index)
{
	struct mu_desc *desc = op->desc;
	enum mu_reason reason;
	u64 length;

	lockdep_assert_held(&qp->tx.lock);

	reason = mu_inject_snapshot(qp, desc, index);
	if (unlikely(reason))
		return reason;
	if (unlikely(desc->opcode > MU_OP_LAST || !mu_op_in(desc->opcode, qp->opcodes)))
		return MU_REASON_BAD_OPCODE;

	length = unlikely(mu_op_in(desc->opcode, MU_OPS_KEY | BIT(MU_OP_FLUSH))) ? 0 :
		 mu_desc_length(desc);
	op->request = (struct mu_request){
		.addr = desc->rdma.remote_addr,
		.compare_add = desc->rdma.compare_add,
		.swap = desc->rdma.swap,
		.rkey = desc->rdma.rkey,
		.length = length,
		.srqn = desc->rdma.srqn & MU_QPN_MASK,
		.imm = desc->imm,
		.opcode = array_index_nospec(desc->opcode, MU_OP_LAST + 1),
		.solicited = desc->flags & (mu_op_in(desc->opcode, MU_OPS_RECEIVE) ?
					    MU_DESC_SOLICITED : MU_DESC_PARTIAL),
	};
	op->offset = 0;
	return mu_inject_check(qp, op, length);
}

static __always_inline enum mu_reason
mu_inject_page_in(struct mu_qp *qp, const struct mu_op *op, u32 end, u32 used)
{
	return mu_page_in(qp, &qp->tx.pager, qp->tx.segs, (struct mu_page_need){
		.len = min_t(u32, used, MU_PAGER_BYTES),
		.ahead = op->desc->num_sge == 1 ? op->request.length - end : 0,
		.write = mu_local_access(op->request.opcode),
		.unmapped = MU_REASON_LKEY_UNMAPPED,
	});
}

static __always_inline enum mu_reason
__mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len, u32 used)
{
	u32 access = mu_local_access(op->request.opcode);
	enum mu_key_err err;

	if (op->desc->flags & MU_DESC_INLINE) {
		qp->tx.segs[0] = mu_seg_linear((void *)op->desc->sge + offset, len);
		return MU_REASON_NONE;
	}

	err = mu_bat_translate_sgl(&qp->dev->bat, qp->ibqp.pd, access, op->desc->sge, offset,
				   len, qp->tx.segs);
	if (likely(!err))
		return MU_REASON_NONE;
	return err == MU_KEY_ON_DEMAND ? mu_inject_page_in(qp, op, offset + len, used) :
					 mu_key_reason(err, MU_REASON_LKEY_UNKNOWN);
}

/* Fills in @op from the WQE at @index, which must have been posted. */
enum mu_reason mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index)
{
	return __mu_inject(qp, op, index);
}

/*
 * Translates @len bytes of @op's SGL or inline data, from @offset, into tx.segs. Only the first
 * @used of them, up to MU_PAGER_BYTES, must be present, and only those may be copied.
 */
enum mu_reason mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len,
				   u32 used)
{
	return __mu_inject_translate(qp, op, offset, len, used);
}

/* Injects the oldest WQE into tx.op, unless it is there already, and translates it. */
enum mu_reason mu_inject_oldest(struct mu_qp *qp)
{
	struct mu_op *op = &qp->tx.op;
	u32 left;

	if (!qp->tx.active) {
		enum mu_reason reason = __mu_inject(qp, op, qp->tx.fifo.consumer);

		if (unlikely(reason))
			return reason;
		qp->tx.active = true;
	}
	/* Translate all that is left, so that any bad lkey fails before a byte moves. */
	left = op->request.length - op->offset;
	return __mu_inject_translate(qp, op, op->offset, left, left);
}
