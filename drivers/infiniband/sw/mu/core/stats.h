/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The port's counters, as "rdma statistic" and sysfs show them. */
#ifndef MU_CORE_STATS_H
#define MU_CORE_STATS_H

#include "core/reason.h"

/* Each reason for a failure has a counter too, which comes first. */
enum mu_stat {
	MU_COUNT_SENT_REQUESTS = MU_REASON_COUNT,
	MU_COUNT_SENT_BYTES,
	MU_COUNT_SERVED_REQUESTS,
	MU_COUNT_SERVED_BYTES,
	MU_COUNT_SEND_ERRORS,
	MU_COUNT_RECV_ERRORS,
	MU_COUNT_SENT_PACKETS,
	MU_COUNT_RECEIVED_PACKETS,
	MU_COUNT_RESENT_PACKETS,
	MU_COUNT_DUPLICATES,
	MU_COUNT_SEQUENCE_NAKS,
	MU_COUNT_RNR_NAKS,
	MU_COUNT_MISSED_RESPONSES,
	MU_COUNT_PROBES,
	MU_COUNT_TIMEOUTS,
	MU_COUNT_DOORBELLS,
	MU_COUNT_MAILBOX_OPENS,
	MU_COUNT_MAILBOX_MESSAGES,
	MU_COUNT_THREAD_WATCHES,
	MU_COUNT_HELLOS,
	MU_COUNT_EXTENDED_PACKETS,
	MU_COUNT_REORDERED_PACKETS,
	MU_COUNT_FALLBACKS,
	MU_COUNT_MAILBOX_WAITS,
	MU_COUNT_CM_REFUSALS,
	MU_COUNTERS,
};

struct mu_stats {
	u64 count[MU_COUNTERS];
};

/* MU_REASON_NONE counts nothing and is not shown. */
#define MU_FIRST_COUNTER	(MU_REASON_NONE + 1)

#define mu_count(dev, counter, n) this_cpu_add((dev)->stats->count[counter], n)

void mu_stats_init(void);
const char *mu_stats_name(unsigned int counter);
u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int counter);

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

#endif /* MU_CORE_STATS_H */
