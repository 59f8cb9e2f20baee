/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's engine thread, which polls busy send queues (the "progress auto" setting). */
#ifndef MU_ENGINE_THREAD_H
#define MU_ENGINE_THREAD_H

#include "core/qp.h"

int mu_threads_init(void);
void mu_threads_exit(void);
int mu_thread_create(struct mu_dev *dev);
void mu_thread_destroy(struct mu_dev *dev);
int mu_thread_set_cpu(struct mu_dev *dev, u32 cpu);
u32 mu_thread_cpu(const struct mu_dev *dev);
void mu_thread_nominate(struct mu_qp *qp);

#endif /* MU_ENGINE_THREAD_H */
