// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting with the ibv_wr_*() calls. Each call writes straight into the send queue. The
 * kernel sees a batch only at ibv_wr_complete(), and sees none of it if any call failed.
 */
#include "post.h"

static inline struct mu_qp *ex_to_mu_qp(struct ibv_qp_ex *ibv)
{
	return container_of(ibv, struct mu_qp, verbs.qp_ex);
}

static inline void mu_batch_check(struct mu_batch *batch, int err)
{
	if (unlikely(err)) {
		batch->err = batch->err ?: err;
		batch->desc = NULL;
	}
}

/* Returns the WQE of a new WR, or NULL if the batch has failed. */
static inline struct mu_desc *mu_batch_add(struct ibv_qp_ex *ibv, enum mu_opcode opcode)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	struct mu_batch *batch = &qp->batch;

	if (unlikely(batch->err || batch->unaddressed))
		mu_batch_check(batch, mu_refuse_batch(qp));
	else
		mu_batch_check(batch,
			       mu_desc_begin(qp, ibv->wr_id, opcode, ibv->wr_flags, &batch->desc));

	batch->unaddressed = ibv->qp_base.qp_type == IBV_QPT_UD;
	if (unlikely(ibv->qp_base.qp_type == IBV_QPT_XRC_SEND) && batch->desc)
		batch->desc->rdma.srqn = 0;
	qp->sq.head++;
	return batch->desc;
}

/* Returns the WQE that an ibv_wr_set_*() call applies to, or NULL if the batch has failed. */
static inline struct mu_desc *mu_batch_latest(struct mu_qp *qp)
{
	mu_batch_check(&qp->batch, qp->batch.desc ? 0 : mu_refuse_batch(qp));
	return qp->batch.desc;
}

static inline struct mu_desc *mu_batch_add_rdma(struct ibv_qp_ex *ibv, enum mu_opcode opcode,
						uint32_t rkey, uint64_t remote_addr)
{
	struct mu_desc *desc = mu_batch_add(ibv, opcode);

	if (desc) {
		desc->rdma.remote_addr = remote_addr;
		desc->rdma.rkey = rkey;
	}
	return desc;
}

static void mu_wr_send(struct ibv_qp_ex *ibv)
{
	mu_batch_add(ibv, MU_OP_SEND);
}

static void mu_wr_send_imm(struct ibv_qp_ex *ibv, __be32 imm)
{
	struct mu_desc *desc = mu_batch_add(ibv, MU_OP_SEND_IMM);

	if (desc)
		desc->imm = imm;
}

static void mu_batch_add_invalidation(struct ibv_qp_ex *ibv, enum mu_opcode opcode, uint32_t key)
{
	struct mu_desc *desc = mu_batch_add(ibv, opcode);

	if (desc)
		desc->invalidate_key = key;
}

static void mu_wr_send_inv(struct ibv_qp_ex *ibv, uint32_t key)
{
	mu_batch_add_invalidation(ibv, MU_OP_SEND_INV, key);
}

static void mu_wr_local_inv(struct ibv_qp_ex *ibv, uint32_t key)
{
	mu_batch_add_invalidation(ibv, MU_OP_LOCAL_INV, key);
}

static void mu_wr_rdma_read(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr)
{
	mu_batch_add_rdma(ibv, MU_OP_READ, rkey, remote_addr);
}

static void mu_wr_rdma_write(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr)
{
	mu_batch_add_rdma(ibv, MU_OP_WRITE, rkey, remote_addr);
}

static void mu_wr_rdma_write_imm(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr,
				 __be32 imm)
{
	struct mu_desc *desc = mu_batch_add_rdma(ibv, MU_OP_WRITE_IMM, rkey, remote_addr);

	if (desc)
		desc->imm = imm;
}

static void mu_wr_atomic_cmp_swp(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr,
				 uint64_t compare, uint64_t swap)
{
	struct mu_desc *desc = mu_batch_add_rdma(ibv, MU_OP_CMP_SWAP, rkey, remote_addr);

	if (desc) {
		desc->rdma.compare_add = compare;
		desc->rdma.swap = swap;
	}
}

