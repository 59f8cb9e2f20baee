// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Lends threads to the kernel for adaptive progress. Each only sits in MU_DOORBELL_HELP. */
#include <signal.h>
#include <sys/prctl.h>

#include "cpu_quota.h"
#include "cq.h"

/* The program's thread-local storage comes out of this, and mlockall() would lock all of it. */
#define MU_HELPER_STACK	(512 * 1024UL)

/* For how long the absence of a CPU quota is trusted. */
#define MU_QUOTA_CHECK_NS	10000000000ULL

/* A thread lends its CPU after this many empty polls, each at most this long after the last. */
#define MU_SPIN_POLLS	8
#define MU_SPIN_GAP_NS	5000

static void *mu_helper_main(void *arg)
{
	struct mu_context *context = arg;

	prctl(PR_SET_NAME, "mu_helper");
	/* Under this policy, waking the helper preempts nobody. */
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){});
	ioctl(context->doorbell, MU_DOORBELL_HELP, 0);
	return NULL;
}

/* Returns 0 or an errno. The thread gets none of the program's signals. */
static int mu_helper_create(struct mu_context *context, pthread_t *thread)
{
	pthread_attr_t attr;
	sigset_t all, old;
	cpu_set_t cpus;
	int err = pthread_attr_init(&attr);

	if (err)
		return err;

	/* The caller may be bound to the CPU on which it spins. The cpuset still applies. */
	memset(&cpus, 0xff, sizeof(cpus));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus) ?:
	      pthread_attr_setstacksize(&attr, MU_HELPER_STACK) ?:
	      pthread_create(thread, &attr, mu_helper_main, context);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_attr_destroy(&attr);
	return err;
}

/*
 * A helper's time would come out of a quota that the program may need itself. The poster checks,
 * since a program with one thread may count on which descriptors are free.
 */
static bool mu_quota_forbids_helpers(struct mu_helpers *helpers)
{
	uint64_t now = mu_now_ns();

	if (now < helpers->no_quota_until)
		return false;
	if (mu_has_cpu_quota())
		return true;
	helpers->no_quota_until = now + MU_QUOTA_CHECK_NS;
	return false;
}

/* Starts a helper, because a doorbell has asked for one. Failure is harmless. */
void mu_helper_start(struct mu_context *context)
{
	struct mu_helpers *helpers = &context->helpers;
	int saved = errno, cancel;

	if (mu_inherited(context->creator) || __atomic_load_n(&helpers->refused, __ATOMIC_RELAXED))
		return;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	mu_lock(&helpers->lock);
	for (unsigned int i = helpers->count; i--;)
		if (!pthread_tryjoin_np(helpers->threads[i], NULL))
			helpers->threads[i] = helpers->threads[--helpers->count];
	if (mu_quota_forbids_helpers(helpers))
		__atomic_store_n(&helpers->refused, true, __ATOMIC_RELAXED);
	else if (helpers->count < MU_MAX_HELPERS)
		helpers->count += !mu_helper_create(context, &helpers->threads[helpers->count]);
	mu_unlock(&helpers->lock);
	pthread_setcancelstate(cancel, NULL);
	errno = saved;
}

/* Ends the helpers of a context that is being closed. */
void mu_helpers_stop(struct mu_context *context)
{
	struct mu_helpers *helpers = &context->helpers;

	if (helpers->count)
		ioctl(context->doorbell, MU_DOORBELL_DISMISS, 0);
	while (helpers->count)
		pthread_join(helpers->threads[--helpers->count], NULL);
}

/*
 * Called by a poll that has found nothing while a worker copies for the CQ. A thread that only
 * spins may as well share that copy, but one that polls between other work must not be delayed.
 */
void mu_cq_lend(struct mu_cq *cq)
{
	uint32_t spins = __atomic_load_n(&cq->spins, __ATOMIC_RELAXED);
	uint64_t now = mu_now_ns();
	int saved = errno;

	if (now - __atomic_load_n(&cq->spun_at, __ATOMIC_RELAXED) > MU_SPIN_GAP_NS) {
		spins = 0;
	} else if (spins < MU_SPIN_POLLS) {
		spins++;
	} else {
		if (ioctl(to_mu_context(cq->verbs.cq.context)->doorbell, MU_DOORBELL_LEND, 0))
			__atomic_store_n(&cq->ctrl->backlog, false, __ATOMIC_RELAXED);
		errno = saved;
		now = mu_now_ns();
	}
	__atomic_store_n(&cq->spins, spins, __ATOMIC_RELAXED);
	__atomic_store_n(&cq->spun_at, now, __ATOMIC_RELAXED);
}
