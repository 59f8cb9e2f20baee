// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Times a many-to-one exchange. Each of four QPs injects 64 puts, and the next exchange
 * begins once the target knows that all have landed. The target learns that from one byte
 * counter or, in the baseline, from the CQEs of WRITEs with immediate data. The senders share
 * one CPU, which limits the rate, and the target has the other. See sample.sh for the output.
 */
#include <pthread.h>
#include <stdio.h>
#include <infiniband/mudv.h>

#include "ends.h"
#include "turns.h"

#define SENDERS		4
#define PIECES		64
#define EXCHANGES	20
#define TURNS		101

/* The size of a put, and how many puts share a doorbell. */
static const struct shape { uint64_t size; int list; } shapes[] = {
	{ 8, 64 }, { 256, 64 }, { 8, 1 },
};

#define SHAPES		(sizeof(shapes) / sizeof(*shapes))

static struct way {
	const char *subject;
	enum ibv_wr_opcode opcode;
	struct end from[SENDERS], to[SENDERS];
	struct mudv_injector injectors[SENDERS];
	struct mudv_counter *counter;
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

	if (count)
		REQUIRE(!ibv_post_recv(way->to[sender].qp, &receives[sender][PIECES - count],
				       &bad));
}

/* Polls the CQEs of one exchange, and reposts receives in lists while later puts arrive. */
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
	uint64_t bytes = 0;

	pin(1);
	for (uint64_t exchange = 0; exchange < SHAPES * 2 * TURNS * EXCHANGES; exchange++) {
		struct way *way = &ways[exchange / EXCHANGES % 2];

		if (way->counter)
			bytes += shapes[exchange / EXCHANGES / 2 / TURNS].size * PIECES * SENDERS;
		else
			take_completions(way);
		while (way->counter && mudv_counter_bytes(way->counter) < bytes)
			;
		__atomic_store_n(&finished, exchange + 1, __ATOMIC_RELEASE);
	}
	return unused;
}

static void open_way(struct way *way)
{
	ends_open(way->from, way->to,
		  (struct end_options){ .depth = 2 * PIECES, .cq_depth = 4096 });
	for (int sender = 0; sender < SENDERS; sender++) {
		struct end *from = &way->from[sender], *to = &way->to[sender];

		if (sender) {
			end_clone(from, way->from);
			end_clone(to, way->to);
		}
		ends_reconnect(from, to);

		REQUIRE(!mudv_init_injector(from->qp, &way->injectors[sender],
					    sizeof(*way->injectors)));

		for (int i = 0; i < PIECES; i++) {
			receives[sender][i].wr_id = sender;
			receives[sender][i].next = i < PIECES - 1 ? &receives[sender][i + 1] : NULL;
		}
		if (way->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
			repost(way, sender, PIECES);
	}
}

static void put_pieces(struct way *way, int sender, const struct mudv_desc *put,
		       const struct shape *shape)
{
	struct mudv_injector *injector = &way->injectors[sender];
	uint64_t place = (uintptr_t)way->to->buf + (uint64_t)sender * PIECES * shape->size;

	for (int left = PIECES; left;) {
		REQUIRE(!mudv_inject_begin(injector));
		for (int i = 0; i < shape->list; i++, place += shape->size) {
			struct mudv_desc *queued = mudv_inject(injector, put, 0);

			REQUIRE(queued);
			mudv_desc_set_remote(queued, place);
			if (!--left)
				mudv_desc_set_signaled(queued, true);
		}
		REQUIRE(!mudv_inject_end(injector));
	}
}

/* Returns thousands of puts a second. */
static double take_a_turn(struct way *way, const struct shape *shape)
{
	static uint64_t begun;
	struct request request;
	struct mudv_desc put;
	double start;

	request_init(&request, way->from, way->to, way->opcode, shape->size);
	request.wr.send_flags = shape->size <= MUDV_MAX_INLINE ? IBV_SEND_INLINE : 0;
	REQUIRE(!mudv_prepare_desc(way->injectors, &request.wr, &put));

	start = seconds();
	for (int exchange = 0; exchange < EXCHANGES; exchange++) {
		for (int sender = 0; sender < SENDERS; sender++)
			put_pieces(way, sender, &put, shape);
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

	for (const struct shape *shape = shapes; shape < shapes + SHAPES; shape++) {
		for (int turn = 0; turn < 2 * TURNS; turn++)
			ways[turn % 2].rates[turn / 2] = take_a_turn(&ways[turn % 2], shape);
		for (int i = 0; i < 2; i++)
			printf("%s gather_%d_%d %.1f\n", ways[i].subject, (int)shape->size,
			       shape->list, median(ways[i].rates, TURNS));
	}
	return pthread_join(target, NULL);
}
