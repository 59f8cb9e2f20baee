// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keys that change: memory windows, invalidation and re-registration. */
#include <pthread.h>

#include <kselftest_harness.h>

#include "ends.h"

#define REMOTE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* The MWs belong to end b. Their range crosses a page boundary. */
#define AT	4000
#define SIZE	5000

FIXTURE(keys) { struct end a, b; struct ibv_mw *one, *two; struct ibv_mw_bind_info info; };

FIXTURE_SETUP(keys)
{
	struct end *b = &self->b;

	ends_open(&self->a, b, (struct end_options){});
	ends_connect(&self->a, b);
	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
	self->one = ibv_alloc_mw(b->pd, IBV_MW_TYPE_1);
	self->two = ibv_alloc_mw(b->pd, IBV_MW_TYPE_2);
	ASSERT_TRUE(self->one && self->two);
	self->info = (struct ibv_mw_bind_info){ b->mr, (uintptr_t)b->buf + AT, SIZE, REMOTE };
}

FIXTURE_TEARDOWN(keys)
{
	EXPECT_EQ(0, ibv_dealloc_mw(self->one) || ibv_dealloc_mw(self->two));
	end_close(&self->a);
	end_close(&self->b);
}

static void post_bind(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	struct request request = {
		.wr = { .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
			.bind_mw = { mw, ibv_inc_rkey(mw->rkey), info } },
	};

	if (mw->type == IBV_MW_TYPE_1) {
		REQUIRE(!ibv_bind_mw(end->qp, mw, &bind));
	} else {
		post(end, &request);
		mw->rkey = request.wr.bind_mw.rkey;
	}
}

static void bind_mw(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	post_bind(end, mw, info);
	REQUIRE(next_success(end->send_cq).opcode == IBV_WC_BIND_MW);
}

static void post_invalidation(struct end *end, enum ibv_wr_opcode opcode, uint32_t key,
			      uint32_t length)
{
	struct request request;

	request_init(&request, end, end, opcode, length);
	request.wr.invalidate_rkey = key;
	post(end, &request);
}

/* Returns why the request failed, as its target knows. Both ends are then connected anew. */
static uint32_t reach(struct end *a, struct end *b, enum ibv_wr_opcode opcode, uint32_t rkey,
		      uint64_t addr, uint32_t length)
{
	struct request request;
	struct ibv_wc wc;

	request_init(&request, a, b, opcode, length);
	request.wr.wr.rdma.remote_addr = addr;
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request.wr.wr.atomic.rkey = rkey;
	else
		request.wr.wr.rdma.rkey = rkey;
	post(a, &request);

	wc = next_wc(a->send_cq);
	if (wc.status != IBV_WC_SUCCESS)
		ends_reconnect(a, b);
	return wc.vendor_err;
}

/* A WRITE through @rkey ends with @reason, or with what the wire makes of it. */
#define EXPECT_WRITE(reason, rkey, addr, length)					\
	EXPECT_EQ((reason) && on_the_wire() ? MU_REASON_NAK_ACCESS : (reason),		\
		  reach(&self->a, &self->b, IBV_WR_RDMA_WRITE, rkey, addr, length))

TEST_F(keys, mw_opens_just_its_range)
{
	struct ibv_mw *mws[] = { self->one, self->two };
	struct end *a = &self->a, *b = &self->b;
	uint64_t addr = self->info.addr;

	for (int i = 0; i < 2; i++) {
		struct ibv_mw *mw = mws[i];

		EXPECT_WRITE(MU_REASON_RKEY_UNKNOWN, mw->rkey, addr, 8);
		bind_mw(b, mw, self->info);

		fill_random(a->buf, SIZE);
		EXPECT_WRITE(MU_REASON_NONE, mw->rkey, addr, SIZE);
		EXPECT_EQ(0, memcmp(a->buf, b->buf + AT, SIZE));
		EXPECT_EQ(0, reach(a, b, IBV_WR_RDMA_READ, mw->rkey, addr + 1, SIZE - 1));
		EXPECT_EQ(0, memcmp(a->buf, b->buf + AT + 1, SIZE - 1));
		EXPECT_EQ(0, reach(a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, mw->rkey, addr, 8));

		EXPECT_WRITE(MU_REASON_RKEY_BOUNDS, mw->rkey, addr, SIZE + 1);
		EXPECT_WRITE(MU_REASON_RKEY_BOUNDS, mw->rkey, addr - 1, 1);
		EXPECT_WRITE(MU_REASON_RKEY_RIGHTS, b->mr->rkey, addr, 8);
		EXPECT_TRUE(all_equal(b->buf, AT, 0) && all_equal(b->buf + AT + SIZE, 100, 0));
	}
}

