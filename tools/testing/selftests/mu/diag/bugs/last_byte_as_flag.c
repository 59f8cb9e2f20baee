// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes a WRITE's last byte as the sign that all of it has come.
 *
 * Report: error last-byte: .* WRITE, wr_id 0x1, 16384 bytes .* wrong data
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	memset(a.buf, 'a', 4 * SIZE);
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, 4 * SIZE, IBV_SEND_SIGNALED);	/* HERE */
	if (fixed)
		complete(&a, 1);
	while (!__atomic_load_n(&b.buf[4 * SIZE - 1], __ATOMIC_ACQUIRE))
		;
	expect(b.buf, 'a');	/* HERE */
	if (!fixed)
		complete(&a, 1);
	return close_ends();
}
