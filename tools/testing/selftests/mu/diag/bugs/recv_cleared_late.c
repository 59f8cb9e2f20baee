// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fills a buffer after posting it for a receive.
 *
 * Report: error buffer-written: .* RECV, wr_id 0x9, 4096 bytes
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post_recv(&b, 9, b.buf, SIZE);	/* HERE */
	post(&a, IBV_WR_SEND, 1, a.buf, 64, IBV_SEND_SIGNALED);
	if (!fixed)
		memset(b.buf, 0xff, SIZE);
	complete(&a, 1);
	complete(&b, 9);
	return close_ends();
}
