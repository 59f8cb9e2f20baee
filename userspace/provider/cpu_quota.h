/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MU_CPU_QUOTA_H
#define MU_CPU_QUOTA_H

#include <stdbool.h>

/* Whether a cgroup that the process can see limits its CPU time. */
bool mu_has_cpu_quota(void);

#endif /* MU_CPU_QUOTA_H */