TEST_F(keys, type_1_is_rebound_and_unbound)
{
	struct ibv_mw *mw = self->one;
	struct end *b = &self->b;
	uint32_t old;

	bind_mw(b, mw, self->info);
	old = mw->rkey;
	self->info.mw_access_flags = IBV_ACCESS_REMOTE_READ;
	bind_mw(b, mw, self->info);
	EXPECT_WRITE(MU_REASON_RKEY_UNKNOWN, old, self->info.addr, 8);
	EXPECT_WRITE(MU_REASON_RKEY_RIGHTS, mw->rkey, self->info.addr, 8);

	EXPECT_EQ(EBUSY, ibv_dereg_mr(b->mr));
	EXPECT_NE(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	bind_mw(b, mw, (struct ibv_mw_bind_info){});
	EXPECT_WRITE(MU_REASON_RKEY_UNKNOWN, mw->rkey, self->info.addr, 8);
	EXPECT_EQ(0, ibv_dereg_mr(b->mr));
	b->mr = NULL;
}

TEST_F(keys, type_2_is_invalidated_by_either_end)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mw *mw = self->two;

	for (uint32_t length = 0; length <= 3000; length += 1500) {
		struct ibv_wc wc;

		bind_mw(b, mw, self->info);
		fill_random(a->buf, length);
		post_recv(b, 0, 0, length);
		post_invalidation(a, IBV_WR_SEND_WITH_INV, mw->rkey, length);
		EXPECT_EQ(IBV_WC_SEND, next_success(a->send_cq).opcode);
		wc = next_success(b->recv_cq);
		EXPECT_EQ(IBV_WC_WITH_INV, wc.wc_flags);
		EXPECT_EQ(mw->rkey, wc.invalidated_rkey);
		EXPECT_EQ(0, memcmp(a->buf, b->buf, length));
		EXPECT_WRITE(MU_REASON_RKEY_UNKNOWN, mw->rkey, self->info.addr, 8);
	}

	bind_mw(b, mw, self->info);
	for (int twice = 0; twice < 2; twice++) {
		post_invalidation(b, IBV_WR_LOCAL_INV, mw->rkey, 0);
		EXPECT_EQ(IBV_WC_LOCAL_INV, next_success(b->send_cq).opcode);
	}
	EXPECT_WRITE(MU_REASON_RKEY_UNKNOWN, mw->rkey, self->info.addr, 8);
}

TEST_F(keys, type_2_serves_one_qp_and_may_be_zero_based)
{
	struct end *a = &self->a, *b = &self->b, other;

	end_clone(&other, b);
	end_connect(&other);
	bind_mw(&other, self->two, self->info);
	EXPECT_WRITE(MU_REASON_RKEY_QP, self->two->rkey, self->info.addr, 8);
	post_invalidation(b, IBV_WR_LOCAL_INV, self->two->rkey, 0);
	EXPECT_WC(b->send_cq, IBV_WC_MW_BIND_ERR, MU_REASON_KEY_QP);
	ends_reconnect(a, b);
	/* Once the QP that bound the MW is gone, any other QP may invalidate it. */
	EXPECT_EQ(0, ibv_destroy_qp(other.qp));
	post_invalidation(b, IBV_WR_LOCAL_INV, self->two->rkey, 0);
	next_success(b->send_cq);

	self->info.addr++;
	self->info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	bind_mw(b, self->two, self->info);
	fill_random(a->buf, 200);
	EXPECT_WRITE(MU_REASON_NONE, self->two->rkey, 10, 200);
	EXPECT_EQ(0, memcmp(a->buf, b->buf + AT + 11, 200));
	EXPECT_EQ(on_the_wire() ? MU_REASON_NAK_INVALID : MU_REASON_ATOMIC_ALIGNMENT,
		  reach(a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, self->two->rkey, 0, 8));
}

