/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Each fault is reported where it is found, whether or not a request fails by it:
 * it is counted, traced, and put in the journal. Callers hold the guard.
 */
#ifndef MU_DIAG_REPORT_H
#define MU_DIAG_REPORT_H

#include "diag/info.h"

/* These three are under tx.lock, and @op is the oldest request or NULL. */
void mu_report_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op);
void mu_report_log_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op,
			const struct mu_qp *target);
void mu_report_fatal(struct mu_qp *qp, enum mu_reason reason);

void mu_report_rx(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_report_tx_drop(struct mu_qp *qp, enum mu_reason reason, const void *dgid, u32 dest_qpn);
void mu_report_rx_drop(struct mu_dev *dev, enum mu_reason reason, const void *sgid, u32 dest_qpn);

#endif /* MU_DIAG_REPORT_H */
