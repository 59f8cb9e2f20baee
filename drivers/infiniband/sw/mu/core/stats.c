// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/device.h"

/* MU_REASON_NONE counts nothing and is not shown. */
#define MU_FIRST_SHOWN	(MU_REASON_NONE + 1)

static struct rdma_stat_desc mu_counter_descs[MU_COUNTERS] __ro_after_init = {
	[MU_COUNT_SENT_REQUESTS].name = "sent_requests",
	[MU_COUNT_SENT_BYTES].name = "sent_bytes",
	[MU_COUNT_SERVED_REQUESTS].name = "served_requests",
	[MU_COUNT_SERVED_BYTES].name = "served_bytes",
	[MU_COUNT_SEND_ERRORS].name = "send_errors",
	[MU_COUNT_RECV_ERRORS].name = "recv_errors",
};

void __init mu_stats_init(void)
{
	unsigned int reason;

	for (reason = 0; reason < MU_REASON_COUNT; reason++)
		mu_counter_descs[reason].name = mu_reasons[reason].name;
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
	return rdma_alloc_hw_stats_struct(&mu_counter_descs[MU_FIRST_SHOWN],
					  MU_COUNTERS - MU_FIRST_SHOWN, 0);
}

int mu_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = mu_stats_read(to_mu_dev(ibdev)->stats, MU_FIRST_SHOWN + i);
	return stats->num_counters;
}
