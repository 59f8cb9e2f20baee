// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues: their limits, their events, and QPs that fail or are destroyed. */
#include <kselftest_harness.h>

#include "ends.h"

#define DEPTH 64

ENDS_FIXTURE(srq, .srq = true, .depth = DEPTH);

static int try_recv(struct end *end, uint64_t wr_id)
{
	static size_t posts;
	struct ibv_sge sge = sge_of(end, posts++ * 8 % end->size, 8);
	struct ibv_recv_wr *bad = NULL, wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 };
	int err = ibv_post_srq_recv(end->srq, &wr, &bad);

	REQUIRE(!err || bad == &wr);
	return err;
}

static int room(struct end *end)
{
	int count = 0;

	while (!try_recv(end, 0))
		count++;
	return count;
}

static void send_some(struct end *from, struct end *to, int count)
{
	while (count--) {
		post_simple(from, to, IBV_WR_SEND, 8);
		next_success(from->send_cq);
	}
}

TEST_F(srq, limits_and_bad_arguments)
{
	struct ibv_srq_init_attr init = { .attr = { 0, 1, 0 } };
	struct ibv_srq_attr attr = { .max_wr = 2 * DEPTH, .srq_limit = DEPTH + 1 };
	struct ibv_recv_wr *bad, wr = {};
	struct ibv_device_attr device;
	struct end *b = &self->b;
	struct ibv_srq *srq;

	ASSERT_EQ(0, ibv_query_device(b->context, &device));
	EXPECT_REFUSED(EINVAL, ibv_create_srq(b->pd, &init));
	init.attr.max_wr = device.max_srq_wr + 1;
	EXPECT_REFUSED(EINVAL, ibv_create_srq(b->pd, &init));
	init.attr = (struct ibv_srq_attr){ device.max_srq_wr, device.max_srq_sge + 1, 0 };
	EXPECT_REFUSED(EINVAL, ibv_create_srq(b->pd, &init));
	init.attr.max_sge--;
	srq = ibv_create_srq(b->pd, &init);
	ASSERT_NE(NULL, srq);
	EXPECT_EQ(0, ibv_destroy_srq(srq));

	EXPECT_EQ(EINVAL, ibv_modify_srq(b->srq, &attr, IBV_SRQ_LIMIT));
	attr.max_wr = device.max_srq_wr + 1;
	EXPECT_EQ(EINVAL, ibv_modify_srq(b->srq, &attr, IBV_SRQ_MAX_WR));
	EXPECT_EQ(EBUSY, ibv_destroy_srq(b->srq));

	end_connect(b);
	EXPECT_EQ(0, b->cap.max_recv_wr);
	EXPECT_EQ(EINVAL, ibv_post_recv(b->qp, &wr, &bad));
	EXPECT_EQ(DEPTH, room(b));
	EXPECT_EQ(ENOMEM, try_recv(b, 0));
}

TEST_F(srq, grows_around_its_receives)
{
	struct ibv_srq_attr attr = { .max_wr = DEPTH - 1 };
	struct end *a = &self->a, *b = &self->b;
	uint64_t posted = 0, taken = 0;

	ends_connect(a, b);
	while (!try_recv(b, posted))
		posted++;
	EXPECT_EQ(EINVAL, ibv_modify_srq(b->srq, &attr, IBV_SRQ_MAX_WR));
	attr.max_wr = UINT32_MAX;
	EXPECT_EQ(EINVAL, ibv_modify_srq(b->srq, &attr, IBV_SRQ_MAX_WR));

	for (uint32_t depth = 2 * DEPTH; depth <= 8 * DEPTH; depth *= 2) {
		/* These have been taken, but their completions are not polled until afterwards. */
		send_some(a, b, 5);
		attr.max_wr = depth;
		ASSERT_EQ(0, ibv_modify_srq(b->srq, &attr, IBV_SRQ_MAX_WR));
		ASSERT_EQ(0, ibv_query_srq(b->srq, &attr));
		EXPECT_EQ(depth, attr.max_wr);
		for (int i = 0; i < 5; i++)
			ASSERT_EQ(taken++, next_success(b->recv_cq).wr_id);
		while (!try_recv(b, posted))
			posted++;
		EXPECT_EQ(depth, posted - taken);
	}
	while (taken < posted) {
		send_some(a, b, 1);
		ASSERT_EQ(taken++, next_success(b->recv_cq).wr_id);
	}
}

