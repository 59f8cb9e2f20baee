// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receives with a cached MR, into memory that was freed and allocated again.
 *
 * Report: error stale-mr: .* remapped .* RECV, wr_id 0x9, .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	map_buffer(b.buf);
	if (fixed) {
		deregister_buffer(&b);
		register_buffer(&b);
	}
	post_recv(&b, 9, b.buf, SIZE);	/* HERE */
	memset(a.buf, 'a', SIZE);
	post(&a, IBV_WR_SEND, 1, a.buf, SIZE, IBV_SEND_SIGNALED);
	complete(&a, 1);
	complete(&b, 9);
	expect(b.buf, 'a');
	return close_ends();
}
