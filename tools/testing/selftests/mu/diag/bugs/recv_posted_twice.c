// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posts a buffer of its pool while that is still posted.
 *
 * Report: error posted-twice: .* RECV, wr_id 0x1, .* RECV, wr_id 0x1,
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	for (int i = 0; i < 3; i++)
		post_recv(&b, i, b.buf + i * SIZE, SIZE);	/* HERE */
	post_recv(&b, fixed ? 3 : 1, b.buf + (fixed ? 3 : 1) * SIZE, SIZE);	/* HERE */
	return close_ends();
}
