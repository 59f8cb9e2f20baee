// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibv_wr_*(), ibv_cq_ex, and thread and parent domains. */
#include <kselftest_harness.h>

#include "ends.h"

#define DEPTH	16
#if MU_RDMA_CORE >= 44
#define RC_OPS	((IBV_QP_EX_WITH_TSO - 1) | IBV_QP_EX_WITH_ATOMIC_WRITE)
#else
#define RC_OPS	(IBV_QP_EX_WITH_TSO - 1)
#endif

/* Both ends have one extended CQ and an extended QP, made in a parent domain. */
struct extended {
	struct end end;
	struct ibv_td *td;
	struct ibv_pd *parent;
	struct ibv_cq_ex *cq;
	struct ibv_qp_ex *qp;
	int blocks;	/* blocks that the allocator has given out */
};

static void *allocate(struct ibv_pd *pd __attribute__((unused)), void *context, size_t size,
		      size_t alignment, uint64_t type __attribute__((unused)))
{
	++*(int *)context;
	return memset(aligned_alloc(alignment, size + -size % alignment), 0xff, size);
}

static void release(struct ibv_pd *pd __attribute__((unused)), void *context, void *memory,
		    uint64_t type __attribute__((unused)))
{
	--*(int *)context;
	free(memory);
}

static void extended_open(struct extended *x, enum ibv_qp_type type, bool one_thread)
{
	struct ibv_parent_domain_init_attr parent = {
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = allocate,
		.free = release,
		.pd_context = &x->blocks,
	};
	struct ibv_cq_init_attr_ex cq = {
		.cqe = 4 * DEPTH,
		.wc_flags = IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = one_thread ? IBV_CREATE_CQ_ATTR_SINGLE_THREADED : 0,
	};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = type,
		.cap = { DEPTH, DEPTH, 4, 4, 64 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = type == IBV_QPT_RC ? RC_OPS : IBV_QP_EX_WITH_SEND,
	};
	struct end *end = &x->end;

	*x = (struct extended){};
	end_open(end, test_device(), (struct end_options){ .one_cq = true });
	REQUIRE(!ibv_destroy_qp(end->qp) && !ibv_destroy_cq(end->send_cq));

	if (one_thread)
		x->td = ibv_alloc_td(end->context, &(struct ibv_td_init_attr){});
	parent.td = x->td;
	parent.pd = end->pd;
	x->parent = qp.pd = ibv_alloc_parent_domain(end->context, &parent);
	x->cq = ibv_create_cq_ex(end->context, &cq);
	REQUIRE(x->parent && x->cq && one_thread == !!x->td);

	end->send_cq = end->recv_cq = qp.send_cq = qp.recv_cq = ibv_cq_ex_to_cq(x->cq);
	end->qp = ibv_create_qp_ex(end->context, &qp);
	REQUIRE(end->qp && x->blocks);
	end->cap = qp.cap;
	x->qp = ibv_qp_to_qp_ex(end->qp);
	x->qp->wr_flags = IBV_SEND_SIGNALED;
}

static void extended_connect(struct extended *a, struct extended *b, enum ibv_qp_type type,
			     bool one_thread)
{
	extended_open(a, type, one_thread);
	extended_open(b, type, one_thread);
	end_aim(&a->end, &b->end);
	end_aim(&b->end, &a->end);
	ends_connect(&a->end, &b->end);
}

static void extended_close(struct extended *x)
{
	REQUIRE(ibv_dealloc_pd(x->parent) == EBUSY && (!x->td || ibv_dealloc_td(x->td) == EBUSY));
	REQUIRE(!ibv_destroy_qp(x->end.qp) && !x->blocks);
	REQUIRE(!ibv_dealloc_pd(x->parent) && (!x->td || !ibv_dealloc_td(x->td)));
	x->end.qp = NULL;
	end_close(&x->end);
}

static void start_poll(struct ibv_cq_ex *cq)
{
	double deadline = seconds() + TIMEOUT_S;
	int err;

	while ((err = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})) == ENOENT)
		REQUIRE(seconds() < deadline);
	REQUIRE(!err && cq->status == IBV_WC_SUCCESS);
}

FIXTURE(ex) { struct extended a, b; };
FIXTURE_VARIANT(ex) { bool one_thread; };
FIXTURE_VARIANT_ADD(ex, locked) { false };
FIXTURE_VARIANT_ADD(ex, one_thread) { true };

FIXTURE_SETUP(ex)
{
	extended_connect(&self->a, &self->b, IBV_QPT_RC, variant->one_thread);
}

