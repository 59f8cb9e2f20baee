/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A completion queue (CQ): a completion FIFO and its interrupts. */
#ifndef MU_CORE_CQ_H
#define MU_CORE_CQ_H

#include <linux/hrtimer.h>
#include <linux/smp.h>

#include "core/mapping.h"

struct mu_cq {
	struct ib_cq ibcq;
	struct mu_mapping *mapping;
	bool is_user;
	bool poll_only;
	bool timestamps;
	bool exact;		/* it holds no more CQEs than were asked for */

	/* Serializes resizes, and guards @resized and @prepared. */
	struct mutex resize_lock;
	struct mu_mapping *resized;	/* holds the slots, if @mapping does not */
	struct mu_mapping *prepared;	/* will hold them after the resize in progress */

	/* Guards @fifo's producer and all down to @pending. Softirqs off; inside a QP's locks. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	struct mu_cq_fifo fifo;
	bool overrun;

	/* Interrupt moderation: wait for this many CQEs, or for this long after the first. */
	u16 moderation_count;
	u16 moderation_us;
	u32 pending;		/* CQEs whose interrupt is being held back */
	struct hrtimer moderation_timer;

	/* The open mailboxes, whose completions bypass @fifo, as in mu_cq_ctrl. Under @lock. */
	u32 mailboxes;
	u64 open[MU_CQ_MAILBOXES / 64];

	/* Guards the consumer's end of a kernel CQ. Taken in any context. */
	spinlock_t poll_lock ____cacheline_aligned_in_smp;

	/* The IPI to the CPU of a kernel CQ's completion vector, or of the next vector. */
	unsigned int cpu;
	unsigned int next_cpu;
	call_single_data_t csd;
	atomic_t ipis;		/* interrupts whose handlers have not returned */

	/* Calls, one at a time, the handlers that cannot be called from the engine. */
	struct work_struct work;
	unsigned long deferred;
};

static inline struct mu_cq *to_mu_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mu_cq, ibcq);
}

/* Tells the CQ's pollers whether they could share a copy. A poller may clear the hint too. */
static inline void mu_cq_set_backlog(struct mu_cq *cq, bool backlog)
{
	if (READ_ONCE(cq->fifo.ctrl->backlog) != backlog)
		WRITE_ONCE(cq->fifo.ctrl->backlog, backlog);
}

void mu_cq_init(struct mu_cq *cq);
void mu_cq_await_ipis(struct mu_cq *cq);
void mu_cq_stop(struct mu_cq *cq);
bool mu_cq_add_mailbox(struct mu_cq *cq, u32 number);
void mu_cq_remove_mailbox(struct mu_cq *cq, u32 number);
bool mu_cq_push(struct mu_cq *cq, const struct mu_cqe *cqe);

#endif /* MU_CORE_CQ_H */
