// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Overwrites a send buffer before the completion.
 *
 * Report: error send-changed: .* SEND, wr_id 0x1, 4096 bytes at 0x.* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post_recv(&b, 9, b.buf, SIZE);
	memset(a.buf, 'a', SIZE);
	post(&a, IBV_WR_SEND, 1, a.buf, SIZE, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		memset(a.buf, 'b', SIZE);
	complete(&a, 1);	/* HERE */
	complete(&b, 9);
	expect(b.buf, 'a');
	return close_ends();
}
