// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Closes the device while a CQ exists.
 *
 * Report: error leak: .* a CQ, at 0x.* Created in
 */
#include "setup.h"

int main(int argc, char **argv)
{
	struct ibv_cq *spare;

	connect_ends(argc, argv);
	spare = ibv_create_cq(a.context, 1, NULL, NULL, 0);	/* HERE */
	MUST(spare && (!fixed || !ibv_destroy_cq(spare)));
	return close_ends();
}
