// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Has more READs in flight than the peer allows.
 *
 * Report: error read-depth: 3 READs .* max_dest_rd_atomic is 2 .* wr_id 0x2,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	b.max_dest_rd_atomic = 2;
	connect_ends(argc, argv);
	for (int i = 0; i < (fixed ? 2 : 3); i++)
		post(&a, IBV_WR_RDMA_READ, i, a.buf + i * 64L, 64, IBV_SEND_SIGNALED);	/* HERE */
	for (int i = 0; i < (fixed ? 2 : 3); i++)
		next_wc(&a);
	return close_ends();
}
