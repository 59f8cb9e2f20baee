// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What "muctl fault" does to programs, on whichever path they take. */
#include <kselftest_harness.h>

#include "ends.h"

#define inject(format, ...) \
	REQUIRE(!shell("exec muctl fault %s " format, test_device(), ##__VA_ARGS__))

#define MESSAGES 64

FIXTURE(rc) { struct end a, b; };

FIXTURE_SETUP(rc)
{
	ends_open(&self->a, &self->b, (struct end_options){});
	self->a.attr.timeout = 11;
	self->a.attr.min_rnr_timer = self->b.attr.min_rnr_timer = 1;
}

FIXTURE_TEARDOWN(rc)
{
	inject("off");
	end_close(&self->a);
	end_close(&self->b);
}

/* Sends short messages, which would take a mailbox, and long ones of many packets. */
static void send_intact(struct end *a, struct end *b, int count, uint32_t longest)
{
	for (int i = 0; i < count; i++) {
		uint32_t length = 1 + random_below(i % 4 ? 8 : longest);
		struct ibv_wc wc;

		fill_random(a->buf, length);
		post_recv(b, i, 0, length);
		post_simple(a, b, IBV_WR_SEND, length);
		wc = next_success(b->recv_cq);
		REQUIRE(wc.wr_id == (uint64_t)i && wc.byte_len == length);
		next_success(a->send_cq);
		REQUIRE(!memcmp(a->buf, b->buf, length));
	}

	/* A message that came twice would take the receive of this empty one. */
	post_recv(b, 0, 0, longest);
	post_simple(a, b, IBV_WR_SEND, 0);
	REQUIRE(next_success(b->recv_cq).byte_len == 0);
	next_success(a->send_cq);
}

TEST_F(rc, some_drops_and_rnr_lose_nothing)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t drops = counter(b->context, "injected_drop");
	uint64_t rnrs = counter(b->context, "injected_rnr");

	/* On the wire, a shorter timeout could expire on a busy host. */
	a->attr.timeout = on_the_wire() ? 16 : 10;
	ends_connect(a, b);
	send_intact(a, b, 8, 8);
	inject("seed 1 drop 10 rnr 20");
	send_intact(a, b, MESSAGES, on_the_wire() ? 8 * KIB : 200 * KIB);
	EXPECT_GT(counter(b->context, "injected_drop"), drops);
	EXPECT_GT(counter(b->context, "injected_rnr"), rnrs);
}

TEST_F(rc, certain_drop_uses_up_the_retries)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	inject("drop 100");
	memset(a->buf, 1, 8);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_WC(a->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_INJECTED_DROP);
	EXPECT_TRUE(all_equal(b->buf, 8, 0));
	EXPECT_EQ(IBV_QPS_RTS, end_state(b));
}

