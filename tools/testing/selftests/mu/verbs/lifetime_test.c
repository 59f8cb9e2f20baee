// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An MR, a QP, a process or a device goes away in the middle of a transfer. */
#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(busy, .size = 12 * MIB)

/* Keeps the kernel's worker copying for a good while. */
static void start_transfer(struct end *a, struct end *b, enum ibv_wr_opcode opcode)
{
	struct request list[32];

	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		request_init(&list[i], a, b, opcode, a->size);
		list[i].wr.next = i + 1 < ARRAY_SIZE(list) ? &list[i + 1].wr : NULL;
	}
	post(a, list);
}

/* Clears a byte of each page, and returns whether all of them stay clear. */
static bool nothing_lands(struct end *end)
{
	for (size_t at = 0; at < end->size; at += 4096)
		end->buf[at] = 0;
	device_sync(ibv_get_device_name(end->context->device));
	for (size_t at = 0; at < end->size; at += 4096)
		if (end->buf[at])
			return false;
	return true;
}

static struct ibv_wc first_failure(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	do
		wc = next_wc(cq);
	while (wc.status == IBV_WC_SUCCESS);
	return wc;
}

static void short_timeouts(struct end *end)
{
	end->attr.timeout = 12;
	end->attr.retry_cnt = 3;
}

TEST_F_TIMEOUT(busy, nothing_moves_after_dereg, 120)
{
	struct end *a = &self->a, *b = &self->b;

	/* The destination's key is an rkey for a WRITE, and an lkey for a READ. */
	for (int round = 0; round < 10; round++) {
		bool read = round % 2;
		struct end *from = read ? b : a, *to = read ? a : b;

		memset(from->buf, 1, from->size);
		ends_reconnect(a, b);
		start_transfer(a, b, read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);
		ASSERT_EQ(0, ibv_dereg_mr(to->mr));
		EXPECT_TRUE(nothing_lands(to));
		EXPECT_EQ(read ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR,
			  first_failure(a->send_cq).status);

		to->mr = ibv_reg_mr(to->pd, to->buf, to->size, ALL_ACCESS);
		ASSERT_NE(NULL, to->mr);
	}
}

TEST_F(busy, nothing_comes_after_the_sender_is_destroyed)
{
	memset(self->a.buf, 1, self->a.size);
	ends_connect(&self->a, &self->b);
	start_transfer(&self->a, &self->b, IBV_WR_RDMA_WRITE);
	ASSERT_EQ(0, ibv_destroy_qp(self->a.qp));
	self->a.qp = NULL;
	/* This also waits for the packets that had left already, which may still land. */
	EXPECT_TRUE(stays_empty(self->a.send_cq));
	EXPECT_TRUE(nothing_lands(&self->b));
}

TEST_F(busy, nothing_comes_after_the_target_is_destroyed)
{
	memset(self->a.buf, 1, self->a.size);
	short_timeouts(&self->a);
	ends_connect(&self->a, &self->b);
	for (int i = 0; i < 32; i++)
		post_recv(&self->b, 0, 0, self->b.size);
	start_transfer(&self->a, &self->b, IBV_WR_SEND);
	ASSERT_EQ(0, ibv_destroy_qp(self->b.qp));
	self->b.qp = NULL;
	EXPECT_TRUE(nothing_lands(&self->b));
	EXPECT_TRUE(is_empty(self->b.recv_cq));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, first_failure(self->a.send_cq).status);
}

TEST_F(busy, error_in_mid_message_completes_each_request_once)
{
	bool failed = false;

	short_timeouts(&self->a);
	ends_connect(&self->a, &self->b);
	for (uint64_t i = 0; i < 32; i++)
		post_recv(&self->b, i, 0, self->b.size);
	start_transfer(&self->a, &self->b, IBV_WR_SEND);
	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_ERR));

	for (uint64_t i = 0; i < 32; i++) {
		struct ibv_wc wc = next_wc(self->b.recv_cq);

		EXPECT_EQ(i, wc.wr_id);
		EXPECT_FALSE(failed && wc.status == IBV_WC_SUCCESS);
		failed = wc.status != IBV_WC_SUCCESS;
		next_wc(self->a.send_cq);
	}
	EXPECT_TRUE(failed && stays_empty(self->b.recv_cq) && is_empty(self->a.send_cq));
}

