/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Steps of an rdma_cm connection. Each ends the test if it fails. */
#ifndef MU_TEST_CM_H
#define MU_TEST_CM_H

#include <rdma/rdma_cma.h>

#include "ends.h"

struct rdma_cm_id *cm_await(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
/* Returns false if the peer has given up already. */
bool cm_add_qp(struct rdma_cm_id *id);
/* Returns an identifier with a route and a QP. */
struct rdma_cm_id *cm_resolve(struct rdma_event_channel *channel, struct sockaddr_in *address);
void cm_destroy(struct rdma_cm_id *id);

#endif /* MU_TEST_CM_H */
