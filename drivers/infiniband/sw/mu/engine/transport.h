/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the engine reaches a peer. */
#ifndef MU_ENGINE_TRANSPORT_H
#define MU_ENGINE_TRANSPORT_H

#include "core/qp.h"

struct mu_transport {
	/*
	 * Moves the next @len bytes of the operation in hand, which tx.segs
	 * translates. It records each fault with mu_qp_fault(), and returns
	 * those that the sender gets to know of. Called under the guard and
	 * tx.lock.
	 */
	enum mu_reason (*transmit)(struct mu_qp *qp, u32 len);
};

extern const struct mu_transport mu_local_reliable;
extern const struct mu_transport mu_local_datagram;

#endif /* MU_ENGINE_TRANSPORT_H */
