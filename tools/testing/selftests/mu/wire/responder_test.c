// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The responder on the standard wire: PSN gaps, duplicates, and the order of its ACKs and NAKs. */
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "roce_peer.h"

ROCE_FIXTURE(responder)

TEST_F(responder, one_nak_for_a_gap)
{
	end_connect(&self->end);
	for (int n = 1; n < 4; n++)
		transmit(self->fd, make(&self->end, WRITE_ONLY, n, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 0));
	EXPECT_TRUE(silent(self->fd));

	transmit(self->fd, make(&self->end, WRITE_ONLY, 0, 8));
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0));
	transmit(self->fd, make(&self->end, WRITE_ONLY, 2, 8));
	EXPECT_EQ(0x60, receive_syndrome(self->fd, 1));
}

static void transmit_send(int fd, struct end *end, uint8_t opcode, int n, uint8_t value, size_t size)
{
	struct packet packet = make(end, opcode, n, 0);

	append_payload(&packet, value, size);
	transmit(fd, packet);
}

TEST_F(responder, uc_drops_a_message_with_a_gap_and_keeps_its_receive)
{
	struct end *end = &self->end;
	struct ibv_wc wc;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	post_recv(end, 1, 0, 4096);
	post_recv(end, 2, 0, 4096);

	transmit_send(self->fd, end, UC | SEND_FIRST, 0, 1, 1024);
	transmit_send(self->fd, end, UC | SEND_LAST, 2, 1, 8);
	transmit_send(self->fd, end, SEND_ONLY, 3, 1, 8);
	transmit_send(self->fd, end, UC | SEND_FIRST, 50, 2, 1024);
	transmit_send(self->fd, end, UC | SEND_LAST, 51, 2, 12);

	wc = next_success(end->recv_cq);
	EXPECT_EQ(1, wc.wr_id);
	EXPECT_EQ(1036, wc.byte_len);
	EXPECT_TRUE(all_equal(end->buf, 1036, 2));
	EXPECT_TRUE(silent(self->fd) && is_empty(end->recv_cq));
}

TEST_F(responder, srq_receive_of_half_a_message_is_flushed)
{
	struct end *end = &self->end, owner = *end, sharer;

	owner.srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
	ASSERT_NE(NULL, owner.srq);
	for (int ending = 0; ending < 3; ending++) {
		end_clone(&sharer, &owner);
		end_connect(&sharer);
		/*
		 * The SRQ has room for one receive, so this post shows that the last one was
		 * freed.
		 */
		post_recv(&sharer, ending, 0, 4096);
		transmit_send(self->fd, &sharer, SEND_FIRST, 0, 1, 1024);
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0));

		if (ending)
			ASSERT_EQ(0, end_step(&sharer, ending == 1 ? IBV_QPS_RESET : IBV_QPS_ERR));
		if (ending == 2)
			EXPECT_WC(end->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		ASSERT_EQ(0, ibv_destroy_qp(sharer.qp));
	}
	EXPECT_EQ(0, ibv_destroy_srq(owner.srq));
}

TEST_F(responder, atomic_write_runs_once_and_is_answered_as_an_empty_read)
{
	struct end *end = &self->end;

	end_connect(end);
	for (int again = 0; again < 2; again++) {
		memset(end->buf, 0, 8);
		transmit(self->fd, make_atomic_write(end, 0, 8));
		EXPECT_EQ(4, receive(self->fd, RESPONSE_ONLY, 0).size);
		EXPECT_STREQ(again ? "" : "1234567", (char *)end->buf);
	}
	transmit(self->fd, make_atomic_write(end, 1, 16));
	EXPECT_EQ(0x61, receive_syndrome(self->fd, 1));
}

