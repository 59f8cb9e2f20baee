// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UC: what arrives, what is dropped in silence, and what fails a QP. */
#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(uc, .type = IBV_QPT_UC);

/* The arrival of this message shows that all messages before it have been dealt with. */
static struct ibv_wc send_and_receive(struct end *a, struct end *b, uint32_t length)
{
	post_simple(a, b, IBV_WR_SEND, length);
	next_success(a->send_cq);
	return next_success(b->recv_cq);
}

TEST_F(uc, every_opcode_at_many_sizes)
{
	static const uint32_t sizes[] = { 0, 1, 1023, 1024, 1025, 65536, 65540, 200000 };
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (size_t i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		enum ibv_wr_opcode opcode = i % 4;
		uint32_t size = sizes[i / 4];
		struct request request;
		struct ibv_wc wc;

		fill_random(a->buf, size);
		post_recv(b, i, 0, opcode == IBV_WR_RDMA_WRITE ? 0 : size);
		request_init(&request, a, b, opcode, size);
		request.wr.imm_data = i;
		post(a, &request);
		next_success(a->send_cq);

		wc = opcode == IBV_WR_RDMA_WRITE ? send_and_receive(a, b, 0) :
						   next_success(b->recv_cq);
		ASSERT_EQ(i, wc.wr_id);
		ASSERT_EQ(opcode == IBV_WR_RDMA_WRITE ? 0 : size, wc.byte_len);
		ASSERT_EQ(i % 2 ? i : 0, wc.wc_flags & IBV_WC_WITH_IMM ? wc.imm_data : 0);
		ASSERT_EQ(0, memcmp(a->buf, b->buf, size));
	}
}

TEST_F(uc, opcodes_that_need_an_answer_are_refused)
{
	static const int opcodes[] = { IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP,
				       IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_SEND_WITH_INV };
	struct request request;

	ends_connect(&self->a, &self->b);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		request_init(&request, &self->a, &self->b, opcodes[i], 8);
		EXPECT_EQ(EINVAL, try_post(&self->a, &request));
	}
}

TEST_F(uc, bad_messages_are_dropped_and_the_next_arrives)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t before = counter(b->context, "no_receive");
	struct request request;

	b->attr.rq_psn ^= 0x1234;
	ends_connect(a, b);
	memset(a->buf, 1, a->size);

	post_simple(a, b, IBV_WR_SEND, 100000);
	next_success(a->send_cq);
	EXPECT_EQ(before + 1, counter(b->context, "no_receive"));

	/* This bad message takes the receive, which must then serve the next message. */
	post_recv(b, 9, 4096, 8);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE_WITH_IMM, 8);
	request.wr.wr.rdma.rkey ^= 1;
	post(a, &request);
	next_success(a->send_cq);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 4);
	next_success(a->send_cq);

	EXPECT_EQ(8, send_and_receive(a, b, 8).byte_len);
	EXPECT_TRUE(all_equal(b->buf, 4, 1) && all_equal(b->buf + 4, 4092, 0));
	EXPECT_EQ(IBV_QPS_RTS, end_state(b));
	EXPECT_EQ(-1, next_event(b->context, 0));
}

TEST_F(uc, short_receive_fails_only_the_receiver)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	post_recv(b, 0, 0, 7);
	post_simple(a, b, IBV_WR_SEND, 8);
	next_success(a->send_cq);
	EXPECT_WC(b->recv_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_RECV_TOO_SHORT);
	EXPECT_EQ(IBV_QPS_ERR, end_state(b));

	post_simple(a, b, IBV_WR_SEND, 8);
	next_success(a->send_cq);
}

TEST_F(uc, bad_lkey_stops_only_the_send_queue)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.sge[0].lkey ^= 1;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNKNOWN);
	EXPECT_EQ(IBV_QPS_SQE, end_state(a));

	post_recv(a, 0, 0, 8);
	send_and_receive(b, a, 8);
	ASSERT_EQ(0, ibv_modify_qp(a->qp, &attr, IBV_QP_STATE));
	post_recv(b, 0, 0, 8);
	send_and_receive(a, b, 8);
}

TEST_F(uc, does_not_talk_to_rc)
{
	struct end *a = &self->a, rc;

	end_open(&rc, test_device(), (struct end_options){});
	end_aim(a, &rc);
	end_aim(&rc, a);
	ends_connect(a, &rc);
	post_recv(&rc, 0, 0, 8);
	post_simple(a, &rc, IBV_WR_SEND, 8);
	next_success(a->send_cq);
	EXPECT_TRUE(stays_empty(rc.recv_cq));
	end_close(&rc);
}

TEST_HARNESS_MAIN