static void mu_wr_atomic_fetch_add(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr,
				   uint64_t add)
{
	struct mu_desc *desc = mu_batch_add_rdma(ibv, MU_OP_FETCH_ADD, rkey, remote_addr);

	if (desc)
		desc->rdma.compare_add = add;
}

#if MU_RDMA_CORE >= 44
static void mu_wr_atomic_write(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr,
			       const void *word)
{
	struct mu_desc *desc = mu_batch_add_rdma(ibv, MU_OP_ATOMIC_WRITE, rkey, remote_addr);

	/* Every slot has room for this, whatever max_inline_data is. */
	if (desc) {
		desc->flags |= MU_DESC_INLINE;
		desc->inline_length = sizeof(uint64_t);
		memcpy(desc->sge, word, sizeof(uint64_t));
	}
}
#endif

#if MU_RDMA_CORE >= 45
static void mu_wr_flush(struct ibv_qp_ex *ibv, uint32_t rkey, uint64_t remote_addr, size_t length,
			uint8_t type, uint8_t level)
{
	struct mu_desc *desc = mu_batch_add_rdma(ibv, MU_OP_FLUSH, rkey, remote_addr);
	struct mu_qp *qp = ex_to_mu_qp(ibv);

	if (!desc)
		return;
	desc->rdma.compare_add = length;
	desc->flush = (struct mu_flush){ type, level };
	if (!type || type > (IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT) || level > IBV_FLUSH_MR)
		mu_batch_check(&qp->batch, mu_refuse_desc(qp, desc, MU_BAD_FLUSH, 0));
}
#endif

static void mu_wr_bind_mw(struct ibv_qp_ex *ibv, struct ibv_mw *mw, uint32_t rkey,
			  const struct ibv_mw_bind_info *info)
{
	struct mu_desc *desc = mu_batch_add(ibv, MU_OP_BIND_MW);

	if (desc)
		mu_batch_check(&ex_to_mu_qp(ibv)->batch,
			       mu_desc_set_bind(ex_to_mu_qp(ibv), desc, mw, IBV_MW_TYPE_2, rkey, info));
}

static void mu_wr_set_ud_addr(struct ibv_qp_ex *ibv, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	struct mu_desc *desc = mu_batch_latest(qp);

	if (!desc)
		return;
	mu_batch_check(&qp->batch, ibv->qp_base.qp_type == IBV_QPT_UD ?
		       mu_desc_set_address(qp, desc, ah, qpn, qkey) : mu_refuse_batch(qp));
	qp->batch.unaddressed = false;
}

static void mu_wr_set_xrc_srqn(struct ibv_qp_ex *ibv, uint32_t srqn)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	struct mu_desc *desc = mu_batch_latest(qp);

	if (desc && ibv->qp_base.qp_type == IBV_QPT_XRC_SEND)
		desc->rdma.srqn = srqn;
	else
		mu_batch_check(&qp->batch, mu_refuse_batch(qp));
}

static inline void mu_wr_set_sge_list(struct ibv_qp_ex *ibv, size_t count,
				      const struct ibv_sge *list)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	struct mu_desc *desc = mu_batch_latest(qp);

	if (!desc)
		return;
	desc->flags &= ~MU_DESC_INLINE;
	mu_batch_check(&qp->batch, mu_desc_set_list(qp, desc, list, count));
}

static void mu_wr_set_sge(struct ibv_qp_ex *ibv, uint32_t lkey, uint64_t addr, uint32_t length)
{
	mu_wr_set_sge_list(ibv, 1, &(struct ibv_sge){ addr, length, lkey });
}

static inline void mu_wr_set_inline_data_list(struct ibv_qp_ex *ibv, size_t count,
					      const struct ibv_data_buf *list)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	struct mu_desc *desc = mu_batch_latest(qp);
	int err;

	if (!desc)
		return;
	err = mu_desc_begin_inline(qp, desc);
	for (size_t i = 0; !err && i < count; i++)
		err = mu_desc_add_inline(qp, desc, list[i].addr, list[i].length);
	mu_batch_check(&qp->batch, err);
}

