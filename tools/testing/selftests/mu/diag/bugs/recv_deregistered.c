// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deregisters the buffer of a receive, for which a message then comes.
 *
 * Report: error deregistered: .* RECV, wr_id 0x9, .* Deregistered in
 */
#include "setup.h"

int main(int argc, char **argv)
{
	connect_ends(argc, argv);
	post_recv(&b, 9, b.buf, SIZE);	/* HERE */
	if (!fixed)
		deregister_buffer(&b);	/* HERE */
	post(&a, IBV_WR_SEND, 1, a.buf, 64, IBV_SEND_SIGNALED);
	MUST(next_wc(&a).status == (fixed ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR));
	MUST(next_wc(&b).status == (fixed ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR));
	return close_ends();
}
