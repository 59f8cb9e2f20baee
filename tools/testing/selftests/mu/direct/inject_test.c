// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Raw injection: WQEs that libmudv prepares once, and then patches and posts. */
#include <pthread.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

FIXTURE(raw) { struct end a, b; struct mudv_injector injector; };

static void open_raw(FIXTURE_DATA(raw) *self, enum ibv_qp_type type)
{
	ends_open(&self->a, &self->b, (struct end_options){ .type = type });
	REQUIRE(!mudv_init_injector(self->a.qp, &self->injector, sizeof(self->injector)));
	REQUIRE(mudv_inject_begin(&self->injector) == EINVAL);
	ends_connect(&self->a, &self->b);
	fill_random(self->a.buf, self->a.size);
}

FIXTURE_SETUP(raw)
{
	open_raw(self, IBV_QPT_RC);
}

FIXTURE_TEARDOWN(raw)
{
	end_close(&self->a);
	end_close(&self->b);
}

static struct mudv_desc prepare(FIXTURE_DATA(raw) *self, enum ibv_wr_opcode opcode,
				unsigned int flags)
{
	struct request request;
	struct mudv_desc desc;

	request_init(&request, &self->a, &self->b, opcode, 8);
	request.wr.send_flags = flags;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request.wr.wr.atomic.compare_add = 5;
	REQUIRE(!mudv_prepare_desc(&self->injector, &request.wr, &desc));
	return desc;
}

static void inject_one(struct mudv_injector *injector, const struct mudv_desc *desc, uint64_t wr_id)
{
	REQUIRE(!mudv_inject_begin(injector) && mudv_inject(injector, desc, wr_id));
	REQUIRE(!mudv_inject_end(injector));
}

TEST_F(raw, patched_puts_and_gets_share_a_doorbell)
{
	struct mudv_desc descs[] = { prepare(self, IBV_WR_RDMA_WRITE, 0),
				     prepare(self, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED) };
	struct end *a = &self->a, *b = &self->b;
	uint64_t rung = counter(a->context, "doorbells");
	const size_t count = 50, rounds = 6, room = 4000;

	for (size_t round = 0; round < rounds; round++) {
		uint32_t lengths[count];

		fill_random(b->buf, b->size);
		ASSERT_EQ(0, mudv_inject_begin(&self->injector));
		for (size_t i = 0; i < count; i++) {
			struct mudv_desc *slot = mudv_inject(&self->injector, &descs[round % 2], i);

			ASSERT_NE(NULL, slot);
			lengths[i] = random_below(room);
			mudv_desc_set_local(slot, (uintptr_t)a->buf + i * room, lengths[i]);
			mudv_desc_set_remote(slot, (uintptr_t)b->buf + i * room + 1);
			mudv_desc_set_signaled(slot, i == count - 1);
		}
		ASSERT_EQ(0, mudv_inject_end(&self->injector));

		EXPECT_EQ(count - 1, next_success(a->send_cq).wr_id);
		for (size_t i = 0; i < count; i++)
			ASSERT_EQ(0, memcmp(a->buf + i * room, b->buf + i * room + 1, lengths[i]));
	}
	EXPECT_LE(counter(a->context, "doorbells") - rung, rounds);
}

TEST_F(raw, inline_data_immediates_and_atomics)
{
	struct mudv_desc desc = prepare(self, IBV_WR_SEND_WITH_IMM, IBV_SEND_INLINE);
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;

	post_recv(b, 0, 100, 100);
	ASSERT_EQ(0, mudv_desc_set_inline(&desc, "sixteen bytes..", MUDV_MAX_INLINE));
	EXPECT_EQ(EINVAL, mudv_desc_set_inline(&desc, a->buf, MUDV_MAX_INLINE + 1));
	mudv_desc_set_imm(&desc, 77);
	inject_one(&self->injector, &desc, 0);
	wc = next_success(b->recv_cq);
	EXPECT_TRUE(wc.byte_len == MUDV_MAX_INLINE && wc.imm_data == 77);
	EXPECT_STREQ("sixteen bytes..", (char *)b->buf + 100);

	desc = prepare(self, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_SEND_SIGNALED);
	mudv_desc_set_remote(&desc, (uintptr_t)b->buf + 16);
	for (uint64_t i = 0; i < 3; i++) {
		inject_one(&self->injector, &desc, i);
		EXPECT_EQ(i, next_success(a->send_cq).wr_id);
		EXPECT_EQ(5 * i, *(uint64_t *)a->buf);
	}
}

