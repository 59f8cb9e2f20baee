// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The completions of mailbox messages keep their order, and count against the CQ's size. */
#include <pthread.h>

#include <kselftest_harness.h>

#include "mbox.h"

MAILBOX_FIXTURE(completion)

#define SMALL_CQ	4

/*
 * Leaves @count completions in a CQ of SMALL_CQ entries, at the sender or at the receiver.
 * Returns how many can be polled, and in *@met whether the mailbox held all of them back.
 */
static int leave_in_small_cq(bool at_sender, int count, bool *met, bool *overran)
{
	struct ibv_wc wc;
	struct ibv_cq *cq;
	int polled = 0, result;
	struct end a, b;

	end_open(&a, test_device(), (struct end_options){ .cq_depth = at_sender ? SMALL_CQ : 64 });
	end_open(&b, test_device(), (struct end_options){ .cq_depth = at_sender ? 64 : SMALL_CQ });
	ends_reconnect(&a, &b);
	cq = at_sender ? a.send_cq : b.recv_cq;
	open_outbox(&a, &b);
	for (int i = 0; i < count; i++) {
		post_recv(&b, 0, 0, 8);
		post_simple(&a, &b, IBV_WR_SEND, 8);
		if (at_sender)
			ibv_poll_cq(b.recv_cq, 1, &wc);
	}
	*met = outbox_is_open(&a) && mu_cq_drained(to_mu_cq(cq));

	while ((result = ibv_poll_cq(cq, 1, &wc)) == 1 || (!result && polled < count))
		polled += result;
	*overran = result == -EOVERFLOW;
	end_close(&a);
	end_close(&b);
	return polled;
}

TEST(cq_overruns_exactly_when_it_is_too_small)
{
	static const int counts[] = { SMALL_CQ, SMALL_CQ + 1, 24 };
	struct ibv_context *context = device_open(test_device());
	uint64_t opens = counter(context, "mailbox_opens");

	for (int i = 0; i < 6; i++) {
		bool met = false, overran;
		int count = counts[i / 2];

		UNTIL_MET(met, true) {
			ASSERT_EQ(SMALL_CQ, leave_in_small_cq(i % 2, count, &met, &overran));
			ASSERT_EQ(count > SMALL_CQ, overran);
		}
	}
	EXPECT_GE(counter(context, "mailbox_opens"), opens + 6);
}

TEST_F(completion, cq_cannot_shrink_below_its_mailbox_messages)
{
	uint64_t met = 0;

	UNTIL_MET(met, 3) {
		open_outbox(&self->a, &self->b);
		for (int i = 0; i < 2 * SMALL_CQ; i++) {
			post_recv(&self->b, 0, 0, 8);
			post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
		}
		met += outbox_is_open(&self->a);
		ASSERT_EQ(EINVAL, ibv_resize_cq(self->b.recv_cq, SMALL_CQ));
		for (int i = 0; i < 2 * SMALL_CQ; i++) {
			next_success(self->b.recv_cq);
			next_success(self->a.send_cq);
		}
	}
}

TEST(send_completes_before_a_long_reply)
{
	struct ibv_wc wc;
	struct end a, b;
	int met = 0;

	ends_open(&a, &b, (struct end_options){ .one_cq = true });
	ends_connect(&a, &b);
	UNTIL_MET(met, 100) {
		open_outbox(&a, &b);
		post_recv(&a, 0, 0, TOO_LONG);
		post_recv(&b, 0, 0, 8);
		post_simple(&a, &b, IBV_WR_SEND, 8);
		met += next_from_mailbox(b.recv_cq, &wc);
		post_simple(&b, &a, IBV_WR_SEND, TOO_LONG);
		next_success(b.send_cq);
		ASSERT_EQ(IBV_WC_SEND, next_success(a.send_cq).opcode);
		ASSERT_EQ(IBV_WC_RECV, next_success(a.recv_cq).opcode);
	}
}

