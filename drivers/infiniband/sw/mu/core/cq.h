/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Completion FIFOs and their interrupts. */
#ifndef MU_CORE_CQ_H
#define MU_CORE_CQ_H

#include <linux/hrtimer.h>
#include <linux/smp.h>
#include <rdma/ib_verbs.h>

#include "core/fifo.h"
#include "core/mapping.h"

struct mu_cq {
	struct ib_cq ibcq;
	struct mu_mapping *mapping;
	bool is_user;
	bool poll_only;
	bool timestamps;

	/* Guards these two, and keeps resizes apart. */
	struct mutex resize_lock;
	struct mu_mapping *resized;	/* where the slots are, if not in @mapping */
	struct mu_mapping *prepared;	/* where they are about to be */

	/*
	 * Guards the producer's end of @fifo, and the fields down to @pending.
	 * Taken with softirqs off, inside a QP's locks.
	 */
	spinlock_t lock ____cacheline_aligned_in_smp;
	struct mu_cq_fifo fifo;
	bool overrun;
	u8 mailboxes;		/* open ones, whose completions pass us by */

	/* An interrupt waits for so many completions, or so long after the first. */
	u16 moderation_count;
	u16 moderation_us;
	u32 pending;
	struct hrtimer moderation_timer;

	/* Guards the consumer's end of a kernel CQ, from any context. */
	spinlock_t poll_lock ____cacheline_aligned_in_smp;

	/* Interrupts the CPU of a kernel CQ's vector. */
	unsigned int cpu;
	call_single_data_t signal;
	atomic_t signals;	/* whose handlers have not returned */

	/* Calls the handlers that cannot be called in place, one at a time. */
	struct work_struct work;
	unsigned long deferred;
};

static inline struct mu_cq *to_mu_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mu_cq, ibcq);
}

void mu_cq_init(struct mu_cq *cq);
void mu_cq_await_signals(struct mu_cq *cq);
void mu_cq_stop(struct mu_cq *cq);
bool mu_cq_add_mailbox(struct mu_cq *cq);
void mu_cq_remove_mailbox(struct mu_cq *cq);
bool mu_cq_push(struct mu_cq *cq, const struct mu_cqe *cqe);

#endif /* MU_CORE_CQ_H */
