/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The interface through which the engine reaches a peer, on this host or over the wire. */
#ifndef MU_ENGINE_TRANSPORT_H
#define MU_ENGINE_TRANSPORT_H

#include "core/qp.h"

/* The fixed cost of a WQE against a section's budget, in addition to its bytes. */
#define MU_DESC_COST		512

/* A transport has either @transmit or @run. All hooks run under the guard and tx.lock. */
struct mu_transport {
	/*
	 * Synchronously moves the next @len bytes of tx.op, which tx.segs translates. Reports every
	 * error, and returns only the errors that the sender may learn of.
	 */
	enum mu_reason (*transmit)(struct mu_qp *qp, u32 len);

	/*
	 * Runs one section for a transport that keeps several requests in flight, and injects and
	 * retires them itself. Return: whether there is more to send.
	 */
	bool (*run)(struct mu_qp *qp);

	/*
	 * An optional fast path for @transmit. Runs and retires simple, short requests, up to about
	 * @budget. Return: their cost, or 0 to pass the oldest request to @transmit.
	 */
	u32 (*burst)(struct mu_qp *qp, u32 budget);

	/* Called in any QP state when the worker runs, as it does after tx.timer expires. */
	void (*wakeup)(struct mu_qp *qp);
};

#endif /* MU_ENGINE_TRANSPORT_H */
