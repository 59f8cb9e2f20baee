/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Workqueues for whatever cannot be done in the caller's context. */
#ifndef MU_CORE_WORK_H
#define MU_CORE_WORK_H

#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

/* Runs asynchronous events, and all work of kernel QPs. */
extern struct workqueue_struct *mu_wq;
/* Runs the bulk work of user QPs, which can keep it busy indefinitely. */
extern struct workqueue_struct *mu_user_wq;
/* Runs user QPs' timers and wake-ups, which are short and must not wait behind bulk copies. */
extern struct workqueue_struct *mu_wake_wq;
/* Runs page faults, which may sleep. */
extern struct workqueue_struct *mu_fault_wq;

void mu_work_dispatch(unsigned long *pending, struct ib_event *event,
		      void (*handler)(struct ib_event *event, void *context), void *context);

int mu_work_init(void);
void mu_work_exit(void);

#endif /* MU_CORE_WORK_H */