#define EXPECT_BIND_ERROR(reason) do {					\
		EXPECT_WC(self->b.send_cq, IBV_WC_MW_BIND_ERR, reason);	\
		ends_reconnect(&self->a, &self->b);			\
	} while (0)

TEST_F(keys, each_bad_bind_says_why)
{
	struct end *b = &self->b;
	struct ibv_pd *pd = ibv_alloc_pd(b->context);
	struct ibv_mw *foreign = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	struct ibv_mr *mrs[] = {
		ibv_reg_mr(pd, b->buf, b->size, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND),
		ibv_reg_mr(b->pd, b->buf, b->size, ALL_ACCESS),
		ibv_reg_mr(b->pd, b->buf, b->size, IBV_ACCESS_MW_BIND),
	};
	struct ibv_mw_bind_info info = self->info;
	struct ibv_mr gone;

	for (int i = 0; i < 3; i++) {
		info.mr = mrs[i];
		post_bind(b, self->two, info);
		EXPECT_BIND_ERROR(i ? MU_REASON_BIND_RIGHTS : MU_REASON_BIND_PD);
		gone = *mrs[i];
		EXPECT_EQ(0, ibv_dereg_mr(mrs[i]));
	}
	info.mr = &gone;
	post_bind(b, self->two, info);
	EXPECT_BIND_ERROR(MU_REASON_BIND_UNKNOWN);

	info = self->info;
	for (int i = 0; i < 3; i++) {
		info.length = (uint64_t[]){ 0, b->size - AT + 1, 1ULL << 32 }[i];
		post_bind(b, self->two, info);
		EXPECT_BIND_ERROR(MU_REASON_BIND_BOUNDS);
	}

	post_bind(b, foreign, self->info);
	EXPECT_BIND_ERROR(MU_REASON_KEY_PD);
	bind_mw(b, self->two, self->info);
	post_bind(b, self->two, self->info);
	EXPECT_BIND_ERROR(MU_REASON_KEY_IN_USE);
	EXPECT_EQ(0, ibv_dealloc_mw(foreign) || ibv_dealloc_pd(pd));
}

TEST_F(keys, each_bad_invalidation_says_why)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	bind_mw(b, self->one, self->info);
	bind_mw(b, self->two, self->info);
	for (int i = 0; i < 4; i++) {
		uint32_t key = (uint32_t[]){ b->mr->rkey, self->one->rkey, self->two->rkey ^ 1, 0 }[i];

		post_invalidation(b, IBV_WR_LOCAL_INV, key, 0);
		EXPECT_BIND_ERROR(i < 2 ? MU_REASON_KEY_KIND : MU_REASON_KEY_UNKNOWN);

		post_recv(b, 0, 0, 8);
		post_invalidation(a, IBV_WR_SEND_WITH_INV, key, 8);
		EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_INVALIDATE);
		EXPECT_WC(b->recv_cq, IBV_WC_LOC_ACCESS_ERR, MU_REASON_RKEY_INVALIDATE);
		ends_reconnect(a, b);
	}
	EXPECT_WRITE(MU_REASON_NONE, self->two->rkey, self->info.addr, 8);

	/* An MW's rkey is not valid as an lkey. */
	request_init(&request, b, a, IBV_WR_RDMA_WRITE, 8);
	request.sge[0] = (struct ibv_sge){ self->info.addr, 8, self->two->rkey };
	post(b, &request);
	EXPECT_WC(b->send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNKNOWN);
}

