/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Builds and submits send WQEs, for ibv_post_send(), ibv_wr_*() and raw injection alike. */
#ifndef MU_POST_H
#define MU_POST_H

#include "mailbox.h"
#include "monitor/hooks.h"
#include "refuse_post.h"

/* Opcodes whose SGEs are written to, and opcodes that act on a key and carry no data. */
#define MU_OPS_NO_INLINE	(1U << MU_OP_READ | 1U << MU_OP_CMP_SWAP | 1U << MU_OP_FETCH_ADD)
#define MU_OPS_KEY	(1U << MU_OP_LOCAL_INV | 1U << MU_OP_BIND_MW)

/* struct ibv_send_wr cannot describe the opcodes after this one. */
#define MU_OP_LAST_OF_WR MU_OP_SEND_INV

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

static inline bool mu_qp_can_send(const struct mu_qp *qp, uint32_t opcode, unsigned int flags)
{
	return opcode <= MU_OP_ATOMIC_WRITE && qp->opcodes & 1U << opcode &&
	       !(flags & ~MU_SEND_FLAGS);
}

static inline void mu_desc_init(struct mu_desc *desc, uint32_t opcode, unsigned int flags)
{
	desc->opcode = opcode;
	desc->flags = flags & ~IBV_SEND_INLINE;
	desc->num_sge = 0;
}

/* Takes the next slot for a WR. Returns 0 or an errno. */
static inline int mu_desc_begin(struct mu_qp *qp, uint64_t wr_id, uint32_t opcode,
				unsigned int flags, struct mu_desc **desc)
{
	if (unlikely(!mu_qp_can_send(qp, opcode, flags) || mu_queue_state(&qp->sq) < IBV_QPS_RTS)) {
		mu_refuse_send(qp, wr_id, opcode, flags);
		return EINVAL;
	}

	*desc = mu_queue_slot(&qp->sq, wr_id);
	if (unlikely(!*desc)) {
		mu_refuse_full(qp, wr_id);
		return ENOMEM;
	}

	mu_desc_init(*desc, opcode, flags);
	return 0;
}

static inline int mu_desc_set_list(const struct mu_qp *qp, struct mu_desc *desc,
				   const struct ibv_sge *list, size_t count)
{
	if (unlikely(count > qp->sq.max_sge))
		return mu_refuse_desc(qp, desc, MU_TOO_MANY_SGES, count);

	desc->num_sge = count;
	mu_sges_fill(desc->sge, list, (int)count);
	return 0;
}

static inline int mu_desc_begin_inline(const struct mu_qp *qp, struct mu_desc *desc)
{
	desc->flags |= MU_DESC_INLINE;
	desc->inline_length = 0;
	if (unlikely(1U << desc->opcode & MU_OPS_NO_INLINE))
		return mu_refuse_desc(qp, desc, MU_CANNOT_BE_INLINE, 0);
	return 0;
}

static inline int mu_desc_add_inline(const struct mu_qp *qp, struct mu_desc *desc,
				     const void *data, size_t length)
{
	if (unlikely(length > qp->max_inline - desc->inline_length))
		return mu_refuse_desc(qp, desc, MU_TOO_MUCH_INLINE, desc->inline_length + length);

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
		return mu_refuse_desc(qp, desc, MU_BAD_AH, 0);

	desc->ud.av = to_mu_ah(ah)->av;
	desc->ud.remote_qpn = qpn;
	desc->ud.remote_qkey = qkey;
	return 0;
}

/* The program chooses only the low byte of @rkey. */
static inline int mu_desc_set_bind(const struct mu_qp *qp, struct mu_desc *desc,
				   const struct ibv_mw *mw, enum ibv_mw_type type, uint32_t rkey,
				   const struct ibv_mw_bind_info *info)
{
	if (unlikely(!mw || mw->type != type || (info->length && !info->mr)))
		return mu_refuse_desc(qp, desc, MU_BAD_MW, 0);

	desc->bind.addr = info->addr;
	desc->bind.length = info->length;
	desc->bind.region_key = info->mr ? info->mr->lkey : 0;
	desc->bind.key = (mw->rkey & ~0xffU) | (rkey & 0xff);
	desc->bind.access = info->mw_access_flags;
	return 0;
}

