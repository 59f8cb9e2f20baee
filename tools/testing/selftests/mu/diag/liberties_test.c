// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The liberties that the device takes under MU_CHECK, and the promises that it still keeps. */
#include <pthread.h>
#include <sys/mman.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

static void check_with_seed(const char *seed)
{
	REQUIRE(!setenv("MU_CHECK", "abort", 1) && !setenv("MU_SEED", seed, 1) &&
		!setenv("MU_DEBUG", "0", 1) && !setenv("MU_CHECK_IGNORE", "portability,last-byte", 1));
}

FIXTURE(checked) { struct end a, b; };

FIXTURE_SETUP(checked)
{
	check_with_seed("1");
	ends_open(&self->a, &self->b, (struct end_options){ .depth = 5, .cq_depth = 7 });
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(checked)
{
	end_close(&self->a);
	end_close(&self->b);
}

TEST_F(checked, sizes_are_exact)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_srq_init_attr shared = { .attr = { 3, 1, 0 } };
	struct ibv_srq *srq = ibv_create_srq(a->pd, &shared);
	struct ibv_recv_wr *bad, recv = {};
	struct request request;

	EXPECT_EQ(5, a->cap.max_send_wr);
	EXPECT_EQ(5, a->cap.max_recv_wr);
	EXPECT_EQ(7, a->send_cq->cqe);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 1000);
	for (int i = 0; i < 6; i++) {
		EXPECT_EQ(i < 5 ? 0 : ENOMEM, try_post(a, &request));
		EXPECT_EQ(i < 5 ? 0 : ENOMEM, ibv_post_recv(a->qp, &recv, &bad));
		EXPECT_EQ(i < 3 ? 0 : ENOMEM, ibv_post_srq_recv(srq, &recv, &bad));
	}
	for (int i = 0; i < 5; i++)
		next_success(a->send_cq);
	EXPECT_EQ(0, ibv_destroy_srq(srq));
}

TEST_F(checked, a_message_shows_when_it_is_polled)
{
	struct end *a = &self->a, *b = &self->b;
	double sent;

	memset(a->buf, 1, 100);
	post_recv(b, 1, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 100);
	sent = seconds();
	next_success(a->send_cq);
	/* After a quarter of a second it may show in any case. */
	EXPECT_TRUE(all_equal(b->buf, 100, 0) || seconds() > sent + 0.25);
	next_success(b->recv_cq);
	EXPECT_TRUE(all_equal(b->buf, 100, 1));
}

TEST_F(checked, a_program_that_never_polls_goes_on)
{
	struct end *a = &self->a, *b = &self->b;

	memset(a->buf, 1, 100);
	post_recv(b, 1, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 100);
	AWAIT(all_equal(b->buf, 100, 1));
	next_success(a->send_cq);
}

TEST_F(checked, a_write_in_two_parts_fails_once)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 1000);
	request.wr.wr.rdma.rkey ^= 1;
	for (request.wr.wr_id = 0; request.wr.wr_id < 3; request.wr.wr_id++)
		post(a, &request);
	for (uint64_t i = 0; i < 3; i++) {
		struct ibv_wc wc = next_wc(a->send_cq);

		EXPECT_EQ(i, wc.wr_id);
		EXPECT_EQ(i ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_ACCESS_ERR, wc.status);
	}
	EXPECT_TRUE(stays_empty(a->send_cq));

	ends_reconnect(a, b);
	for (int i = 0; i < 20; i++) {
		fill_random(a->buf, 1000);
		post_simple(a, b, IBV_WR_RDMA_WRITE, 1000);
		next_success(a->send_cq);
		ASSERT_EQ(0, memcmp(a->buf, b->buf, 1000));
	}
}

TEST(failed_writes_fit_a_cq_of_the_right_size)
{
	struct request request;
	struct end a, b;

	check_with_seed("1");
	ends_open(&a, &b, (struct end_options){ .depth = 4, .cq_depth = 4 });
	ends_connect(&a, &b);
	request_init(&request, &a, &b, IBV_WR_RDMA_WRITE, 1000);
	request.wr.wr.rdma.rkey ^= 1;
	for (request.wr.wr_id = 0; request.wr.wr_id < 4; request.wr.wr_id++)
		post(&a, &request);
	/* This has the checker inject both parts of each. */
	ASSERT_EQ(0, ibv_resize_cq(a.recv_cq, 4));
	for (uint64_t i = 0; i < 20; i++, request.wr.wr_id++) {
		ASSERT_EQ(i, next_wc(a.send_cq).wr_id);
		post(&a, &request);
	}
	end_close(&a);
	end_close(&b);
}

