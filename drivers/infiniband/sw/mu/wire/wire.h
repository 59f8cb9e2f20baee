/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RoCEv2, as the control path sees it. */
#ifndef MU_WIRE_WIRE_H
#define MU_WIRE_WIRE_H

#include "engine/transport.h"

extern const struct mu_transport mu_wire_reliable;
extern const struct mu_transport mu_wire_unreliable;
extern const struct mu_transport mu_datagram_transport;

struct mu_wire *mu_wire_create(struct mu_qp *qp);
void mu_wire_start(struct mu_qp *qp);
u32 mu_wire_window(const struct mu_wire *wire, u64 *round_trip_ns);
void mu_wire_close(struct mu_qp *qp);
void mu_wire_destroy(struct mu_wire *wire);

int mu_wire_init(void);
void mu_wire_exit(void);

#endif /* MU_WIRE_WIRE_H */
