// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Gives a buffer back to an SRQ, and then answers a message in it.
 *
 * Report: error buffer-written: .* SRQ, RECV, wr_id 0xa,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	b.has_srq = true;
	connect_ends(argc, argv);
	post_recv(&b, 9, b.buf, SIZE);
	post(&a, IBV_WR_SEND, 1, a.buf, 64, IBV_SEND_SIGNALED);
	complete(&a, 1);
	complete(&b, 9);
	post_recv(&b, 10, b.buf, SIZE);	/* HERE */
	b.buf[fixed ? SIZE : 0] = 'r';
	post(&a, IBV_WR_SEND, 2, a.buf, 64, IBV_SEND_SIGNALED);
	complete(&a, 2);
	complete(&b, 10);
	return close_ends();
}
