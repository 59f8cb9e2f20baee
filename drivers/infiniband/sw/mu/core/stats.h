/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The port's counters, as "rdma statistic" and sysfs show them. */
#ifndef MU_CORE_STATS_H
#define MU_CORE_STATS_H

#include "core/reason.h"

/* Each reason for a failure has a counter too, which comes first. */
enum mu_counter {
	MU_COUNT_SENT_REQUESTS = MU_REASON_COUNT,
	MU_COUNT_SENT_BYTES,
	MU_COUNT_SERVED_REQUESTS,
	MU_COUNT_SERVED_BYTES,
	MU_COUNT_SEND_ERRORS,
	MU_COUNT_RECV_ERRORS,
	MU_COUNTERS,
};

struct mu_stats {
	u64 count[MU_COUNTERS];
};

#define mu_count(dev, counter, n) this_cpu_add((dev)->stats->count[counter], n)

void mu_stats_init(void);
u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int counter);

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

#endif /* MU_CORE_STATS_H */
