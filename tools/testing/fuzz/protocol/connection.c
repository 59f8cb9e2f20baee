// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RC connections beyond the one that each host has. */
#include "protocol.h"

void connection_open(struct connection *conn, struct host *from, struct host *to,
		     const struct setup *setup)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.cap = { DEPTH, 1, 1, 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
	};

	init.send_cq = host_add_cq(from, &conn->cq);
	init.recv_cq = init.send_cq;
	host_add_qp(from, &conn->requester, &init);
	init.send_cq = &to->sends.cq.ibcq;
	init.recv_cq = init.send_cq;
	host_add_qp(to, &conn->responder, &init);

	qp_connect(from, &conn->requester, to, conn->responder.ibqp.qp_num, setup);
	qp_connect(to, &conn->responder, from, conn->requester.ibqp.qp_num, setup);
}

void connection_close(struct connection *conn)
{
	mu_destroy_qp(&conn->requester.ibqp, NULL);
	mu_destroy_qp(&conn->responder.ibqp, NULL);
	mu_destroy_cq(&conn->cq.ibcq, NULL);
}
