// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sends a counter from one buffer, in WRITEs that it does not wait for.
 *
 * Report: error send-changed: .* WRITE, wr_id 0x0, 1 bytes
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	for (char i = 0; i < 4; i++) {
		char *counter = a.buf + (fixed ? i : 0);

		*counter = i;
		post(&a, IBV_WR_RDMA_WRITE, i, counter, 1, i < 3 ? 0 : IBV_SEND_SIGNALED);	/* HERE */
	}
	complete(&a, 3);
	return close_ends();
}
