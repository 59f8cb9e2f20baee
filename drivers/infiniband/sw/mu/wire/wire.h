/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RoCEv2, as the control path sees it. */
#ifndef MU_WIRE_WIRE_H
#define MU_WIRE_WIRE_H

#include "engine/transport.h"

extern const struct mu_transport mu_rc_transport;
extern const struct mu_transport mu_uc_transport;
extern const struct mu_transport mu_ud_transport;

struct mu_conn_state {
	u64 srtt_ns;
	u32 cwnd;	/* in packets */
	u32 rails;	/* 0 on the standard wire */
};

struct mu_conn *mu_conn_create(struct mu_qp *qp, const struct mu_av *av);
void mu_conn_redirect(struct mu_qp *qp, struct mu_conn *new);
void mu_conn_start(struct mu_qp *qp);
struct mu_conn_state mu_conn_state(const struct mu_conn *conn);
bool mu_conn_is_extended(const struct mu_conn *conn);
void mu_conn_close(struct mu_qp *qp);
void mu_conn_destroy(struct mu_conn *conn);

int mu_wire_init(void);
void mu_wire_exit(void);

#endif /* MU_WIRE_WIRE_H */
