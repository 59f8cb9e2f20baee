// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Needs more inline data than some adapters take.
 *
 * Report: warning portability: a QP takes 512 bytes inline
 */
#include "setup.h"

int main(int argc, char **argv)
{
	a.cap = (struct ibv_qp_cap){ 8, 8, 1, 1, argc > 1 ? 64 : 512 };
	connect_ends(argc, argv);	/* HERE */
	post(&a, IBV_WR_RDMA_WRITE, 1, a.buf, a.cap.max_inline_data, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
	complete(&a, 1);
	return close_ends();
}
