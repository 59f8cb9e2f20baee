// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control path: a bad argument gets an errno, and leaves nothing behind. */
#include <arpa/inet.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "ends.h"

ENDS_FIXTURE(verbs, .depth = 8)

static struct ibv_device_attr limits(struct end *end)
{
	struct ibv_device_attr attr;

	REQUIRE(!ibv_query_device(end->context, &attr));
	return attr;
}

static struct ibv_qp_init_attr qp_init(struct end *end, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr){
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = type,
	};
}

TEST_F(verbs, inline_sizes_are_granted_up_to_the_limit)
{
	static const uint32_t sizes[] = { 0, 64, 72, 236, 256, 512 };
	struct ibv_qp_init_attr init;

	ASSERT_EQ(0, shell("dmesg >/tmp/log_before"));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct ibv_qp *qp;

		init = qp_init(&self->a, i % 2 ? IBV_QPT_UD : IBV_QPT_RC);
		init.cap = (struct ibv_qp_cap){ 384, 384, 4, 4, sizes[i / 2] };
		qp = ibv_create_qp(self->a.pd, &init);
		ASSERT_NE(NULL, qp);
		EXPECT_GE(init.cap.max_inline_data, sizes[i / 2]);
		EXPECT_GE(init.cap.max_send_wr, 384);
		EXPECT_EQ(0, ibv_destroy_qp(qp));
	}
	init.cap.max_inline_data = 513;
	EXPECT_REFUSED(EINVAL, ibv_create_qp(self->a.pd, &init));
	EXPECT_EQ(0, shell("dmesg | cmp -s - /tmp/log_before"));
}

TEST_F(verbs, qp_limits_hold_both_ways)
{
	struct ibv_device_attr max = limits(&self->a);
	struct ibv_qp_cap most = { max.max_qp_wr, max.max_qp_wr, max.max_sge, max.max_sge, 512 };
	struct ibv_qp_init_attr init = qp_init(&self->a, IBV_QPT_RC);
	uint32_t *fields[] = { &init.cap.max_send_wr, &init.cap.max_recv_wr,
			       &init.cap.max_send_sge, &init.cap.max_recv_sge };
	struct ibv_qp *qp;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(fields); i++) {
		init.cap = most;
		*fields[i / 2] = i % 2 ? UINT32_MAX : *fields[i / 2] + 1;
		EXPECT_REFUSED(EINVAL, ibv_create_qp(self->a.pd, &init));
	}
	init.cap = most;
	qp = ibv_create_qp(self->a.pd, &init);
	ASSERT_NE(NULL, qp);
	EXPECT_EQ(0, memcmp(&most, &init.cap, sizeof(most)));
	EXPECT_EQ(0, ibv_destroy_qp(qp));

	init = qp_init(&self->a, IBV_QPT_RC);
	init.recv_cq = NULL;
	EXPECT_REFUSED(EINVAL, ibv_create_qp(self->a.pd, &init));
	init.recv_cq = self->b.recv_cq;
	EXPECT_REFUSED(EINVAL, ibv_create_qp(self->a.pd, &init));
	init = qp_init(&self->a, IBV_QPT_RAW_PACKET);
	EXPECT_REFUSED(EOPNOTSUPP, ibv_create_qp(self->a.pd, &init));
}

TEST_F(verbs, cq_limits_hold_both_ways)
{
	struct ibv_context *context = self->a.context;
	int most = limits(&self->a).max_cqe;
	struct ibv_cq *cq;

	EXPECT_REFUSED(EINVAL, ibv_create_cq(context, 0, NULL, NULL, 0));
	EXPECT_REFUSED(EINVAL, ibv_create_cq(context, -1, NULL, NULL, 0));
	EXPECT_REFUSED(EINVAL, ibv_create_cq(context, most + 1, NULL, NULL, 0));
	EXPECT_REFUSED(EINVAL, ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors));

	cq = ibv_create_cq(context, most, NULL, NULL, context->num_comp_vectors - 1);
	ASSERT_NE(NULL, cq);
	EXPECT_EQ(most, cq->cqe);
	EXPECT_EQ(0, ibv_destroy_cq(cq));
}

