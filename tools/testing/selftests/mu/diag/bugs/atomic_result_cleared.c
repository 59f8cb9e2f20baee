// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sets the buffer for an atomic's result after posting it.
 *
 * Report: error buffer-written: .* FETCH_ADD, wr_id 0x1, 8 bytes
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post(&a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, a.buf, 8, IBV_SEND_SIGNALED);	/* HERE */
	if (!fixed)
		memset(a.buf, 0xff, 8);
	complete(&a, 1);
	return close_ends();
}