/* The ping-pong turns on delayed ACKs, so one is pending when the bad message comes. */
TEST_F(responder, no_ack_follows_the_refusal_of_a_whole_message)
{
	struct end *end = &self->end;
	struct packet packet;
	int n;

	end_connect(end);
	for (n = 0; n < 40; n++) {
		post_recv(end, 0, 0, 8);
		transmit_send(self->fd, end, SEND_ONLY, n, 1, 8);
		next_success(end->recv_cq);
		post_simple(end, end, IBV_WR_SEND, 8);
		usleep(2000);
		transmit(self->fd, make_ack(end, ACK, n, 0x1f));
		next_success(end->send_cq);
	}

	post_recv(end, 0, 0, 8);
	post_recv(end, 0, 0, 8);
	transmit_send(self->fd, end, SEND_ONLY, n, 1, 8);
	transmit_send(self->fd, end, SEND_INVALIDATE, n + 1, 0, 4);
	do {
		ASSERT_TRUE(receive_within(self->fd, &packet, TIMEOUT_S * 1000));
	} while (packet.opcode != ACK || packet.rest[0] != 0x62);

	/* On another CPU, the worker's ACK of the good message may be overtaken in the netdev. */
	if (sysconf(_SC_NPROCESSORS_ONLN) > 1 && receive_within(self->fd, &packet, 100))
		EXPECT_TRUE(packet.opcode == ACK && number(&packet) == n);
	EXPECT_TRUE(silent(self->fd));
}

TEST_F(responder, duplicates_run_once)
{
	static const int order[] = { 0, 1, 2, 0, 2, 1 };
	struct end *end = &self->end;

	end_connect(end);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct packet answer;

		transmit(self->fd, make(end, FETCH_ADD, order[i], 10));
		answer = receive(self->fd, ATOMIC_ACK, order[i]);
		EXPECT_EQ(10ULL * order[i], field(&answer, 4, 8));
	}
	EXPECT_EQ(30, *(uint64_t *)end->buf);

	post_recv(end, 0, 0, 8);
	post_recv(end, 1, 0, 8);
	for (int i = 0; i < 2; i++) {
		transmit(self->fd, make(end, SEND_ONLY, 3, 0));
		EXPECT_EQ(0x1f, receive_syndrome(self->fd, 3));
	}
	next_success(end->recv_cq);
	EXPECT_TRUE(stays_empty(end->recv_cq));
}

static struct packet make_read(struct end *end, int n, size_t offset, uint32_t length, uint32_t key)
{
	struct packet packet = make(end, READ, n, length);

	packet.size = 0;
	append(&packet, (uintptr_t)end->buf + offset, 8);
	append(&packet, key, 4);
	append(&packet, length, 4);
	return packet;
}

/*
 * If any old READ were served, a forger would need no right PSN, and could guess rkeys without
 * failing the QP.
 */
TEST_F(responder, duplicate_read_must_repeat_a_recent_one)
{
	struct end *end = &self->end;
	uint32_t key = end->mr->rkey;
	struct packet forged[] = {
		make_read(end, -5, 0, 8, key),
		make_read(end, 0, 0, 8, key ^ 1),
		make_read(end, 0, 8, 8, key),
		make_read(end, 1, 0, 8, key),
		make_read(end, 1, 1024, 1024, key),
		make_read(end, 2, 0, 8, key),
	};

	end_connect(end);
	transmit(self->fd, make_read(end, 0, 0, 1024 + 8, key));
	receive(self->fd, RESPONSE_FIRST, 0);
	receive(self->fd, RESPONSE_FIRST + 2, 1);
	transmit(self->fd, make(end, WRITE_ONLY, 2, 8));
	receive(self->fd, ACK, 2);

	/* Each forgery moves the same counter, whether its rkey is right or not. */
	for (size_t i = 0; i < ARRAY_SIZE(forged); i++)
		EXPECT_TRUE(is_dropped(end, self->fd, "psn", forged[i], 0, 0));
	EXPECT_TRUE(silent(self->fd));
	EXPECT_EQ(0, counter(end->context, "rkey_unknown"));

	transmit(self->fd, make_read(end, 1, 1024, 8, key));
	receive(self->fd, RESPONSE_ONLY, 1);
	for (int n = 3; n < 3 + 129; n++) {
		transmit(self->fd, make_read(end, n, 0, 8, key));
		receive(self->fd, RESPONSE_ONLY, n);
	}
	transmit(self->fd, make_read(end, 4, 0, 8, key));
	receive(self->fd, RESPONSE_ONLY, 4);
	EXPECT_TRUE(is_dropped(end, self->fd, "psn", make_read(end, 1, 1024, 8, key), 0, 0));
}

TEST_F(responder, stray_read_after_dereg_is_harmless)
{
	struct packet read = make(&self->end, READ, 0, 8);

	end_connect(&self->end);
	transmit(self->fd, read);
	receive(self->fd, RESPONSE_ONLY, 0);
	ASSERT_EQ(0, ibv_dereg_mr(self->end.mr));
	self->end.mr = NULL;
	transmit(self->fd, read);
	EXPECT_TRUE(silent(self->fd));
	EXPECT_EQ(IBV_QPS_RTS, end_state(&self->end));
}

