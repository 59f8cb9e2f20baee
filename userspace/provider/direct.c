// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The provider's side of the interface to libmudv: see direct.h. */
#include "direct.h"
#include "post.h"

static int mu_direct_doorbell(struct ibv_context *context)
{
	return to_mu_context(context)->doorbell;
}

static bool mu_direct_inherited_mr(struct ibv_mr *mr)
{
	return mu_inherited(to_mu_mr(mr)->creator);
}

static bool mu_direct_inherited_qp(struct ibv_qp *qp)
{
	return mu_inherited(to_mu_qp(qp)->creator);
}

static struct mu_direct_queue mu_direct_send_queue(struct ibv_qp *ibv)
{
	const struct mu_queue *sq = &to_mu_qp(ibv)->sq;

	return (struct mu_direct_queue){ sq->slots, sq->wr_ids, &sq->tail, sq->depth, sq->stride };
}

static int mu_direct_prepare(struct ibv_qp *ibv, const struct ibv_send_wr *wr, struct mu_desc *desc)
{
	const struct mu_qp *qp = to_mu_qp(ibv);

	if ((uint32_t)wr->opcode > MU_OP_LAST_OF_WR ||
	    !mu_qp_can_send(qp, wr->opcode, wr->send_flags) || 1U << wr->opcode & MU_OPS_KEY ||
	    wr->num_sge != 1 ||
	    (wr->send_flags & IBV_SEND_INLINE && wr->sg_list->length > sizeof(struct mu_sge)))
		return EINVAL;

	mu_desc_init(desc, wr->opcode, wr->send_flags);
	return mu_desc_fill(qp, desc, wr);
}

static int mu_direct_begin(struct ibv_qp *ibv, uint32_t *head)
{
	struct mu_queue *sq = &to_mu_qp(ibv)->sq;

	if (mu_direct_inherited_qp(ibv))
		return EPERM;
	if (unlikely(mu_queue_state(sq) < IBV_QPS_RTS))
		return EINVAL;

	mu_lock(&sq->lock);
	*head = sq->head;
	return 0;
}

static int mu_direct_end(struct ibv_qp *ibv, uint32_t head)
{
	struct mu_qp *qp = to_mu_qp(ibv);
	uint32_t first = qp->sq.head;

	qp->sq.head = head;
	return mu_sq_submit(qp, first);
}

const struct mu_direct mu_direct_2 = {
	.doorbell = mu_direct_doorbell,
	.inherited_mr = mu_direct_inherited_mr,
	.inherited_qp = mu_direct_inherited_qp,
	.send_queue = mu_direct_send_queue,
	.prepare = mu_direct_prepare,
	.begin = mu_direct_begin,
	.end = mu_direct_end,
};
