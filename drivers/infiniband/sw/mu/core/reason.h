/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The name, message and completion statuses of each reason in <rdma/mu-reasons.h>. */
#ifndef MU_CORE_REASON_H
#define MU_CORE_REASON_H

#include <rdma/ib_verbs.h>
#include <rdma/mu-reasons.h>

/*
 * @send_status also says what happened to an RC request: IB_WC_RETRY_EXC_ERR means that it was
 * dropped, IB_WC_RNR_RETRY_EXC_ERR that the target was not ready, and IB_WC_REM_* that the target
 * refused it.
 */
struct mu_reason_info {
	const char *name;
	const char *message;		/* the default ending of the error message, or NULL */
	enum ib_wc_status send_status;
	enum ib_wc_status recv_status;	/* for the receive that the request was filling */
};

extern const struct mu_reason_info mu_reasons[MU_REASON_COUNT];

/* Return: true if RC retries a request that fails with @reason. */
static inline bool mu_reason_is_transient(enum mu_reason reason)
{
	return mu_reasons[reason].send_status == IB_WC_RETRY_EXC_ERR ||
	       mu_reasons[reason].send_status == IB_WC_RNR_RETRY_EXC_ERR;
}

#endif /* MU_CORE_REASON_H */
