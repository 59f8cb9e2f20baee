/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a descriptor in shared memory to a checked operation. */
#ifndef MU_ENGINE_INJECT_H
#define MU_ENGINE_INJECT_H

#include <rdma/ib_mad.h>

#include "core/qp.h"

enum mu_reason mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index);
enum mu_reason mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len);
enum mu_reason mu_inject_oldest(struct mu_qp *qp);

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
