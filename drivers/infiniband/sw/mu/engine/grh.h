/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The IP header that a local datagram would have had on the wire. */
#ifndef MU_ENGINE_GRH_H
#define MU_ENGINE_GRH_H

#include "core/qp.h"

void mu_grh_build(union rdma_network_hdr *hdr, const struct mu_route *route,
		  const struct mu_av *av, const struct mu_request *request);

#endif /* MU_ENGINE_GRH_H */