static void mu_wr_set_inline_data(struct ibv_qp_ex *ibv, void *addr, size_t length)
{
	mu_wr_set_inline_data_list(ibv, 1, &(struct ibv_data_buf){ addr, length });
}

static inline void mu_wr_start_unlocked(struct ibv_qp_ex *ibv)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);

	qp->batch = (struct mu_batch){ .first = qp->sq.head };
	if (mu_inherited(qp->creator))
		qp->batch.err = mu_refuse_inherited(ibv->qp_base.context);
}

static void mu_wr_start(struct ibv_qp_ex *ibv)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);

	/* In a child of fork(), the lock may be held by a thread that no longer exists. */
	if (!mu_inherited(qp->creator))
		mu_lock(&qp->sq.lock);
	mu_wr_start_unlocked(ibv);
}

static inline void mu_wr_abort_unlocked(struct ibv_qp_ex *ibv)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);

	qp->sq.head = qp->batch.first;
}

static void mu_wr_abort(struct ibv_qp_ex *ibv)
{
	mu_wr_abort_unlocked(ibv);
	mu_unlock(&ex_to_mu_qp(ibv)->sq.lock);
}

static inline int mu_batch_complete(struct ibv_qp_ex *ibv, bool locked)
{
	struct mu_qp *qp = ex_to_mu_qp(ibv);
	int err = qp->batch.err ?: qp->batch.unaddressed ? mu_refuse_batch(qp) : 0;
	uint32_t doorbell = 0;

	if (unlikely(err))
		mu_wr_abort_unlocked(ibv);
	else
		doorbell = mu_sends_submit(qp, qp->batch.first);
	if (locked)
		mu_unlock(&qp->sq.lock);
	return doorbell ? mu_queue_doorbell(qp, &qp->sq, doorbell) : err;
}

static int mu_wr_complete(struct ibv_qp_ex *ibv)
{
	return mu_batch_complete(ibv, true);
}

static int mu_wr_complete_unlocked(struct ibv_qp_ex *ibv)
{
	return mu_batch_complete(ibv, false);
}

/* Sets the entry points of ibv_qp_ex. A single-threaded QP gets ones that take no lock. */
void mu_batch_extend(struct mu_qp *qp)
{
	struct ibv_qp_ex *ibv = &qp->verbs.qp_ex;
	bool single_thread = qp->sq.lock.single_thread;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	ibv->wr_start = single_thread ? mu_wr_start_unlocked : mu_wr_start;
	ibv->wr_complete = single_thread ? mu_wr_complete_unlocked : mu_wr_complete;
	ibv->wr_abort = single_thread ? mu_wr_abort_unlocked : mu_wr_abort;

	ibv->wr_send = mu_wr_send;
	ibv->wr_send_imm = mu_wr_send_imm;
	ibv->wr_send_inv = mu_wr_send_inv;
	ibv->wr_local_inv = mu_wr_local_inv;
	ibv->wr_rdma_read = mu_wr_rdma_read;
	ibv->wr_rdma_write = mu_wr_rdma_write;
	ibv->wr_rdma_write_imm = mu_wr_rdma_write_imm;
	ibv->wr_atomic_cmp_swp = mu_wr_atomic_cmp_swp;
	ibv->wr_atomic_fetch_add = mu_wr_atomic_fetch_add;
#if MU_RDMA_CORE >= 44
	ibv->wr_atomic_write = mu_wr_atomic_write;
#endif
#if MU_RDMA_CORE >= 45
	ibv->wr_flush = mu_wr_flush;
#endif
	ibv->wr_bind_mw = mu_wr_bind_mw;
	ibv->wr_set_xrc_srqn = mu_wr_set_xrc_srqn;

	ibv->wr_set_ud_addr = mu_wr_set_ud_addr;
	ibv->wr_set_sge = mu_wr_set_sge;
	ibv->wr_set_sge_list = mu_wr_set_sge_list;
	ibv->wr_set_inline_data = mu_wr_set_inline_data;
	ibv->wr_set_inline_data_list = mu_wr_set_inline_data_list;
}
