/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A shared receive queue (SRQ): a reception FIFO from which several QPs take receives. */
#ifndef MU_CORE_SRQ_H
#define MU_CORE_SRQ_H

#include "core/mapping.h"
#include "core/table.h"

struct mu_srq {
	struct ib_srq ibsrq;

	/* Fixed at creation. */
	struct mu_mapping *mapping;
	struct mu_kernel_queue *kernel;
	struct mu_table_entry entry;
	const struct ib_ucontext *owner;	/* compared, never dereferenced */
	bool has_doorbell;	/* the poster can ring; if not, waiters must poll */
	u32 max_sge;
	u64 cookie;		/* an XRC SRQ's */

	/* Guards the mappings of an SRQ that grows: the slots in use, and those to come. */
	struct mutex resize_lock;
	struct mu_mapping *resized;
	struct mu_mapping *prepared;

	/* Guards @fifo and the next three. Taken with softirqs off, inside a QP's rx.lock. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	struct mu_fifo fifo;
	u32 limit;		/* 0 unless the limit event is armed */
	bool failed;
	bool shared;		/* the process takes receives too, so the head is mapped */

	struct list_head waiters;	/* guarded by mu_waiters_lock; see core/waiter.c */
	struct delayed_work wake_work;

	struct work_struct event_work;
	unsigned long events;	/* a bit for each enum ib_event_type to raise */
};

/* An XRC domain: the SRQs that its target QPs may use. */
struct mu_xrcd {
	struct ib_xrcd ibxrcd;
	struct mutex lock;	/* guards @targets */
	struct list_head targets;
};

static inline struct mu_xrcd *to_mu_xrcd(struct ib_xrcd *ibxrcd)
{
	return container_of(ibxrcd, struct mu_xrcd, ibxrcd);
}

static inline struct mu_srq *to_mu_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct mu_srq, ibsrq);
}

/* Stops the process from taking receives, and skips those that it has taken. */
static inline void mu_srq_close_head(struct mu_srq *srq)
{
	struct mu_fifo *fifo = &srq->fifo;
	u32 head;

	lockdep_assert_held(&srq->lock);
	if (!srq->shared)
		return;

	/* (U), pairs with (T). Any index is a safe place to restart. */
	head = xchg(&fifo->ctrl->head, 0) >> MU_MAILBOX_INDEX_SHIFT;
	if (head - fifo->consumer > fifo->producer - fifo->consumer)
		fifo->producer = head;
	fifo->consumer = head;
}

static inline void mu_srq_open_head(struct mu_srq *srq)
{
	u64 head = (u64)srq->fifo.consumer << MU_MAILBOX_INDEX_SHIFT | MU_MAILBOX_OPEN;

	if (srq->shared) {
		/* (U), pairs with (T). */
		smp_store_release(&srq->fifo.ctrl->head, head);
	}
}

void mu_srq_init(struct mu_srq *srq);
void mu_srq_schedule(struct mu_srq *srq, unsigned long delay);
void mu_srq_stop(struct mu_srq *srq);
bool mu_srq_share(struct mu_srq *srq);
u32 mu_srq_peek(const struct mu_srq *srq);
void mu_srq_set_limit(struct mu_srq *srq, u32 limit);
void mu_srq_check_limit(struct mu_srq *srq);
void mu_srq_fail(struct mu_srq *srq);

#endif /* MU_CORE_SRQ_H */
