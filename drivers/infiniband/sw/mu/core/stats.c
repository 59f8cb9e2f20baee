// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sums the per-CPU statistics, and gives them to the RDMA core as hardware counters. */
#include "core/device.h"

#define MU_REASON_DESC(number, id, text, ...)	{ .name = text },
#define MU_STAT_DESC(id, text)			{ .name = text },

static const struct rdma_stat_desc mu_stat_descs[MU_STATS] = {
	MU_REASONS(MU_REASON_DESC)
	MU_OTHER_STATS(MU_STAT_DESC)
};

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
	/* Reading is cheap, so a lifespan of 0 stops the core from caching values beyond a tick. */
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