FIXTURE_TEARDOWN(ex)
{
	extended_close(&self->a);
	extended_close(&self->b);
}

TEST_F(ex, one_poll_gives_each_entry_once_with_its_length)
{
	struct end *a = &self->a.end, *b = &self->b.end;
	struct ibv_qp_ex *qp = self->a.qp;
	struct ibv_cq_ex *cq = self->b.cq;

	for (uint32_t round = 0; round < 30; round++) {
		uint32_t count = 1 + round % 7;

		fill_random(a->buf, 4096);
		ibv_wr_start(qp);
		for (uint32_t i = 0; i < count; i++) {
			struct ibv_sge parts[] = { sge_of(a, 0, 1 + i), sge_of(a, 1 + i, 0),
						   sge_of(a, 1 + i, 2000 + round) };

			post_recv(b, i, 4096UL * i, 4096);
			qp->wr_flags = i + 1 == count ? IBV_SEND_SIGNALED : 0;
			ibv_wr_send_imm(qp, round);
			ibv_wr_set_sge_list(qp, 3, parts);
		}
		ASSERT_EQ(0, ibv_wr_complete(qp));
		next_success(a->send_cq);

		start_poll(cq);
		for (uint32_t i = 0; i < count; i++) {
			ASSERT_EQ(i, cq->wr_id);
			ASSERT_EQ(IBV_WC_RECV, ibv_wc_read_opcode(cq));
			ASSERT_EQ(2001 + i + round, ibv_wc_read_byte_len(cq));
			ASSERT_EQ(IBV_WC_WITH_IMM, ibv_wc_read_wc_flags(cq));
			ASSERT_EQ(round, ibv_wc_read_imm_data(cq));
			ASSERT_EQ(b->qp->qp_num, ibv_wc_read_qp_num(cq));
			ASSERT_EQ(0, memcmp(a->buf, b->buf + 4096UL * i, 2001 + i + round));
			/* Some polls stop at their last entry, and some look past it. */
			if (i + 1 < count || round % 2)
				ASSERT_EQ(i + 1 < count ? 0 : ENOENT, ibv_next_poll(cq));
		}
		ibv_end_poll(cq);
		ASSERT_EQ(ENOENT, ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	}
}

TEST_F(ex, rdma_and_atomics_in_one_batch)
{
	struct end *a = &self->a.end, *b = &self->b.end;
	uint64_t *own = (uint64_t *)a->buf, remote = (uintptr_t)b->buf, word = 40;
	struct ibv_data_buf halves[] = { { &word, 3 }, { (char *)&word + 3, 5 } };
	struct ibv_qp_ex *qp = self->a.qp;

	post_recv(b, 0, 0, 0);
	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, b->mr->rkey, remote);
	ibv_wr_set_inline_data_list(qp, 2, halves);
	ibv_wr_atomic_fetch_add(qp, b->mr->rkey, remote, 2);
	ibv_wr_set_sge(qp, a->mr->lkey, (uintptr_t)&own[0], 8);
	ibv_wr_atomic_cmp_swp(qp, b->mr->rkey, remote, 42, 77);
	ibv_wr_set_sge(qp, a->mr->lkey, (uintptr_t)&own[1], 8);
	ibv_wr_rdma_read(qp, b->mr->rkey, remote);
	ibv_wr_set_sge(qp, a->mr->lkey, (uintptr_t)&own[2], 8);
	ibv_wr_rdma_write_imm(qp, b->mr->rkey, remote + 8, 5);
	ibv_wr_set_inline_data(qp, &word, 8);
	ASSERT_EQ(0, ibv_wr_complete(qp));

	for (int i = 0; i < 5; i++)
		next_success(a->send_cq);
	EXPECT_EQ(5, next_success(b->recv_cq).imm_data);
	EXPECT_TRUE(own[0] == 40 && own[1] == 42 && own[2] == 77);
	EXPECT_EQ(40, ((uint64_t *)b->buf)[1]);
}

