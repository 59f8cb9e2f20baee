// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A request that waits for a receive (RNR) uses no CPU, and is woken in time. */
#include <pthread.h>

#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

FIXTURE(waiting) { struct end a, b; };
FIXTURE_VARIANT(waiting) { bool srq; };
FIXTURE_VARIANT_ADD(waiting, own_queue) { false };
FIXTURE_VARIANT_ADD(waiting, srq) { true };

FIXTURE_SETUP(waiting)
{
	ends_open(&self->a, &self->b, (struct end_options){ .depth = 1024, .srq = variant->srq });
	self->a.cap = self->b.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	self->a.attr.timeout = 18;
	self->b.attr.min_rnr_timer = 1;
}

FIXTURE_TEARDOWN(waiting)
{
}

/* Return: how often a SEND finds no receive in half a second. */
static uint64_t tries(struct end *b)
{
	uint64_t before = counter(b->context, "no_receive");

	usleep(500000);
	return counter(b->context, "no_receive") - before;
}

TEST_F_TIMEOUT(waiting, many_senders_do_not_poll, 120)
{
	uint32_t count = on_the_wire() ? 50 : 1000;
	struct end *a = calloc(count, sizeof(*a)), *b = calloc(count, sizeof(*b));
	double deadline;

	for (uint32_t i = 0; i < count; i++) {
		end_clone(&a[i], &self->a);
		end_clone(&b[i], &self->b);
		ends_renumber(&a[i], &b[i]);
		ends_connect(&a[i], &b[i]);
		post_simple(&a[i], &b[i], IBV_WR_SEND, 8);
	}

	/*
	 * On the wire each sender backs off to one try in 655 ms or more, in case its wake-up is
	 * lost.
	 */
	deadline = seconds() + TIMEOUT_S;
	while (tries(&self->b) > (on_the_wire() ? count : 0))
		REQUIRE(seconds() < deadline);
	EXPECT_TRUE(stays_empty(self->a.send_cq));

	for (uint32_t i = 0; i < count; i++)
		post_recv(&b[i], i, 0, 8);
	for (uint32_t i = 0; i < count; i++) {
		next_success(self->a.send_cq);
		next_success(self->b.recv_cq);
	}
	free(a);
	free(b);
}

static void start_waiting(struct end *a, struct end *b)
{
	uint64_t before = counter(b->context, "no_receive");

	ends_connect(a, b);
	post_simple(a, b, IBV_WR_SEND, 8);
	AWAIT(counter(b->context, "no_receive") != before);
}

static void *receive_late(void *arg)
{
	struct end *b = arg;

	pin(1);
	for (uint32_t round = 0; round < repeats(20000); round++) {
		for (volatile uint64_t spin = random_below(2000); spin; spin--)
			;
		post_recv(b, 0, 0, 0);
		next_success(b->recv_cq);
	}
	return NULL;
}

/* Each receive is posted at about the moment when the sender finds none. */
TEST_F_TIMEOUT(waiting, no_wake_up_is_lost, 120)
{
	pthread_t thread;

	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, pthread_create(&thread, NULL, receive_late, &self->b));
	pin(0);
	for (uint32_t round = 0; round < repeats(20000); round++) {
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE_WITH_IMM, 8);
		next_success(self->a.send_cq);
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

TEST_F(waiting, sender_learns_that_its_target_is_gone)
{
	self->a.attr.timeout = 8;
	start_waiting(&self->a, &self->b);
	ASSERT_EQ(0, ibv_destroy_qp(self->b.qp));
	EXPECT_WC(self->a.send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_NO_QP);
}

TEST_F(waiting, sender_learns_that_its_target_has_failed)
{
	self->a.attr.timeout = 8;
	start_waiting(&self->a, &self->b);
	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_ERR));
	EXPECT_WC(self->a.send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_PEER_STATE);
}

TEST_F(waiting, sender_learns_that_the_port_is_down)
{
	self->a.attr.timeout = 8;
	start_waiting(&self->a, &self->b);
	ASSERT_EQ(0, shell("muctl fault %s flap 60000", test_device()));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(self->a.send_cq).status);
	EXPECT_EQ(0, shell("muctl fault %s flap 0", test_device()));
}

TEST_F(waiting, destroyed_sender_leaves_the_receive_to_the_next)
{
	struct end a, b;

	start_waiting(&self->a, &self->b);
	end_clone(&a, &self->a);
	end_clone(&b, &self->b);
	ends_renumber(&a, &b);
	start_waiting(&a, &b);

	ASSERT_EQ(0, ibv_destroy_qp(self->a.qp));
	device_sync(test_device());
	post_recv(&b, 0, 0, 8);
	EXPECT_EQ(b.qp->qp_num, next_success(b.recv_cq).qp_num);
}

#define BULK_QPS	200

/* Leaves each QP with more to copy than a doorbell takes on. Return: a count of the bytes. */
static struct mudv_counter *copy_in_bulk(void)
{
	struct mudv_counter *copied;
	struct request request;
	struct end end, clone;

	end_open(&end, test_device(), (struct end_options){ .size = 2 * MIB });
	copied = mudv_create_counter(end.context);
	REQUIRE(!mudv_bind_mr_counter(end.mr, copied));
	end.cap = (struct ibv_qp_cap){ 256, 1, 1, 1, 0 };
	for (int i = 0; i < BULK_QPS; i++) {
		end_clone(&clone, &end);
		end_aim(&clone, &clone);
		end_connect(&clone);
		request_init(&request, &clone, &clone, IBV_WR_RDMA_WRITE, MIB);
		request.wr.send_flags = 0;
		request.sge->addr += MIB;
		/* A circular list fills the queue. */
		request.wr.next = &request.wr;
		REQUIRE(try_post(&clone, &request) == ENOMEM);
	}
	return copied;
}

ENDS_FIXTURE(timers)

/*
 * The bytes that the other QPs copy serve as the clock. Six RNR timers in a row must take less
 * than one turn of all those QPs.
 */
TEST_F_TIMEOUT(timers, do_not_queue_behind_bulk_copies, 120)
{
	struct mudv_counter *copied = copy_in_bulk();
	uint64_t before;

	self->a.attr.rnr_retry = 6;
	self->b.attr.min_rnr_timer = 14;	/* 1.28 ms */
	ends_connect(&self->a, &self->b);
	before = mudv_counter_bytes(copied);
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_WC(self->a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR, MU_REASON_NO_RECEIVE);
	EXPECT_LT(mudv_counter_bytes(copied) - before, BULK_QPS * MIB);

	/* The bulk copies were still running. */
	EXPECT_EQ(0, mudv_counter_wait(copied, mudv_counter_bytes(copied) + MIB, 0,
				       TIMEOUT_S * 1000));
}

TEST_HARNESS_MAIN
