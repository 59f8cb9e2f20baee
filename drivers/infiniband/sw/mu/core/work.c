// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module's workqueues, and the delivery of asynchronous events from them. */
#include "core/work.h"

struct workqueue_struct *mu_wq;
struct workqueue_struct *mu_user_wq;
struct workqueue_struct *mu_wake_wq;
struct workqueue_struct *mu_fault_wq;

/* Clears @pending, and calls @handler, if any, with an @event of each type that was set. */
void mu_work_dispatch(unsigned long *pending, struct ib_event *event,
		      void (*handler)(struct ib_event *event, void *context), void *context)
{
	unsigned long types = xchg(pending, 0);
	unsigned int type;

	if (!handler)
		return;
	for_each_set_bit(type, &types, BITS_PER_LONG) {
		event->event = type;
		handler(event, context);
	}
}

/* The workqueues are unbound, because the CPU that queues work goes back to spinning on a CQ. */
int mu_work_init(void)
{
	/* No process is charged for a worker's time, so user QPs get at most half of the CPUs. */
	int max_active = clamp_t(int, num_online_cpus() / 2, 1, WQ_DFL_ACTIVE);

	mu_wq = alloc_workqueue("rdma_mu", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!mu_wq)
		return -ENOMEM;

	mu_user_wq = alloc_workqueue("rdma_mu_user", WQ_UNBOUND | WQ_SYSFS, max_active);
	if (!mu_user_wq)
		goto err_kernel;

	mu_wake_wq = alloc_workqueue("rdma_mu_wake", WQ_UNBOUND | WQ_SYSFS, max_active);
	if (!mu_wake_wq)
		goto err_user;

	mu_fault_wq = alloc_workqueue("rdma_mu_fault", WQ_UNBOUND | WQ_SYSFS, WQ_MAX_ACTIVE);
	if (!mu_fault_wq)
		goto err_wake;
	return 0;

err_wake:
	destroy_workqueue(mu_wake_wq);
err_user:
	destroy_workqueue(mu_user_wq);
err_kernel:
	destroy_workqueue(mu_wq);
	return -ENOMEM;
}

void mu_work_exit(void)
{
	destroy_workqueue(mu_fault_wq);
	destroy_workqueue(mu_wake_wq);
	destroy_workqueue(mu_user_wq);
	destroy_workqueue(mu_wq);
}
