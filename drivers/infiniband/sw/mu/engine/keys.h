/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The requests that change a key: MW bind, FRMR registration, and invalidation of either. */
#ifndef MU_ENGINE_KEYS_H
#define MU_ENGINE_KEYS_H

#include "core/qp.h"

enum mu_reason mu_keys_change(struct mu_qp *qp, const struct mu_op *op);
enum mu_reason mu_keys_invalidate(struct mu_qp *qp, u32 key, bool by_peer);

#endif /* MU_ENGINE_KEYS_H */
