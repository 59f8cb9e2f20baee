/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Each error is reported where it is found, whether or not a request fails by it:
 * it is counted, traced, and put in the error log. Callers hold the guard.
 */
#ifndef MU_DIAG_REPORT_H
#define MU_DIAG_REPORT_H

#include "diag/errlog.h"

/* What is not known is NULL or 0. */
struct mu_err_info {
	const struct mu_qp *sender;	/* if the fault is its own; its tx.lock is held */
	const struct mu_desc *desc;	/* the sender's, checked unless that is the fault */
	const struct mu_qp *target;	/* if its numbers may be shown; locked as it was found */
	const struct mu_request *request;
	bool partial;			/* @request has only one packet's length */
	bool outgoing;

	/* The other end. */
	const void *gid;
	u32 qpn;

	u32 psn;
	u32 dest_qpn;			/* of a packet that reached no QP */
};

/* These three are under tx.lock, and @op is the oldest request or NULL. */
void mu_report_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op);
void mu_report_log_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op,
			const struct mu_qp *target);
void mu_report_fatal(struct mu_qp *qp, enum mu_reason reason);

void mu_report_rx(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_report_tx_drop(struct mu_qp *qp, enum mu_reason reason, const void *dgid, u32 dest_qpn);
void mu_report_rx_drop(struct mu_dev *dev, enum mu_reason reason, const void *sgid, u32 dest_qpn);

long mu_doorbell_explain(struct file *file, struct mu_explanation __user *arg);

#endif /* MU_DIAG_REPORT_H */
