// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The target is passive, and data and completions come in order. */
#include <pthread.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(small, .depth = 128)
ENDS_FIXTURE(large, .size = 24 * MIB)

/* The message is longer than one doorbell copies, so the kernel has to go on by itself. */
TEST_F_TIMEOUT(large, lands_with_no_further_call_on_either_side, 120)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t *flag = (uint64_t *)(b->buf + b->size) - 1;
	double deadline = seconds() + 3 * TIMEOUT_S;

	ends_connect(a, b);
	fill_random(a->buf, a->size);
	post_simple(a, b, IBV_WR_RDMA_WRITE, a->size);
	while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE) && seconds() < deadline)
		usleep(1000);
	EXPECT_EQ(0, memcmp(a->buf, b->buf, a->size));
	next_success(a->send_cq);
}

TEST_F_TIMEOUT(large, later_requests_wait_their_turn, 120)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	memset(a->buf, 1, a->size - 8);
	memset(a->buf + a->size - 8, 2, 8);
	post_simple(a, b, IBV_WR_RDMA_WRITE, a->size - 8);

	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 8);
	request.wr.wr_id = 1;
	request.sge[0].addr += a->size - 8;
	request.wr.wr.rdma.remote_addr += a->size - 16;
	post(a, &request);

	EXPECT_EQ(0, next_success(a->send_cq).wr_id);
	EXPECT_EQ(1, next_success(a->send_cq).wr_id);
	EXPECT_TRUE(all_equal(b->buf + a->size - 16, 8, 2));
}

struct watch {
	uint8_t *start;
	uint32_t length;
	uint32_t rounds;
	uint32_t seen;
};

/* Spins on the last word with no verbs call, as perftest and MPI do. */
static void *watch_last_word(void *arg)
{
	struct watch *watch = arg;
	uint64_t *word = (uint64_t *)(watch->start + watch->length) - 1, last = 0, now;

	pin(0);
	for (uint32_t round = 1; round <= watch->rounds; round++) {
		while ((now = __atomic_load_n(word, __ATOMIC_ACQUIRE)) == last)
			;
		/* Check backwards, so as not to trail behind a copy that is under way. */
		for (uint32_t i = 1; i <= 64 && i <= watch->length; i++)
			REQUIRE(watch->start[watch->length - i] == (uint8_t)round);
		REQUIRE(all_equal(&now, 8, round) && all_equal(watch->start, watch->length, round));
		last = now;
		__atomic_store_n(&watch->seen, round, __ATOMIC_RELEASE);
	}
	return NULL;
}

TEST_F_TIMEOUT(small, last_word_lands_last_and_whole, 120)
{
	/* The last two lengths end a few bytes into a packet, and into a section of the copy. */
	static const uint32_t lengths[] = { 8, 29, 200, 4096, 1024 + 3, 65536 + 3 };
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	pin(1);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint32_t length = lengths[i];
		struct watch watch = { b->buf + -length % 8, length, length > 5000 ? 300 : 3000, 0 };
		struct request whole, cut;
		pthread_t thread;

		/* The source is in one piece, or is cut in the middle of the last word. */
		request_init(&whole, a, b, IBV_WR_RDMA_WRITE, length);
		request_init(&cut, a, b, IBV_WR_RDMA_WRITE, length - 5);
		cut.sge[1] = sge_of(a, length, 5);
		cut.wr.num_sge = 2;
		whole.wr.wr.rdma.remote_addr = (uintptr_t)watch.start;
		cut.wr.wr.rdma.remote_addr = (uintptr_t)watch.start;

		memset(b->buf, 0, b->size);
		ASSERT_EQ(0, pthread_create(&thread, NULL, watch_last_word, &watch));
		for (uint32_t round = 1; round <= watch.rounds; round++) {
			memset(a->buf, (uint8_t)round, length + 5);
			post(a, round % 2 ? &whole : &cut);
			next_success(a->send_cq);
			while (__atomic_load_n(&watch.seen, __ATOMIC_ACQUIRE) != round)
				;
		}
		pthread_join(thread, NULL);
	}
}

TEST_F(small, one_completion_for_each_signalled_request_in_order)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_SEND,
	};
	static struct request list[100];
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int round = 0; round < 50; round++) {
		size_t count = 1 + random_below(ARRAY_SIZE(list));

		for (size_t i = 0; i < count; i++) {
			request_init(&list[i], a, b, opcodes[random_below(4)], 8);
			list[i].wr.wr_id = i;
			if (i < count - 1) {
				list[i].wr.next = &list[i + 1].wr;
				list[i].wr.send_flags = random_below(3) ? 0 : IBV_SEND_SIGNALED;
			}
			if (list[i].wr.opcode == IBV_WR_SEND)
				post_recv(b, i, 0, 8);
		}
		post(a, list);

		for (size_t i = 0; i < count; i++) {
			if (list[i].wr.send_flags)
				ASSERT_EQ(i, next_success(a->send_cq).wr_id);
			if (list[i].wr.opcode == IBV_WR_SEND)
				ASSERT_EQ(i, next_success(b->recv_cq).wr_id);
		}
	}
	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(b->recv_cq));
}

