// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One thread keeps a connection busy while another, at a seeded moment, changes or takes
 * away what it uses. Each request must complete once, and no byte may move afterwards.
 */
#include <pthread.h>
#include <sys/ioctl.h>
#include <kselftest_harness.h>

#include "mbox.h"

#define DEPTH	8
#define RECVS	256
/* Each buffer begins with what is sent, and ends with what has come. */
#define HALF	(128 * KIB)

FIXTURE(race) {
	struct end a, b;
	struct ibv_mr keys[2];	/* copies, which the thread uses while the MRs change */
	pthread_t thread;
	bool stop;
	bool failed;
	uint64_t completed;
	uint64_t received;
	bool small;		/* mostly small SENDs, for which a mailbox opens */
	uint64_t mailbox_messages;
};

FIXTURE_VARIANT(race) { enum ibv_qp_type type; bool small; };
FIXTURE_VARIANT_ADD(race, rc) { IBV_QPT_RC, false };
FIXTURE_VARIANT_ADD(race, rc_small) { IBV_QPT_RC, true };
FIXTURE_VARIANT_ADD(race, uc) { IBV_QPT_UC, false };
FIXTURE_VARIANT_ADD(race, ud) { IBV_QPT_UD, false };

FIXTURE_SETUP(race)
{
	self->small = variant->small;
	REQUIRE(!self->small || !setenv("MU_MAILBOX", "always", 1));
	ends_open(&self->a, &self->b,
		  (struct end_options){ .type = variant->type, .depth = RECVS });
	memset(self->a.buf, 1, HALF);
	memset(self->b.buf, 1, HALF);
	self->a.attr.timeout = 18;
	self->mailbox_messages = counter(self->b.context, "mailbox_messages");
}

FIXTURE_TEARDOWN(race)
{
	if (self->small && !on_the_wire()) {
		EXPECT_GT(counter(self->b.context, "mailbox_messages"), self->mailbox_messages);
	}
	end_close(&self->a);
	end_close(&self->b);
}

static void post_any(FIXTURE_DATA(race) *self, uint64_t number)
{
	enum ibv_qp_type type = self->a.qp->qp_type;
	enum ibv_wr_opcode opcode = random_below(type == IBV_QPT_RC ? 7 : 4);
	uint32_t length = random_below(HALF >> random_below(12));
	struct end from = { .qp = self->a.qp, .buf = self->a.buf, .mr = &self->keys[0] };
	struct end to = { .buf = self->b.buf + HALF, .mr = &self->keys[1] };
	struct request request;

	if (self->small && random_below(16)) {
		opcode = IBV_WR_SEND;
		length %= MU_MAILBOX_MSG_MAX + 1;
	}
	/* The target has no more receives, but the traffic must go on. */
	if (number >= RECVS && opcode < IBV_WR_RDMA_READ)
		opcode = IBV_WR_RDMA_WRITE;
	if (type == IBV_QPT_UD) {
		opcode = IBV_WR_SEND;
		length %= 1024;
		from.ah = self->a.ah;
		from.attr.dest_qp_num = self->a.attr.dest_qp_num;
	} else if (opcode >= IBV_WR_RDMA_READ) {
		from.buf += HALF;
		to.buf -= opcode == IBV_WR_RDMA_READ ? HALF : 0;
		length = opcode == IBV_WR_RDMA_READ ? length : 8;
	}
	request_init(&request, &from, &to, opcode, length);
	request.wr.wr_id = number;
	post(&from, &request);
}

/* Only a receiver that polls takes mailbox messages. Its QP may fail or be reset at any moment. */
static struct ibv_wc poll_both_ends(FIXTURE_DATA(race) *self)
{
	double deadline = seconds() + TIMEOUT_S;
	struct ibv_wc wc;

	for (;;) {
		while (ibv_poll_cq(self->b.recv_cq, 1, &wc) == 1) {
			REQUIRE(wc.wr_id == self->received);
			self->received++;
		}
		if (ibv_poll_cq(self->a.send_cq, 1, &wc) == 1)
			return wc;
		REQUIRE(seconds() < deadline);
		sched_yield();
	}
}

static bool may_post(FIXTURE_DATA(race) *self)
{
	return !self->failed && !__atomic_load_n(&self->stop, __ATOMIC_RELAXED);
}