static inline int mu_desc_fill_inline(const struct mu_qp *qp, struct mu_desc *desc,
				      const struct ibv_send_wr *wr)
{
	int err = unlikely((uint32_t)wr->num_sge > qp->sq.max_sge) ?
		  mu_refuse_desc(qp, desc, MU_TOO_MANY_SGES, wr->num_sge) :
		  mu_desc_begin_inline(qp, desc);

	for (int i = 0; !err && i < wr->num_sge; i++)
		err = mu_desc_add_inline(qp, desc, (void *)(uintptr_t)wr->sg_list[i].addr,
					 wr->sg_list[i].length);
	return err;
}

static inline int mu_desc_fill_target(const struct mu_qp *qp, struct mu_desc *desc,
				      const struct ibv_send_wr *wr)
{
	if (qp->verbs.qp.qp_type == IBV_QPT_UD)
		return mu_desc_set_address(qp, desc, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
	if (unlikely(qp->verbs.qp.qp_type == IBV_QPT_XRC_SEND))
		desc->rdma.srqn = wr->qp_type.xrc.remote_srqn;
	if (unlikely(wr->opcode == IBV_WR_BIND_MW))
		return mu_desc_set_bind(qp, desc, wr->bind_mw.mw, IBV_MW_TYPE_2, wr->bind_mw.rkey,
					&wr->bind_mw.bind_info);

	if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		desc->rdma.remote_addr = wr->wr.atomic.remote_addr;
		desc->rdma.compare_add = wr->wr.atomic.compare_add;
		desc->rdma.swap = wr->wr.atomic.swap;
		desc->rdma.rkey = wr->wr.atomic.rkey;
	} else {
		desc->rdma.remote_addr = wr->wr.rdma.remote_addr;
		desc->rdma.rkey = wr->wr.rdma.rkey;
	}
	return 0;
}

/* Fills in the rest of a WQE from @wr, after mu_desc_init(). Returns 0 or an errno. */
static inline __attribute__((always_inline)) int
mu_desc_fill(const struct mu_qp *qp, struct mu_desc *desc, const struct ibv_send_wr *wr)
{
	int err;

	/* This also copies the key to invalidate, which shares a union with it on both sides. */
	desc->imm = wr->imm_data;
	err = mu_desc_fill_target(qp, desc, wr);
	if (unlikely(err || 1U << wr->opcode & MU_OPS_KEY))
		return err;

	if (wr->send_flags & IBV_SEND_INLINE)
		return mu_desc_fill_inline(qp, desc, wr);
	return mu_desc_set_list(qp, desc, wr->sg_list, (uint32_t)wr->num_sge);
}

/* Publishes the WQEs from @first on, under sq.lock. Returns the doorbell to ring, or 0. */
static inline uint32_t mu_sends_submit(struct mu_qp *qp, uint32_t first)
{
	const struct mu_desc *desc = mu_queue_at(&qp->sq, first);

	if (unlikely(qp->sq.head == first))
		return 0;
	if (unlikely(qp->sq.followed) && mu_monitor_sends(qp, first))
		return 0;
	if (mu_opcode_fits_mailbox(desc->opcode) ?
	    __atomic_load_n(&qp->mbox.run_needed, __ATOMIC_RELAXED) :
	    mu_end_word(&qp->sq.ctrl->outbox) & MU_MAILBOX_OPEN)
		return mu_outbox_submit(qp, first);

	qp->mbox.run = 0;
	mu_queue_publish(&qp->sq);
	return MU_DOORBELL_SEND;
}

/* Publishes the WQEs from @first on, drops sq.lock and rings if needed. Returns 0 or an errno. */
static inline int mu_sq_submit(struct mu_qp *qp, uint32_t first)
{
	uint32_t doorbell = mu_sends_submit(qp, first);

	mu_unlock(&qp->sq.lock);
	return doorbell ? mu_queue_doorbell(qp, &qp->sq, doorbell) : 0;
}

#endif /* MU_POST_H */
