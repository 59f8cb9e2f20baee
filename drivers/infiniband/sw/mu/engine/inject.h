/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Inject, the first step of a request: from a WQE in shared memory to a checked operation. */
#ifndef MU_ENGINE_INJECT_H
#define MU_ENGINE_INJECT_H

#include <rdma/ib_mad.h>

#include "core/qp.h"

enum mu_reason mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index);
enum mu_reason mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len,
				   u32 used);
enum mu_reason mu_inject_oldest(struct mu_qp *qp);

/* Whether @op must still be sent, although injecting it failed with @reason. */
static inline bool mu_inject_fails_at_response(const struct mu_op *op, enum mu_reason reason)
{
	/* An adapter checks the lkeys of a READ or atomic only when the response arrives. */
	return reason >= MU_REASON_LKEY_UNKNOWN && reason <= MU_REASON_LKEY_BOUNDS &&
	       mu_op_in(op->request.opcode, MU_OPS_RD_ATOMIC) && !op->offset;
}

/* A controlled Q_Key may come only from the QP's attributes, which the RDMA core has checked. */
static inline u32 mu_inject_qkey(const struct mu_qp *qp)
{
	u32 qkey = qp->tx.op.desc->ud.remote_qkey;

	return qkey & IB_QP_SET_QKEY ? qp->attrs.qkey : qkey;
}

#endif /* MU_ENGINE_INJECT_H */
