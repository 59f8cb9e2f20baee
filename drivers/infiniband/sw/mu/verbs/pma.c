// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The standard port counters. The RDMA core reads them for sysfs with performance MADs. */
#include <rdma/ib_pma.h>

#include "verbs/verbs.h"

/* A reply's attribute lies this far into the MAD's data. */
#define MU_PMA_OFFSET	40

static void mu_pma_errors(const struct mu_stats __percpu *stats, struct ib_pma_portcounters *out)
{
	u64 bad = mu_stats_read(stats, MU_REASON_ICRC) + mu_stats_read(stats, MU_REASON_MALFORMED);
	u64 discards = mu_stats_read(stats, MU_REASON_HOST_CONGESTED) +
		       mu_stats_read(stats, MU_REASON_HOST_REFUSED);

	/* These counters stop at their maximum. */
	out->link_downed_counter = min_t(u64, mu_stats_read(stats, MU_STAT_PORT_DOWNS), U8_MAX);
	out->port_rcv_errors = cpu_to_be16(min_t(u64, bad, U16_MAX));
	out->port_xmit_discards = cpu_to_be16(min_t(u64, discards, U16_MAX));
}

/* Data is counted in words of four bytes. */
static void mu_pma_traffic(const struct mu_stats __percpu *stats,
			   struct ib_pma_portcounters_ext *out)
{
	out->port_xmit_data = cpu_to_be64(mu_stats_read(stats, MU_STAT_OUTBOUND_BYTES) / 4);
	out->port_rcv_data = cpu_to_be64(mu_stats_read(stats, MU_STAT_INBOUND_BYTES) / 4);
	out->port_xmit_packets = cpu_to_be64(mu_stats_read(stats, MU_STAT_SENT_PACKETS));
	out->port_rcv_packets = cpu_to_be64(mu_stats_read(stats, MU_STAT_RECEIVED_PACKETS));
}

/* A MAD from the network has @wc. It is the CM's, and is left to the MAD layer. */
int mu_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		   size_t *out_size, u16 *pkey_index)
{
	const struct mu_stats __percpu *stats = to_mu_dev(ibdev)->stats;
	struct ib_class_port_info *info = (void *)(out->data + MU_PMA_OFFSET);

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS)
		mu_pma_errors(stats, (void *)info);
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		mu_pma_traffic(stats, (void *)info);
	else
		return IB_MAD_RESULT_SUCCESS;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
