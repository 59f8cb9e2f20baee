// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC: one connection reaches each SRQ of a domain, in any of the processes that share it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(xrc, .type = IBV_QPT_XRC_SEND)

static struct ibv_xrcd *open_domain(struct ibv_context *context, int fd, int flags)
{
	return ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, flags });
}

static struct ibv_qp *open_target(struct end *end, uint32_t number)
{
	return ibv_open_qp(end->context, &(struct ibv_qp_open_attr){
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = number,
		.xrcd = end->xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	});
}

/* Opens an end with its own PD, CQs, memory and SRQ, and no QP, in the domain of @fd. */
static void join(struct end *end, const char *device, int fd)
{
	end_open(end, device, (struct end_options){});
	REQUIRE(!ibv_destroy_qp(end->qp));
	end->qp = NULL;
	end->xrcd = open_domain(end->context, fd, O_CREAT);
	REQUIRE(end->xrcd);
	end_remake_srq(end, 64);
}

/* Moves @end into the domain of a new file, which it returns. */
static int share(struct end *end, struct end *peer)
{
	char *device = strdupa(ibv_get_device_name(end->context->device));
	int fd = memfd_create("domain", 0);

	end_close(end);
	join(end, device, fd);
	end_remake_qp(end, IBV_QPT_XRC_SEND);
	end_aim(end, peer);
	end_aim(peer, end);
	return fd;
}

TEST_F(xrc, every_operation)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;
	struct ibv_wc wc;

	ends_connect(a, b);
	for (enum ibv_wr_opcode opcode = IBV_WR_RDMA_WRITE; opcode <= IBV_WR_RDMA_READ; opcode++) {
		for (uint32_t length = 1; length <= a->size; length *= 8) {
			bool receives = opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_READ;

			fill_random(opcode == IBV_WR_RDMA_READ ? b->buf : a->buf, length);
			if (receives)
				post_recv(b, length, 0, length);
			post_simple(a, b, opcode, length);
			EXPECT_EQ(a->qp->qp_num, next_success(a->send_cq).qp_num);
			ASSERT_EQ(0, memcmp(a->buf, b->buf, length));
			if (!receives)
				continue;
			wc = next_success(b->recv_cq);
			EXPECT_TRUE(wc.wr_id == length && wc.byte_len == length);
			EXPECT_EQ(b->target->qp_num, wc.qp_num);
		}
	}

	*(uint64_t *)b->buf = 5;
	request_init(&request, a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	request.wr.wr.atomic.compare_add = 2;
	post(a, &request);
	next_success(a->send_cq);
	EXPECT_TRUE(*(uint64_t *)a->buf == 5 && *(uint64_t *)b->buf == 7);
}

TEST_F(xrc, a_send_waits_for_its_receive)
{
	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_TRUE(stays_empty(self->a.send_cq));
	post_recv(&self->b, 0, 0, 8);
	next_success(self->b.recv_cq);
	next_success(self->a.send_cq);
}

TEST_F(xrc, only_the_domains_own_srqs_are_reached)
{
	struct end *a = &self->a, *b = &self->b, other;
	struct request request;

	join(&other, ibv_get_device_name(b->context->device), -1);
	post_recv(&other, 0, 0, 8);
	for (int known = 0; known < 2; known++) {
		ends_reconnect(a, b);
		request_init(&request, a, &other, known ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 8);
		if (!known)
			request.wr.qp_type.xrc.remote_srqn = 0xabcdef;
		post(a, &request);
		EXPECT_WC(a->send_cq, IBV_WC_REM_INV_REQ_ERR, MU_REASON_SRQN);
		EXPECT_EQ(IBV_QPS_ERR, qp_state(b->target));
	}
	EXPECT_TRUE(is_empty(other.recv_cq));
	end_close(&other);
}

