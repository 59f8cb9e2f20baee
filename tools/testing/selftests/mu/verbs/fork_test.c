// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A child of fork() cannot crash on its parent's objects, or harm them. */
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "mbox.h"

ENDS_FIXTURE(rc, .channel = true)
ENDS_FIXTURE(shared, .srq = true)
ENDS_FIXTURE(ud, .type = IBV_QPT_UD)

static bool succeeds(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

static void use_all(struct end *end, struct end *peer)
{
	struct ibv_recv_wr *bad, recv = {};
	struct request request;
	struct ibv_wc wc;

	request_init(&request, end, peer, IBV_WR_SEND, 8);
	REQUIRE(try_post(end, &request) == EPERM);
	REQUIRE(ibv_post_recv(end->qp, &recv, &bad) == EPERM && bad == &recv);
	REQUIRE(!end->srq || ibv_post_srq_recv(end->srq, &recv, &bad) == EPERM);
	REQUIRE(ibv_poll_cq(end->recv_cq, 1, &wc) == -EPERM);
	REQUIRE(ibv_req_notify_cq(end->recv_cq, 0) == EPERM);
	REQUIRE(ibv_resize_cq(end->recv_cq, 4096) == EPERM);
	REQUIRE(end_step(end, IBV_QPS_ERR) == EPERM);
	REQUIRE(ibv_rereg_mr(end->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
}

/* The child does what an exit handler would. A completion waits for the parent meanwhile. */
static void outlive_a_child(struct end *a, struct end *b)
{
	pid_t child;

	post_recv(b, 7, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 8);
	child = fork();
	if (!child) {
		use_all(a, b);
		use_all(b, a);
		end_close(a);
		end_close(b);
		_exit(0);
	}
	REQUIRE(succeeds(child));
	REQUIRE(next_success(b->recv_cq).wr_id == 7);
	next_success(a->send_cq);

	fill_random(a->buf, 8);
	post_recv(b, 8, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 8);
	REQUIRE(next_success(b->recv_cq).wr_id == 8);
	next_success(a->send_cq);
	REQUIRE(!memcmp(b->buf + (a->ah ? GRH_SIZE : 0), a->buf, 8));
}

TEST_F(rc, parent_is_unharmed)
{
	ends_connect(&self->a, &self->b);
	outlive_a_child(&self->a, &self->b);
	if (!on_the_wire())
		open_outbox(&self->a, &self->b);
	outlive_a_child(&self->a, &self->b);
}

TEST_F(shared, parent_is_unharmed)
{
	ends_connect(&self->a, &self->b);
	outlive_a_child(&self->a, &self->b);
}

TEST_F(ud, parent_is_unharmed)
{
	ends_connect(&self->a, &self->b);
	outlive_a_child(&self->a, &self->b);
}

TEST_F(rc, extended_verbs_fail_too)
{
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 4 };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(self->a.context, &cq_attr);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_cq_ex_to_cq(cq),
		.recv_cq = ibv_cq_ex_to_cq(cq),
		.cap = { 1, 1, 1, 1, 8 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = self->a.pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(self->a.context, &attr);
	pid_t child = fork();

	if (!child) {
		struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp);

		ibv_wr_start(ex);
		ibv_wr_send(ex);
		ibv_wr_set_inline_data(ex, "x", 1);
		REQUIRE(ibv_wr_complete(ex) == EPERM);
		REQUIRE(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}) == EPERM);
		_exit(ibv_create_qp_ex(self->a.context, &attr) || errno != EPERM);
	}
	EXPECT_TRUE(succeeds(child));
	EXPECT_EQ(0, ibv_destroy_qp(qp) || ibv_destroy_cq(ibv_cq_ex_to_cq(cq)));
}

TEST_F(rc, direct_verbs_fail_too)
{
	struct mudv_counter *landed = mudv_create_counter(self->b.context);
	struct mudv_injector injector;
	pid_t child;

	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, mudv_bind_mr_counter(self->b.mr, landed));
	ASSERT_EQ(0, mudv_init_injector(self->a.qp, &injector, sizeof(injector)));
	child = fork();
	if (!child) {
		struct ibv_mr *own = ibv_reg_mr(self->b.pd, self->b.buf, 8, 0);

		REQUIRE(mudv_inject_begin(&injector) == EPERM && !mudv_counter_bytes(landed));
		REQUIRE(mudv_bind_mr_counter(self->b.mr, NULL) == EPERM);
		REQUIRE(mudv_bind_mr_counter(own, landed) == EPERM && !ibv_dereg_mr(own));
		_exit(mudv_destroy_counter(landed));
	}
	EXPECT_TRUE(succeeds(child));

	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(0, mudv_counter_wait(landed, 8, 0, TIMEOUT_S * 1000));
}

TEST(child_is_no_member_of_a_group)
{
	struct mudv_group_attr attr = { .name = "fork_test", .size = 1 };
	struct mudv_group *group = mudv_group_join(&attr, sizeof(attr));
	pid_t child = fork();

	if (!child) {
		REQUIRE(mudv_barrier(group) == EPERM && mudv_barrier_enter(group) == EPERM);
		REQUIRE(mudv_broadcast(group, &attr, 1, 0) == EPERM);
		mudv_group_leave(group);
		_exit(0);
	}
	EXPECT_TRUE(succeeds(child));
	EXPECT_EQ(0, mudv_barrier(group));
	mudv_group_leave(group);
}

/* A server does this when it opens the device, and then forks a worker for each client. */
TEST_F(rc, child_makes_its_own_objects_in_an_inherited_context)
{
	pid_t child = fork();

	if (!child) {
		struct end own = self->a;

		own.send_cq = own.recv_cq = ibv_create_cq(own.context, 8, NULL, NULL, 0);
		own.mr = ibv_reg_mr(own.pd, own.buf, own.size, ALL_ACCESS);
		REQUIRE(own.send_cq && own.mr);
		end_remake_qp(&own, IBV_QPT_RC);
		end_aim(&own, &own);
		end_connect(&own);
		for (int i = 0; i < 100; i++)
			pass_one(&own, &own);
		_exit(ibv_destroy_qp(own.qp) || ibv_destroy_cq(own.send_cq) || ibv_dereg_mr(own.mr));
	}
	EXPECT_TRUE(succeeds(child));
	ends_connect(&self->a, &self->b);
	pass_one(&self->a, &self->b);
}

TEST_HARNESS_MAIN
