/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Completion FIFOs and their interrupts. */
#ifndef MU_CORE_CQ_H
#define MU_CORE_CQ_H

#include <rdma/ib_verbs.h>

#include "core/fifo.h"
#include "core/mapping.h"

struct mu_cq {
	struct ib_cq ibcq;
	struct mu_mapping *mapping;
	bool is_user;
	bool poll_only;

	/*
	 * Guards the producer's end of @fifo and @overrun. Taken with softirqs
	 * off, inside a QP's locks.
	 */
	spinlock_t lock ____cacheline_aligned_in_smp;
	struct mu_cq_fifo fifo;
	bool overrun;

	/* Guards the consumer's end of a kernel CQ, from any context. */
	spinlock_t poll_lock ____cacheline_aligned_in_smp;

	/* Calls the handlers that cannot be called in place, one at a time. */
	struct work_struct work;
	unsigned long deferred;
};

static inline struct mu_cq *to_mu_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mu_cq, ibcq);
}

void mu_cq_init(struct mu_cq *cq);
bool mu_cq_push(struct mu_cq *cq, const struct mu_cqe *cqe);

#endif /* MU_CORE_CQ_H */
