/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* IP headers, for RoCEv2 packets and for the GRH of a local datagram. */
#ifndef MU_ENGINE_GRH_H
#define MU_ENGINE_GRH_H

#include "core/qp.h"

size_t mu_ip_header_build(void *to, const union ib_gid *sgid, const struct mu_av *av,
			  u16 udp_length);
void mu_grh_build(union rdma_network_hdr *hdr, const struct mu_route *route,
		  const struct mu_av *av, const struct mu_request *request);

#endif /* MU_ENGINE_GRH_H */
