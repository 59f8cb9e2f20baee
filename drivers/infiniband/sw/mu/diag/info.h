/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What is known where a fault is found. */
#ifndef MU_DIAG_INFO_H
#define MU_DIAG_INFO_H

#include "core/qp.h"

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

#endif /* MU_DIAG_INFO_H */
