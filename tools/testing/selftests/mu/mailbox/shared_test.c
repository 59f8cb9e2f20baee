// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Mailboxes whose receivers share an SRQ and a CQ, and so share them with the kernel. */
#include <pthread.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "mbox.h"

#define DEPTH	256
#define PEERS	100

FIXTURE(shared) { struct end a, b; };

FIXTURE_SETUP(shared)
{
	ends_open(&self->a, &self->b, (struct end_options){ .srq = true, .depth = DEPTH });
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(shared)
{
	end_close(&self->a);
	end_close(&self->b);
}

static void add_pair(struct end *from, struct end *to, struct end a, struct end b)
{
	a.cap = (struct ibv_qp_cap){ 4, 4, 1, 1, 8 };
	b.cap = a.cap;
	end_clone(from, &a);
	end_clone(to, &b);
	ends_reconnect(from, to);
}

TEST_F(shared, receives_are_taken_in_order_by_both_paths)
{
	struct end *a = &self->a, *b = &self->b, c, d;
	uint64_t id = 0;
	int met = 0;

	add_pair(&c, &d, *a, *b);
	open_outbox(a, b);
	UNTIL_MET(met, 200) {
		for (int i = 0; i < 8; i++)
			post_recv(b, id + i, 0, TOO_LONG);
		for (int i = 0; i < 8; i++) {
			bool by_kernel = random_below(2);
			struct ibv_wc wc;

			if (by_kernel)
				post_simple(&c, &d, IBV_WR_SEND, TOO_LONG);
			else
				send_to_outbox(a, b);
			met += next_from_mailbox(b->recv_cq, &wc);
			ASSERT_EQ(id++, wc.wr_id);
			ASSERT_EQ((by_kernel ? d.qp : b->qp)->qp_num, wc.qp_num);
			next_success(a->send_cq);
		}
	}
	ASSERT_EQ(0, ibv_destroy_qp(c.qp) || ibv_destroy_qp(d.qp));
}

TEST_F(shared, limit_event_comes_at_the_right_receive)
{
	struct end *a = &self->a, *b = &self->b;
	int round = 0;

	UNTIL_MET(round, 3) {
		struct ibv_srq_attr attr = { .srq_limit = 5 };
		struct ibv_wc wc;
		int met = 0;

		open_outbox(a, b);
		for (int i = 0; i < 8; i++)
			post_recv(b, i, 0, 8);
		ASSERT_EQ(0, ibv_modify_srq(b->srq, &attr, IBV_SRQ_LIMIT));
		for (int left = 7; left >= 0; left--) {
			send_to_outbox(a, b);
			met += next_from_mailbox(b->recv_cq, &wc);
			next_success(a->send_cq);
			ASSERT_EQ(0, ibv_query_srq(b->srq, &attr));
			ASSERT_EQ(left < 5 ? 0 : 5, attr.srq_limit);
		}
		EXPECT_EVENT(b, IBV_EVENT_SRQ_LIMIT_REACHED);
		round += met == 7;
	}
	EXPECT_TRUE(no_event(b->context));
}

TEST_F(shared, empty_srq_makes_the_sender_wait)
{
	struct end *a = &self->a, *b = &self->b;
	bool met = false;

	UNTIL_MET(met, true) {
		uint64_t before = counter(b->context, "no_receive");

		open_outbox(a, b);
		met = send_to_outbox(a, b);
		AWAIT(is_empty(b->recv_cq) && counter(b->context, "no_receive") != before);
		ASSERT_TRUE(stays_empty(a->send_cq));
		/* The kernel knows which receives the process took, and does not retry. */
		before = counter(b->context, "no_receive");
		usleep(50000);
		ASSERT_EQ(before, counter(b->context, "no_receive"));
		post_recv(b, 3, 0, 8);
		EXPECT_EQ(3, next_success(b->recv_cq).wr_id);
		next_success(a->send_cq);
	}
}

TEST_F(shared, srq_that_grows_goes_on_without_mailboxes)
{
	struct ibv_srq_attr attr = { .max_wr = 4 * DEPTH };
	struct end *a = &self->a, *b = &self->b;

	open_outbox(a, b);
	post_recv(b, 1, 0, 8);
	send_to_outbox(a, b);
	ASSERT_EQ(0, ibv_modify_srq(b->srq, &attr, IBV_SRQ_MAX_WR));
	EXPECT_EQ(1, next_success(b->recv_cq).wr_id);
	next_success(a->send_cq);
	for (int i = 0; i < 3 * DEPTH; i++) {
		post_recv(b, i, 0, 8);
		ASSERT_FALSE(send_to_outbox(a, b));
		ASSERT_EQ(i, next_success(b->recv_cq).wr_id);
		next_success(a->send_cq);
	}
}

TEST_F(shared, false_head_fails_only_the_srq)
{
	struct end *a = &self->a, *b = &self->b;

	open_outbox(a, b);
	to_mu_srq(b->srq)->queue.ctrl->head += mu_word(0, 1);
	post_simple(a, b, IBV_WR_SEND, TOO_LONG);
	EXPECT_EQ(IBV_WC_REM_OP_ERR, next_wc(a->send_cq).status);
	EXPECT_EQ(0, to_mu_srq(b->srq)->queue.ctrl->head);
}

/* A page fault stops the receiver between its claim and its swap of the SRQ's head. */
static struct {
	struct end *a, *c, *d;
	void *page;
	bool closes, happened;
} held;

static void steal_the_receive(int signal __attribute__((unused)))
{
	held.happened = true;
	REQUIRE(!mprotect(held.page, 1, PROT_READ | PROT_WRITE));
	post_simple(held.c, held.d, IBV_WR_SEND, TOO_LONG);
	if (held.closes)
		ioctl(to_mu_qp(held.a->qp)->doorbell, MU_DOORBELL_SEND, held.a->qp->qp_num);
}

TEST_F(shared, claim_that_loses_its_receive_is_released)
{
	struct sigaction action = { .sa_handler = steal_the_receive };
	struct end *a = &self->a, *b = &self->b, c, d;
	int met = 0;

	add_pair(&c, &d, *a, *b);
	held = (typeof(held)){ a, &c, &d, to_mu_srq(b->srq)->queue.ctrl, false, false };
	ASSERT_EQ(0, sigaction(SIGSEGV, &action, NULL));
	UNTIL_MET(met, 10) {
		struct ibv_wc first, second;

		open_outbox(a, b);
		post_recv(b, 1, 0, TOO_LONG);
		post_recv(b, 2, 0, TOO_LONG);
		send_to_outbox(a, b);
		held.closes = met % 2;
		held.happened = false;
		ASSERT_EQ(0, mprotect(held.page, 1, PROT_READ));
		first = next_success(b->recv_cq);
		met += held.happened;
		if (!held.happened)
			steal_the_receive(0);
		second = next_success(b->recv_cq);

		ASSERT_TRUE(first.wr_id == 1 && second.wr_id == 2);
		ASSERT_EQ(TOO_LONG + 8, first.byte_len + second.byte_len);
		next_success(a->send_cq);
		next_success(a->send_cq);
	}
	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(b->recv_cq));
	ASSERT_EQ(0, ibv_destroy_qp(c.qp) || ibv_destroy_qp(d.qp));
}