/* One completion is left unpolled while the queue goes round many times. */
TEST_F(srq, receives_complete_in_any_order)
{
	struct end *a = &self->a, *b = &self->b, a2, b2, other_cq = *b;

	other_cq.recv_cq = b->send_cq;
	end_clone(&a2, a);
	end_clone(&b2, &other_cq);
	end_aim(&a2, &b2);
	end_aim(&b2, &a2);
	ends_connect(a, b);
	ends_connect(&a2, &b2);

	post_recv(b, 7777, 4096, 8);
	send_some(&a2, &b2, 1);
	for (uint64_t i = 0; i < 5UL * DEPTH; i++) {
		struct ibv_sge list[] = { sge_of(b, 0, 100), sge_of(b, 100, 3000) };
		struct ibv_wc wc;

		fill_random(a->buf, 3000);
		post_recv_list(b, i, list, 2);
		post_simple(a, b, IBV_WR_SEND, 3000);
		next_success(a->send_cq);
		wc = next_success(b->recv_cq);
		ASSERT_EQ(i, wc.wr_id);
		ASSERT_EQ(b->qp->qp_num, wc.qp_num);
		ASSERT_EQ(0, memcmp(a->buf, b->buf, 3000));
	}

	EXPECT_EQ(DEPTH - 1, room(b));
	EXPECT_EQ(7777, next_success(b2.recv_cq).wr_id);
	EXPECT_EQ(1, room(b));
	EXPECT_EQ(0, ibv_destroy_qp(a2.qp) || ibv_destroy_qp(b2.qp));
}

TEST_F(srq, limit_is_told_once_for_each_arming)
{
	struct ibv_srq_attr attr = { .srq_limit = 5 };
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 8; i++)
			ASSERT_EQ(0, try_recv(b, 0));
		attr.srq_limit = 5;
		ASSERT_EQ(0, ibv_modify_srq(b->srq, &attr, IBV_SRQ_LIMIT));

		send_some(a, b, 3);
		EXPECT_TRUE(no_event(b->context));
		ASSERT_EQ(0, ibv_query_srq(b->srq, &attr));
		EXPECT_EQ(5, attr.srq_limit);

		send_some(a, b, 1);
		EXPECT_EVENT(b, IBV_EVENT_SRQ_LIMIT_REACHED);
		send_some(a, b, 4);
		EXPECT_TRUE(no_event(b->context));
		ASSERT_EQ(0, ibv_query_srq(b->srq, &attr));
		EXPECT_EQ(0, attr.srq_limit);
	}
}

TEST_F(srq, empty_makes_the_sender_wait)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t before = counter(b->context, "no_receive");

	ends_connect(a, b);
	post_simple(a, b, IBV_WR_SEND, 8);
	AWAIT(counter(b->context, "no_receive") != before);
	EXPECT_TRUE(stays_empty(a->send_cq));
	ASSERT_EQ(0, try_recv(b, 3));
	next_success(a->send_cq);
	EXPECT_EQ(3, next_success(b->recv_cq).wr_id);
}

TEST_F(srq, failed_qp_says_last_wqe_and_flushes_nothing)
{
	struct end *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, try_recv(b, 1) || try_recv(b, 2) || try_recv(b, 3));
	ends_connect(a, b);
	ASSERT_EQ(0, end_step(b, IBV_QPS_ERR) || end_step(b, IBV_QPS_ERR));
	EXPECT_EVENT(b, IBV_EVENT_QP_LAST_WQE_REACHED);
	EXPECT_TRUE(no_event(b->context));
	EXPECT_TRUE(is_empty(b->recv_cq));

	/* A QP that fails by itself does the same, but completes the receive that it had taken. */
	ends_reconnect(a, b);
	post_simple(a, b, IBV_WR_SEND, 9);
	EXPECT_WC(b->recv_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_RECV_TOO_SHORT);
	EXPECT_EVENT(b, IBV_EVENT_QP_LAST_WQE_REACHED);
	EXPECT_TRUE(stays_empty(b->recv_cq));

	ends_reconnect(a, b);
	send_some(a, b, 1);
	EXPECT_EQ(2, next_success(b->recv_cq).wr_id);
}

TEST_F(srq, destroyed_qp_gives_its_room_back)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	ASSERT_EQ(DEPTH, room(b));
	send_some(a, b, 10);
	ASSERT_EQ(0, ibv_destroy_qp(b->qp));
	b->qp = NULL;
	EXPECT_TRUE(stays_empty(b->recv_cq));
	EXPECT_EQ(10, room(b));
}

TEST_F(srq, keys_are_those_of_its_own_pd)
{
	struct end *a = &self->a, *b = &self->b, b2, other_pd = *b;

	other_pd.pd = ibv_alloc_pd(b->context);
	ASSERT_NE(NULL, other_pd.pd);
	end_clone(&b2, &other_pd);
	end_aim(a, &b2);
	ends_connect(a, &b2);

	ASSERT_EQ(0, try_recv(b, 0));
	send_some(a, &b2, 1);
	next_success(b->recv_cq);
	EXPECT_EQ(0, ibv_destroy_qp(b2.qp) || ibv_dealloc_pd(b2.pd));
}

TEST(datagrams_take_from_it_too)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .type = IBV_QPT_UD, .srq = true });
	ends_connect(&a, &b);
	fill_random(a.buf, 8);
	post_recv(&b, 5, 0, GRH_SIZE + 8);
	send_some(&a, &b, 1);
	EXPECT_EQ(5, next_success(b.recv_cq).wr_id);
	EXPECT_EQ(0, memcmp(a.buf, b.buf + GRH_SIZE, 8));
}

TEST_HARNESS_MAIN
