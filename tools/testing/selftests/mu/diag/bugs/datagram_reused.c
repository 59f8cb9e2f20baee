// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Overwrites a datagram before the completion.
 *
 * Report: error send-changed: .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	a.type = IBV_QPT_UD;
	b.type = IBV_QPT_UD;
	connect_ends(argc, argv);
	post_recv(&b, 9, b.buf, SIZE);
	a.buf[0] = 'a';
	post(&a, IBV_WR_SEND, 1, a.buf, 64, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		a.buf[0] = 'b';
	complete(&a, 1);
	complete(&b, 9);
	expect(b.buf + sizeof(struct ibv_grh), 'a');
	return close_ends();
}