TEST_F(raw, datagram)
{
	struct mudv_desc desc;

	end_close(&self->a);
	end_close(&self->b);
	open_raw(self, IBV_QPT_UD);
	desc = prepare(self, IBV_WR_SEND, 0);
	mudv_desc_set_local(&desc, (uintptr_t)self->a.buf + 3, 500);
	post_recv(&self->b, 0, 0, 1000);
	inject_one(&self->injector, &desc, 0);
	EXPECT_EQ(GRH_SIZE + 500, next_success(self->b.recv_cq).byte_len);
	EXPECT_EQ(0, memcmp(self->a.buf + 3, self->b.buf + GRH_SIZE, 500));
}

/* Within a host, these SENDs soon go through a mailbox. */
TEST_F(raw, sends_keep_their_order_among_posted_ones)
{
	struct mudv_desc desc = prepare(self, IBV_WR_SEND_WITH_IMM, IBV_SEND_SIGNALED);
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	request_init(&request, a, b, IBV_WR_SEND_WITH_IMM, 8);
	for (uint32_t i = 0; i < 300; i++) {
		post_recv(b, 0, 0, 8);
		mudv_desc_set_imm(&desc, i);
		request.wr.imm_data = request.wr.wr_id = i;
		if (random_below(3))
			inject_one(&self->injector, &desc, i);
		else
			post(a, &request);
		ASSERT_EQ(i, next_success(b->recv_cq).imm_data);
		ASSERT_EQ(i, next_success(a->send_cq).wr_id);
	}
}

TEST_F(raw, full_queue_takes_no_more_until_it_is_polled)
{
	struct mudv_desc desc = prepare(self, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);
	uint32_t count = 0;

	ASSERT_EQ(0, mudv_inject_begin(&self->injector));
	while (mudv_inject(&self->injector, &desc, count))
		ASSERT_LE(++count, self->a.cap.max_send_wr);
	ASSERT_EQ(0, mudv_inject_end(&self->injector));
	EXPECT_EQ(self->a.cap.max_send_wr, count);

	EXPECT_EQ(0, next_success(self->a.send_cq).wr_id);
	inject_one(&self->injector, &desc, count);
	for (uint32_t i = 1; i <= count; i++)
		ASSERT_EQ(i, next_success(self->a.send_cq).wr_id);
}

TEST_F(raw, patch_is_checked_like_any_request)
{
	struct mudv_desc desc = prepare(self, IBV_WR_RDMA_WRITE, 0);

	mudv_desc_set_local(&desc, (uintptr_t)self->a.buf + 1, self->a.size);
	inject_one(&self->injector, &desc, 0);
	EXPECT_WC(self->a.send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_BOUNDS);
	inject_one(&self->injector, &desc, 0);
	EXPECT_WC(self->a.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST_F(raw, bad_arguments)
{
	struct { struct mudv_injector injector; uint64_t later; } grown = { .later = 1 };
	struct mudv_desc desc = prepare(self, IBV_WR_SEND, 0), before = desc;
	struct request request;

	for (int flaw = 0; flaw < 7; flaw++) {
		request_init(&request, &self->a, &self->b,
			     flaw == 0 ? IBV_WR_LOCAL_INV : flaw == 1 ? IBV_WR_DRIVER1 :
			     flaw == 2 ? IBV_WR_RDMA_READ : IBV_WR_SEND, flaw == 3 ? 17 : 8);
		request.wr.send_flags = flaw == 4 ? IBV_SEND_IP_CSUM : IBV_SEND_INLINE;
		request.wr.num_sge = flaw == 5 ? 0 : flaw == 6 ? 2 : 1;
		EXPECT_EQ(EINVAL, mudv_prepare_desc(&self->injector, &request.wr, &desc));
	}
	EXPECT_EQ(0, memcmp(&before, &desc, sizeof(desc)));

	EXPECT_EQ(EINVAL, mudv_init_injector(NULL, &grown.injector, sizeof(grown)));
	EXPECT_EQ(EINVAL, mudv_init_injector(self->a.qp, &grown.injector,
					     sizeof(grown.injector) - 1));
	EXPECT_EQ(0, mudv_init_injector(self->a.qp, &grown.injector, sizeof(grown)));
	EXPECT_EQ(0, grown.later);
}

struct adder {
	struct mudv_injector injector;
	struct mudv_desc desc;
	struct ibv_cq *cq;
};

static void *add(void *arg)
{
	struct adder adder = *(struct adder *)arg;

	for (uint32_t i = 0; i < repeats(10000); i++) {
		inject_one(&adder.injector, &adder.desc, 0);
		next_success(adder.cq);
	}
	return NULL;
}

TEST_F_TIMEOUT(raw, two_threads_share_a_qp, 120)
{
	struct adder adder = { self->injector,
			       prepare(self, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_SEND_SIGNALED),
			       self->a.send_cq };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, add, &adder));
	add(&adder);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(10ULL * repeats(10000), *(uint64_t *)self->b.buf);
}

TEST_HARNESS_MAIN
