// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/device.h"

static struct rdma_stat_desc mu_counter_descs[MU_COUNTERS] __ro_after_init = {
	[MU_COUNT_SENT_REQUESTS].name = "sent_requests",
	[MU_COUNT_SENT_BYTES].name = "sent_bytes",
	[MU_COUNT_SERVED_REQUESTS].name = "served_requests",
	[MU_COUNT_SERVED_BYTES].name = "served_bytes",
	[MU_COUNT_SEND_ERRORS].name = "send_errors",
	[MU_COUNT_RECV_ERRORS].name = "recv_errors",
	[MU_COUNT_SENT_PACKETS].name = "sent_packets",
	[MU_COUNT_RECEIVED_PACKETS].name = "received_packets",
	[MU_COUNT_RESENT_PACKETS].name = "resent_packets",
	[MU_COUNT_DUPLICATES].name = "duplicates",
	[MU_COUNT_SEQUENCE_NAKS].name = "sequence_naks",
	[MU_COUNT_RNR_NAKS].name = "rnr_naks",
	[MU_COUNT_MISSED_RESPONSES].name = "missed_responses",
	[MU_COUNT_PROBES].name = "probes",
	[MU_COUNT_TIMEOUTS].name = "timeouts",
	[MU_COUNT_DOORBELLS].name = "doorbells",
	[MU_COUNT_MAILBOX_OPENS].name = "mailbox_opens",
	[MU_COUNT_MAILBOX_MESSAGES].name = "mailbox_messages",
	[MU_COUNT_THREAD_WATCHES].name = "thread_watches",
	[MU_COUNT_HELLOS].name = "hellos",
	[MU_COUNT_EXTENDED_PACKETS].name = "extended_packets",
	[MU_COUNT_REORDERED_PACKETS].name = "reordered_packets",
	[MU_COUNT_FALLBACKS].name = "fallbacks",
	[MU_COUNT_MAILBOX_WAITS].name = "mailbox_waits",
	[MU_COUNT_CM_REFUSALS].name = "cm_refusals",
};

void __init mu_stats_init(void)
{
	unsigned int reason;

	for (reason = 0; reason < MU_REASON_COUNT; reason++)
		mu_counter_descs[reason].name = mu_reasons[reason].name;
}

const char *mu_stats_name(unsigned int counter)
{
	return mu_counter_descs[counter].name;
}

u64 mu_stats_read(const struct mu_stats __percpu *stats, unsigned int counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->count[counter]);
	return sum;
}

struct rdma_hw_stats *mu_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	/* Reading is cheap, so the core need not keep values beyond a tick. */
	return rdma_alloc_hw_stats_struct(&mu_counter_descs[MU_FIRST_COUNTER],
					  MU_COUNTERS - MU_FIRST_COUNTER, 0);
}

int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = mu_stats_read(to_mu_dev(ibdev)->stats, MU_FIRST_COUNTER + i);
	return stats->num_counters;
}
