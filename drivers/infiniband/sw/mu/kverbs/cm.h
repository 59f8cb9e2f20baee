/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Keeps the CM's messages from naming another user's QP. */
#ifndef MU_KVERBS_CM_H
#define MU_KVERBS_CM_H

#include "core/qp.h"

int mu_cm_screen(struct mu_dev *dev, struct mu_desc *desc);

#endif /* MU_KVERBS_CM_H */
