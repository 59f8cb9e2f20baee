// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/device.h"

static struct rdma_stat_desc mu_stat_descs[MU_STATS] __ro_after_init = {
	[MU_STAT_SENT_REQUESTS].name = "sent_requests",
	[MU_STAT_SENT_BYTES].name = "sent_bytes",
	[MU_STAT_SERVED_REQUESTS].name = "served_requests",
	[MU_STAT_SERVED_BYTES].name = "served_bytes",
	[MU_STAT_SEND_ERRORS].name = "send_errors",
	[MU_STAT_RECV_ERRORS].name = "recv_errors",
	[MU_STAT_SENT_PACKETS].name = "sent_packets",
	[MU_STAT_RECEIVED_PACKETS].name = "received_packets",
	[MU_STAT_RESENT_PACKETS].name = "resent_packets",
	[MU_STAT_DUPLICATES].name = "duplicates",
	[MU_STAT_SEQUENCE_NAKS].name = "sequence_naks",
	[MU_STAT_RNR_NAKS].name = "rnr_naks",
	[MU_STAT_MISSED_RESPONSES].name = "missed_responses",
	[MU_STAT_PROBES].name = "probes",
	[MU_STAT_TIMEOUTS].name = "timeouts",
	[MU_STAT_DOORBELLS].name = "doorbells",
	[MU_STAT_MAILBOX_OPENS].name = "mailbox_opens",
	[MU_STAT_MAILBOX_MESSAGES].name = "mailbox_messages",
	[MU_STAT_THREAD_WATCHES].name = "thread_watches",
	[MU_STAT_HELLOS].name = "hellos",
	[MU_STAT_EXTENDED_PACKETS].name = "extended_packets",
	[MU_STAT_REORDERED_PACKETS].name = "reordered_packets",
	[MU_STAT_FALLBACKS].name = "fallbacks",
	[MU_STAT_MAILBOX_WAITS].name = "mailbox_waits",
	[MU_STAT_CM_REFUSALS].name = "cm_refusals",
};

void __init mu_stats_init(void)
{
	unsigned int reason;

	for (reason = 0; reason < MU_REASON_COUNT; reason++)
		mu_stat_descs[reason].name = mu_reasons[reason].name;
}

const char *mu_stats_name(unsigned int stat)
{
	return mu_stat_descs[stat].name;
}

u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->count[stat]);
	return sum;
}

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	/* Reading is cheap, so the core need not keep values beyond a tick. */
	return rdma_alloc_hw_stats_struct(&mu_stat_descs[MU_FIRST_STAT],
					  MU_STATS - MU_FIRST_STAT, 0);
}

int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = mu_stats_read(to_mu_dev(ibdev)->stats, MU_FIRST_STAT + i);
	return stats->num_counters;
}