TEST_F(verbs, the_gid_table_is_reported_as_far_as_it_is_used)
{
	static struct ibv_gid_entry table[1024];
	ssize_t count = ibv_query_gid_table(self->a.context, table, ARRAY_SIZE(table), 0);
	struct ibv_port_attr port;

	ASSERT_LT(0, count);
	ASSERT_EQ(0, ibv_query_port(self->a.context, 1, &port));
	EXPECT_LT((int)table[count - 1].gid_index, port.gid_tbl_len);
	EXPECT_GT((int)table[count - 1].gid_index + 64, port.gid_tbl_len);
}

#if MU_RDMA_CORE >= 62
TEST_F(verbs, port_speed)
{
	uint64_t speed;

	ASSERT_EQ(0, ibv_query_port_speed(self->a.context, 1, &speed));
	EXPECT_EQ(1000, speed);
	EXPECT_EQ(EINVAL, ibv_query_port_speed(self->a.context, 2, &speed));
	EXPECT_EQ(EINVAL, ibv_query_port_speed(self->a.context, 257, &speed));
}
#endif

TEST_F(verbs, bad_mrs)
{
	size_t page = getpagesize();
	uint8_t *pages = mmap(NULL, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long long pinned = read_number("/proc/self/status", "VmPin:");
	struct end *a = &self->a;

	ASSERT_EQ(0, munmap(pages + page, page));
	EXPECT_REFUSED(EFAULT, ibv_reg_mr(a->pd, pages, 3 * page, 0));
	EXPECT_REFUSED(EFAULT, ibv_reg_mr(a->pd, pages, page, IBV_ACCESS_LOCAL_WRITE));
	EXPECT_REFUSED(EINVAL, ibv_reg_mr(a->pd, a->buf, 0, 0));
	EXPECT_REFUSED(EINVAL, ibv_reg_mr(a->pd, a->buf, limits(a).max_mr_size + 1, 0));
	EXPECT_REFUSED(EINVAL, ibv_reg_mr(a->pd, a->buf, 8, IBV_ACCESS_REMOTE_WRITE));
	EXPECT_REFUSED(EINVAL, ibv_reg_mr_iova(a->pd, a->buf, 8, 1, 0));
	EXPECT_REFUSED(EINVAL, ibv_reg_mr_iova(a->pd, a->buf, 2 * page, -page, 0));
	EXPECT_EQ(pinned, read_number("/proc/self/status", "VmPin:"));
}

TEST_F(verbs, empty_mr)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf + 100, 0, ALL_ACCESS);
	struct request request;

	ASSERT_NE(NULL, mr);
	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 0);
	request.wr.wr.rdma.remote_addr = (uintptr_t)mr->addr;
	request.wr.wr.rdma.rkey = mr->rkey;
	post(a, &request);
	next_success(a->send_cq);

	request.sge->length = 1;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_BOUNDS);
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

TEST_F(verbs, objects_in_use_stay)
{
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(self->a.pd));
	EXPECT_EQ(EBUSY, ibv_destroy_cq(self->a.send_cq));
	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	next_success(self->a.send_cq);
}

/* With one attribute spoiled, the step fails and changes nothing. */
#define EXPECT_BAD_STEP(end, state, field, value, err) do {	\
		struct ibv_qp_attr good_ = (end)->attr;		\
								\
		(end)->attr.field = (value);			\
		EXPECT_EQ(err, end_step(end, state));		\
		EXPECT_EQ((state) - 1, end_state(end));		\
		(end)->attr = good_;				\
	} while (0)

