/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RoCEv2, as the control path sees it. */
#ifndef MU_WIRE_WIRE_H
#define MU_WIRE_WIRE_H

#include "engine/transport.h"

extern const struct mu_transport mu_wire_reliable;
extern const struct mu_transport mu_wire_unreliable;
extern const struct mu_transport mu_datagram_transport;

struct mu_wire_state {
	u64 round_trip_ns;
	u32 window;	/* in packets */
	u32 rails;	/* 0 on the standard wire */
};

struct mu_wire *mu_wire_create(struct mu_qp *qp, const struct mu_av *av);
void mu_wire_redirect(struct mu_qp *qp, struct mu_wire *new);
void mu_wire_start(struct mu_qp *qp);
struct mu_wire_state mu_wire_state(const struct mu_wire *wire);
bool mu_wire_is_extended(const struct mu_wire *wire);
void mu_wire_close(struct mu_qp *qp);
void mu_wire_destroy(struct mu_wire *wire);

int mu_wire_init(void);
void mu_wire_exit(void);

#endif /* MU_WIRE_WIRE_H */
