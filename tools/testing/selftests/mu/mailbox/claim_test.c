// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A receiver has claimed a mailbox message, and is stopped before it commits it. */
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "mbox.h"

#define PAGE	((size_t)getpagesize())
#define RW	(PROT_READ | PROT_WRITE)

MAILBOX_FIXTURE(claim)

/* A page fault stops the receiver at the first byte of its copy. */
static struct {
	struct end *a, *b;
	void *page;
	void (*meanwhile)(void);
	bool happened;
} held;

static void on_fault(int signal __attribute__((unused)))
{
	held.happened = true;
	held.meanwhile();
	REQUIRE(!mprotect(held.page, PAGE, RW));
}

/* Sends 8 bytes of 1 to the start of @b's buffer. Returns whether @meanwhile was called. */
static bool hold_up_receiver(struct end *a, struct end *b, void (*meanwhile)(void))
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_RESETHAND };

	do {
		open_outbox(a, b);
		held.page = inbox_alias(b);
	} while (!held.page);
	held.a = a;
	held.b = b;
	held.meanwhile = meanwhile;
	held.happened = false;

	memset(a->buf, 1, 8);
	memset(b->buf, 0, 8);
	REQUIRE(!sigaction(SIGSEGV, &action, NULL) && !mprotect(held.page, PAGE, PROT_NONE));
	post_recv(b, 5, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	REQUIRE(next_success(b->recv_cq).wr_id == 5 && !mprotect(held.page, PAGE, RW));
	return held.happened;
}

static void write_over_it(void)
{
	struct request request;

	memset(held.a->buf + 8, 2, 8);
	request_init(&request, held.a, held.b, IBV_WR_RDMA_WRITE, 8);
	request.sge[0].addr += 8;
	post(held.a, &request);
}

TEST_F(claim, is_not_placed_over_a_later_write)
{
	uint64_t waits = counter(self->a.context, "mailbox_waits");

	UNTIL_MET(self->met, 10) {
		bool met = hold_up_receiver(&self->a, &self->b, write_over_it);

		ASSERT_EQ(IBV_WC_SEND, next_success(self->a.send_cq).opcode);
		ASSERT_TRUE(!met || next_success(self->a.send_cq).opcode == IBV_WC_RDMA_WRITE);
		ASSERT_TRUE(all_equal(self->b.buf, 8, met ? 2 : 1));
		self->met += met;
	}
	EXPECT_GE(counter(self->a.context, "mailbox_waits"), waits + self->met);
	EXPECT_TRUE(stays_empty(self->b.recv_cq));
}

/* The ticks close the mailbox meanwhile, and the sender's polls ring. */
static void expect_no_completion(void)
{
	AWAIT(!outbox_is_open(held.a));
	REQUIRE(is_empty(held.a->send_cq) && stays_empty(held.a->send_cq));
}

TEST_F(claim, completes_when_it_has_landed_and_no_sooner)
{
	struct ibv_wc wc;

	UNTIL_MET(self->met, 3) {
		bool met = hold_up_receiver(&self->a, &self->b, expect_no_completion);

		/* A receiver that has its last message may reset its QP at once. */
		ASSERT_EQ(0, end_step(&self->b, IBV_QPS_RESET));
		ASSERT_TRUE(ibv_poll_cq(self->a.send_cq, 1, &wc) == 1 && !wc.status);
		self->met += met;
		ends_reconnect(&self->a, &self->b);
	}
}

static void fail_the_sender(void)
{
	REQUIRE(!end_step(held.a, IBV_QPS_ERR));
	REQUIRE(next_wc(held.a->send_cq).status == IBV_WC_WR_FLUSH_ERR);
}

static void reset_the_sender(void)
{
	REQUIRE(!end_step(held.a, IBV_QPS_RESET));
}

TEST_F(claim, sender_can_stop_while_it_is_being_copied)
{
	UNTIL_MET(self->met, 6) {
		bool met = hold_up_receiver(&self->a, &self->b,
					    self->met % 2 ? fail_the_sender : reset_the_sender);

		ASSERT_TRUE(all_equal(self->b.buf, 8, 1));
		ASSERT_TRUE(!met || stays_empty(self->a.send_cq));
		self->met += met;
		ends_reconnect(&self->a, &self->b);
	}
}

/* ibv_modify_qp() would wait for the poll that is stopped, so this calls the kernel directly. */
static void reset_the_receiver(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct { VERBS_EX_CMD(modify_qp); struct mu_modify_qp_cmd mu; } cmd = {};
	struct ib_uverbs_ex_modify_qp_resp resp;

	REQUIRE(!ibv_cmd_modify_qp_ex(held.b->qp, &attr, IBV_QP_STATE, &cmd, sizeof(cmd), &resp,
				      sizeof(resp)));
	REQUIRE(next_wc(held.a->send_cq).status == IBV_WC_RETRY_EXC_ERR);
}

TEST_F(claim, does_not_succeed_if_its_receiver_is_reset_first)
{
	self->a.attr.timeout = 8;
	UNTIL_MET(self->met, 3) {
		ends_reconnect(&self->a, &self->b);
		self->met += hold_up_receiver(&self->a, &self->b, reset_the_receiver);
	}
}

static void reconnect_and_write(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	reset_the_sender();
	REQUIRE(!ibv_query_qp(held.b->qp, &attr, IBV_QP_RQ_PSN, &init));
	held.a->attr.sq_psn = attr.rq_psn;
	held.a->attr.timeout = 16;
	end_connect(held.a);
	write_over_it();
}

TEST_F(claim, holds_back_even_a_sender_that_has_begun_anew)
{
	UNTIL_MET(self->met, 3) {
		bool met = hold_up_receiver(&self->a, &self->b, reconnect_and_write);

		next_success(self->a.send_cq);
		ASSERT_TRUE(all_equal(self->b.buf, 8, met ? 2 : 1));
		self->met += met;
	}
}

TEST_HARNESS_MAIN