TEST_F(checked, a_byte_counter_is_as_good_as_a_completion)
{
	struct end *a = &self->a, *b = &self->b;
	struct mudv_counter *got = mudv_create_counter(a->context);
	struct request request;

	ASSERT_EQ(0, mudv_bind_qp_counter(a->qp, MUDV_COUNT_GETS, got));
	request_init(&request, a, b, IBV_WR_RDMA_READ, 128 * KIB);
	for (uint8_t i = 1; i <= 3; i++) {
		memset(b->buf, i, 128 * KIB);
		request.wr.wr_id = i;
		post(a, &request);
		AWAIT(mudv_counter_bytes(got) == 128 * KIB * i);
		EXPECT_TRUE(all_equal(a->buf, 128 * KIB, i));
	}
	EXPECT_EQ(0, mudv_bind_qp_counter(a->qp, MUDV_COUNT_GETS, NULL) || mudv_destroy_counter(got));
}

TEST(the_timer_does_not_keep_a_process_alive)
{
	pid_t child = fork();
	struct end a;
	int status;

	if (!child) {
		check_with_seed("1");
		end_open(&a, test_device(), (struct end_options){});
		pthread_exit(NULL);
	}
	AWAIT(waitpid(child, &status, WNOHANG) == child);
	EXPECT_EQ(0, status);
}

TEST_F(checked, a_child_can_use_the_pages_of_a_trap)
{
	struct end *a = &self->a, *b = &self->b;
	int status;
	pid_t child;

	post_simple(a, b, IBV_WR_RDMA_READ, 128 * KIB);
	child = fork();
	if (!child)
		_exit(!all_equal(a->buf, 128 * KIB, 0));
	EXPECT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	next_success(a->send_cq);
}

TEST_F(checked, no_trap_keeps_an_on_demand_mr_from_its_pages)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *all = ibv_reg_mr(a->pd, NULL, SIZE_MAX, IBV_ACCESS_ON_DEMAND);
	struct request request;

	memset(b->buf, 7, 64 * KIB);
	post_recv(b, 0, 64 * KIB, 64 * KIB);
	post_simple(a, b, IBV_WR_RDMA_READ, 64 * KIB);
	request_init(&request, a, b, IBV_WR_SEND, 64 * KIB);
	request.sge[0].lkey = all->lkey;
	request.wr.send_flags |= IBV_SEND_FENCE;
	post(a, &request);
	next_success(b->recv_cq);
	next_success(a->send_cq);
	next_success(a->send_cq);
	EXPECT_TRUE(all_equal(b->buf, 128 * KIB, 7));
	EXPECT_EQ(0, ibv_dereg_mr(all));
}

TEST_F_SIGNAL(checked, a_wild_pointer_still_crashes, SIGSEGV)
{
	char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	post_simple(&self->a, &self->b, IBV_WR_RDMA_READ, 128 * KIB);
	__atomic_store_n(page, 1, __ATOMIC_RELAXED);
}

TEST(sends_are_flushed_if_the_device_goes)
{
	struct end a;

	check_with_seed("1");
	ASSERT_EQ(0, add_doomed_device());
	end_open(&a, "mu_doomed", (struct end_options){});
	end_aim(&a, &a);
	end_connect(&a);
	post_simple(&a, &a, IBV_WR_SEND, 8);
	ASSERT_EQ(0, remove_doomed_device());
	post_simple(&a, &a, IBV_WR_RDMA_WRITE, 100);
	EXPECT_NE(IBV_WC_SUCCESS, next_wc(a.send_cq).status);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, next_wc(a.send_cq).status);
	EXPECT_TRUE(is_empty(a.send_cq));
	end_close(&a);
}

/* Returns the order in which eight QPs' requests complete, as digits. */
static uint32_t order_of_completions(const char *seed)
{
	struct end ends[8];
	struct request request;
	uint32_t order = 0;

	check_with_seed(seed);
	end_open(&ends[0], test_device(), (struct end_options){});
	for (int i = 0; i < 8; i++) {
		if (i)
			end_clone(&ends[i], &ends[0]);
		end_aim(&ends[i], &ends[i]);
		end_connect(&ends[i]);
	}
	for (int i = 0; i < 8; i++) {
		request_init(&request, &ends[i], &ends[i], IBV_WR_RDMA_WRITE, 0);
		request.wr.wr_id = i;
		post(&ends[i], &request);
	}
	for (int i = 0; i < 8; i++)
		order = order << 4 | next_success(ends[0].send_cq).wr_id;
	for (int i = 1; i < 8; i++)
		REQUIRE(!ibv_destroy_qp(ends[i].qp));
	end_close(&ends[0]);
	return order;
}

TEST(qps_overtake_each_other)
{
	EXPECT_NE(0x01234567, order_of_completions("1"));
}

TEST_HARNESS_MAIN
