// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Steps through a buffer by less than it READs at a time.
 *
 * Report: error posted-twice: .* READ, wr_id 0x1, .* READ, wr_id 0x0,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	for (size_t i = 0; i < 2; i++)
		post(&a, IBV_WR_RDMA_READ, i, a.buf + i * (fixed ? 100 : 99), 100, IBV_SEND_SIGNALED);	/* HERE */
	complete(&a, 0);
	complete(&a, 1);
	return close_ends();
}
