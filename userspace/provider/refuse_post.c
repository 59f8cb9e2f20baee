// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Says why a post is refused, and what to do about it. */
#include "queue.h"
#include "refuse_post.h"
#include "say.h"

#define MU_REFUSE(qp, wr_id, format, ...)						\
	mu_say_refusal((qp)->verbs.qp.context, (qp)->verbs.qp.qp_num,			\
		       "wr_id 0x%" PRIx64 " is refused: " format, wr_id, ##__VA_ARGS__)

int mu_refuse_inherited(struct ibv_context *context)
{
	mu_say_refusal(context, 0,
		       "a child of fork() cannot use its parent's objects; create them in the child");
	return EPERM;
}

int mu_refuse_send(const struct mu_qp *qp, uint64_t wr_id, uint32_t opcode, unsigned int flags)
{
	uint32_t state = mu_queue_state(&qp->sq);

	if (qp->verbs.qp.qp_type == IBV_QPT_XRC_RECV)
		MU_REFUSE(qp, wr_id, "an XRC_RECV QP cannot send; use an XRC_SEND QP");
	else if (state < IBV_QPS_RTS)
		MU_REFUSE(qp, wr_id, "the QP is in %s; take it through INIT and RTR to RTS first",
			  mu_state_name(state));
	else if (opcode > MU_OP_ATOMIC_WRITE || !(qp->opcodes & 1U << opcode))
		MU_REFUSE(qp, wr_id, "this type of QP cannot send opcode %u (%s); UD has only SEND, and UC no READ or atomic",
			  opcode, mu_opcode_name(opcode));
	else if (flags & ~MU_SEND_FLAGS)
		MU_REFUSE(qp, wr_id, "send_flags has the unsupported bits %#x; clear the WR before filling it in",
			  flags & ~MU_SEND_FLAGS);
	else
		MU_REFUSE(qp, wr_id, "ibv_post_send() cannot describe %s; use ibv_wr_*()",
			  mu_opcode_name(opcode));
	return EINVAL;
}

int mu_refuse_full(const struct mu_qp *qp, uint64_t wr_id)
{
	if (!to_mu_context(qp->verbs.qp.context)->explains)
		return ENOMEM;

	if (mu_sq_can_drain(qp))
		MU_REFUSE(qp, wr_id, "the send queue's %u slots are full; poll its CQ first, or raise max_send_wr",
			  qp->sq.limit);
	else
		MU_REFUSE(qp, wr_id, "the send queue's %u slots are full, and none is signalled, so it will never drain; set IBV_SEND_SIGNALED at least once in %u requests, and poll",
			  qp->sq.limit, qp->sq.limit);
	return ENOMEM;
}

int mu_refuse_desc(const struct mu_qp *qp, const struct mu_desc *desc, enum mu_desc_flaw flaw,
		   size_t amount)
{
	size_t slot = ((uintptr_t)desc - (uintptr_t)qp->sq.slots) / qp->sq.stride;
	/* A WQE that is prepared for raw injection has no slot yet, and so no wr_id. */
	uint64_t wr_id = slot < qp->sq.depth ? qp->sq.wr_ids[slot] : 0;

	switch (flaw) {
	case MU_TOO_MANY_SGES:
		MU_REFUSE(qp, wr_id, "it has %d SGEs, and the QP takes %u; raise max_send_sge",
			  (int)amount, qp->sq.max_sge);
		break;
	case MU_TOO_MUCH_INLINE:
		MU_REFUSE(qp, wr_id, "it has %zu bytes inline, and the QP takes %u; raise max_inline_data, or do not send it inline",
			  amount, qp->max_inline);
		break;
	case MU_CANNOT_BE_INLINE:
		MU_REFUSE(qp, wr_id, "a %s needs a buffer for its result; do not send it inline",
			  mu_opcode_name(desc->opcode));
		break;
	case MU_BAD_AH:
		MU_REFUSE(qp, wr_id, "a datagram needs an address handle of the QP's own PD");
		break;
	case MU_BAD_FLUSH:
		MU_REFUSE(qp, wr_id, "a FLUSH needs the type IBV_FLUSH_GLOBAL, and the level IBV_FLUSH_RANGE or IBV_FLUSH_MR");
		break;
	case MU_BAD_MW:
		MU_REFUSE(qp, wr_id, "a bind needs an MR, and an MW of type 1 for ibv_bind_mw() or of type 2 for a posted WR");
	}
	return EINVAL;
}

/* The ibv_wr_*() calls are out of order. */
int mu_refuse_batch(const struct mu_qp *qp)
{
	if (!qp->batch.err)
		MU_REFUSE(qp, qp->verbs.qp_ex.wr_id, "ibv_wr_set_*() must follow an opcode's call, ibv_wr_set_xrc_srqn() is for XRC, and a UD QP, and only that, needs ibv_wr_set_ud_addr() for each request");
	return EINVAL;
}

/* The QP takes no receives. */
int mu_refuse_recv_qp(const struct mu_qp *qp, const struct ibv_recv_wr *wr)
{
	uint64_t wr_id = wr ? wr->wr_id : 0;

	if (mu_inherited(qp->creator))
		return mu_refuse_inherited(qp->verbs.qp.context);
	if (qp->verbs.qp.srq)
		MU_REFUSE(qp, wr_id, "the QP has an SRQ; use ibv_post_srq_recv()");
	else if (!qp->rq.depth)
		MU_REFUSE(qp, wr_id, "an XRC QP has no receive queue; use ibv_post_srq_recv() on an XRC SRQ");
	else
		MU_REFUSE(qp, wr_id, "the QP is in RESET; move it to INIT before posting receives");
	return EINVAL;
}

/* @qpn is 0 for an SRQ. */
void mu_refuse_recv(const struct mu_queue *queue, uint32_t qpn, const struct ibv_recv_wr *wr, int err)
{
	if (err == EINVAL)
		mu_say_refusal(queue->pd->context, qpn, "wr_id 0x%" PRIx64 " is refused: it has %d SGEs, and the queue takes %u; raise %s",
			       wr->wr_id, wr->num_sge, queue->max_sge,
			       qpn ? "max_recv_sge" : "the SRQ's max_sge");
	else
		mu_say_refusal(queue->pd->context, qpn, "wr_id 0x%" PRIx64 " is refused: all %u receives are posted or not yet polled; poll first, or raise %s",
			       wr->wr_id, queue->limit, qpn ? "max_recv_wr" : "the SRQ's max_wr");
}
