// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Four threads each put a part of an array. The target sleeps on one byte counter
 * until all of it has landed, with no receive and no completion.
 *
 *   cc counter.c -pthread $(pkg-config --cflags --libs libmudv)
 */
#include <pthread.h>

#include "loopback.h"

#define SENDERS	4
#define WORDS	1000

static uint32_t target[SENDERS][WORDS];
static struct ibv_mr *target_mr;

static void *put_part(void *place)
{
	static __thread uint32_t part[WORDS];
	struct ibv_pd *pd = target_mr->pd;
	struct ibv_mr *mr = need(ibv_reg_mr(pd, part, sizeof(part), 0), "ibv_reg_mr");
	struct mudv_counter *sent = need(mudv_create_counter(pd->context), "mudv_create_counter");
	struct ibv_qp *qp = open_loopback(pd);
	struct ibv_sge sge = { (uintptr_t)part, sizeof(part), mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)place, target_mr->rkey },
	};

	for (int i = 0; i < WORDS; i++)
		part[i] = i + 1;
	check(mudv_bind_qp_counter(qp, MUDV_COUNT_PUTS, sent), "mudv_bind_qp_counter");
	check(ibv_post_send(qp, &wr, &bad), "ibv_post_send");

	/* The sender's own counter shows when its buffer may be reused. */
	check(mudv_counter_wait(sent, sizeof(part), 0, 10000), "the put");
	return NULL;
}

int main(void)
{
	struct ibv_pd *pd = open_pd();
	struct mudv_counter *landed = need(mudv_create_counter(pd->context), "mudv_create_counter");
	pthread_t senders[SENDERS];
	unsigned long sum = 0;

	target_mr = need(ibv_reg_mr(pd, target, sizeof(target), ACCESS), "ibv_reg_mr");
	check(mudv_bind_mr_counter(target_mr, landed), "mudv_bind_mr_counter");
	for (int i = 0; i < SENDERS; i++)
		check(pthread_create(&senders[i], NULL, put_part, target[i]), "pthread_create");

	check(mudv_counter_wait(landed, sizeof(target), 0, 10000), "the arrivals");
	for (int i = 0; i < SENDERS * WORDS; i++)
		sum += target[i / WORDS][i % WORDS];
	printf("%llu bytes landed, and their words add up to %lu\n",
	       (unsigned long long)mudv_counter_bytes(landed), sum);

	for (int i = 0; i < SENDERS; i++)
		pthread_join(senders[i], NULL);
	return 0;
}
