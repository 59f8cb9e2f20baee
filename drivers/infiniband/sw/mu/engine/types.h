/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state that the parts of the engine keep in a QP. */
#ifndef MU_ENGINE_TYPES_H
#define MU_ENGINE_TYPES_H

#include <linux/ktime.h>

#include "core/reason.h"

/* The oldest request's retries and waits; see engine/retire.c. Guarded by tx.lock. */
struct mu_retry {
	/* Any progress resets these three fields. */
	u8 count;
	u8 rnr_count;
	u64 stalled_ns;		/* time spent waiting for room in this host's queues */

	u8 rnr_timer;		/* the timer code of the latest RNR NAK */
	bool awaits_target;	/* the target will wake the QP, so no timer runs until then */
	enum mu_reason pending_error;	/* fails the request at @resume_at */
	ktime_t rnr_until;	/* when the RNR timer expires */
	ktime_t resume_at;	/* if not 0, nothing is sent until then */
};

/* What the threads that poll keep for a send queue; see engine/watch.h. */
struct mu_tx_poll {
	bool watched;		/* a thread polls, so no doorbell is needed; under tx.lock */
	/* The doorbell rate is only a hint, so no lock guards these fields. */
	u32 doorbells;
	u32 counted;		/* the producer index, when the WQEs were last counted */
	u64 doorbell_at;
};

/* The page faults of one side of a QP; see engine/pager.c. */
struct mu_pager {
	void **pages;		/* the page lists of the latest translation; fixed */
	/* The side's lock guards this cache of one look-up. It holds while @version is the MR's. */
	struct mu_last_page {
		u64 version;
		unsigned long index;
		void *address;
		bool writable;
	} last;
	/* mu_pagers_lock guards the rest. */
	struct mu_qp_fault *fault;	/* the one that is being served, or NULL */
	/* The latest fault, and the request that it was for. @odp is only compared. */
	const struct mu_odp *odp;
	unsigned long page;
	u32 request;
	bool write;
	bool failed;
};

/* WRITEs that are placed but not yet counted. The batch is empty while rx.lock is free. */
struct mu_counter_batch {
	u32 pending_bytes;
	u32 pending_requests;
	struct mu_counter *mr_counter;	/* the counter of their MR, or NULL */
};

#endif /* MU_ENGINE_TYPES_H */
