// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Needs more SGEs than some adapters take.
 *
 * Report: warning portability: a queue takes 32 SGEs
 */
#include "setup.h"

int main(int argc, char **argv)
{
	a.cap = (struct ibv_qp_cap){ 8, 8, argc > 1 ? 4 : 32, 1, 0 };
	connect_ends(argc, argv);	/* HERE */
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, 8, IBV_SEND_SIGNALED);
	complete(&a, 1);
	return close_ends();
}
