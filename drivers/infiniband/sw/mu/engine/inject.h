/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a descriptor in shared memory to a checked operation. */
#ifndef MU_ENGINE_INJECT_H
#define MU_ENGINE_INJECT_H

#include <rdma/ib_mad.h>

#include "core/qp.h"

enum mu_reason mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index);
enum mu_reason mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len);
enum mu_reason mu_inject_oldest(struct mu_qp *qp);

/* @desc is a private copy, whose counts have been checked. */
static __always_inline u64 mu_desc_length(const struct mu_desc *desc)
{
	u64 length = 0;
	int i;

	if (desc->flags & MU_DESC_INLINE)
		return desc->inline_length;
	for (i = 0; i < desc->num_sge; i++)
		length += desc->sge[i].length;
	return length;
}

static __always_inline u64 mu_inject_max_length(const struct mu_qp *qp)
{
	if (mu_qp_is_datagram(qp))
		return ib_mtu_enum_to_int(READ_ONCE(qp->dev->active_mtu));
	return MU_MAX_MSG_SIZE;
}

/*
 * An adapter looks at the lkeys of a READ or an atomic only when the response comes.
 * Return: whether @op, in which injection has found @reason, is still to be sent.
 */
static inline bool mu_inject_fails_at_response(const struct mu_op *op, enum mu_reason reason)
{
	return reason >= MU_REASON_LKEY_UNKNOWN && reason <= MU_REASON_LKEY_BOUNDS &&
	       mu_op_in(op->request.opcode, MU_OPS_RD_ATOMIC) && !op->offset;
}

/* A controlled Q_Key can come only from the QP, where the core checked it. */
static inline u32 mu_inject_qkey(const struct mu_qp *qp)
{
	u32 qkey = qp->tx.op.desc->ud.remote_qkey;

	return qkey & IB_QP_SET_QKEY ? qp->attrs.qkey : qkey;
}

#endif /* MU_ENGINE_INJECT_H */
