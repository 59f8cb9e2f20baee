// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completion counters. An rdma-core before 65 has no verbs for them, so there the test calls the
 * kernel as the provider would.
 */
#include <kselftest_harness.h>

#include "ends.h"

/* In the order of the bits of an op_mask. */
enum { SEND, RECV, READ, REMOTE_READ, WRITE, REMOTE_WRITE, OPS };

#if MU_RDMA_CORE >= 65
struct tally { struct ibv_comp_cntr *counter; };

static int create(struct tally *tally, struct end *end, bool bytes)
{
	tally->counter = ibv_create_comp_cntr(end->context, &(struct ibv_comp_cntr_init_attr){
		.type = bytes ? IBV_COMP_CNTR_TYPE_BYTES : IBV_COMP_CNTR_TYPE_WRS });
	return tally->counter ? 0 : errno;
}

static int attach(struct tally *tally, struct end *end, int op)
{
	return ibv_qp_attach_comp_cntr(end->qp, tally->counter,
				       &(struct ibv_qp_attach_comp_cntr_attr){ .op_mask = 1U << op });
}

static uint64_t value(struct tally *tally, bool errors)
{
	uint64_t count;

	REQUIRE(!(errors ? ibv_read_err_comp_cntr : ibv_read_comp_cntr)(tally->counter, &count));
	return count;
}

static int destroy(struct tally *tally)
{
	return ibv_destroy_comp_cntr(tally->counter);
}
#else
#include "counter.h"

struct tally { struct mu_mapped_counter counter; };

static int create(struct tally *tally, struct end *end, bool bytes)
{
	return mu_counter_create(&tally->counter, end->context, bytes ? 0 : MU_COUNTER_REQUESTS,
				 PROT_READ);
}

static int attach(struct tally *tally, struct end *end, int op)
{
	static const enum mu_counted counted[OPS] = {
		[SEND] = MU_COUNTED_SENDS, [RECV] = MU_COUNTED_RECEIVES,
		[READ] = MU_COUNTED_GETS, [REMOTE_READ] = MU_COUNTED_DEPARTURES,
		[WRITE] = MU_COUNTED_PUTS, [REMOTE_WRITE] = MU_COUNTED_ARRIVALS,
	};

	return mu_counter_attach(&tally->counter, end->qp, 1U << counted[op]);
}

static uint64_t value(struct tally *tally, bool errors)
{
	const struct mu_counts *counts = tally->counter.counts;

	return __atomic_load_n(errors ? &counts->failures : &counts->bytes, __ATOMIC_ACQUIRE);
}

static int destroy(struct tally *tally)
{
	return mu_counter_destroy(&tally->counter);
}
#endif

FIXTURE(counted) { struct end a, b; struct tally tallies[OPS]; };
FIXTURE_VARIANT(counted) { bool bytes; };
FIXTURE_VARIANT_ADD(counted, requests) { false };
FIXTURE_VARIANT_ADD(counted, bytes) { true };

FIXTURE_SETUP(counted)
{
	ends_open(&self->a, &self->b, (struct end_options){ .size = MIB });
	for (int op = 0; op < OPS; op++) {
		struct end *end = op % 2 ? &self->b : &self->a;

		ASSERT_EQ(0, create(&self->tallies[op], end, variant->bytes));
		ASSERT_EQ(0, attach(&self->tallies[op], end, op));
	}
}

FIXTURE_TEARDOWN(counted)
{
	ASSERT_EQ(EBUSY, destroy(self->tallies));
	ASSERT_EQ(0, ibv_destroy_qp(self->a.qp) | ibv_destroy_qp(self->b.qp));
	self->a.qp = self->b.qp = NULL;
	for (int op = 0; op < OPS; op++)
		EXPECT_EQ(0, destroy(&self->tallies[op]));
	end_close(&self->a);
	end_close(&self->b);
}

TEST_F(counted, each_operation_counts_at_both_ends)
{
	static const enum ibv_wr_opcode opcodes[OPS] = {
		[SEND] = IBV_WR_SEND, [READ] = IBV_WR_RDMA_READ, [WRITE] = IBV_WR_RDMA_WRITE,
	};
	struct end *a = &self->a, *b = &self->b;
	uint64_t want = 0;

	ends_connect(a, b);
	for (uint32_t length = 1; length <= MIB; length *= 16) {
		want += variant->bytes ? length : 1;
		for (int op = SEND; op < OPS; op += 2) {
			struct request request;

			fill_random(op == READ ? b->buf : a->buf, length);
			if (op == SEND)
				post_recv(b, 0, 0, MIB);
			request_init(&request, a, b, opcodes[op], length);
			request.wr.send_flags = 0;
			post(a, &request);

			/* The end that gets the data has all of it once its counter moves. */
			AWAIT(value(&self->tallies[op == READ ? op : op + 1], false) >= want);
			ASSERT_EQ(0, memcmp(a->buf, b->buf, length));
			ASSERT_EQ(op != SEND, is_empty(b->recv_cq));
			AWAIT(value(&self->tallies[op == READ ? op + 1 : op], false) >= want);
		}
	}
	for (int op = 0; op < OPS; op++) {
		EXPECT_EQ(want, value(&self->tallies[op], false));
		EXPECT_EQ(0, value(&self->tallies[op], true));
	}
}

TEST_F(counted, failures_count_apart)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	post_recv(b, 0, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 9);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	AWAIT(value(&self->tallies[WRITE], true) == 1);
	EXPECT_EQ(1, value(&self->tallies[SEND], true));
	EXPECT_EQ(1, value(&self->tallies[RECV], true));
	for (int op = 0; op < OPS; op++)
		EXPECT_EQ(0, value(&self->tallies[op], false));
}

TEST_F(counted, an_attachment_is_made_once_and_early)
{
	struct end late;

	EXPECT_EQ(EBUSY, attach(&self->tallies[READ], &self->a, SEND));
	EXPECT_EQ(EINVAL, attach(&self->tallies[RECV], &self->a, RECV));
	end_clone(&late, &self->a);
	end_connect(&late);
	EXPECT_EQ(EINVAL, attach(&self->tallies[SEND], &late, SEND));
	EXPECT_EQ(0, ibv_destroy_qp(late.qp));
}

#if MU_RDMA_CORE >= 65
TEST_F(counted, the_program_can_set_and_add)
{
	struct tally *writes = &self->tallies[WRITE];
	struct ibv_comp_cntr_caps caps;

	ASSERT_EQ(0, ibv_query_comp_cntr_caps(self->a.context, &caps));
	EXPECT_EQ((1 << OPS) - 1, caps.supported_qp_attach_ops);
	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, ibv_set_comp_cntr(writes->counter, 100) | ibv_inc_comp_cntr(writes->counter, 10));
	ASSERT_EQ(0, ibv_set_err_comp_cntr(writes->counter, 2) | ibv_inc_err_comp_cntr(writes->counter, 3));
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1);
	AWAIT(value(writes, false) == 111);
	EXPECT_EQ(5, value(writes, true));
}
#endif

TEST_HARNESS_MAIN