TEST_F(small, no_success_after_an_error)
{
	struct end *a = &self->a, *b = &self->b;
	struct request list[6];

	ends_connect(a, b);
	memset(a->buf, 1, 8);
	for (size_t i = 0; i < 6; i++) {
		request_init(&list[i], a, b, IBV_WR_RDMA_WRITE, 8);
		list[i].wr.wr_id = i;
		list[i].wr.wr.rdma.remote_addr += 8 * i;
		list[i].wr.next = i < 5 ? &list[i + 1].wr : NULL;
		/* Errors and flushes complete whether signalled or not. */
		list[i].wr.send_flags = i == 1 ? IBV_SEND_SIGNALED : 0;
	}
	list[2].wr.wr.rdma.rkey++;
	post(a, list);

	EXPECT_EQ(1, next_success(a->send_cq).wr_id);
	for (uint64_t i = 2; i < 6; i++) {
		struct ibv_wc wc = next_wc(a->send_cq);

		EXPECT_EQ(i, wc.wr_id);
		EXPECT_EQ(a->qp->qp_num, wc.qp_num);
		EXPECT_EQ(i == 2 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_WR_FLUSH_ERR, wc.status);
	}
	EXPECT_TRUE(all_equal(b->buf, 16, 1) && all_equal(b->buf + 16, 32, 0));
}

/* On the wire, the last ACK of a conversation may be waiting for a reply. */
TEST_F(small, conversation_ends_with_every_completion)
{
	struct end *a = &self->a, *b = &self->b;

	for (int ending = 0; ending < 6; ending++) {
		ends_reconnect(a, b);
		for (int turn = 0; turn <= 200; turn++) {
			struct end *from = turn % 2 ? b : a, *to = turn % 2 ? a : b;

			post_recv(to, 0, 0, 8);
			post_simple(from, to, IBV_WR_SEND, 8);
			next_success(to->recv_cq);
			if (turn)
				next_success(to->send_cq);
		}

		if (ending == 1 || ending == 2)
			ASSERT_EQ(0, end_step(b, ending == 1 ? IBV_QPS_ERR : IBV_QPS_RESET));
		if (ending == 3)
			ASSERT_EQ(0, end_step(b, IBV_QPS_SQD));
		if (ending == 4) {
			struct request request;

			request_init(&request, b, a, IBV_WR_SEND, 8);
			request.sge[0].lkey ^= 1;
			post(b, &request);
		}
		if (ending == 5) {
			ASSERT_EQ(0, ibv_destroy_qp(b->qp));
			b->qp = NULL;
		}
		next_success(a->send_cq);
	}
}

/* perftest sleeps until its send completes, and would miss a reply that completed first. */
TEST(send_completes_before_the_reply_to_it)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .one_cq = true });
	ends_connect(&a, &b);
	for (int turn = 0; turn <= 400; turn++) {
		struct end *from = turn % 2 ? &b : &a, *to = turn % 2 ? &a : &b;

		post_recv(to, 0, 0, 8);
		post_simple(from, to, IBV_WR_SEND, 8);
		if (turn)
			ASSERT_EQ(IBV_WC_SEND, next_success(to->send_cq).opcode);
		ASSERT_EQ(IBV_WC_RECV, next_success(to->recv_cq).opcode);
	}
}

#define STREAM 20000

struct stream {
	struct end *from, *to;
	int cpu;
	uint64_t *completed;
};

static void *stream_writes(void *arg)
{
	struct stream *stream = arg;
	struct request request;
	struct ibv_wc wc;

	pin(stream->cpu);
	request_init(&request, stream->from, stream->to, IBV_WR_RDMA_WRITE, 64);
	request.wr.wr.rdma.remote_addr += 4096;
	request.wr.wr_id = 1ULL << (32 * stream->cpu);
	for (int posted = 0; posted < STREAM;) {
		int err = try_post(stream->from, &request);

		REQUIRE(!err || err == ENOMEM);
		posted += !err;
		if (ibv_poll_cq(stream->from->send_cq, 1, &wc) == 1) {
			REQUIRE(wc.status == IBV_WC_SUCCESS);
			__atomic_fetch_add(stream->completed, wc.wr_id, __ATOMIC_RELAXED);
		}
	}
	return NULL;
}

/* Two threads stream at once, and every request of each completes once. */
static void two_streams(struct __test_metadata *_metadata, struct end *a, struct end *b,
			bool opposed)
{
	uint64_t done[2] = {}, each = STREAM, both = each | each << 32;
	struct stream one = { a, b, 0, &done[0] }, two = { a, b, 1, &done[0] };
	pthread_t thread;

	if (opposed)
		two = (struct stream){ b, a, 1, &done[1] };
	ends_connect(a, b);
	ASSERT_EQ(0, pthread_create(&thread, NULL, stream_writes, &two));
	stream_writes(&one);
	pthread_join(thread, NULL);

	while (done[0] != (opposed ? each : both))
		done[0] += next_success(a->send_cq).wr_id;
	while (opposed && done[1] != each << 32)
		done[1] += next_success(b->send_cq).wr_id;
	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(b->send_cq));
}

TEST_F_TIMEOUT(small, two_threads_share_a_qp_and_a_cq, 120)
{
	two_streams(_metadata, &self->a, &self->b, false);
}

TEST_F_TIMEOUT(small, two_qps_target_each_other, 120)
{
	two_streams(_metadata, &self->a, &self->b, true);
}

TEST_HARNESS_MAIN