static long long pinned_pages(void)
{
	REQUIRE(!shell("echo 1 >/proc/sys/vm/stat_refresh"));
	return read_number("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_number("/proc/vmstat", "nr_foll_pin_released");
}

static __attribute__((noreturn)) void stream_for_ever(int ready, size_t size)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .size = size });
	ends_connect(&a, &b);
	REQUIRE(write(ready, "", 1) == 1);
	for (;;) {
		start_transfer(&a, &b, IBV_WR_RDMA_WRITE);
		for (int i = 0; i < 32; i++)
			next_success(a.send_cq);
	}
}

FIXTURE(process) {};
FIXTURE_SETUP(process) {}
FIXTURE_TEARDOWN(process) {}

TEST_F_TIMEOUT(process, killed_in_mid_transfer, 120)
{
	long long pinned = pinned_pages();
	long long users = read_number("/sys/module/rdma_mu/refcnt", "");

	/* Some children die in a doorbell, and some while the worker copies for them. */
	for (int round = 0; round < 10; round++) {
		int ready[2], status;
		pid_t child;
		char byte;

		ASSERT_EQ(0, pipe(ready));
		child = fork();
		if (!child)
			stream_for_ever(ready[1], round % 2 ? 64 * KIB : 12 * MIB);
		close(ready[1]);
		ASSERT_EQ(1, read(ready[0], &byte, 1));
		close(ready[0]);

		usleep(random_below(30000));
		kill(child, SIGKILL);
		ASSERT_EQ(child, waitpid(child, &status, 0));
		EXPECT_TRUE(WIFSIGNALED(status));
	}

	EXPECT_EQ(pinned, pinned_pages());
	EXPECT_EQ(users, read_number("/sys/module/rdma_mu/refcnt", ""));
	EXPECT_NE(0, shell("rdma resource show qp | grep -q 'type RC'"));
}

TEST_F_TIMEOUT(process, link_deleted_under_it, 60)
{
	long long pinned = pinned_pages();
	struct ibv_recv_wr recv = {}, *bad_recv;
	struct request request;
	struct end a, b;
	struct ibv_cq *cq;
	void *context;

	ASSERT_EQ(0, add_doomed_device());
	end_open(&a, "mu_doomed", (struct end_options){ .size = 12 * MIB, .channel = true });
	end_open(&b, test_device(), (struct end_options){ .size = 12 * MIB });
	end_aim(&a, &b);
	end_aim(&b, &a);
	short_timeouts(&b);
	ends_connect(&a, &b);

	/* The SEND finds no receive, so it is still waiting at the end. */
	post_recv(&a, 7, 0, 8);
	ASSERT_EQ(0, ibv_req_notify_cq(a.recv_cq, 0));
	start_transfer(&a, &b, IBV_WR_RDMA_WRITE);
	post_simple(&a, &b, IBV_WR_SEND, 8);
	start_transfer(&b, &a, IBV_WR_RDMA_WRITE);
	ASSERT_EQ(0, remove_doomed_device());

	/* A thread that polls or sleeps is released. */
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, first_failure(a.send_cq).status);
	EXPECT_WC(a.recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	EXPECT_EQ(-1, ibv_get_cq_event(a.channel, &cq, &context));
	EXPECT_EVENT(&a, IBV_EVENT_DEVICE_FATAL);

	request_init(&request, &a, &b, IBV_WR_SEND, 8);
	EXPECT_EQ(EIO, try_post(&a, &request));
	EXPECT_EQ(EIO, ibv_post_recv(a.qp, &recv, &bad_recv));
	EXPECT_EQ(&recv, bad_recv);

	post_simple(&b, &a, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, first_failure(b.send_cq).status);
	end_close(&b);
	EXPECT_EQ(pinned, pinned_pages());
	end_close(&a);
}

TEST_HARNESS_MAIN
