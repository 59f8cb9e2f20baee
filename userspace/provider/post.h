/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Writing and submitting requests, for both ways of posting. */
#ifndef MU_POST_H
#define MU_POST_H

#include "mailbox.h"

#define MU_SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

#define MU_OPS_FETCH	(1U << MU_OP_READ | 1U << MU_OP_CMP_SWAP | 1U << MU_OP_FETCH_ADD)
#define MU_OPS_KEY	(1U << MU_OP_LOCAL_INV | 1U << MU_OP_BIND_MW)

_Static_assert((int)MU_OP_WRITE == IBV_WR_RDMA_WRITE && (int)MU_OP_SEND == IBV_WR_SEND &&
	       (int)MU_OP_READ == IBV_WR_RDMA_READ &&
	       (int)MU_OP_SEND_INV == IBV_WR_SEND_WITH_INV, "opcodes pass unchanged");
_Static_assert((int)MU_DESC_SIGNALED == IBV_SEND_SIGNALED &&
	       (int)MU_DESC_INLINE == IBV_SEND_INLINE, "flags pass unchanged");

static inline void mu_sges_fill(struct mu_sge *to, const struct ibv_sge *from, int count)
{
	for (; count; count--, from++)
		*to++ = (struct mu_sge){ from->addr, from->length, from->lkey };
}

/* Takes the next slot for a request. Returns 0 or an errno. */
static inline int mu_desc_begin(struct mu_qp *qp, uint64_t wr_id, uint32_t opcode,
				unsigned int flags, struct mu_desc **desc)
{
	if (unlikely(opcode > MU_OP_ATOMIC_WRITE || !(qp->opcodes & 1U << opcode) ||
		     flags & ~MU_SEND_FLAGS || mu_queue_state(&qp->sq) < IBV_QPS_RTS))
		return EINVAL;

	*desc = mu_queue_slot(&qp->sq, wr_id);
	if (unlikely(!*desc))
		return ENOMEM;

	(*desc)->opcode = opcode;
	(*desc)->flags = flags & ~IBV_SEND_INLINE;
	(*desc)->num_sge = 0;
	return 0;
}

static inline int mu_desc_set_list(const struct mu_qp *qp, struct mu_desc *desc,
				   const struct ibv_sge *list, size_t count)
{
	if (unlikely(count > qp->sq.max_sge))
		return EINVAL;

	desc->num_sge = count;
	mu_sges_fill(desc->sge, list, (int)count);
	return 0;
}

static inline int mu_desc_begin_inline(struct mu_desc *desc)
{
	desc->flags |= MU_DESC_INLINE;
	desc->inline_length = 0;
	return unlikely(1U << desc->opcode & MU_OPS_FETCH) ? EINVAL : 0;
}

static inline int mu_desc_add_inline(const struct mu_qp *qp, struct mu_desc *desc,
				     const void *data, size_t length)
{
	if (unlikely(length > qp->max_inline - desc->inline_length))
		return EINVAL;

	mu_copy((char *)desc->sge + desc->inline_length, data, length);
	desc->inline_length += length;
	return 0;
}

static inline int mu_desc_set_address(const struct mu_qp *qp, struct mu_desc *desc,
				      struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	const struct ibv_qp *ibv = &qp->verbs.qp;

	if (unlikely(!ah || ah->context != ibv->context ||
		     to_mu_ah(ah)->pd_handle != ibv->pd->handle))
		return EINVAL;

	desc->ud.av = to_mu_ah(ah)->av;
	desc->ud.remote_qpn = qpn;
	desc->ud.remote_qkey = qkey;
	return 0;
}

/* Only the low byte of @rkey is the program's to choose. */
static inline int mu_desc_set_bind(struct mu_desc *desc, const struct ibv_mw *mw,
				   enum ibv_mw_type type, uint32_t rkey,
				   const struct ibv_mw_bind_info *info)
{
	if (unlikely(!mw || mw->type != type || (info->length && !info->mr)))
		return EINVAL;

	desc->bind.addr = info->addr;
	desc->bind.length = info->length;
	desc->bind.region_key = info->mr ? info->mr->lkey : 0;
	desc->bind.key = (mw->rkey & ~0xffU) | (rkey & 0xff);
	desc->bind.access = info->mw_access_flags;
	return 0;
}

/* Hands over the sends from @first on, under the lock. Returns whether to ring. */
static inline bool mu_sends_submit(struct mu_qp *qp, uint32_t first)
{
	const struct mu_desc *desc = mu_queue_at(&qp->sq, first);

	if (unlikely(qp->sq.head == first))
		return false;
	if (mu_opcode_is_letter(desc->opcode) && __atomic_load_n(&qp->run_needed, __ATOMIC_RELAXED))
		return !mu_outbox_submit(qp, first);

	qp->run = 0;
	mu_queue_publish(&qp->sq);
	return true;
}

#endif /* MU_POST_H */
