/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The port's per-CPU statistics, as "rdma statistic" and sysfs show them. */
#ifndef MU_CORE_STATS_H
#define MU_CORE_STATS_H

#include "core/reason.h"

/* The statistics that are not reasons, in the order in which users see them. */
#define MU_OTHER_STATS(X) \
	X(SENT_REQUESTS, "sent_requests") \
	X(SENT_BYTES, "sent_bytes") \
	X(SERVED_REQUESTS, "served_requests") \
	X(SERVED_BYTES, "served_bytes") \
	X(SEND_ERRORS, "send_errors") \
	X(RECV_ERRORS, "recv_errors") \
	X(SENT_PACKETS, "sent_packets") \
	X(RECEIVED_PACKETS, "received_packets") \
	X(RESENT_PACKETS, "resent_packets") \
	X(DUPLICATES, "duplicates") \
	X(SEQUENCE_NAKS, "sequence_naks") \
	X(RNR_NAKS, "rnr_naks") \
	X(MISSED_RESPONSES, "missed_responses") \
	X(PROBES, "probes") \
	X(TIMEOUTS, "timeouts") \
	X(DOORBELLS, "doorbells") \
	X(MAILBOX_OPENS, "mailbox_opens") \
	X(MAILBOX_MESSAGES, "mailbox_messages") \
	X(THREAD_WATCHES, "thread_watches") \
	X(HELLOS, "hellos") \
	X(EXTENDED_PACKETS, "extended_packets") \
	X(REORDERED_PACKETS, "reordered_packets") \
	X(FALLBACKS, "fallbacks") \
	X(MAILBOX_WAITS, "mailbox_waits") \
	X(CM_REFUSALS, "cm_refusals") \
	X(MARKED_PACKETS, "marked_packets") \
	X(SENT_CNPS, "sent_cnps") \
	X(RECEIVED_CNPS, "received_cnps") \
	X(OUTBOUND_BYTES, "outbound_bytes") \
	X(INBOUND_BYTES, "inbound_bytes") \
	X(PORT_DOWNS, "port_downs") \
	X(SHARED_BYTES, "shared_bytes")

#define MU_STAT_ENUMERATOR(id, name)	MU_STAT_##id,

/* Each reason is a statistic too, under its own number. */
enum mu_stat {
	MU_LAST_REASON_STAT = MU_REASON_COUNT - 1,
	MU_OTHER_STATS(MU_STAT_ENUMERATOR)
	MU_STATS
};

struct mu_stats {
	u64 count[MU_STATS];
};

/* MU_REASON_NONE counts nothing and is not shown. */
#define MU_FIRST_STAT	(MU_REASON_NONE + 1)

#define mu_stat_add(dev, stat, n) this_cpu_add((dev)->stats->count[stat], n)

const char *mu_stats_name(unsigned int stat);
u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int stat);

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

#endif /* MU_CORE_STATS_H */