TEST_F(verbs, bad_attributes)
{
	struct end *a = &self->a;

	EXPECT_EQ(EINVAL, end_step(a, IBV_QPS_RTS));
	EXPECT_BAD_STEP(a, IBV_QPS_INIT, port_num, 2, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_INIT, pkey_index, 1, EINVAL);
	ASSERT_EQ(0, end_step(a, IBV_QPS_INIT));

	a->attr.qp_state = IBV_QPS_RTR;
	EXPECT_EQ(EINVAL, ibv_modify_qp(a->qp, &a->attr, IBV_QP_STATE));
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, path_mtu, 0, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, dest_qp_num, 1 << 24, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, min_rnr_timer, 32, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, max_dest_rd_atomic, limits(a).max_qp_rd_atom + 1, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, ah_attr.is_global, 0, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, ah_attr.grh.sgid_index, 31, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, ah_attr.grh.sgid_index, 255, EINVAL);
	ASSERT_EQ(0, end_step(a, IBV_QPS_RTR));

	EXPECT_BAD_STEP(a, IBV_QPS_RTS, timeout, 32, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTS, retry_cnt, 8, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTS, rnr_retry, 8, EINVAL);
	EXPECT_BAD_STEP(a, IBV_QPS_RTS, max_rd_atomic, limits(a).max_qp_init_rd_atom + 1, EINVAL);
	ASSERT_EQ(0, end_step(a, IBV_QPS_RTS));

	end_connect(&self->b);
	post_simple(a, &self->b, IBV_WR_RDMA_READ, 8);
	next_success(a->send_cq);
}

TEST_F(verbs, bad_destinations)
{
	struct end *a = &self->a;
	struct ibv_ah_attr ah = a->attr.ah_attr;

	memset(&ah.grh.dgid, 0, sizeof(ah.grh.dgid));
	ah.grh.sgid_index = 0;
	EXPECT_REFUSED(EINVAL, ibv_create_ah(a->pd, &ah));

	/* A connected QP cannot have a multicast address as its destination. */
	ah = a->attr.ah_attr;
	ASSERT_EQ(1, inet_pton(AF_INET6, "::ffff:224.0.0.9", &ah.grh.dgid));
	ASSERT_EQ(0, end_step(a, IBV_QPS_INIT));
	EXPECT_BAD_STEP(a, IBV_QPS_RTR, ah_attr, ah, EINVAL);

	/* An IPv6 source cannot reach an IPv4 address. */
	ah = a->attr.ah_attr;
	ah.grh.sgid_index = 0;
	EXPECT_REFUSED(EINVAL, ibv_create_ah(a->pd, &ah));
}

TEST_F(verbs, query_gives_back_what_was_set)
{
	struct ibv_qp_attr attr, *set = &self->a.attr;
	struct ibv_qp_init_attr init;

	end_connect(&self->a);
	/* libfabric changes min_rnr_timer alone, with no IBV_QP_STATE. */
	set->min_rnr_timer = 5;
	ASSERT_EQ(0, ibv_modify_qp(self->a.qp, set, IBV_QP_MIN_RNR_TIMER));

	ASSERT_EQ(0, ibv_query_qp(self->a.qp, &attr, IBV_QP_AV | IBV_QP_CAP, &init));
	EXPECT_EQ(IBV_QPS_RTS, attr.qp_state);
	EXPECT_EQ(0, memcmp(&attr.ah_attr.grh.dgid, &self->b.gid, sizeof(self->b.gid)));
	EXPECT_EQ(0, memcmp(&init.cap, &self->a.cap, sizeof(init.cap)));
	EXPECT_EQ(set->ah_attr.grh.sgid_index, attr.ah_attr.grh.sgid_index);
	EXPECT_EQ(set->dest_qp_num, attr.dest_qp_num);
	EXPECT_EQ(set->qp_access_flags, attr.qp_access_flags);
	EXPECT_EQ(set->path_mtu, attr.path_mtu);
	EXPECT_EQ(set->timeout, attr.timeout);
	EXPECT_EQ(set->sq_psn, attr.sq_psn);
	EXPECT_EQ(5, attr.min_rnr_timer);
}

/* These return an errno, and leave in *@bad the index of the request that was refused. */
static int post_sends(struct end *a, struct end *b, int count, int *bad)
{
	static struct request list[16];
	struct ibv_send_wr *bad_wr = NULL;
	int err;

	for (int i = 0; i < count; i++) {
		request_init(&list[i], a, b, IBV_WR_RDMA_WRITE, 8);
		list[i].wr.wr_id = i;
		list[i].wr.next = i + 1 < count ? &list[i + 1].wr : NULL;
	}
	err = ibv_post_send(a->qp, &list[0].wr, &bad_wr);
	*bad = bad_wr ? (int)bad_wr->wr_id : -1;
	return err;
}

