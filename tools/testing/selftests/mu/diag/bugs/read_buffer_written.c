// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ends a string in the buffer of a READ that is in flight.
 *
 * Report: error buffer-written: .* READ, wr_id 0x1, 100 bytes
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	memset(a.buf, '?', 100);
	post(&a, IBV_WR_RDMA_READ, 1, a.buf, 100, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		a.buf[99] = '\0';
	complete(&a, 1);
	return close_ends();
}
