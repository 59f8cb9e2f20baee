// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every RC operation moves the right bytes, and only those. */
#include <pthread.h>

#include <kselftest_harness.h>

#include "ends.h"

#define CANARY 0xc5

static const uint32_t sizes[] = {
	0, 1, 2, 3, 7, 8, 9, 63, 1023, 1024, 1025, 4095, 4096, 4097, 65535, 65536, 65537, 65543,
	65544, 131072 + 4, MIB + 1,
};

ENDS_FIXTURE(rc, .size = 2 * MIB)

FIXTURE(move) { struct end a, b; };
FIXTURE_VARIANT(move) { enum ibv_wr_opcode opcode; enum ibv_wc_opcode done; };
FIXTURE_VARIANT_ADD(move, send) { IBV_WR_SEND, IBV_WC_SEND };
FIXTURE_VARIANT_ADD(move, send_imm) { IBV_WR_SEND_WITH_IMM, IBV_WC_SEND };
FIXTURE_VARIANT_ADD(move, write) { IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE };
FIXTURE_VARIANT_ADD(move, write_imm) { IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE };
FIXTURE_VARIANT_ADD(move, read) { IBV_WR_RDMA_READ, IBV_WC_RDMA_READ };

FIXTURE_SETUP(move)
{
	ends_open(&self->a, &self->b, (struct end_options){ .size = 2 * MIB });
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(move)
{
	end_close(&self->a);
	end_close(&self->b);
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_imm(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* Runs @request, with @recv posted if it needs one, and checks the completions. */
static void run(struct __test_metadata *_metadata, struct end *a, struct end *b,
		struct request *request, struct ibv_sge *recv, int recv_count, uint32_t length)
{
	enum ibv_wr_opcode opcode = request->wr.opcode;
	bool receives = is_send(opcode) || has_imm(opcode);
	struct ibv_wc wc;

	request->wr.wr_id = random64();
	request->wr.imm_data = random64();
	if (receives)
		post_recv_list(b, ~request->wr.wr_id, recv, is_send(opcode) ? recv_count : 0);
	post(a, request);

	wc = next_success(a->send_cq);
	ASSERT_EQ(request->wr.wr_id, wc.wr_id);
	ASSERT_EQ(a->qp->qp_num, wc.qp_num);
	if (opcode == IBV_WR_RDMA_READ)
		ASSERT_EQ(length, wc.byte_len);
	if (!receives)
		return;

	wc = next_success(b->recv_cq);
	ASSERT_EQ(~request->wr.wr_id, wc.wr_id);
	ASSERT_EQ(b->qp->qp_num, wc.qp_num);
	ASSERT_EQ(length, wc.byte_len);
	ASSERT_EQ(is_send(opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM, wc.opcode);
	ASSERT_EQ(has_imm(opcode) ? IBV_WC_WITH_IMM : 0, wc.wc_flags);
	if (has_imm(opcode))
		ASSERT_EQ(request->wr.imm_data, wc.imm_data);
}

TEST_F(move, every_size_and_alignment)
{
	struct end *a = &self->a, *b = &self->b;
	bool read = variant->opcode == IBV_WR_RDMA_READ;

	for (size_t i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		size_t here = 1 + random_below(8192), there = 1 + random_below(8192);
		uint8_t *from = read ? b->buf + there : a->buf + here;
		uint8_t *to = read ? a->buf + here : b->buf + there;
		uint32_t size = sizes[i / 4];
		struct ibv_sge recv = sge_of(b, there, size + 100);
		struct request request;

		fill_random(from, size + 8);
		memset(to - 1, CANARY, size + 9);
		request_init(&request, a, b, variant->opcode, size);
		request.sge[0].addr += here;
		request.wr.wr.rdma.remote_addr += there;
		run(_metadata, a, b, &request, &recv, 1, size);

		ASSERT_EQ(0, memcmp(to, from, size)) TH_LOG("size %u", size);
		ASSERT_TRUE(to[-1] == CANARY && all_equal(to + size, 8, CANARY));
	}
}

TEST_F(move, completion_names_the_operation)
{
	post_recv(&self->b, 0, 0, 8);
	post_simple(&self->a, &self->b, variant->opcode, 8);
	EXPECT_EQ(variant->done, next_success(self->a.send_cq).opcode);
}

/* Cuts @length into @count parts, some empty, with gaps between them. */
static void scatter(const struct end *end, struct ibv_sge *sge, int count, uint32_t length)
{
	size_t offset = 0;

	for (int i = 0; i < count; i++) {
		uint32_t part = i == count - 1 ? length : random_below(2 * length / count + 1);

		if (part > length || (i < count - 1 && !random_below(6)))
			part = 0;
		offset += 1 + random_below(100);
		sge[i] = sge_of(end, offset, part);
		offset += part;
		length -= part;
	}
}

static void gather(uint8_t *to, const struct ibv_sge *sge, int count)
{
	for (int i = 0; i < count; to += sge[i++].length)
		memcpy(to, (void *)(uintptr_t)sge[i].addr, sge[i].length);
}

TEST_F(move, gather_and_scatter_lists)
{
	struct end *a = &self->a, *b = &self->b;
	static uint8_t here[200 * KIB], there[200 * KIB];

	for (int i = 0; i < 100; i++) {
		uint32_t length = random_below(i % 5 ? 500 : sizeof(here));
		int recv_count = is_send(variant->opcode) ? 1 + (int)random_below(MAX_SGE) : 1;
		struct ibv_sge recv[MAX_SGE] = {};
		struct request request;

		fill_random(a->buf, length + 4 * KIB);
		fill_random(b->buf, length + 4 * KIB);
		request_init(&request, a, b, variant->opcode, length);
		request.wr.num_sge = 1 + (int)random_below(MAX_SGE);
		scatter(a, request.sge, request.wr.num_sge, length);
		scatter(b, recv, recv_count, length);
		request.wr.wr.rdma.remote_addr = recv[0].addr;
		if (length <= a->cap.max_inline_data && variant->opcode != IBV_WR_RDMA_READ && i % 2)
			request.wr.send_flags |= IBV_SEND_INLINE;
		run(_metadata, a, b, &request, recv, recv_count, length);

		gather(here, request.sge, request.wr.num_sge);
		gather(there, recv, recv_count);
		ASSERT_EQ(0, memcmp(here, there, length)) TH_LOG("round %d", i);
	}
}

TEST_F(move, empty_request_needs_no_key)
{
	struct request request;

	request_init(&request, &self->a, &self->b, variant->opcode, 0);
	request.wr.wr.rdma.remote_addr = 0;
	request.wr.wr.rdma.rkey = 0xdeadbeef;
	request.sge[0].lkey = 0;
	run(_metadata, &self->a, &self->b, &request, NULL, 0, 0);
	request.wr.num_sge = 0;
	run(_metadata, &self->a, &self->b, &request, NULL, 0, 0);
}

TEST_F(rc, inline_data_is_taken_at_the_post)
{
	uint8_t data[512];
	struct request request;

	ends_connect(&self->a, &self->b);
	memset(data, 7, sizeof(data));
	request_init(&request, &self->a, &self->b, IBV_WR_SEND, 0);
	request.sge[0] = (struct ibv_sge){ (uintptr_t)data, sizeof(data), 0 };
	request.wr.send_flags |= IBV_SEND_INLINE;

	/* With no receive posted yet, the SEND is retried after the buffer has changed. */
	post(&self->a, &request);
	explicit_bzero(data, sizeof(data));
	post_recv(&self->b, 0, 0, sizeof(data));
	next_success(self->b.recv_cq);
	EXPECT_TRUE(all_equal(self->b.buf, sizeof(data), 7));
}

TEST_F(rc, mr_with_an_iova_of_its_own)
{
	/* The RDMA core wants both addresses at the same offset in a page. */
	int iova = 4196 % getpagesize();
	struct ibv_mr *mr = ibv_reg_mr_iova(self->b.pd, self->b.buf + 4196, 9000, iova, ALL_ACCESS);
	struct request request;

	ASSERT_NE(NULL, mr);
	ends_connect(&self->a, &self->b);
	fill_random(self->a.buf, 8990);
	request_init(&request, &self->a, &self->b, IBV_WR_RDMA_WRITE, 8990);
	request.wr.wr.rdma.remote_addr = iova + 10;
	request.wr.wr.rdma.rkey = mr->rkey;
	run(_metadata, &self->a, &self->b, &request, NULL, 0, 8990);
	EXPECT_EQ(0, memcmp(self->b.buf + 4206, self->a.buf, 8990));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

/* There are more MRs than the kernel's look-up cache has slots. */
TEST_F(rc, many_mrs)
{
	static struct ibv_mr *mrs[1500];
	struct request request;

	ends_connect(&self->a, &self->b);
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++) {
		mrs[i] = ibv_reg_mr(self->b.pd, self->b.buf + 8 * i, 8, ALL_ACCESS);
		ASSERT_NE(NULL, mrs[i]);
	}
	for (int round = 0; round < 3000; round++) {
		struct ibv_mr *mr = mrs[random_below(ARRAY_SIZE(mrs))];

		fill_random(self->a.buf, 8);
		request_init(&request, &self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
		request.wr.wr.rdma.remote_addr = (uintptr_t)mr->addr;
		request.wr.wr.rdma.rkey = mr->rkey;
		run(_metadata, &self->a, &self->b, &request, NULL, 0, 8);
		ASSERT_EQ(0, memcmp(mr->addr, self->a.buf, 8));
	}
	for (size_t i = 0; i < ARRAY_SIZE(mrs); i++)
		ASSERT_EQ(0, ibv_dereg_mr(mrs[i]));
}

static uint64_t atomic(struct end *a, struct end *b, enum ibv_wr_opcode opcode,
		       uint64_t compare_add, uint64_t swap)
{
	struct request request;
	struct ibv_wc wc;
	uint64_t old;

	request_init(&request, a, b, opcode, 8);
	/* Only the target has to be aligned. */
	request.sge[0].addr += 4093;
	request.wr.wr.atomic.compare_add = compare_add;
	request.wr.wr.atomic.swap = swap;
	post(a, &request);
	wc = next_success(a->send_cq);
	REQUIRE(wc.byte_len == 8);
	REQUIRE(wc.opcode == (opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP :
								     IBV_WC_FETCH_ADD));
	memcpy(&old, a->buf + 4093, sizeof(old));
	return old;
}

TEST_F(rc, atomics)
{
	uint64_t *word = (uint64_t *)self->b.buf;

	ends_connect(&self->a, &self->b);
	*word = 5;
	EXPECT_EQ(5, atomic(&self->a, &self->b, IBV_WR_ATOMIC_CMP_AND_SWP, 4, 9));
	EXPECT_EQ(5, *word);
	EXPECT_EQ(5, atomic(&self->a, &self->b, IBV_WR_ATOMIC_CMP_AND_SWP, 5, UINT64_MAX - 1));
	EXPECT_EQ(UINT64_MAX - 1, atomic(&self->a, &self->b, IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 0));
	EXPECT_EQ(1, *word);
}

/* A short run keeps a tenth of them on the wire. */
#define ADDS (on_the_wire() && getenv("MU_TEST_BRIEF") ? repeats(200000) : 20000)

static void *add_through_own_qp(void *word)
{
	struct end a, b;
	struct ibv_mr *own;

	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	own = b.mr;
	b.buf = word;
	b.mr = ibv_reg_mr(b.pd, word, 8, ALL_ACCESS);
	REQUIRE(own && b.mr);
	for (uint32_t i = 0; i < ADDS; i++)
		atomic(&a, &b, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0);
	return NULL;
}

TEST_F_TIMEOUT(rc, atomics_of_two_qps_lose_nothing, 120)
{
	static uint64_t word;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, add_through_own_qp, &word));
	add_through_own_qp(&word);
	pthread_join(thread, NULL);
	EXPECT_EQ(2 * ADDS, word);
}

TEST_F(rc, fence_waits_for_a_read)
{
	struct end *a = &self->a, *b = &self->b;
	struct request read, write;

	ends_connect(a, b);
	fill_random(b->buf, MIB);
	request_init(&read, a, b, IBV_WR_RDMA_READ, MIB);
	request_init(&write, a, b, IBV_WR_RDMA_WRITE, MIB);
	write.wr.wr.rdma.remote_addr += MIB;
	write.wr.send_flags |= IBV_SEND_FENCE;
	read.wr.next = &write.wr;
	post(a, &read);
	next_success(a->send_cq);
	next_success(a->send_cq);
	EXPECT_EQ(0, memcmp(b->buf, b->buf + MIB, MIB));
}

TEST_F(rc, qp_connected_to_itself)
{
	struct end *a = &self->a;

	end_aim(a, a);
	end_connect(a);
	fill_random(a->buf, MIB);
	post_recv(a, 0, MIB, MIB);
	post_simple(a, a, IBV_WR_SEND, MIB);
	next_success(a->send_cq);
	next_success(a->recv_cq);
	EXPECT_EQ(0, memcmp(a->buf, a->buf + MIB, MIB));

	/* The QP fails as a responder while its send queue is busy. */
	post_recv(a, 0, MIB, 8);
	post_simple(a, a, IBV_WR_SEND, 9);
	EXPECT_WC(a->recv_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_RECV_TOO_SHORT);
	EXPECT_NE(IBV_WC_SUCCESS, next_wc(a->send_cq).status);
}

TEST_F(rc, psns_count_packets)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	uint32_t want = (self->a.attr.sq_psn + 1 + 1 + 2 + 100) & 0xffffff;

	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 0);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1024);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1025);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_READ, 100 * KIB);
	for (int i = 0; i < 4; i++)
		next_success(self->a.send_cq);

	ASSERT_EQ(0, ibv_query_qp(self->a.qp, &attr, IBV_QP_SQ_PSN, &init));
	EXPECT_EQ(want, attr.sq_psn);
	ASSERT_EQ(0, ibv_query_qp(self->b.qp, &attr, IBV_QP_RQ_PSN, &init));
	EXPECT_EQ(want, attr.rq_psn);
}

TEST_F(rc, first_message_in_rtr_raises_an_event)
{
	end_connect(&self->a);
	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_INIT));
	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_RTR));
	for (int i = 0; i < 2; i++) {
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
		next_success(self->a.send_cq);
		EXPECT_EQ(i ? -1 : IBV_EVENT_COMM_EST, next_event(self->b.context, i ? 50 : 5000));
	}
}

TEST_F(rc, traffic_is_counted)
{
	uint64_t sent = counter(self->a.context, "sent_bytes");
	uint64_t served = counter(self->b.context, "served_requests");

	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 100000);
	next_success(self->a.send_cq);
	EXPECT_EQ(sent + 100000, counter(self->a.context, "sent_bytes"));
	EXPECT_EQ(served + 1, counter(self->b.context, "served_requests"));
}

TEST_HARNESS_MAIN
