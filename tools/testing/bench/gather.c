// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A many-to-one exchange: each of four QPs puts 64 pieces, and the next exchange
 * begins once the target knows that it has all. It learns that from one byte
 * counter, or from the completions of WRITEs with immediate data. The senders share
 * one CPU and the target has the other. It prints in the form of "measure".
 */
#include <pthread.h>
#include <stdio.h>
#include <infiniband/mudv.h>

#include "ends.h"
#include "turns.h"

#define SENDERS		4
#define PIECES		64
#define PIECE		64UL
#define EXCHANGES	20
#define TURNS		101

static struct way {
	const char *subject;
	enum ibv_wr_opcode opcode;
	struct end from[SENDERS], to[SENDERS];
	struct ibv_send_wr puts[SENDERS][PIECES];
	struct ibv_sge sges[SENDERS][PIECES];
	struct mudv_counter *counter;
	uint64_t bytes;
	double rates[TURNS];
} ways[] = {
	{ .subject = "mu", .opcode = IBV_WR_RDMA_WRITE },
	{ .subject = "immediate", .opcode = IBV_WR_RDMA_WRITE_WITH_IMM },
};

static struct ibv_recv_wr receives[SENDERS][PIECES];
static uint64_t finished __attribute__((aligned(128)));

static void repost(struct way *way, int sender, int count)
{
	struct ibv_recv_wr *bad;

	REQUIRE(!count || !ibv_post_recv(way->to[sender].qp, &receives[sender][PIECES - count], &bad));
}

/* It posts receives again in lists, while later pieces are still coming. */
static void take_completions(struct way *way)
{
	for (int left = SENDERS * PIECES; left;) {
		int taken[SENDERS] = {}, polled;
		struct ibv_wc wcs[PIECES];

		polled = ibv_poll_cq(way->to->recv_cq, PIECES, wcs);
		REQUIRE(polled >= 0);
		for (int i = 0; i < polled; i++) {
			REQUIRE(wcs[i].status == IBV_WC_SUCCESS);
			taken[wcs[i].wr_id]++;
		}
		for (int sender = 0; polled && sender < SENDERS; sender++)
			repost(way, sender, taken[sender]);
		left -= polled;
	}
}

static void *be_the_target(void *unused)
{
	pin(1);
	for (uint64_t exchange = 0;; exchange++) {
		struct way *way = &ways[exchange / EXCHANGES % 2];

		way->bytes += PIECE * PIECES * SENDERS;
		if (!way->counter)
			take_completions(way);
		while (way->counter && mudv_counter_bytes(way->counter) < way->bytes)
			;
		__atomic_store_n(&finished, exchange + 1, __ATOMIC_RELEASE);
	}
	return unused;
}

static void open_way(struct way *way)
{
	ends_open(way->from, way->to, (struct end_options){ .depth = 2 * PIECES, .cq_depth = 4096 });
	for (int sender = 0; sender < SENDERS; sender++) {
		struct end *from = &way->from[sender], *to = &way->to[sender];

		if (sender) {
			end_clone(from, way->from);
			end_clone(to, way->to);
		}
		ends_reconnect(from, to);

		for (int i = 0; i < PIECES; i++) {
			size_t offset = (sender * PIECES + i) * PIECE;

			way->sges[sender][i] = sge_of(from, offset, PIECE);
			way->puts[sender][i] = (struct ibv_send_wr){
				.sg_list = &way->sges[sender][i],
				.num_sge = 1,
				.opcode = way->opcode,
				.send_flags = i == PIECES - 1 ? IBV_SEND_SIGNALED : 0,
				.wr.rdma = { (uintptr_t)to->buf + offset, to->mr->rkey },
			};
			receives[sender][i].wr_id = sender;
			receives[sender][i].next = i < PIECES - 1 ? &receives[sender][i + 1] : NULL;
		}
		if (way->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
			repost(way, sender, PIECES);
	}
}

/* Returns thousands of puts a second, with @list of them to a post. */
static double take_a_turn(struct way *way, int list)
{
	static uint64_t begun;
	struct ibv_send_wr *bad;
	double start;

	for (int sender = 0; sender < SENDERS; sender++)
		for (int i = 0; i < PIECES; i++)
			way->puts[sender][i].next = (i + 1) % list ? &way->puts[sender][i + 1] : NULL;

	start = seconds();
	for (int exchange = 0; exchange < EXCHANGES; exchange++) {
		for (int sender = 0; sender < SENDERS; sender++)
			for (int i = 0; i < PIECES; i += list)
				REQUIRE(!ibv_post_send(way->from[sender].qp, &way->puts[sender][i], &bad));
		for (int sender = 0; sender < SENDERS; sender++)
			next_success(way->from->send_cq);
		for (begun++; __atomic_load_n(&finished, __ATOMIC_ACQUIRE) != begun;)
			;
	}
	return EXCHANGES * SENDERS * PIECES / (seconds() - start) / 1000;
}

int main(void)
{
	pthread_t target;

	open_way(&ways[0]);
	open_way(&ways[1]);
	ways->counter = mudv_create_counter(ways->to->context);
	REQUIRE(ways->counter && !mudv_bind_mr_counter(ways->to->mr, ways->counter));
	REQUIRE(!pthread_create(&target, NULL, be_the_target, NULL));
	pin(0);

	for (int list = PIECES; list; list /= PIECES) {
		for (int turn = 0; turn < 2 * TURNS; turn++)
			ways[turn % 2].rates[turn / 2] = take_a_turn(&ways[turn % 2], list);
		for (int i = 0; i < 2; i++)
			printf("%s gather_%d %.1f\n", ways[i].subject, list, median(ways[i].rates, TURNS));
	}
	return 0;
}
