// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Uses a READ's buffer before the completion.
 *
 * Report: error early-use: .* READ, wr_id 0x1, .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	memset(b.buf, 'b', SIZE);
	post(&a, IBV_WR_RDMA_READ, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	if (fixed)
		complete(&a, 1);
	expect(a.buf, 'b');	/* HERE */
	if (!fixed)
		complete(&a, 1);
	return close_ends();
}
