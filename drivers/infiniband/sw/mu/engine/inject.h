/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a descriptor in shared memory to a checked operation. */
#ifndef MU_ENGINE_INJECT_H
#define MU_ENGINE_INJECT_H

#include "core/qp.h"

enum mu_reason mu_inject(struct mu_qp *qp);

#endif /* MU_ENGINE_INJECT_H */