TEST_F(xrc, an_rkey_needs_the_pd_of_the_srq)
{
	struct end *a = &self->a, *b = &self->b, other;
	struct request request;
	int fd = share(b, a);

	join(&other, ibv_get_device_name(b->context->device), fd);
	ends_connect(a, b);
	fill_random(a->buf, 8);
	post_simple(a, &other, IBV_WR_RDMA_WRITE, 8);
	next_success(a->send_cq);
	EXPECT_EQ(0, memcmp(a->buf, other.buf, 8));

	request_init(&request, a, &other, IBV_WR_RDMA_WRITE, 8);
	ASSERT_EQ(0, ibv_get_srq_num(b->srq, &request.wr.qp_type.xrc.remote_srqn));
	post(a, &request);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, next_wc(a->send_cq).status);
	end_close(&other);
}

TEST_F(xrc, a_target_outlives_the_process_that_made_it)
{
	struct end *a = &self->a, *b = &self->b;
	int fd = share(b, a), up[2], down[2], status;
	struct ibv_qp *target;
	struct request request;
	uint32_t numbers[2];
	pid_t child;

	ASSERT_EQ(0, pipe(up) | pipe(down));
	child = fork();
	if (!child) {
		struct end own;

		join(&own, ibv_get_device_name(b->context->device), fd);
		end_remake_qp(&own, IBV_QPT_XRC_SEND);
		end_aim(&own, a);
		end_connect(&own);
		post_recv(&own, 0, 0, 8);
		numbers[0] = own.target->qp_num;
		REQUIRE(!ibv_get_srq_num(own.srq, &numbers[1]));
		REQUIRE(write(up[1], numbers, sizeof(numbers)) == sizeof(numbers));
		next_success(own.recv_cq);
		_exit(read(down[0], &status, 1) != 1 || !all_equal(own.buf, 8, 7));
	}

	ASSERT_EQ(sizeof(numbers), read(up[0], numbers, sizeof(numbers)));
	target = open_target(b, numbers[0]);
	ASSERT_NE(NULL, target);
	a->attr.dest_qp_num = numbers[0];
	end_connect(a);
	memset(a->buf, 7, 8);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.wr.qp_type.xrc.remote_srqn = numbers[1];
	post(a, &request);
	next_success(a->send_cq);
	ASSERT_EQ(1, write(down[1], "", 1));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);

	post_recv(b, 0, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_EQ(numbers[0], next_success(b->recv_cq).qp_num);
	next_success(a->send_cq);
	EXPECT_EQ(0, ibv_destroy_qp(target));
	EXPECT_REFUSED(EINVAL, open_target(b, numbers[0]));
}

TEST_F(xrc, an_srq_can_go_in_the_middle_of_a_message)
{
	struct end *a = &self->a, *b = &self->b;

	for (int round = 0; round < 10; round++) {
		ends_reconnect(a, b);
		post_recv(b, 0, 0, b->size);
		post_simple(a, b, IBV_WR_SEND, a->size);
		ASSERT_EQ(0, ibv_destroy_srq(b->srq));
		end_remake_srq(b, 64);
		next_wc(a->send_cq);
		EXPECT_TRUE(is_empty(b->recv_cq));
	}
}

TEST_F(xrc, bad_arguments)
{
	struct ibv_recv_wr *bad_recv, recv = {};
	struct end *a = &self->a, *b = &self->b;
	struct ibv_qp_init_attr rc = {
		.send_cq = a->send_cq, .recv_cq = a->recv_cq, .srq = a->srq,
		.cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC,
	};
	struct ibv_send_wr *bad, send = { .opcode = IBV_WR_SEND };

	ends_connect(a, b);
	EXPECT_REFUSED(EINVAL, ibv_create_qp(a->pd, &rc));
	EXPECT_REFUSED(EINVAL, open_target(a, b->target->qp_num));
	EXPECT_REFUSED(EAGAIN, open_domain(a->context, memfd_create("none", 0), 0));
	EXPECT_EQ(EINVAL, ibv_post_recv(a->qp, &recv, &bad_recv));
	EXPECT_EQ(EINVAL, ibv_post_recv(a->target, &recv, &bad_recv));
	EXPECT_EQ(EINVAL, ibv_post_send(a->target, &send, &bad));
	EXPECT_EQ(EBUSY, ibv_close_xrcd(a->xrcd));
}

TEST_HARNESS_MAIN
