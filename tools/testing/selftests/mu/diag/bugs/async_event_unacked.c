// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Never acknowledges a QP's asynchronous event.
 *
 * Report: error unacked-events: destroying a QP waits for ever, because 1 
 */
#include "setup.h"

int main(int argc, char **argv)
{
	struct ibv_async_event event;

	b.has_srq = true;
	connect_ends(argc, argv);
	MUST(!ibv_modify_qp(b.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE));
	MUST(!ibv_get_async_event(b.context, &event));	/* HERE */
	if (fixed)
		ibv_ack_async_event(&event);
	return close_ends();
}
