// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Lets an SRQ's messages come faster than it polls.
 *
 * Report: error cq-overrun: a CQ of 3 entries .* Created in
 */
#include "setup.h"

int main(int argc, char **argv)
{
	b.cqe = 3;
	b.has_srq = true;
	connect_ends(argc, argv);
	for (int i = 0; i < (fixed ? 3 : 4); i++) {
		post_recv(&b, i, b.buf + i * 64L, 64);
		post(&a, IBV_WR_SEND, i, a.buf, 64, IBV_SEND_SIGNALED);
		next_wc(&a);
	}
	for (int i = 0; i < (fixed ? 3 : 4); i++)
		next_wc(&b);	/* HERE */
	return close_ends();
}
