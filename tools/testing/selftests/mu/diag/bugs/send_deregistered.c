// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deregisters a buffer as soon as it has posted it.
 *
 * Report: error deregistered: .* WRITE, wr_id 0x1,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		deregister_buffer(&a);	/* HERE */
	next_wc(&a);
	return close_ends();
}
