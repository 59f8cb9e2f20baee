/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a descriptor in shared memory to a checked operation. */
#ifndef MU_ENGINE_INJECT_H
#define MU_ENGINE_INJECT_H

#include <rdma/ib_mad.h>

#include "core/qp.h"

enum mu_reason mu_inject(struct mu_qp *qp, struct mu_op *op, u32 index);
enum mu_reason mu_inject_translate(struct mu_qp *qp, const struct mu_op *op, u32 offset, u32 len);
enum mu_reason mu_inject_oldest(struct mu_qp *qp);

/* A controlled Q_Key can come only from the QP, where the core checked it. */
static inline u32 mu_inject_qkey(const struct mu_qp *qp)
{
	u32 qkey = qp->tx.op.desc->ud.remote_qkey;

	return qkey & IB_QP_SET_QKEY ? qp->attrs.qkey : qkey;
}

#endif /* MU_ENGINE_INJECT_H */