static void *keep_busy(void *arg)
{
	FIXTURE_DATA(race) *self = arg;
	uint64_t posted = 0;

	random_stream(1 + self->a.attr.sq_psn % 255);
	for (;;) {
		/* A mailbox opens only on an empty queue. */
		bool waits = self->small && posted != self->completed;
		struct ibv_wc wc;

		while (!waits && posted - self->completed < DEPTH && may_post(self))
			post_any(self, posted++);
		if (posted == self->completed)
			break;
		wc = poll_both_ends(self);
		REQUIRE(wc.wr_id == self->completed);
		REQUIRE(!self->failed || wc.status == IBV_WC_WR_FLUSH_ERR);
		self->failed = wc.status;
		__atomic_add_fetch(&self->completed, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void begin(FIXTURE_DATA(race) *self)
{
	uint64_t moment = 1 + random_below(12);

	ends_reconnect(&self->a, &self->b);
	for (int i = 0; i < RECVS; i++)
		post_recv(&self->b, i, HALF, HALF);
	self->keys[0] = *self->a.mr;
	self->keys[1] = *self->b.mr;
	self->stop = self->failed = false;
	self->completed = self->received = 0;
	REQUIRE(!pthread_create(&self->thread, NULL, keep_busy, self));
	while (__atomic_load_n(&self->completed, __ATOMIC_RELAXED) < moment)
		sched_yield();
}

static void finish(FIXTURE_DATA(race) *self, bool flush)
{
	__atomic_store_n(&self->stop, true, __ATOMIC_RELAXED);
	REQUIRE(!flush || !end_step(&self->a, IBV_QPS_ERR));
	REQUIRE(!pthread_join(self->thread, NULL) && (flush || !self->failed));
}

/* Nothing may land at @end from now on. */
static void finish_untouched(FIXTURE_DATA(race) *self, struct end *end)
{
	/* A copy that is under way is likeliest to be at the start. */
	memset(end->buf + HALF, 0, HALF);
	usleep(1000);
	finish(self, true);
	REQUIRE(all_equal(end->buf + HALF, HALF, 0));
}

#define ROUNDS(round)	for (uint32_t round = 0; (round) < 6 + repeats(200); (round)++)

TEST_F_TIMEOUT(race, deregister, 600)
{
	ROUNDS(round) {
		struct end *end = round % 2 ? &self->a : &self->b;

		begin(self);
		ASSERT_EQ(0, ibv_dereg_mr(end->mr));
		finish_untouched(self, end);
		end->mr = ibv_reg_mr(end->pd, end->buf, end->size, ALL_ACCESS);
		ASSERT_NE(NULL, end->mr);
	}
}

TEST_F_TIMEOUT(race, reregister, 600)
{
	const int change = IBV_REREG_MR_CHANGE_TRANSLATION;

	ROUNDS(round) {
		struct end *end = round % 2 ? &self->a : &self->b;

		begin(self);
		ASSERT_EQ(0, ibv_rereg_mr(end->mr, change, NULL, end->buf, HALF, 0));
		finish_untouched(self, end);
		ASSERT_EQ(0, ibv_rereg_mr(end->mr, change, NULL, end->buf, end->size, 0));
	}
}

TEST_F_TIMEOUT(race, stop_the_target, 600)
{
	ROUNDS(round) {
		struct end *b = &self->b;

		begin(self);
		if (round % 3) {
			ASSERT_EQ(0, end_step(b, round % 3 == 1 ? IBV_QPS_ERR : IBV_QPS_RESET));
			finish_untouched(self, b);
			continue;
		}
		ASSERT_EQ(0, ibv_destroy_qp(b->qp));
		finish_untouched(self, b);
		end_remake_qp(b, variant->type);
	}
}

/* No request may be lost to a drain, a resize or a fork. */
TEST_F_TIMEOUT(race, drain_resize_and_fork, 600)
{
	ROUNDS(round) {
		struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };
		pid_t child;
		int err;

		begin(self);
		if (round % 3 == 0) {
			ASSERT_EQ(0, ibv_modify_qp(self->a.qp, &attr, IBV_QP_STATE));
			attr.qp_state = IBV_QPS_RTS;
			while ((err = ibv_modify_qp(self->a.qp, &attr, IBV_QP_STATE)) == EBUSY)
				sched_yield();
			ASSERT_EQ(0, err);
		} else if (round % 3 == 1) {
			ASSERT_EQ(0, ibv_resize_cq(self->a.send_cq, DEPTH << random_below(8)));
		} else {
			child = fork();
			if (!child)
				_exit(shell("true"));
			ASSERT_EQ(child, waitpid(child, NULL, 0));
		}
		finish(self, false);
	}
}

struct ringer {
	int doorbell;
	unsigned long qpn;
};

static void *ring_until_it_is_gone(void *arg)
{
	static const unsigned long commands[] = {
		MU_DOORBELL_SEND, MU_DOORBELL_RECV, MU_DOORBELL_MAILBOX, MU_DOORBELL_COMMIT,
		MU_DOORBELL_REOPEN, MU_DOORBELL_RELEASE,
	};
	const struct ringer *ringer = arg;

	for (size_t i = 0;
	     ioctl(ringer->doorbell, commands[i % ARRAY_SIZE(commands)], ringer->qpn) >= 0 ||
	     errno != ENOENT;)
		i++;
	return NULL;
}

/* A program may not post to a QP that it is destroying, but it can still ring the doorbell. */
TEST_F_TIMEOUT(race, destroy_the_sender, 600)
{
	ROUNDS(round) {
		struct end *a = &self->a;
		struct ringer ringer = { to_mu_context(a->context)->doorbell, a->qp->qp_num };
		struct ibv_wc wc;

		begin(self);
		finish(self, false);
		ASSERT_EQ(0, pthread_create(&self->thread, NULL, ring_until_it_is_gone, &ringer));
		for (int i = 0; i < 32; i++)
			post_any(self, i);
		ASSERT_EQ(0, ibv_destroy_qp(a->qp));
		memset(a->buf + HALF, 0, HALF);
		ASSERT_EQ(0, pthread_join(self->thread, NULL));

		end_remake_qp(a, variant->type);
		ASSERT_TRUE(all_equal(a->buf + HALF, HALF, 0) && !ibv_poll_cq(a->send_cq, 1, &wc));
	}
}

TEST_HARNESS_MAIN
