/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Adaptive progress. A helper is a thread that a process lends to the device, by MU_DOORBELL_HELP.
 * Its time is therefore the process's own, within the process's cgroup and cpuset.
 *
 * Each helper does one job at a time. A polling job runs the send queues of one posting thread, and
 * a copying job is a place in the context's crew.
 */
#ifndef MU_ENGINE_HELPERS_H
#define MU_ENGINE_HELPERS_H

#include <linux/kref.h>
#include <linux/wait.h>
#include <rdma/mu-netlink.h>

#include "core/crew.h"
#include "core/qp.h"
#include "engine/payoff.h"

#define MU_POLLING_JOBS		16
/* More CPUs than these and the leader would only wait for memory. */
#define MU_COPYING_JOBS		3
#define MU_JOBS			(MU_POLLING_JOBS + MU_COPYING_JOBS)

/* No lock guards the hints with which doorbells describe a job's work. */
struct mu_job_hints {
	unsigned long work;	/* WQEs posted, or chunks copied */
	unsigned long preemptions;	/* of the posting thread, at the last sample */
	u64 sampled_at;
	u32 cpu;		/* where the work was last done */
	u32 candidate;		/* see struct mu_watches */
} ____cacheline_aligned_in_smp;

struct mu_job {
	/* The first three are hints, which doorbells share. Only the helper uses the rest. */
	u64 not_before;
	bool proven;
	bool ran_dry;		/* the last step found no work, and no pause has followed */
	u64 rest_ns;		/* the last pause for want of a CPU */
	struct mu_payoff payoff;
};

/* A context's helpers. Each helper holds a reference, and so may outlive the context. */
struct mu_helpers {
	struct kref ref;
	struct mu_dev *dev;			/* read under the guard; NULL after the context */
	const struct ib_ucontext *owner;	/* compared, never dereferenced */
	bool filter_allows;			/* the user vouches for any seccomp filter */

	/* Its lock is the helpers' lock. It guards the next five members, with softirqs off. */
	wait_queue_head_t idle;
	bool dismissed;
	unsigned int waiting;	/* the helpers that have no job */
	unsigned long offered;	/* a bit for each job that awaits a helper */
	unsigned long taken;
	u64 asked_at;		/* when the process was last asked for a thread, or 0 */
	struct mu_job jobs[MU_JOBS];

	/* One for each polling job, and the last for all of the copying jobs. */
	struct mu_job_hints hints[MU_POLLING_JOBS + 1];
	struct mu_crew crew;
};

static inline bool mu_job_polls(unsigned int job)
{
	return job < MU_POLLING_JOBS;
}

static inline struct mu_job_hints *mu_job_hints(struct mu_helpers *helpers, unsigned int job)
{
	return &helpers->hints[min_t(unsigned int, job, MU_POLLING_JOBS)];
}

/* This includes SCHED_DEADLINE. */
static inline bool mu_current_is_real_time(void)
{
	return READ_ONCE(current->normal_prio) < MAX_RT_PRIO;
}

static inline bool mu_qp_is_helped(const struct mu_qp *qp)
{
	return qp->helpers && READ_ONCE(qp->dev->progress) == MU_PROGRESS_ADAPTIVE;
}

/* engine/helpers.c */
struct mu_helpers *mu_helpers_create(struct mu_dev *dev, const struct ib_ucontext *owner);
void mu_helpers_destroy(struct mu_helpers *helpers);
void mu_helpers_put(struct mu_helpers *helpers);
void mu_helpers_dismiss(struct mu_helpers *helpers);
void mu_helpers_sample(struct mu_qp *qp);
struct mu_crew *mu_helpers_offer_copy(struct mu_qp *qp);
bool mu_helpers_want_thread(struct mu_helpers *helpers);
int mu_helpers_serve(struct mu_helpers *helpers);

/* engine/job.c */
void mu_job_run(struct mu_helpers *helpers, unsigned int number);
int mu_helpers_lend(struct mu_helpers *helpers);

#endif /* MU_ENGINE_HELPERS_H */
