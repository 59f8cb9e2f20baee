// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues: interrupts and their moderation, overruns, and destroyed QPs. */
#include <poll.h>
#include <pthread.h>

#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(armed, .channel = true)
ENDS_FIXTURE(tiny, .channel = true, .cq_depth = 4)
ENDS_FIXTURE(shared, .one_cq = true, .cq_depth = 16)

#define INTERRUPT(end)		take_interrupt(end, 1000 * TIMEOUT_S)

static void send_one(struct end *a, struct end *b, unsigned int flags)
{
	struct request request;

	post_recv(b, 0, 0, 8);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.wr.send_flags |= flags;
	post(a, &request);
	next_success(a->send_cq);
}

TEST_F(armed, one_interrupt_for_the_next_entry)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	send_one(a, b, 0);
	EXPECT_TRUE(no_interrupt(b));

	/* An entry that is already there does not count, nor does arming twice. */
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 0));
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 0));
	EXPECT_TRUE(no_interrupt(b));
	send_one(a, b, 0);
	send_one(a, b, 0);
	EXPECT_TRUE(INTERRUPT(b));
	EXPECT_TRUE(no_interrupt(b));
}

TEST_F(armed, solicited_only)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 1));
	send_one(a, b, 0);
	EXPECT_TRUE(no_interrupt(b));
	send_one(a, b, IBV_SEND_SOLICITED);
	EXPECT_TRUE(INTERRUPT(b));

	/* A request for any CQE is not narrowed by a later one for solicited CQEs. */
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 0));
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 1));
	send_one(a, b, 0);
	EXPECT_TRUE(INTERRUPT(b));

	/* An error is always solicited. */
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 1));
	post_recv(b, 0, 0, 8);
	ASSERT_EQ(0, end_step(b, IBV_QPS_ERR));
	EXPECT_TRUE(INTERRUPT(b));
}

static void moderate(struct ibv_cq *cq, uint16_t count, uint16_t period)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period } };

	REQUIRE(!ibv_modify_cq(cq, &attr) && !ibv_req_notify_cq(cq, 0));
}

TEST_F(armed, moderation_waits_for_its_count_or_its_period)
{
	struct end *a = &self->a, *b = &self->b;
	bool early = false;
	double start;

	ends_connect(a, b);
	moderate(b->recv_cq, 4, 60000);
	start = seconds();
	for (int i = 0; i < 3; i++)
		send_one(a, b, 0);
	ASSERT_TRUE(take_interrupt(b, TIMEOUT_S * 1000));
	EXPECT_LE(0.06, seconds() - start);

	/* A try on a busy machine may take longer than the period. */
	for (int try = 0; try < 50 && !early; try++) {
		while (!is_empty(b->recv_cq))
			;
		moderate(b->recv_cq, 4, 60000);
		start = seconds();
		for (int i = 0; i < 4; i++)
			send_one(a, b, 0);
		ASSERT_TRUE(take_interrupt(b, TIMEOUT_S * 1000));
		early = seconds() - start < 0.06;
	}
	EXPECT_TRUE(early);
	/* The end of the period brings no second interrupt. */
	usleep(60000);
	EXPECT_TRUE(no_interrupt(b));

	/* The CQ is destroyed with its timer running. */
	moderate(b->recv_cq, 0, 60000);
	send_one(a, b, 0);
}

struct rounds {
	struct end *a, *b;
	uint32_t count;
	uint32_t allowed;
};

/* A round on the wire takes twenty times as long, so even a full run has only a tenth of them. */
static uint32_t rounds_of(uint32_t count)
{
	return on_the_wire() && !getenv("MU_TEST_BRIEF") ? count / 10 : repeats(count);
}

/* Sends as soon as it is allowed to, after a varying delay that races the arming. */
static void *send_rounds(void *arg)
{
	struct rounds *rounds = arg;
	struct request request;

	pin(0);
	request_init(&request, rounds->a, rounds->b, IBV_WR_SEND, 0);
	for (uint32_t i = 1; i <= rounds->count; i++) {
		while (__atomic_load_n(&rounds->allowed, __ATOMIC_ACQUIRE) < i)
			;
		for (volatile uint64_t spin = random_below(300); spin; spin--)
			;
		post(rounds->a, &request);
		next_success(rounds->a->send_cq);
	}
	return NULL;
}

static void sleep_for_interrupt(struct end *end)
{
	struct ibv_cq *cq;
	void *context;

	REQUIRE(!ibv_get_cq_event(end->channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
}

/* A lost wake-up shows as the test's timeout. */
TEST_F_TIMEOUT(armed, a_million_rounds_of_arm_poll_sleep, 600)
{
	struct rounds rounds = { &self->a, &self->b, rounds_of(1000000), 0 };
	struct end *b = &self->b;
	pthread_t thread;
	struct ibv_wc wc;

	ends_connect(&self->a, b);
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_rounds, &rounds));
	pin(1);
	for (uint32_t i = 1; i <= rounds.count; i++) {
		int polled;

		post_recv_list(b, i, NULL, 0);
		ibv_req_notify_cq(b->recv_cq, 0);
		__atomic_store_n(&rounds.allowed, i, __ATOMIC_RELEASE);
		polled = ibv_poll_cq(b->recv_cq, 1, &wc);

		/* Each arm has its one event, and the entry is there before it. */
		sleep_for_interrupt(b);
		if (!polled)
			polled = ibv_poll_cq(b->recv_cq, 1, &wc);
		ASSERT_TRUE(polled == 1 && wc.wr_id == i && wc.status == IBV_WC_SUCCESS);
	}
	pthread_join(thread, NULL);
	EXPECT_TRUE(no_interrupt(b));
}