#if MU_RDMA_CORE >= 44
TEST_F(ex, atomic_write_needs_write_access_and_an_aligned_word)
{
	struct end *a = &self->a.end, *b = &self->b.end;
	struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf, 16,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	static const int offsets[] = { 8, 4, 16 };
	struct ibv_qp_ex *qp = self->a.qp;

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		ends_reconnect(a, b);
		ibv_wr_start(qp);
		ibv_wr_atomic_write(qp, mr->rkey, (uintptr_t)b->buf + offsets[i], "1234567");
		ASSERT_EQ(0, ibv_wr_complete(qp));
		if (i == 0)
			EXPECT_EQ(IBV_WC_ATOMIC_WRITE, next_success(a->send_cq).opcode);
		if (i == 1)
			EXPECT_WC(a->send_cq, IBV_WC_REM_INV_REQ_ERR, MU_REASON_ATOMIC_ALIGNMENT);
		if (i == 2)
			EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_BOUNDS);
	}
	EXPECT_STREQ("1234567", (char *)b->buf + 8);
	EXPECT_TRUE(all_equal(b->buf, 8, 0) && all_equal(b->buf + 16, 8, 0));
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}
#endif

#if MU_RDMA_CORE >= 45
ENDS_FIXTURE(flush)

static int post_flush(struct end *from, const struct ibv_mr *mr, size_t length, uint8_t type,
		      uint8_t level)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(from->qp);

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_flush(qp, mr->rkey, (uintptr_t)mr->addr, length, type, level);
	return ibv_wr_complete(qp);
}

TEST_F(flush, follows_the_writes_and_needs_its_right)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_device_attr_ex device;
	struct request request;

	ASSERT_EQ(0, ibv_query_device_ex(a->context, NULL, &device));
	if (!(device.device_cap_flags_ex >> 38 & 1))
		SKIP(return, "FLUSH needs Linux 6.2");
	end_allow_flush(a);
	end_allow_flush(b);
	ends_reconnect(a, b);

	fill_random(a->buf, a->size);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, a->size);
	request.wr.send_flags = 0;
	post(a, &request);
	ASSERT_EQ(0, post_flush(a, b->mr, b->size, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE));
	EXPECT_EQ(IBV_WC_FLUSH, next_success(a->send_cq).opcode);
	EXPECT_EQ(0, memcmp(a->buf, b->buf, a->size));
	ASSERT_EQ(0, post_flush(a, b->mr, 0, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR));
	next_success(a->send_cq);
	EXPECT_EQ(EINVAL, post_flush(a, b->mr, 8, 0, IBV_FLUSH_RANGE));

	ASSERT_EQ(0, post_flush(a, b->mr, b->size + 1, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE));
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_BOUNDS);
	ends_reconnect(a, b);
	/* No memory here is persistent, so no MR has that right. */
	EXPECT_EQ(NULL, ibv_reg_mr(b->pd, b->buf, 8, ALL_ACCESS | IBV_ACCESS_FLUSH_PERSISTENT));
	ASSERT_EQ(0, post_flush(a, b->mr, 8, IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE));
	EXPECT_NE(IBV_WC_SUCCESS, next_wc(a->send_cq).status);

	ends_reconnect(a, b);
	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	ASSERT_EQ(0, post_flush(a, b->mr, 8, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE));
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_RIGHTS);
}
#endif

TEST_F(ex, batch_that_fails_or_is_aborted_posts_nothing)
{
	struct end *a = &self->a.end, *b = &self->b.end;
	struct ibv_qp_ex *qp = self->a.qp;
	struct ibv_sge list[MAX_SGE] = {};

	memset(a->buf, 1, 512);
	for (int flaw = 0; flaw < 6; flaw++) {
		ibv_wr_start(qp);
		ibv_wr_rdma_write(qp, b->mr->rkey, (uintptr_t)b->buf);
		ibv_wr_set_sge(qp, a->mr->lkey, (uintptr_t)a->buf, 8);
		ibv_wr_send(qp);
		if (flaw == 0) {
			ibv_wr_abort(qp);
			continue;
		}

		if (flaw == 1)
			ibv_wr_set_inline_data(qp, a->buf, a->cap.max_inline_data + 1);
		if (flaw == 2)
			ibv_wr_set_sge_list(qp, a->cap.max_send_sge + 1, list);
		if (flaw == 3)
			ibv_wr_set_ud_addr(qp, NULL, 0, 0);
		if (flaw == 4) {
			ibv_wr_rdma_read(qp, 0, 0);
			ibv_wr_set_inline_data(qp, a->buf, 1);
		}
		for (int i = 0; flaw == 5 && i < DEPTH - 1; i++)
			ibv_wr_send(qp);
		EXPECT_EQ(flaw == 5 ? ENOMEM : EINVAL, ibv_wr_complete(qp));
	}

	post_simple(a, b, IBV_WR_RDMA_WRITE, 0);
	next_success(a->send_cq);
	EXPECT_TRUE(stays_empty(a->send_cq) && all_equal(b->buf, 8, 0));
}