/* The WRITE arrives while the READ's responses are still going out. */
TEST_F(responder, no_ack_passes_a_long_read)
{
	struct end *end = &self->end;
	int buffer = 8 * MIB;

	ASSERT_EQ(0, setsockopt(self->fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer, sizeof(buffer)));
	end_connect(end);
	transmit(self->fd, make(end, READ, 0, 256 * KIB));
	transmit(self->fd, make(end, WRITE_ONLY, 256, 8));
	for (int n = 0; n < 256; n++)
		receive(self->fd, RESPONSE_FIRST + (n > 0) + (n == 255), n);
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 256));
}

/*
 * The atomic's ACK was lost, and the requester goes back while the READ's responses are going
 * out.
 */
TEST_F(responder, retry_of_an_atomic_gets_past_a_read)
{
	struct end *end = &self->end;
	struct packet packet;

	end_connect(end);
	transmit(self->fd, make(end, FETCH_ADD, 0, 1));
	receive(self->fd, ATOMIC_ACK, 0);
	ASSERT_EQ(0, shell("tc qdisc add dev near root tbf rate 1mbit burst 4k limit 4k"));
	for (int i = 0; i < 2; i++) {
		if (i)
			transmit(self->fd, make(end, FETCH_ADD, 0, 1));
		transmit(self->fd, make(end, READ, 1, 256 * KIB));
	}
	do {
		ASSERT_TRUE(receive_within(self->fd, &packet, TIMEOUT_S * 1000));
	} while (packet.opcode != ATOMIC_ACK);
}

/* After seven RNR NAKs a requester backs off, and a repeated ACK wakes it. */
TEST_F(responder, responder_says_when_it_has_a_receive)
{
	struct end *end = &self->end;

	end_connect(end);
	for (int i = 0; i < 7; i++) {
		transmit(self->fd, make(end, SEND_ONLY, 0, 0));
		EXPECT_EQ(0x20 | end->attr.min_rnr_timer, receive_syndrome(self->fd, 0));
	}
	EXPECT_TRUE(silent(self->fd));
	post_recv(end, 0, 0, 8);
	EXPECT_EQ(0x1f, receive_syndrome(self->fd, 0xffffff));
}

TEST_F(responder, byte_counter_on_uc_counts_each_put_once)
{
	static const struct { uint8_t opcode; int n, length; } packets[] = {
		{ WRITE_ONLY, 0, 100 }, { WRITE_ONLY, 0, 100 },
		{ WRITE_FIRST, 1, 1028 }, { WRITE_FIRST, 1, 1028 }, { WRITE_LAST, 2, 4 },
		{ WRITE_FIRST, 1, 1028 }, { WRITE_LAST, 2, 4 }, { WRITE_ONLY, 0, 100 },
		{ WRITE_ONLY, 3, 2000 }, { WRITE_ONLY, 3, 2000 },	/* longer than the MTU */
		{ WRITE_FIRST, 4, 1028 },				/* its rest is lost */
		{ WRITE_ONLY, 6, 8 },
		{ WRITE_FIRST, 7, 1028 }, { WRITE_LAST_IMM, 8, 8 },	/* with no receive */
	};
	struct end *end = &self->end;
	struct mudv_counter *counter;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	counter = mudv_create_counter(end->context);
	ASSERT_EQ(0, mudv_bind_mr_counter(end->mr, counter));

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		struct packet packet = make(end, packets[i].opcode, packets[i].n,
					    packets[i].length);

		if (packets[i].opcode != WRITE_ONLY)
			append_payload(&packet, 1, packets[i].opcode == WRITE_FIRST ? 1024 :
						   packets[i].length);
		packet.opcode |= UC;
		transmit(self->fd, packet);
	}
	EXPECT_EQ(ECOMM, mudv_counter_wait(counter, UINT64_MAX, 2, TIMEOUT_S * 1000));
	EXPECT_EQ(100 + 1028 + 8, mudv_counter_bytes(counter));
	EXPECT_EQ(3, mudv_counter_failures(counter));
}

TEST_HARNESS_MAIN
