/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which lanes a requester has, and which takes its next train. Under tx.lock. */
#ifndef MU_WIRE_EXT_SCHED_H
#define MU_WIRE_EXT_SCHED_H

#include "wire/ext/rtx_queue.h"

struct mu_sched {
	u32 changes;		/* the peer's, when the lanes were last looked at */
	bool stale;		/* they must be looked at anyway */
	unsigned long usable;	/* a bit for each lane */
	u8 quickest;
	struct mu_rtx_queue rtxq;
};

/* What is about to be sent. */
struct mu_sched_req {
	enum mu_policy policy;
	u32 index;	/* of its request in the FIFO */
	u32 backlog;	/* about how many bytes wait to be sent */
	bool urgent;	/* what fills the windows may be waiting for it */
};

void mu_sched_sync(struct mu_sched *sched, const struct mu_qp *qp, struct mu_peer *peer);
int mu_sched_choose(const struct mu_sched *sched, const struct mu_dev *dev,
		    const struct mu_sched_req *want, ktime_t now);

#endif /* MU_WIRE_EXT_SCHED_H */
