/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each reason for a failure is called, and what comes of it. */
#ifndef MU_CORE_REASON_H
#define MU_CORE_REASON_H

#include <rdma/ib_verbs.h>
#include <rdma/mu-reasons.h>

/*
 * @send_status is also the verdict on a reliable request: IB_WC_RETRY_EXC_ERR
 * means that it was dropped, IB_WC_RNR_RETRY_EXC_ERR that the target was not
 * ready, and IB_WC_REM_* that the target refused it.
 */
struct mu_reason_info {
	const char *name;
	const char *message;		/* the default ending of the error message, or NULL */
	enum ib_wc_status send_status;
	enum ib_wc_status recv_status;	/* of a receive that it was filling */
};

extern const struct mu_reason_info mu_reasons[MU_REASON_COUNT];

/* Whether a reliable request that meets @reason is tried again. */
static inline bool mu_reason_is_transient(enum mu_reason reason)
{
	return mu_reasons[reason].send_status == IB_WC_RETRY_EXC_ERR ||
	       mu_reasons[reason].send_status == IB_WC_RNR_RETRY_EXC_ERR;
}

#endif /* MU_CORE_REASON_H */