TEST(send_completes_before_a_mailbox_reply)
{
	struct request quiet;
	struct ibv_wc wc;
	struct end a, b;
	int round = 0;

	end_open(&a, test_device(), (struct end_options){ .one_cq = true });
	end_open(&b, test_device(), (struct end_options){ .channel = true });
	ends_reconnect(&a, &b);
	request_init(&quiet, &a, &b, IBV_WR_SEND, 8);
	quiet.wr.send_flags = 0;

	UNTIL_MET(round, 100) {
		bool met;

		open_outbox(&b, &a);
		open_outbox(&a, &b);
		for (int i = 0; i < 3; i++)
			post_recv(&b, 0, 0, 8);
		post_recv(&a, 0, 0, 8);

		/*
		 * The sender has seen an unsignalled message arrive, but not yet the last
		 * message.
		 */
		post_simple(&a, &b, IBV_WR_SEND, 8);
		post(&a, &quiet);
		next_success(b.recv_cq);
		next_success(b.recv_cq);
		next_success(a.send_cq);
		post_simple(&a, &b, IBV_WR_SEND, 8);
		met = next_from_mailbox(b.recv_cq, &wc);

		/* This closes only the receiver's end at once. */
		if (round % 2)
			ioctl(to_mu_qp(b.qp)->doorbell, MU_DOORBELL_RECV, b.qp->qp_num);
		round += send_to_outbox(&b, &a) && met;
		ASSERT_EQ(IBV_WC_SEND, next_success(a.send_cq).opcode);
		ASSERT_EQ(IBV_WC_RECV, next_success(a.recv_cq).opcode);
		next_success(b.send_cq);
	}
}

static bool stop;

/* Keeps the kernel busy with the send queue of the first of two ends. */
static void *keep_writing(void *arg)
{
	struct end **ends = arg;
	struct request requests[32];
	struct ibv_send_wr *bad;

	pin(1);
	for (int i = 0; i < 32; i++) {
		request_init(&requests[i], ends[0], ends[1], IBV_WR_RDMA_WRITE, 8);
		requests[i].wr.wr.rdma.remote_addr += 4096;
		requests[i].wr.next = i < 31 ? &requests[i + 1].wr : NULL;
		requests[i].wr.send_flags = i < 31 ? 0 : IBV_SEND_SIGNALED;
	}
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		REQUIRE(!ibv_post_send(ends[0]->qp, &requests[0].wr, &bad));
		next_success(ends[0]->send_cq);
	}
	return NULL;
}

TEST_F_TIMEOUT(completion, completes_before_a_reply_that_joins_a_running_queue, 120)
{
	struct end a, b, *ends[] = { &b, &a };
	struct request reply;
	pthread_t thread;
	struct ibv_wc wc;

	end_open(&a, test_device(), (struct end_options){ .one_cq = true });
	end_open(&b, test_device(), (struct end_options){ .depth = 16384 });
	ends_reconnect(&a, &b);
	request_init(&reply, &b, &a, IBV_WR_SEND, TOO_LONG);
	reply.wr.send_flags = 0;
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_writing, ends));
	pin(0);
	UNTIL_MET(self->met, 2000) {
		post_recv(&a, 0, 0, TOO_LONG);
		post_recv(&b, 0, 0, 8);
		to_mu_qp(a.qp)->mbox.run_needed = 1;
		post_simple(&a, &b, IBV_WR_SEND, 8);
		self->met += next_from_mailbox(b.recv_cq, &wc);
		post(&b, &reply);
		ASSERT_EQ(IBV_WC_SEND, next_success(a.send_cq).opcode);
		ASSERT_EQ(IBV_WC_RECV, next_success(a.recv_cq).opcode);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	end_close(&a);
	end_close(&b);
}

/* Answers each message. A WRITE after the answer makes the kernel pause the asker's outbox. */
static void *keep_answering(void *arg)
{
	struct end **ends = arg;
	struct ibv_wc wc;

	pin(1);
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		if (!ibv_poll_cq(ends[0]->recv_cq, 1, &wc))
			continue;
		post_recv(ends[0], 0, 0, 8);
		send_to_outbox(ends[0], ends[1]);
		if (!random_below(4)) {
			post_simple(ends[0], ends[1], IBV_WR_RDMA_WRITE, 8);
			next_success(ends[0]->send_cq);
		}
		next_success(ends[0]->send_cq);
	}
	return NULL;
}

TEST_F_TIMEOUT(completion, completes_before_a_reply_while_the_kernel_collects, 120)
{
	struct end a, b, *ends[] = { &b, &a };
	pthread_t thread;
	struct ibv_wc wc;
	int met = 0;

	end_open(&a, test_device(), (struct end_options){ .one_cq = true });
	end_open(&b, test_device(), (struct end_options){});
	ends_reconnect(&a, &b);
	post_recv(&b, 0, 0, 8);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_answering, ends));
	pin(0);
	for (uint32_t i = 0, rounds = repeats(100000); i < rounds; i++) {
		post_recv(&a, 0, 0, 8);
		send_to_outbox(&a, &b);
		ASSERT_EQ(IBV_WC_SEND, next_success(a.send_cq).opcode);
		met += next_from_mailbox(a.recv_cq, &wc);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_TRUE(met || sysconf(_SC_NPROCESSORS_ONLN) == 1);
	end_close(&a);
	end_close(&b);
}

TEST_HARNESS_MAIN
