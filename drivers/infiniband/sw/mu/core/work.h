/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The workqueue for whatever cannot be done in the caller's context. */
#ifndef MU_CORE_WORK_H
#define MU_CORE_WORK_H

#include <linux/workqueue.h>

extern struct workqueue_struct *mu_wq;

int mu_work_init(void);
void mu_work_exit(void);

#endif /* MU_CORE_WORK_H */
