// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Expands the list in <rdma/mu-reasons.h> into the driver's table of reasons. */
#include "core/range.h"
#include "core/reason.h"

#define MU_STATUS_SENDER(s)	MU_STATUS_BOTH(s, GENERAL_ERR)
#define MU_STATUS_BOTH(s, r)	.send_status = IB_WC_##s, .recv_status = IB_WC_##r
#define MU_STATUS_DROPPED	MU_STATUS_SENDER(RETRY_EXC_ERR)
#define MU_STATUS_NO_CQE	MU_STATUS_SENDER(GENERAL_ERR)
#define MU_REASON_INFO(number, id, name, status, message, meaning) \
	[number] = { name, message, MU_STATUS_##status },

const struct mu_reason_info mu_reasons[MU_REASON_COUNT] = { MU_REASONS(MU_REASON_INFO) };

/* mu_key_reason() needs each group of key reasons to be in the order of enum mu_key_err. */
static_assert(MU_REASON_LKEY_BOUNDS - MU_REASON_LKEY_UNKNOWN == MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_BIND_BOUNDS - MU_REASON_BIND_UNKNOWN == MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_RKEY_BOUNDS - MU_REASON_RKEY_UNKNOWN == MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
static_assert(MU_REASON_RECV_LKEY_BOUNDS - MU_REASON_RECV_LKEY_UNKNOWN ==
	      MU_KEY_BOUNDS - MU_KEY_UNKNOWN);
