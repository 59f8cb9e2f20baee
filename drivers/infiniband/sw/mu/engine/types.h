/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state that the parts of the engine keep in a QP. */
#ifndef MU_ENGINE_TYPES_H
#define MU_ENGINE_TYPES_H

#include <linux/ktime.h>

#include "core/reason.h"

/* The retries and waits of the oldest request; see engine/retire.c. Guarded by tx.lock. */
struct mu_retry {
	/* These three start again at each progress. */
	u8 count;
	u8 rnr_count;
	u64 stalled_ns;		/* time spent waiting for room in this host's queues */

	u8 rnr_timer;		/* the code in the latest RNR NAK */
	bool awaits_receive;	/* the target will wake the QP, so no timer runs until then */
	enum mu_reason pending_error;	/* the request fails with this at @resume_at */
	ktime_t rnr_until;	/* when the RNR timer runs out */
	ktime_t resume_at;	/* unless it is 0, nothing is sent until then */
};

/* What the engine thread knows of a send queue; see engine/thread.c. */
struct mu_tx_poll {
	bool watched;		/* the thread polls, so no doorbell is asked for; under tx.lock */
	/* The doorbell's rate is only a hint, so no lock guards these two. */
	u32 doorbells;
	u64 doorbell_at;
};

/* Bytes that have landed and are not yet counted. There are none while rx.lock is free. */
struct mu_counter_batch {
	u32 pending_bytes;
	struct mu_counter *mr_counter;	/* the counter of their MR, or NULL */
};

#endif /* MU_ENGINE_TYPES_H */
