// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * READs a remote buffer and WRITEs over it, with no fence.
 *
 * Report: error no-fence: a WRITE overwrites .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	unsigned int flags = IBV_SEND_SIGNALED;

	connect_ends(argc, argv);
	memset(b.buf, 'b', SIZE);
	flags |= fixed ? IBV_SEND_FENCE : 0;
	post(&a, IBV_WR_RDMA_READ, 1, a.buf, SIZE, 0);	/* HERE */
	post(&a, IBV_WR_RDMA_WRITE, 2, a.buf + SIZE, SIZE, flags);	/* HERE */
	complete(&a, 2);
	expect(a.buf, 'b');
	return close_ends();
}
