// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Frees the buffer of a READ that is in flight.
 *
 * Report: error stale-mr: .* unmapped .* READ, wr_id 0x1,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post(&a, IBV_WR_RDMA_READ, 1, a.buf, 64, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		munmap(a.buf, 4 * SIZE);
	complete(&a, 1);
	return close_ends();
}
