// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Draining a send queue with the SQD state. */
#include <kselftest_harness.h>

#include "ends.h"

FIXTURE(sqd) { struct end a, b; };
FIXTURE_VARIANT(sqd) { enum ibv_qp_type type; };
FIXTURE_VARIANT_ADD(sqd, rc) { IBV_QPT_RC };
FIXTURE_VARIANT_ADD(sqd, uc) { IBV_QPT_UC };
FIXTURE_VARIANT_ADD(sqd, ud) { IBV_QPT_UD };

FIXTURE_SETUP(sqd)
{
	ends_open(&self->a, &self->b, (struct end_options){ .type = variant->type });
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(sqd)
{
	end_close(&self->a);
	end_close(&self->b);
}

static int change(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	end->attr.en_sqd_async_notify = 1;
	return ibv_modify_qp(end->qp, &end->attr, IBV_QP_STATE | mask);
}

static bool draining(struct end *end)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	REQUIRE(!ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init));
	return attr.sq_draining;
}

TEST_F(sqd, holds_new_sends_and_still_receives)
{
	struct end *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, change(a, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY));
	EXPECT_EVENT(a, IBV_EVENT_SQ_DRAINED);

	post_recv(b, 0, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 8);
	post_recv(a, 0, 100, 100);
	post_simple(b, a, IBV_WR_SEND, 8);
	next_success(a->recv_cq);
	EXPECT_TRUE(stays_empty(b->recv_cq));

	ASSERT_EQ(0, change(a, IBV_QPS_RTS, 0));
	next_success(a->send_cq);
	next_success(b->recv_cq);

	/* No event comes unless it is asked for, and a held request is flushed like any other. */
	ASSERT_EQ(0, change(a, IBV_QPS_SQD, 0));
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_TRUE(no_event(a->context));
	ASSERT_EQ(0, change(a, IBV_QPS_ERR, 0));
	EXPECT_WC(a->send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST(sqd_lets_what_has_begun_finish)
{
	struct request request;
	struct end a, b;

	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	request_init(&request, &a, &b, IBV_WR_SEND, 8);
	request.wr.send_flags = 0;
	post(&a, &request);

	ASSERT_EQ(0, change(&a, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY));
	post_simple(&a, &b, IBV_WR_SEND, 8);
	EXPECT_TRUE(no_event(a.context));
	EXPECT_TRUE(draining(&a));
	EXPECT_EQ(EBUSY, change(&a, IBV_QPS_RTS, 0));

	post_recv(&b, 1, 0, 8);
	post_recv(&b, 2, 8, 8);
	EXPECT_EVENT(&a, IBV_EVENT_SQ_DRAINED);
	EXPECT_FALSE(draining(&a));
	EXPECT_EQ(1, next_success(b.recv_cq).wr_id);
	EXPECT_TRUE(stays_empty(b.recv_cq));

	a.attr.ah_attr.grh.traffic_class = 32;
	ASSERT_EQ(0, change(&a, IBV_QPS_SQD, IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC));
	ASSERT_EQ(0, change(&a, IBV_QPS_RTS, 0));
	EXPECT_EQ(2, next_success(b.recv_cq).wr_id);
	next_success(a.send_cq);
}

TEST(sqd_lets_a_connection_change_its_path)
{
	struct end a, b, *both[] = { &a, &b };

	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	for (int turn = 0; turn < 2; turn++) {
		bool local = on_the_wire() == !turn;

		ASSERT_EQ(0, shell("muctl set %s local %s", test_device(), local ? "on" : "off"));
		for (int i = 0; i < 2; i++)
			REQUIRE(!change(both[i], IBV_QPS_SQD, 0) &&
				!change(both[i], IBV_QPS_SQD, IBV_QP_AV) &&
				!change(both[i], IBV_QPS_RTS, 0));

		uint64_t packets = counter(a.context, "sent_packets");

		fill_random(a.buf, 5000);
		post_simple(&a, &b, IBV_WR_RDMA_WRITE, 5000);
		next_success(a.send_cq);
		EXPECT_EQ(0, memcmp(a.buf, b.buf, 5000));
		EXPECT_EQ(local, packets == counter(a.context, "sent_packets"));
	}
}

TEST_HARNESS_MAIN
