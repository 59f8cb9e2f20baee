// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fills the send queue, and signals nothing.
 *
 * Report: error never-drains: all 8 slots .* wr_id 0x7,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	for (int i = 0; i < 8; i++)
		post(&a, IBV_WR_RDMA_WRITE, i, a.buf, 8, fixed && i == 7 ? IBV_SEND_SIGNALED : 0);	/* HERE */
	if (fixed)
		complete(&a, 7);
	return close_ends();
}
