// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The worker that serves page faults and prefetches, with a fair share for each user. */
#include <linux/module.h>

#include "core/odp.h"
#include "core/work.h"

/* The most walks in one turn of the worker. */
#define MU_FAULT_WALKS		8
/* The longest pause between two looks at a page that is on its way. */
#define MU_FAULT_MAX_WAIT	(HZ / 16)
/* A user's own file system can hold a worker up, and so each user gets only a few. */
#define MU_FAULT_USER_WORKERS	16
/* The containers of one tenant, other than root, have as many as this many users. */
#define MU_FAULT_TENANT_USERS	4

static DEFINE_SPINLOCK(mu_running_lock);	/* guards mu_running */
static LIST_HEAD(mu_running);

/* Prefetches have a share of their own, of one worker, because no process pays for its time. */
static bool mu_page_fault_admit(struct mu_page_fault *fault)
{
	unsigned int share = fault->span.stat == MU_ODP_FAULTS ? MU_FAULT_USER_WORKERS : 1;
	const struct mu_odp *odp = fault->odp;
	unsigned int user = 0, tenant = 0;
	const struct mu_page_fault *other;
	bool admitted;

	spin_lock(&mu_running_lock);
	list_for_each_entry(other, &mu_running, running) {
		if (other->span.stat != fault->span.stat)
			continue;
		user += mu_user_equal(other->odp->user, odp->user);
		tenant += other->odp->tenant == odp->tenant;
	}
	admitted = user < share && (tenant < MU_FAULT_TENANT_USERS * share || !odp->tenant);
	if (admitted)
		list_add(&fault->running, &mu_running);
	spin_unlock(&mu_running_lock);
	return admitted;
}

static int mu_page_fault_turn(struct mu_page_fault *fault)
{
	int walks, err = 0;

	if (!mu_page_fault_admit(fault))
		return -EAGAIN;
	for (walks = 0; walks < MU_FAULT_WALKS && fault->span.count && !err; walks++)
		err = mu_odp_populate(fault->odp, &fault->span);

	spin_lock(&mu_running_lock);
	list_del(&fault->running);
	spin_unlock(&mu_running_lock);
	return err;
}

static void mu_page_fault_work(struct work_struct *work)
{
	struct mu_page_fault *fault = container_of(work, struct mu_page_fault, work.work);
	unsigned long first = fault->span.first;
	struct mu_odp *odp = fault->odp;
	int err = READ_ONCE(fault->cancelled) ? -ECANCELED : mu_page_fault_turn(fault);

	if (fault->span.first != first) {
		fault->waits = 0;
		/* A request needs only the first page to go on. The others were a guess. */
		if (fault->span.stat == MU_ODP_FAULTS) {
			fault->span.count = 0;
			err = 0;
		}
	}

	if (err == -EAGAIN) {
		fault->waits = min_t(unsigned int, fault->waits + 1, MU_FAULT_MAX_WAIT);
		queue_delayed_work(mu_fault_wq, &fault->work, fault->waits);
	} else if (!err && fault->span.count) {
		queue_delayed_work(mu_fault_wq, &fault->work, 0);
	} else {
		fault->done(fault, err);
		mu_odp_put(odp);
		module_put(THIS_MODULE);
	}
}

/* The caller has set @odp, @span and @done in the zeroed @fault, and keeps @odp alive for now. */
void mu_page_fault_queue(struct mu_page_fault *fault)
{
	/* Nothing waits for the fault, so it keeps the module loaded. */
	__module_get(THIS_MODULE);
	refcount_inc(&fault->odp->users);
	INIT_DELAYED_WORK(&fault->work, mu_page_fault_work);
	queue_delayed_work(mu_fault_wq, &fault->work, 0);
}