static int post_recvs(struct end *end, int count, int *bad)
{
	struct ibv_recv_wr list[16], *bad_wr = NULL;
	int err;

	for (int i = 0; i < count; i++)
		list[i] = (struct ibv_recv_wr){ .wr_id = i, .next = &list[i + 1] };
	list[count - 1].next = NULL;
	err = ibv_post_recv(end->qp, list, &bad_wr);
	*bad = bad_wr ? (int)bad_wr->wr_id : -1;
	return err;
}

TEST_F(verbs, post_in_every_state)
{
	static const struct { enum ibv_qp_state state; int send, recv; } steps[] = {
		{ IBV_QPS_RESET, EINVAL, EINVAL },
		{ IBV_QPS_INIT, EINVAL, 0 },
		{ IBV_QPS_RTR, EINVAL, 0 },
		{ IBV_QPS_RTS, 0, 0 },
		{ IBV_QPS_ERR, 0, 0 },
	};
	int bad;

	end_connect(&self->b);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		ASSERT_EQ(0, end_step(&self->a, steps[i].state));
		EXPECT_EQ(steps[i].send, post_sends(&self->a, &self->b, 2, &bad));
		EXPECT_EQ(steps[i].send ? 0 : -1, bad);
		EXPECT_EQ(steps[i].recv, post_recvs(&self->a, 2, &bad));
		EXPECT_EQ(steps[i].recv ? 0 : -1, bad);
		for (int n = 0; n < 2 && steps[i].state == IBV_QPS_RTS; n++)
			next_success(self->a.send_cq);
	}

	for (int i = 0; i < 2; i++)
		EXPECT_WC(self->a.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	for (int i = 0; i < 8; i++)
		EXPECT_WC(self->a.recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	EXPECT_TRUE(stays_empty(self->a.send_cq) && is_empty(self->a.recv_cq));
}

TEST_F(verbs, full_queues)
{
	struct end *a = &self->a, *b = &self->b;
	int bad;

	ends_connect(a, b);
	EXPECT_EQ(ENOMEM, post_recvs(a, 10, &bad));
	EXPECT_EQ((int)a->cap.max_recv_wr, bad);
	EXPECT_EQ(ENOMEM, post_sends(a, b, 10, &bad));
	EXPECT_EQ((int)a->cap.max_send_wr, bad);

	/* As on hardware, only polling frees a slot. */
	device_sync(test_device());
	EXPECT_EQ(ENOMEM, post_sends(a, b, 1, &bad));
	next_success(a->send_cq);
	EXPECT_EQ(ENOMEM, post_sends(a, b, 2, &bad));
	EXPECT_EQ(1, bad);

	/* A reset frees every slot, and leaves no completion. */
	ends_reconnect(a, b);
	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(a->recv_cq));
	EXPECT_EQ(0, post_recvs(a, 8, &bad));
	EXPECT_EQ(0, post_sends(a, b, 8, &bad));
	for (uint64_t i = 0; i < 8; i++)
		EXPECT_EQ(i, next_success(a->send_cq).wr_id);
}

TEST_F(verbs, list_stops_at_a_bad_request)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	for (int flaw = 0; flaw < 7; flaw++) {
		struct request good, bad;
		struct ibv_send_wr *refused;

		request_init(&good, a, b, IBV_WR_RDMA_WRITE, 8);
		request_init(&bad, a, b, flaw == 0 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			     flaw == 1 ? a->cap.max_inline_data + 1 : 8);
		good.wr.next = &bad.wr;
		if (flaw <= 1)
			bad.wr.send_flags |= IBV_SEND_INLINE;
		else if (flaw <= 3)
			bad.wr.num_sge = flaw == 2 ? -1 : (int)a->cap.max_send_sge + 1;
		else if (flaw <= 5)
			bad.wr.opcode = flaw == 4 ? IBV_WR_TSO : (enum ibv_wr_opcode)-1;
		else
			bad.wr.send_flags |= IBV_SEND_IP_CSUM;

		EXPECT_EQ(EINVAL, ibv_post_send(a->qp, &good.wr, &refused)) TH_LOG("%d", flaw);
		EXPECT_EQ(&bad.wr, refused);
		next_success(a->send_cq);
	}
	EXPECT_TRUE(stays_empty(a->send_cq));
}

TEST_HARNESS_MAIN
