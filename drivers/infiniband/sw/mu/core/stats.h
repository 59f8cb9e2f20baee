/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The port's counters, as "rdma statistic" and sysfs show them. */
#ifndef MU_CORE_STATS_H
#define MU_CORE_STATS_H

#include "core/reason.h"

/* Each reason for a failure has a counter too, which comes first. */
enum mu_stat {
	MU_STAT_SENT_REQUESTS = MU_REASON_COUNT,
	MU_STAT_SENT_BYTES,
	MU_STAT_SERVED_REQUESTS,
	MU_STAT_SERVED_BYTES,
	MU_STAT_SEND_ERRORS,
	MU_STAT_RECV_ERRORS,
	MU_STAT_SENT_PACKETS,
	MU_STAT_RECEIVED_PACKETS,
	MU_STAT_RESENT_PACKETS,
	MU_STAT_DUPLICATES,
	MU_STAT_SEQUENCE_NAKS,
	MU_STAT_RNR_NAKS,
	MU_STAT_MISSED_RESPONSES,
	MU_STAT_PROBES,
	MU_STAT_TIMEOUTS,
	MU_STAT_DOORBELLS,
	MU_STAT_MAILBOX_OPENS,
	MU_STAT_MAILBOX_MESSAGES,
	MU_STAT_THREAD_WATCHES,
	MU_STAT_HELLOS,
	MU_STAT_EXTENDED_PACKETS,
	MU_STAT_REORDERED_PACKETS,
	MU_STAT_FALLBACKS,
	MU_STAT_MAILBOX_WAITS,
	MU_STAT_CM_REFUSALS,
	MU_STATS,
};

struct mu_stats {
	u64 count[MU_STATS];
};

/* MU_REASON_NONE counts nothing and is not shown. */
#define MU_FIRST_STAT	(MU_REASON_NONE + 1)

#define mu_stat_add(dev, stat, n) this_cpu_add((dev)->stats->count[stat], n)

void mu_stats_init(void);
const char *mu_stats_name(unsigned int stat);
u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int stat);

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

#endif /* MU_CORE_STATS_H */
