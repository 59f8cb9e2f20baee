/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Counts, traces and logs an error where it is found, whether or not a request fails with it. */
#ifndef MU_DIAG_REPORT_H
#define MU_DIAG_REPORT_H

#include "diag/errlog.h"

/* The facts from which an error's message is formatted. An unknown field is NULL or 0. */
struct mu_err_info {
	const struct mu_qp *sender;	/* set for a sender's error; its tx.lock is held */
	const struct mu_desc *desc;	/* the sender's WQE; valid unless it is the error */
	const struct mu_qp *target;	/* set if its numbers may be shown; still locked */
	const struct mu_request *request;
	bool partial;			/* @request has only one packet's length */
	bool outgoing;

	/* The remote GID and QP number. */
	const void *gid;
	u32 qpn;

	u32 psn;
	u32 dest_qpn;			/* of a packet that reached no QP */
};

/* In these two functions, @op is the oldest request, or NULL. */
void mu_report_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op);
void mu_report_log_send(struct mu_qp *qp, enum mu_reason reason, const struct mu_op *op,
			const struct mu_qp *target);

void mu_report_fatal(struct mu_qp *qp, enum mu_reason reason);
void mu_report_rx(struct mu_qp *qp, enum mu_reason reason, struct mu_err_info *info);
void mu_report_tx_drop(struct mu_qp *qp, enum mu_reason reason, const void *dgid, u32 dest_qpn);
void mu_report_rx_drop(struct mu_dev *dev, enum mu_reason reason, const void *sgid, u32 dest_qpn);

long mu_doorbell_explain(struct file *file, struct mu_explanation __user *arg);
long mu_doorbell_name(struct file *file, const struct mu_wr_name __user *arg);
long mu_doorbell_status(struct file *file, struct mu_qp_status __user *arg);

#endif /* MU_DIAG_REPORT_H */
