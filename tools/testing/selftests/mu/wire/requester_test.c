// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The requester on the standard wire: ACK requests, cwnd, tail-loss probes and timeouts. */
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "roce_peer.h"

ROCE_FIXTURE(requester)

TEST_F(requester, unsignalled_tail_requests_an_ack_later)
{
	struct end *end = &self->end;
	struct request request;

	end->attr.retry_cnt = 0;
	end_connect(end);
	request_init(&request, end, end, IBV_WR_SEND, 8);
	request.wr.send_flags = 0;
	post(end, &request);
	EXPECT_FALSE(ntohl(receive(self->fd, SEND_ONLY, 0).psn) & ACK_REQUEST);
	EXPECT_TRUE(ntohl(receive(self->fd, SEND_ONLY, 0).psn) & ACK_REQUEST);
}

TEST_F(requester, byte_counter_requests_an_ack_at_once_and_ignores_duplicates)
{
	struct mudv_counter *counter = mudv_create_counter(self->end.context);
	struct end *end = &self->end;
	struct request request;

	ASSERT_EQ(0, mudv_bind_qp_counter(end->qp, MUDV_COUNT_PUTS | MUDV_COUNT_ARRIVALS, counter));
	end_connect(end);
	request_init(&request, end, end, IBV_WR_RDMA_WRITE, 100);
	request.wr.send_flags = 0;
	post(end, &request);
	EXPECT_TRUE(ntohl(receive(self->fd, WRITE_ONLY, 0).psn) & ACK_REQUEST);
	EXPECT_EQ(0, mudv_counter_bytes(counter));
	transmit(self->fd, make_ack(end, ACK, 0, 0x1f));
	transmit(self->fd, make_ack(end, ACK, 0, 0x1f));
	EXPECT_EQ(0, mudv_counter_wait(counter, 100, 0, TIMEOUT_S * 1000));

	transmit(self->fd, make(end, WRITE_ONLY, 0, 20));
	transmit(self->fd, make(end, WRITE_ONLY, 0, 20));
	transmit(self->fd, make_atomic_write(end, 1, 8));
	transmit(self->fd, make_atomic_write(end, 1, 8));
	transmit(self->fd, make(end, WRITE_ONLY, 2, 4));
	EXPECT_EQ(0, mudv_counter_wait(counter, 132, 0, TIMEOUT_S * 1000));
	EXPECT_EQ(ETIMEDOUT, mudv_counter_wait(counter, 133, 0, 50));
}

/* Return: the highest packet number that is sent before the requester stops. */
static int highest_sent(int fd)
{
	struct packet packet;
	int highest = -1;

	device_sync(DEVICE);
	while (receive_within(fd, &packet, 100))
		highest = number(&packet) > highest ? number(&packet) : highest;
	return highest;
}

TEST_F(requester, cwnd_limits_packets_in_flight_and_shrinks_on_loss)
{
	struct end *end = &self->end;
	struct packet packet;

	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 200 * KIB);
	for (int n = 0; n < 10; n++)
		receive(self->fd, n ? SEND_MIDDLE : SEND_FIRST, n);
	EXPECT_LE(highest_sent(self->fd), 9);

	/* The fifth packet was lost. It is retransmitted, and cwnd has been cut. */
	transmit(self->fd, make_ack(end, ACK, 4, 0x60));
	do {
		ASSERT_TRUE(receive_within(self->fd, &packet, TIMEOUT_S * 1000));
	} while (number(&packet) != 4);
	EXPECT_LT(highest_sent(self->fd), 4 + 10);
	EXPECT_EQ(1, counter(end->context, "sequence_naks"));
}

TEST_F(requester, ack_does_not_complete_a_read)
{
	struct end *end = &self->end;
	struct packet response = make_ack(end, RESPONSE_ONLY, 0, 0x1f);

	end_connect(end);
	post_simple(end, end, IBV_WR_RDMA_READ, 8);
	receive(self->fd, READ, 0);
	transmit(self->fd, make_ack(end, ACK, 0, 0x1f));
	receive(self->fd, READ, 0);
	EXPECT_TRUE(stays_empty(end->send_cq));

	append_payload(&response, 7, 8);
	transmit(self->fd, response);
	next_success(end->send_cq);
	EXPECT_TRUE(all_equal(end->buf, 8, 7));
}

TEST_F(requester, bad_responses)
{
	/* The cases: a response that is too long, one to a SEND, and an atomic's ACK to a READ. */
	static const struct { enum ibv_wr_opcode request; uint8_t response; size_t size; } bad[] = {
		{ IBV_WR_RDMA_READ, RESPONSE_ONLY, 12 },
		{ IBV_WR_SEND, RESPONSE_ONLY, 8 },
		{ IBV_WR_RDMA_READ, ATOMIC_ACK, 8 },
	};
	struct end *end = &self->end;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct packet response = make_ack(end, bad[i].response, 0, 0x1f);

		ASSERT_EQ(0, end_step(end, IBV_QPS_RESET));
		end_connect(end);
		post_simple(end, end, bad[i].request, 8);
		append_payload(&response, 7, bad[i].size);
		transmit(self->fd, response);
		EXPECT_WC(end->send_cq, IBV_WC_BAD_RESP_ERR, MU_REASON_BAD_RESPONSE);
		EXPECT_TRUE(all_equal(end->buf, 16, 0));
	}
}

TEST_F(requester, dead_peer)
{
	struct end *end = &self->end;
	double start;

	end->attr.timeout = 15;		/* 134 ms */
	end->attr.retry_cnt = 3;
	end_connect(end);
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	EXPECT_WC(end->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_NO_ANSWER);
	EXPECT_TRUE(seconds() - start >= 4 * 0.134);
	/* Three retries, and the fourth timeout is the last. */
	EXPECT_EQ(3, counter(end->context, "timeouts"));
	EXPECT_EQ(4, counter(end->context, "no_answer"));
}

/* The peer takes 100 ms to answer, which is 1,500 of the QP's own timeouts. */
TEST_F(requester, tiny_timeout_has_a_floor)
{
	struct end *end = &self->end;
	double start;

	ASSERT_EQ(0, shell("rdma link add mu_default type mu netdev far &&"
			   "muctl show mu_default | grep -q 'min_timeout 16' &&"
			   "rdma link del mu_default && muctl set " DEVICE " min_timeout 16"));
	end->attr.timeout = 4;
	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 8);
	usleep(100000);
	transmit(self->fd, make_ack(end, ACK, 0, 0x1f));
	next_success(end->send_cq);

	ASSERT_EQ(0, shell("muctl set " DEVICE " min_timeout 14"));
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	EXPECT_WC(end->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_NO_ANSWER);
	EXPECT_TRUE(seconds() - start >= 8 * 0.067);
}

TEST_HARNESS_MAIN
