/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's engine thread, which polls busy send queues (the "progress auto" setting). */
#ifndef MU_ENGINE_THREAD_H
#define MU_ENGINE_THREAD_H

#include "core/qp.h"

/* The number of doorbells between two readings of the clock. */
#define MU_THREAD_SAMPLE	16

int mu_threads_init(void);
void mu_threads_exit(void);
int mu_thread_create(struct mu_dev *dev);
void mu_thread_destroy(struct mu_dev *dev);
int mu_thread_set_cpu(struct mu_dev *dev, u32 cpu);
u32 mu_thread_cpu(const struct mu_dev *dev);
void mu_thread_nominate(struct mu_qp *qp);

/* Counts a doorbell of a user QP, and samples the QP's doorbell rate. */
static inline void mu_thread_doorbell(struct mu_qp *qp)
{
	mu_stat_add(qp->dev, MU_STAT_DOORBELLS, 1);
	if (!READ_ONCE(qp->dev->use_thread))
		return;
	/* Concurrent doorbells may lose an increment, but the count is only a hint. */
	if (!(data_race(++qp->tx.poll.doorbells) % MU_THREAD_SAMPLE))
		mu_thread_nominate(qp);
}

#endif /* MU_ENGINE_THREAD_H */