static void allow_one(struct rounds *rounds)
{
	post_recv_list(rounds->b, rounds->allowed + 1, NULL, 0);
	__atomic_add_fetch(&rounds->allowed, 1, __ATOMIC_RELEASE);
}

/*
 * Here the entry may come before the arming, or in the middle of it. An old arming or an
 * old event would hide a lost wake-up, so each round starts with neither.
 */
TEST_F_TIMEOUT(armed, arming_races_the_entry, 300)
{
	struct rounds rounds = { &self->a, &self->b, 2 * rounds_of(100000), 0 };
	struct end *b = &self->b;
	uint32_t delay = 0;
	pthread_t thread;
	struct ibv_wc wc;

	ends_connect(&self->a, b);
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_rounds, &rounds));
	pin(1);
	while (rounds.allowed < rounds.count) {
		int polled;

		REQUIRE(!ibv_poll_cq(b->recv_cq, 1, &wc));
		allow_one(&rounds);
		for (volatile uint32_t spin = delay; spin; spin--)
			;
		ibv_req_notify_cq(b->recv_cq, 0);
		polled = ibv_poll_cq(b->recv_cq, 1, &wc);

		/* Home in on the moment at which the entry is written. */
		if (polled)
			delay -= delay ? 4 : 0;
		else
			delay += delay < 10000 ? 4 : 0;

		/* An entry that came first may leave the CQ armed for a second. */
		if (polled)
			allow_one(&rounds);
		REQUIRE(INTERRUPT(b));
		if (!polled) {
			wc = next_success(b->recv_cq);
			allow_one(&rounds);
		}
		REQUIRE(wc.status == IBV_WC_SUCCESS && wc.wr_id == rounds.allowed - 1);
		REQUIRE(next_success(b->recv_cq).wr_id == rounds.allowed);
	}
	pthread_join(thread, NULL);
	EXPECT_TRUE(no_interrupt(b));
}

static void expect_overrun(struct __test_metadata *_metadata, struct end *end, struct ibv_cq *cq)
{
	int one = next_event(end->context, TIMEOUT_S * 1000);
	int two = next_event(end->context, TIMEOUT_S * 1000);
	struct ibv_wc wc;

	EXPECT_TRUE((one == IBV_EVENT_CQ_ERR && two == IBV_EVENT_QP_FATAL) ||
		    (two == IBV_EVENT_CQ_ERR && one == IBV_EVENT_QP_FATAL));
	EXPECT_EQ(IBV_QPS_ERR, end_state(end));

	/* What did fit is not lost. */
	for (int i = 0; i < cq->cqe; i++)
		next_success(cq);
	EXPECT_EQ(-EOVERFLOW, ibv_poll_cq(cq, 1, &wc));
}

TEST_F(tiny, overrun_by_sends)
{
	ends_connect(&self->a, &self->b);
	for (int i = 0; i <= self->a.send_cq->cqe; i++)
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	expect_overrun(_metadata, &self->a, self->a.send_cq);
}

TEST_F(tiny, overrun_by_receives)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int i = 0; i < b->recv_cq->cqe; i++)
		send_one(a, b, 0);
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, 1));
	post_recv(b, 0, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_WC(a->send_cq, IBV_WC_REM_OP_ERR, MU_REASON_CQ_OVERRUN);
	EXPECT_TRUE(INTERRUPT(b));
	expect_overrun(_metadata, b, b->recv_cq);
}

TEST_F(shared, destroy_takes_out_only_its_own_entries)
{
	struct end *a = &self->a;

	ASSERT_EQ(0, end_step(a, IBV_QPS_INIT) || end_step(a, IBV_QPS_ERR));
	/*
	 * Go round the CQ many times, since the CQEs that are removed must give their slots back.
	 */
	for (uint64_t round = 0; round < 100; round++) {
		struct ibv_qp_init_attr init = {
			.send_cq = a->send_cq,
			.recv_cq = a->recv_cq,
			.cap = { 16, 16, 1, 1, 0 },
			.qp_type = IBV_QPT_RC,
		};
		struct end doomed = { .qp = ibv_create_qp(a->pd, &init), .attr = a->attr };
		uint64_t kept = 0;

		ASSERT_NE(NULL, doomed.qp);
		ASSERT_EQ(0, end_step(&doomed, IBV_QPS_INIT) || end_step(&doomed, IBV_QPS_ERR));
		for (uint64_t n = random_below(17); n; n--) {
			if (random_below(2))
				post_recv_list(a, kept++, NULL, 0);
			else
				post_recv_list(&doomed, 99, NULL, 0);
		}
		ASSERT_EQ(0, ibv_destroy_qp(doomed.qp));
		for (uint64_t i = 0; i < kept; i++)
			ASSERT_EQ(i, next_wc(a->recv_cq).wr_id);
	}
	EXPECT_TRUE(stays_empty(a->recv_cq));
}

TEST_F(shared, cause_comes_before_the_flushes)
{
	ends_connect(&self->a, &self->b);
	post_recv(&self->a, 0, 0, 8);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, self->a.size + 1);
	EXPECT_WC(self->a.send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_BOUNDS);
	EXPECT_WC(self->a.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST_HARNESS_MAIN
