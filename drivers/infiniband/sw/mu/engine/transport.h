/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the engine reaches a peer. */
#ifndef MU_ENGINE_TRANSPORT_H
#define MU_ENGINE_TRANSPORT_H

#include "core/qp.h"

/* What a descriptor counts for in a section, besides its bytes. */
#define MU_DESC_COST		512

/* A transport has one of the first two. All run under the guard and tx.lock. */
struct mu_transport {
	/*
	 * Moves the next @len bytes of tx.op, which tx.segs translates, and
	 * knows the outcome at once. It reports each fault, and
	 * returns those that the sender gets to know of.
	 */
	enum mu_reason (*transmit)(struct mu_qp *qp, u32 len);

	/*
	 * Keeps a window of operations in flight, and injects and retires them
	 * itself. It runs one section, and returns whether it has more to send.
	 */
	bool (*run)(struct mu_qp *qp);

	/*
	 * Beside @transmit: runs and retires the known requests for as long as
	 * they are plain and short, up to about @budget. It returns their cost,
	 * or 0 to have the oldest go through @transmit.
	 */
	u32 (*burst)(struct mu_qp *qp, u32 budget);

	/* The worker has woken, as it does after each expiry of tx.timer, in any state. */
	void (*wakeup)(struct mu_qp *qp);
};

#endif /* MU_ENGINE_TRANSPORT_H */