TEST_F(rc, certain_rnr_leaves_the_receive)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;

	a->attr.timeout = 18;
	a->attr.rnr_retry = 2;
	ends_connect(a, b);
	inject("rnr 100");
	post_recv(b, 0, 0, 8);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	next_success(a->send_cq);

	/* On the wire, only the last packet of this WRITE needs the receive. */
	post_simple(a, b, IBV_WR_RDMA_WRITE_WITH_IMM, 20 * KIB);
	wc = next_wc(a->send_cq);
	EXPECT_EQ(IBV_WC_RNR_RETRY_EXC_ERR, wc.status);
	EXPECT_EQ(on_the_wire() ? MU_REASON_NO_RECEIVE : MU_REASON_INJECTED_RNR, wc.vendor_err);
	ASSERT_EQ(0, end_step(b, IBV_QPS_ERR));
	EXPECT_WC(b->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST_F(rc, error_fails_both_ends_and_spares_others)
{
	struct end *a = &self->a, *b = &self->b;

	a->attr.timeout = b->attr.timeout = 18;
	ends_connect(a, b);
	inject("error 100 qp %u", b->qp->qp_num);
	send_intact(b, a, 4, 8);

	post_recv(b, 0, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_WC(a->send_cq, IBV_WC_REM_OP_ERR, MU_REASON_INJECTED_ERROR);
	EXPECT_EVENT(b, IBV_EVENT_QP_FATAL);
	EXPECT_WC(b->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);

	inject("off");
	ends_reconnect(a, b);
	send_intact(a, b, 4, 8);
}

TEST_F(rc, each_request_waits_for_the_delay)
{
	struct end *a = &self->a, *b = &self->b;
	double posted[3];

	a->attr.timeout = 18;
	ends_connect(a, b);
	inject("delay 60000");
	for (size_t i = 0; i < ARRAY_SIZE(posted); i++) {
		posted[i] = seconds();
		post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
		usleep(20000);
	}
	for (size_t i = 0; i < ARRAY_SIZE(posted); i++) {
		next_success(a->send_cq);
		EXPECT_TRUE(seconds() - posted[i] >= 0.06);
	}
}

TEST_F(rc, the_end_of_a_delay_frees_what_waits)
{
	struct end *a = &self->a, *b = &self->b;
	double posted;

	a->attr.timeout = 18;
	ends_connect(a, b);
	inject("delay 10000000");
	posted = seconds();
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	inject("off");
	next_success(a->send_cq);
	EXPECT_TRUE(seconds() - posted < 10);
}

TEST_F(rc, failed_qp_is_flushed_and_told)
{
	struct end *a = &self->a, *b = &self->b;

	a->attr.timeout = 18;
	ends_connect(a, b);
	send_intact(a, b, 8, 8);
	post_recv(a, 0, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	inject("fail %u", a->qp->qp_num);
	EXPECT_EVENT(a, IBV_EVENT_QP_FATAL);
	EXPECT_WC(a->send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	EXPECT_WC(a->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	EXPECT_EQ(IBV_QPS_ERR, end_state(a));

	EXPECT_EQ(0, shell("muctl fault %s fail %u 2>&1 | grep -q already", test_device(),
			   a->qp->qp_num));
	EXPECT_EQ(0, shell("muctl fault %s fail 1 2>&1 | grep -q spared", test_device()));
}

TEST_F(rc, flap_holds_traffic_and_ends_by_itself)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t drops = counter(a->context, "port_down");

	a->attr.timeout = 16;
	ends_connect(a, b);
	inject("flap 3600000");
	EXPECT_EVENT(a, IBV_EVENT_PORT_ERR);
	memset(a->buf, 1, 8);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	AWAIT(counter(a->context, "port_down") != drops);
	EXPECT_TRUE(is_empty(a->send_cq));
	EXPECT_TRUE(all_equal(b->buf, 8, 0));
	ASSERT_EQ(0, end_step(a, IBV_QPS_RESET));

	inject("flap 50");
	EXPECT_EVENT(a, IBV_EVENT_PORT_ACTIVE);
	ends_reconnect(a, b);
	send_intact(a, b, 4, 8);
}

/* Returns a bit for each message that arrived. */
static uint64_t survivors(enum ibv_qp_type type, int seed)
{
	struct request request;
	uint64_t arrived = 0;
	struct end a, b;
	struct ibv_wc wc;

	inject("seed %d drop 50", seed);
	ends_open(&a, &b, (struct end_options){ .type = type, .depth = 2 * MESSAGES });
	ends_connect(&a, &b);
	request_init(&request, &a, &b, IBV_WR_SEND_WITH_IMM, 8);
	for (request.wr.imm_data = 0; request.wr.imm_data < MESSAGES; request.wr.imm_data++) {
		post_recv(&b, 0, 0, GRH_SIZE + 8);
		post(&a, &request);
		next_success(a.send_cq);
	}

	/* The last message is not dropped, and arrives behind the rest. */
	inject("off");
	post_recv(&b, 0, 0, GRH_SIZE + 8);
	post(&a, &request);
	while ((wc = next_success(b.recv_cq)).imm_data != MESSAGES)
		arrived |= 1ULL << wc.imm_data;
	end_close(&a);
	end_close(&b);
	return arrived;
}

TEST(a_seed_gives_the_same_drops_again)
{
	uint64_t arrived = survivors(IBV_QPT_UD, 7);

	EXPECT_GT(__builtin_popcountll(arrived), MESSAGES / 4);
	EXPECT_LT(__builtin_popcountll(arrived), MESSAGES * 3 / 4);
	EXPECT_EQ(arrived, survivors(IBV_QPT_UC, 7));
	EXPECT_NE(arrived, survivors(IBV_QPT_UD, 8));
}

TEST_HARNESS_MAIN
