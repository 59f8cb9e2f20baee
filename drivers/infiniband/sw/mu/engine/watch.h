/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Busy-polling of send queues, like io_uring's SQPOLL, so that their processes need not ring the
 * doorbell. The engine thread and the helpers both poll in this way.
 *
 * A doorbell only nominates its QP. The poller clears MU_FIFO_DOORBELL once it is running, and sets
 * the flag again before it yields, so no post ever waits for a poller to be scheduled.
 */
#ifndef MU_ENGINE_WATCH_H
#define MU_ENGINE_WATCH_H

#include <linux/sched/stat.h>

#include "core/qp.h"

/* A pass runs one section per QP, so this limit bounds the latency. Further QPs ring. */
#define MU_WATCHES		16

/* The number of doorbells between two readings of the clock. */
#define MU_DOORBELL_SAMPLE	16

/* A sender is busy if it rings this often. A build for a slow debug kernel may define more. */
#ifndef MU_THREAD_BUSY_NS
#define MU_THREAD_BUSY_NS	(25 * NSEC_PER_USEC)
#endif

/* A polled QP. The poller keeps only the QP number, so destroying a QP need not tell it. */
struct mu_watch {
	u32 qpn;
	u32 producer;		/* the producer index when the queue last ran */
	bool unfinished;
	bool active;		/* has had work since the last idle check */
	u64 active_at;
};

/* Only the poller uses this structure. */
struct mu_watches {
	struct mu_dev *const *dev;		/* read under the guard; may become NULL */
	const struct ib_ucontext *owner;	/* of the QPs, or NULL for any; only compared */
	u32 *candidate;		/* the QP to poll next, or 0; doorbells set it */
	unsigned int passes;
	unsigned long posted;	/* the WQEs that it has found */
	unsigned int count;
	struct mu_watch list[MU_WATCHES];
};

void mu_watches_start(struct mu_watches *watches);
void mu_watches_pass(struct mu_watches *watches);
void mu_watches_stop(struct mu_watches *watches);

/* Under PREEMPT_LAZY, a task that has been woken does not show in need_resched(). */
static inline bool mu_cpu_is_wanted(void)
{
	return need_resched() || !single_task_running();
}

/* Return: the WQEs up to @producer that no earlier call has counted. It is only a hint. */
static inline u32 mu_qp_count_posted(struct mu_qp *qp, u32 producer)
{
	u32 count = producer - READ_ONCE(qp->tx.poll.counted);

	WRITE_ONCE(qp->tx.poll.counted, producer);
	return min(count, MU_DOORBELL_SAMPLE * qp->tx.fifo.depth);
}

#endif /* MU_ENGINE_WATCH_H */
