// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sends with a cached MR, from memory that was freed and allocated again.
 *
 * Report: error stale-mr: .* remapped .* WRITE, wr_id 0x1, .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	map_buffer(a.buf);
	if (fixed) {
		deregister_buffer(&a);
		register_buffer(&a);
	}
	memset(a.buf, 'a', SIZE);
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	complete(&a, 1);
	expect(b.buf, 'a');
	return close_ends();
}