/* Binds and invalidations send no packet, and must wait for the requests before them. */
TEST_F(keys, changes_complete_in_order_among_other_requests)
{
	struct end *a = &self->a, *b = &self->b;
	bool bound = false;

	for (int round = 0; round < 100; round++) {
		struct request list[16];
		int count = 1 + (int)random_below(16);

		for (int i = 0; i < count; i++) {
			struct ibv_send_wr *wr = &list[i].wr;

			request_init(&list[i], b, a, random_below(4) ? IBV_WR_RDMA_WRITE :
				     IBV_WR_RDMA_READ, random_below(5000));
			if (random_below(2)) {
				wr->opcode = bound ? IBV_WR_LOCAL_INV : IBV_WR_BIND_MW;
				wr->invalidate_rkey = self->two->rkey;
				wr->bind_mw.mw = self->two;
				wr->bind_mw.rkey = self->two->rkey;
				wr->bind_mw.bind_info = self->info;
				bound = !bound;
			}
			wr->wr_id = i;
			wr->send_flags = random_below(4) | (i + 1 == count ? IBV_SEND_SIGNALED : 0);
			wr->next = i + 1 < count ? &list[i + 1].wr : NULL;
		}
		post(b, list);
		for (int i = 0; i < count; i++)
			if (list[i].wr.send_flags & IBV_SEND_SIGNALED)
				ASSERT_EQ(i, next_success(b->send_cq).wr_id);
	}
	EXPECT_TRUE(stays_empty(b->send_cq));
}

struct writer {
	struct end *end;
	struct request request;
};

static void *write_until_refused(void *arg)
{
	struct writer *writer = arg;

	pin(1);
	do
		post(writer->end, &writer->request);
	while (next_wc(writer->end->send_cq).status == IBV_WC_SUCCESS);
	return NULL;
}

TEST_F(keys, no_byte_moves_after_invalidation)
{
	struct end *a = &self->a, *b = &self->b;
	struct writer writer = { .end = a };

	pin(0);
	memset(a->buf, 1, a->size);
	self->info.addr = (uintptr_t)b->buf;
	self->info.length = b->size;
	for (int round = 0; round < 20; round++) {
		double deadline = seconds() + TIMEOUT_S;
		pthread_t thread;

		bind_mw(b, self->two, self->info);
		request_init(&writer.request, a, b, IBV_WR_RDMA_WRITE, b->size);
		writer.request.wr.wr.rdma.rkey = self->two->rkey;
		ASSERT_EQ(0, pthread_create(&thread, NULL, write_until_refused, &writer));
		while (!__atomic_load_n(b->buf, __ATOMIC_RELAXED))
			ASSERT_LT(seconds(), deadline);

		/* The refusal may fail the QP before the completion is written. */
		post_invalidation(b, IBV_WR_LOCAL_INV, self->two->rkey, 0);
		next_wc(b->send_cq);
		memset(b->buf, 0, b->size);
		pthread_join(thread, NULL);
		ASSERT_TRUE(all_equal(b->buf, b->size, 0));
		ends_reconnect(a, b);
	}
}

TEST_F(keys, mr_changes_its_memory_rights_and_pd)
{
	long long pinned = read_number("/proc/self/status", "VmPin:");
	struct end *a = &self->a, *b = &self->b;
	struct ibv_pd *pd = ibv_alloc_pd(b->context);
	uint8_t *fresh = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = ibv_reg_mr(b->pd, fresh, 8192, IBV_ACCESS_REMOTE_READ);

	/* Until the MR becomes writable, it pins the kernel's shared zero page. */
	ASSERT_NE(NULL, mr);
	EXPECT_WRITE(MU_REASON_RKEY_RIGHTS, mr->rkey, (uintptr_t)fresh, 8);
	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	memset(a->buf, 1, 8);
	EXPECT_WRITE(MU_REASON_NONE, mr->rkey, (uintptr_t)fresh, 8);
	EXPECT_TRUE(all_equal(fresh, 8, 1) && all_equal(fresh + 4096, 8, 0));

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b->buf + 5, 8, 0));
	EXPECT_WRITE(MU_REASON_RKEY_BOUNDS, mr->rkey, (uintptr_t)fresh, 8);

	/* A re-registration that fails leaves the MR as it was. */
	munmap(fresh, 8192);
	EXPECT_NE(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD, pd,
				  fresh, 8, 0));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_WRITE(MU_REASON_NONE, mr->rkey, (uintptr_t)b->buf + 5, 8);
	EXPECT_TRUE(all_equal(b->buf + 5, 8, 1));

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0, 0));
	EXPECT_WRITE(MU_REASON_RKEY_PD, mr->rkey, (uintptr_t)b->buf + 5, 8);
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(pd));
	EXPECT_EQ(0, ibv_dereg_mr(mr) || ibv_dealloc_pd(pd));
	EXPECT_EQ(pinned, read_number("/proc/self/status", "VmPin:"));
}

TEST_HARNESS_MAIN
