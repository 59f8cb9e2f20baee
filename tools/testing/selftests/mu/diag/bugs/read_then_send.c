// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * READs into a buffer and SENDs it, with no fence.
 *
 * Report: error no-fence: .* SEND, wr_id 0x2, .* READ, wr_id 0x1, .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	unsigned int flags = IBV_SEND_SIGNALED;

	connect_ends(argc, argv);
	memset(b.buf, 'b', SIZE);
	post_recv(&b, 9, b.buf + SIZE, SIZE);
	flags |= fixed ? IBV_SEND_FENCE : 0;
	post(&a, IBV_WR_RDMA_READ, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	post(&a, IBV_WR_SEND, 2, a.buf, SIZE, flags);	/* HERE */
	complete(&a, 1);
	complete(&a, 2);
	complete(&b, 9);
	expect(b.buf + SIZE, 'b');
	return close_ends();
}
