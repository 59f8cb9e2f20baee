// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* With MU_DEBUG=1, each refused call and each long wait gets a sentence that has the cure. */
#include <kselftest_harness.h>

#include "ends.h"
#include "said.h"

FIXTURE(debug) { struct end a, b; };

FIXTURE_SETUP(debug)
{
	REQUIRE(!setenv("MU_DEBUG", "1", 1));
	ends_open(&self->a, &self->b, (struct end_options){ .depth = 4 });
}

FIXTURE_TEARDOWN(debug)
{
	end_close(&self->a);
	end_close(&self->b);
}

/* @call is true if it is refused. */
#define EXPECT_SENTENCE(call, ...) do {		\
		bool refused_;			\
						\
		capture_stderr("1");		\
		refused_ = (call);		\
		end_capture();			\
		EXPECT_TRUE(refused_);		\
		EXPECT_SAID(__VA_ARGS__);	\
	} while (0)

TEST_F(debug, posts)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_recv_wr *bad, recv = { .wr_id = 7 };
	struct request request;

	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 1000);
	request.wr.wr_id = 0x55;
	EXPECT_SENTENCE(try_post(a, &request) == EINVAL,
			"QP %u: wr_id 0x55 is refused: the QP is in RESET; take it", a->qp->qp_num);
	EXPECT_SENTENCE(ibv_post_recv(a->qp, &recv, &bad) == EINVAL, "wr_id 0x7 is refused: the QP is in RESET");
	ends_connect(a, b);

	request.wr.send_flags = IBV_SEND_INLINE;
	EXPECT_SENTENCE(try_post(a, &request) == EINVAL, "1000 bytes inline, and the QP takes 512");
	request.wr.send_flags = 0;
	request.wr.num_sge = 33;
	EXPECT_SENTENCE(try_post(a, &request) == EINVAL, "33 SGEs, and the QP takes 32; raise");
	request.wr.num_sge = 1;
	for (int i = 0; i < 4; i++) {
		post(a, &request);
		post_recv(a, i, 0, 1);
	}
	EXPECT_SENTENCE(try_post(a, &request) == ENOMEM, "none is signalled, so it will never drain");
	EXPECT_SENTENCE(ibv_post_recv(a->qp, &recv, &bad) == ENOMEM, "all 4 receives are posted");
}

TEST_F(debug, a_call_in_a_loop_is_explained_a_few_times)
{
	struct request request;
	int lines = 0;

	request_init(&request, &self->a, &self->b, IBV_WR_SEND, 1);
	capture_stderr("1");
	for (int i = 0; i < 1000; i++)
		try_post(&self->a, &request);
	end_capture();
	for (const char *c = said; *c; c++)
		lines += *c == '\n';
	EXPECT_EQ(5, lines);
}

TEST_F(debug, memory)
{
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_pd *pd = self->a.pd;

	EXPECT_SENTENCE(!ibv_reg_mr(pd, self->a.buf, 64, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL,
			"needs IBV_ACCESS_LOCAL_WRITE too");
	EXPECT_SENTENCE(!ibv_reg_mr(pd, page, 64, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT,
			"are read-only");
	EXPECT_SENTENCE(!ibv_reg_mr(pd, NULL, 64, 0) && errno == EFAULT, "are not all mapped");
	EXPECT_SENTENCE(ibv_dealloc_pd(pd) == EBUSY, "ibv_dealloc_pd() fails: it is in use");
}

TEST_F(debug, other_memory)
{
	struct ibv_alloc_dm_attr huge = { .length = 1UL << 40 };
	struct end *a = &self->a;
	struct ibv_sge sge = sge_of(a, 0, 8);

	sge.lkey++;
	EXPECT_SENTENCE(!ibv_reg_mr(a->pd, (void *)-(2 * MIB), MIB, IBV_ACCESS_ON_DEMAND),
			"pass the end of the address space");
	EXPECT_SENTENCE(ibv_advise_mr(a->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &sge, 1),
			"MRs that have IBV_ACCESS_ON_DEMAND");
	EXPECT_SENTENCE(!ibv_reg_dmabuf_mr(a->pd, 0, 8, 0, 0, 0), "dmabuf on");
	EXPECT_SENTENCE(!ibv_alloc_dm(a->context, &huge), "ibv_alloc_dm() fails");
	EXPECT_SENTENCE(!ibv_create_qp_ex(a->context, &(struct ibv_qp_init_attr_ex){
				.qp_type = IBV_QPT_XRC_RECV }), "IBV_QP_INIT_ATTR_XRCD");
}

TEST_F(debug, queues)
{
	struct end *a = &self->a;
	struct ibv_qp_init_attr init = { .send_cq = a->send_cq, .recv_cq = a->recv_cq };
	struct ibv_srq_init_attr shared = { .attr = { 1, 100, 0 } };

	EXPECT_SENTENCE(!ibv_create_qp(a->pd, &init), "qp_type is 0; set it to IBV_QPT_RC");
	init.qp_type = IBV_QPT_RC;
	init.cap.max_send_wr = 1000000;
	EXPECT_SENTENCE(!ibv_create_qp(a->pd, &init) && errno == EINVAL,
			"max_send_wr is 1000000; ask for at most 16384");
	init.cap = (struct ibv_qp_cap){ .max_inline_data = 1000 };
	EXPECT_SENTENCE(!ibv_create_qp(a->pd, &init), "max_inline_data is 1000; ask for at most 512");
	EXPECT_SENTENCE(!ibv_create_srq(a->pd, &shared), "max_sge is 100; ask for at most 32");
	EXPECT_SENTENCE(!ibv_create_cq(a->context, 0, NULL, NULL, 0), "cqe is 0; ask for 1 to");
	EXPECT_SENTENCE(ibv_destroy_cq(a->send_cq) == EBUSY, "the QPs that complete to it");
	EXPECT_SENTENCE(ibv_attach_mcast(a->qp, &a->gid, 0), "a UD QP and a multicast GID");
}

TEST_F(debug, an_address_with_no_gid)
{
	struct ibv_ah_attr attr = { .dlid = 1, .port_num = 1 };

	EXPECT_SENTENCE(!ibv_create_ah(self->a.pd, &attr) && errno == EINVAL, "MU_LINK=infiniband");
}

TEST_F(debug, a_send_that_waits_for_a_receive)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.wr.wr_id = 0x66;
	capture_stderr("1");
	post(a, &request);
	AWAIT(lseek(STDERR_FILENO, 0, SEEK_END) > 0);
	end_capture();
	EXPECT_SAID("wr_id 0x66 has waited for over a second: SEND of 8 bytes");
	EXPECT_SAID("Have the peer post a receive");
	EXPECT_EQ(0, shell("muctl errors --json %s | grep -q '\"wr_id\": *\"0x66\"'", test_device()));
	post_recv(b, 1, 0, 8);
	next_success(a->send_cq);
}

TEST_F(debug, an_overrun)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc[4];

	ASSERT_EQ(0, ibv_resize_cq(a->send_cq, 2));
	ends_connect(a, b);
	for (int i = 0; i < 3; i++)
		post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	AWAIT(end_state(a) == IBV_QPS_ERR);
	EXPECT_EQ(2, ibv_poll_cq(a->send_cq, 4, wc));
	EXPECT_SENTENCE(ibv_poll_cq(a->send_cq, 4, wc) == -EOVERFLOW, "a CQ of 2 entries has overrun");
}

TEST_HARNESS_MAIN
