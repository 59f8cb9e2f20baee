/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A requester's next train, and the flight that it becomes. Under tx.lock. */
#ifndef MU_WIRE_EXT_BATCH_H
#define MU_WIRE_EXT_BATCH_H

#include "wire/conn.h"

struct mu_batch {
	struct mu_qp *qp;
	struct mu_ext_tx tx;
	struct mu_tx_rec rec;
	bool ack_req;	/* by its latest frame */
	bool key_error;	/* a key of the next has gone */
};

static inline struct mu_rtx_queue *mu_qp_rtxq(const struct mu_qp *qp)
{
	return &qp->attrs.conn->sched->rtxq;
}

bool mu_batch_open(struct mu_batch *batch, struct mu_qp *qp, unsigned int sf, u32 psn,
		   ktime_t now);
bool mu_batch_prepare(struct mu_batch *batch, u32 index, u32 most, struct mu_packet *packet);
bool mu_batch_add(struct mu_batch *batch, struct mu_packet *packet);
void mu_batch_set_ackreq(struct mu_batch *batch);
u32 mu_batch_close(struct mu_batch *batch);

#endif /* MU_WIRE_EXT_BATCH_H */
