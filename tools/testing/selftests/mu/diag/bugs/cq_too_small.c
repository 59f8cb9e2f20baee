// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posts more receives than its CQ has entries.
 *
 * Report: error cq-too-small: 6 requests .* CQ of 5 entries .* The CQ was created in
 */
#include "setup.h"

int main(int argc, char **argv)
{
	b.cqe = 5;
	connect_ends(argc, argv);
	for (int i = 0; i < (fixed ? 5 : 6); i++)
		post_recv(&b, i, b.buf + i * 64L, 64);	/* HERE */
	return close_ends();
}
