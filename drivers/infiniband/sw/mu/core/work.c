// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/work.h"

struct workqueue_struct *mu_wq;

int mu_work_init(void)
{
	/* Unbound: the CPU that queues the work goes back to spinning on a CQ. */
	mu_wq = alloc_workqueue("rdma_mu", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return mu_wq ? 0 : -ENOMEM;
}

void mu_work_exit(void)
{
	destroy_workqueue(mu_wq);
}
