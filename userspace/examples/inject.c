// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reverses the words of a sentence: a put for each, from one descriptor and with
 * one doorbell.
 *
 *   cc inject.c $(pkg-config --cflags --libs libmudv)
 */
#include "loopback.h"

#define SENTENCE "doorbell one with requests many "

static struct { char from[sizeof(SENTENCE)], to[sizeof(SENTENCE)]; } text = { SENTENCE, "" };

int main(void)
{
	struct ibv_pd *pd = open_pd();
	struct ibv_mr *mr = need(ibv_reg_mr(pd, &text, sizeof(text), ACCESS), "ibv_reg_mr");
	struct ibv_qp *qp = open_loopback(pd);
	struct ibv_send_wr wr = {
		.sg_list = &(struct ibv_sge){ .lkey = mr->lkey },
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma.rkey = mr->rkey,
	};
	char *word = text.from, *place = text.to + strlen(text.from);
	struct mudv_injector injector;
	struct mudv_desc put;
	struct ibv_wc wc;
	int polled;

	check(mudv_init_injector(qp, &injector, sizeof(injector)), "mudv_init_injector");
	check(mudv_prepare_desc(&injector, &wr, &put), "mudv_prepare_desc");

	check(mudv_inject_begin(&injector), "mudv_inject_begin");
	while (*word) {
		struct mudv_desc *queued = mudv_inject(&injector, &put, 0);
		uint32_t length = strcspn(word, " ") + 1;

		check(queued ? 0 : ENOMEM, "mudv_inject");
		place -= length;
		mudv_desc_set_local(queued, (uintptr_t)word, length);
		mudv_desc_set_remote(queued, (uintptr_t)place);
		word += length;
		mudv_desc_set_signaled(queued, !*word);
	}
	check(mudv_inject_end(&injector), "mudv_inject_end");

	while (!(polled = ibv_poll_cq(qp->send_cq, 1, &wc)))
		;
	check(polled < 0 || wc.status != IBV_WC_SUCCESS ? EIO : 0, "the puts");
	puts(text.to);
	return 0;
}
