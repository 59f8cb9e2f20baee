// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Gives an on-demand buffer back to the kernel before its WRITE has completed.
 *
 * Report: error send-changed: .* WRITE, wr_id 0x1, 4096 bytes at 0x.* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	a.access = IBV_ACCESS_ON_DEMAND;
	connect_ends(argc, argv);
	memset(a.buf, 'a', SIZE);
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		MUST(!madvise(a.buf, SIZE, MADV_DONTNEED));
	complete(&a, 1);	/* HERE */
	expect(b.buf, 'a');
	return close_ends();
}
