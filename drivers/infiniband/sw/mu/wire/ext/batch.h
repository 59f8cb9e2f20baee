/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A requester's next train, and the flight that it becomes. Under tx.lock. */
#ifndef MU_WIRE_EXT_BATCH_H
#define MU_WIRE_EXT_BATCH_H

#include "wire/conn.h"

struct mu_burst {
	struct mu_qp *qp;
	struct mu_framer framer;
	struct mu_flight flight;
	bool asked;	/* by its latest frame */
	bool faulted;	/* a key of the next has gone */
};

static inline struct mu_flights *mu_qp_flights(const struct mu_qp *qp)
{
	return &qp->attrs.wire->stripe->flights;
}

bool mu_burst_open(struct mu_burst *burst, struct mu_qp *qp, unsigned int lane, u32 psn,
		   ktime_t now);
bool mu_burst_prepare(struct mu_burst *burst, u32 index, u32 most, struct mu_packet *packet);
bool mu_burst_add(struct mu_burst *burst, struct mu_packet *packet);
void mu_burst_ask(struct mu_burst *burst);
u32 mu_burst_close(struct mu_burst *burst);

#endif /* MU_WIRE_EXT_BATCH_H */
