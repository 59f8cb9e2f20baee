// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sleeps instead of polling, and then reuses the buffer.
 *
 * Report: error send-changed: .* WRITE, wr_id 0x1,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	usleep(400000);
	if (!fixed)
		a.buf[SIZE / 2] = 1;
	complete(&a, 1);
	return close_ends();
}
