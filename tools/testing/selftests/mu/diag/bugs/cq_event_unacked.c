// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Never acknowledges a CQ's event.
 *
 * Report: error unacked-events: destroying a CQ waits for ever, because 1 
 */
#include "setup.h"

int main(int argc, char **argv)
{
	struct ibv_cq *cq;
	void *context;

	connect_ends(argc, argv);
	MUST(!ibv_req_notify_cq(a.cq, 0));
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, 8, IBV_SEND_SIGNALED);
	MUST(!ibv_get_cq_event(a.channel, &cq, &context));	/* HERE */
	if (fixed)
		ibv_ack_cq_events(cq, 1);
	complete(&a, 1);
	return close_ends();
}
