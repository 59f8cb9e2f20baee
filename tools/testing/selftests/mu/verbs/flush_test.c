// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP in the error state flushes each of its requests once, in order. */
#include <kselftest_harness.h>

#include "ends.h"

/* Another QP's request causes the error, so this QP's worker does most of the flush. */
TEST(deep_queue_is_flushed_whole_after_a_bad_receive)
{
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .type = IBV_QPT_UD, .depth = 1024 });
	ends_connect(&a, &b);
	for (uint64_t i = 0; i < 1024; i++)
		post_recv(&b, i, b.size, 100);
	ASSERT_EQ(0, shell("cd /sys/kernel/tracing && : >trace && echo mu_request_failed >set_event"));
	post_simple(&a, &b, IBV_WR_SEND, 8);
	for (uint64_t i = 0; i < 1024; i++) {
		struct ibv_wc wc = next_wc(b.recv_cq);

		ASSERT_EQ(i, wc.wr_id);
		ASSERT_EQ(i ? IBV_WC_WR_FLUSH_ERR : IBV_WC_LOC_PROT_ERR, wc.status);
	}
	/* The trace may have no names, so each task is looked up by its number. */
	EXPECT_EQ(0, shell("cd /sys/kernel/tracing && echo >set_event && test $("
			   "sed -nE 's,.*-([0-9]+) +\\[.*reason=flushed.*,/proc/\\1/comm,p' trace |"
			   "xargs cat | grep -c ^kworker) -gt 700"));
}

TEST(deep_queues_are_flushed_whole_after_a_nak)
{
	struct request request;
	struct end a, b;

	ends_open(&a, &b, (struct end_options){ .depth = 1024 });
	ends_connect(&a, &b);
	for (uint64_t i = 0; i < 1024; i++)
		post_recv(&a, i, i, 1);
	request_init(&request, &a, &b, IBV_WR_RDMA_WRITE, 8);
	request.wr.wr.rdma.rkey++;
	request.wr.next = &request.wr;
	ASSERT_EQ(ENOMEM, try_post(&a, &request));
	for (uint64_t i = 0; i < 1024; i++) {
		struct ibv_wc wc = next_wc(a.send_cq);

		ASSERT_EQ(i ? IBV_WC_WR_FLUSH_ERR : IBV_WC_REM_ACCESS_ERR, wc.status);
		ASSERT_EQ(i, next_wc(a.recv_cq).wr_id);
	}
}

#define QPS		4
#define IN_FLIGHT	32

/* Storage drivers shut down like this: 128 requests on one CQ; to ERR, drain, destroy. */
TEST(shared_cq_is_drained_of_each_request_once)
{
	struct end a, b, from[QPS], to[QPS];
	int seen[QPS] = {}, flushed[QPS] = {};

	ends_open(&a, &b, (struct end_options){ .cq_depth = 4 * QPS * IN_FLIGHT });
	for (int q = 0; q < QPS; q++) {
		end_clone(&from[q], &a);
		end_clone(&to[q], &b);
		end_aim(&from[q], &to[q]);
		end_aim(&to[q], &from[q]);
		ends_connect(&from[q], &to[q]);
		/* The other SENDs wait for a receive. */
		for (int i = 0; i < 5 * q; i++)
			post_recv(&to[q], 0, 0, 100000);
	}

	for (int i = 0; i < QPS * IN_FLIGHT; i++) {
		struct request request;

		request_init(&request, &a, &b, IBV_WR_SEND, 100000);
		request.wr.wr_id = i;
		post(&from[i % QPS], &request);
	}
	for (int q = 0; q < QPS; q++)
		ASSERT_EQ(0, end_step(&from[q], IBV_QPS_ERR));

	for (int i = 0; i < QPS * IN_FLIGHT; i++) {
		struct ibv_wc wc = next_wc(a.send_cq);
		int q = (int)(wc.wr_id % QPS);

		ASSERT_EQ(from[q].qp->qp_num, wc.qp_num);
		ASSERT_EQ(seen[q]++, wc.wr_id / QPS);
		flushed[q] |= wc.status != IBV_WC_SUCCESS;
		ASSERT_EQ(flushed[q] ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS, wc.status);
	}

	for (int q = 0; q < QPS; q++) {
		EXPECT_TRUE(flushed[q]);
		post_simple(&from[q], &to[q], IBV_WR_SEND, 8);
		ASSERT_EQ(0, ibv_destroy_qp(from[q].qp) || ibv_destroy_qp(to[q].qp));
	}
	EXPECT_TRUE(stays_empty(a.send_cq) && is_empty(b.recv_cq));
}

TEST_HARNESS_MAIN