TEST_F(ex, polled_entry_makes_room_in_a_full_cq_at_once)
{
	struct end *a = &self->a.end, *b = &self->b.end;

	ASSERT_EQ(0, ibv_resize_cq(a->send_cq, DEPTH));
	for (int i = 0; i < DEPTH; i++)
		post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	for (int i = 0; i < 3 * DEPTH; i++) {
		start_poll(self->a.cq);
		post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
		ibv_end_poll(self->a.cq);
	}
}

static void read_clocks(struct ibv_context *context, uint64_t ns[2])
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct timespec wall;

	REQUIRE(!ibv_query_rt_values_ex(context, &values) && !clock_gettime(CLOCK_REALTIME, &wall));
	ns[0] = values.raw_clock.tv_nsec;
	ns[1] = wall.tv_sec * 1000000000ULL + wall.tv_nsec;
}

TEST_F(ex, timestamps_tell_when_it_completed_not_when_it_was_polled)
{
	struct end *a = &self->a.end, *b = &self->b.end;
	struct ibv_cq_ex *cq = self->b.cq;
	struct ibv_device_attr_ex device;
	uint64_t before[2], after[2];

	ASSERT_EQ(0, ibv_query_device_ex(b->context, NULL, &device));
	EXPECT_EQ(1000000, device.hca_core_clock);
	post_recv(b, 0, 0, 8);
	read_clocks(b->context, before);
	post_simple(a, b, IBV_WR_SEND, 8);
	next_success(a->send_cq);
	read_clocks(b->context, after);

	/* A resize moves the timestamps with their CQE. */
	ASSERT_EQ(0, ibv_resize_cq(b->recv_cq, 1000));
	start_poll(cq);
	EXPECT_LE(before[0], ibv_wc_read_completion_ts(cq));
	EXPECT_GE(after[0], ibv_wc_read_completion_ts(cq));
	EXPECT_LE(before[1], ibv_wc_read_completion_wallclock_ns(cq));
	EXPECT_GE(after[1], ibv_wc_read_completion_wallclock_ns(cq));
	ibv_end_poll(cq);
}

TEST(datagram_needs_its_address)
{
	struct extended a, b;

	extended_connect(&a, &b, IBV_QPT_UD, false);
	post_recv(&b.end, 0, 0, 100);
	for (int addressed = 0; addressed < 2; addressed++) {
		ibv_wr_start(a.qp);
		ibv_wr_send(a.qp);
		if (addressed)
			ibv_wr_set_ud_addr(a.qp, a.end.ah, b.end.qp->qp_num, QKEY);
		ibv_wr_set_inline_data(a.qp, "hello", 6);
		EXPECT_EQ(addressed ? 0 : EINVAL, ibv_wr_complete(a.qp));
	}

	start_poll(b.cq);
	EXPECT_EQ(a.end.qp->qp_num, ibv_wc_read_src_qp(b.cq));
	EXPECT_EQ(2, ibv_wc_read_sl(b.cq));
	ibv_end_poll(b.cq);
	EXPECT_STREQ("hello", (char *)b.end.buf + GRH_SIZE);
}

TEST(single_threaded_domain_chooses_other_entry_points)
{
	struct extended locked, unlocked;

	extended_open(&locked, IBV_QPT_RC, false);
	extended_open(&unlocked, IBV_QPT_RC, true);
	EXPECT_TRUE(locked.qp->wr_start != unlocked.qp->wr_start);
	EXPECT_TRUE(locked.cq->start_poll != unlocked.cq->start_poll);
}

TEST(what_is_not_there_is_refused)
{
	struct ibv_cq_init_attr_ex cq = { .cqe = 1, .wc_flags = IBV_WC_EX_WITH_FLOW_TAG };
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct end end;

	end_open(&end, test_device(), (struct end_options){});
	qp.pd = end.pd;
	qp.send_cq = qp.recv_cq = end.send_cq;
	EXPECT_REFUSED(EOPNOTSUPP, ibv_create_qp_ex(end.context, &qp));
	EXPECT_REFUSED(EOPNOTSUPP, ibv_create_cq_ex(end.context, &cq));
	EXPECT_REFUSED(EINVAL, ibv_alloc_parent_domain(end.context,
						       &(struct ibv_parent_domain_init_attr){}));
	EXPECT_EQ(NULL, ibv_qp_to_qp_ex(end.qp));
}

TEST_HARNESS_MAIN