static int open_on(struct ibv_cq *cq)
{
	int count = 0;

	for (int word = 0; word < MU_CQ_MAILBOXES / 64; word++)
		count += __builtin_popcountll(mu_cq_open_bits(to_mu_cq(cq), word));
	return count;
}

TEST_F_TIMEOUT(shared, a_hundred_peers_on_one_cq, 120)
{
	static struct end from[PEERS], to[PEERS];
	struct end *a = &self->a, *b = &self->b;
	int most = 0;

	for (int i = 0; i < PEERS; i++) {
		add_pair(&from[i], &to[i], *a, *b);
		open_outbox(&from[i], &to[i]);
	}
	UNTIL_MET(most, PEERS / slowness) {
		bool seen[PEERS] = {};

		for (int i = 0; i < PEERS; i++) {
			struct request request;

			post_recv(b, i, 0, 8);
			request_init(&request, &from[i], b, IBV_WR_SEND_WITH_IMM, 8);
			request.wr.imm_data = i;
			post_to_outbox(&from[i], &request);
		}
		most = open_on(b->recv_cq);
		for (int i = 0; i < PEERS; i++) {
			struct ibv_wc wc = next_success(b->recv_cq);

			ASSERT_TRUE(wc.imm_data < PEERS && !seen[wc.imm_data]);
			ASSERT_EQ(to[wc.imm_data].qp->qp_num, wc.qp_num);
			seen[wc.imm_data] = true;
		}
		for (int i = 0; i < PEERS; i++)
			next_success(a->send_cq);
	}

	/* Idle mailboxes leave the bitmap, which is all that a poll looks at. */
	AWAIT(!open_on(b->recv_cq) && !open_on(a->send_cq));
	for (int i = 0; i < PEERS; i++)
		ASSERT_EQ(0, ibv_destroy_qp(from[i].qp) || ibv_destroy_qp(to[i].qp));
}

struct rival {
	struct end from, to;
	uint32_t count;
};

static void *send_by_doorbell(void *arg)
{
	struct rival *rival = arg;

	pin(1);
	to_mu_qp(rival->from.qp)->mbox.run_needed = 0;
	for (uint32_t i = 0; i < rival->count; i++) {
		post_simple(&rival->from, &rival->to, IBV_WR_SEND, 4);
		next_success(rival->from.send_cq);
	}
	return NULL;
}

TEST_F_TIMEOUT(shared, process_and_kernel_race_for_receives, 120)
{
	uint32_t count = repeats(400000), ours = 0, theirs = 0, met = 0;
	struct end *a = &self->a, *b = &self->b, other = *a;
	struct rival rival = { .count = count };
	bool posted[DEPTH], sending = false;
	pthread_t thread;

	other.send_cq = a->recv_cq;
	add_pair(&rival.from, &rival.to, other, *b);
	open_outbox(a, b);
	for (int i = 0; i < DEPTH; i++) {
		post_recv(b, i, 8L * i, 8);
		posted[i] = true;
	}
	ASSERT_EQ(0, pthread_create(&thread, NULL, send_by_doorbell, &rival));
	pin(0);

	while (theirs < count || sending || !met) {
		struct ibv_wc wc;

		if (!sending) {
			*(uint64_t *)a->buf = ours;
			send_to_outbox(a, b);
			sending = true;
		}
		met += next_from_mailbox(b->recv_cq, &wc);
		ASSERT_TRUE(wc.wr_id < DEPTH && posted[wc.wr_id]);
		posted[wc.wr_id] = false;
		if (wc.qp_num == b->qp->qp_num) {
			ASSERT_EQ(ours++, ((uint64_t *)b->buf)[wc.wr_id]);
			next_success(a->send_cq);
			sending = false;
		} else {
			theirs++;
		}

		/* Receives go back late, so that one that is taken twice is seen. */
		for (int i = 0; (ours + theirs) % 32 == 0 && i < DEPTH; i++) {
			if (!posted[i])
				post_recv(b, i, 8L * i, 8);
			posted[i] = true;
		}
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_TRUE(stays_empty(b->recv_cq));
	ASSERT_EQ(0, ibv_destroy_qp(rival.from.qp) || ibv_destroy_qp(rival.to.qp));
}

TEST_HARNESS_MAIN
