// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD: what arrives, what is dropped in silence, and what fails a QP. */
#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include <kselftest_harness.h>

#include "ends.h"

FIXTURE(ud) { struct end a, b; };
FIXTURE_VARIANT(ud) { bool gid0; };
FIXTURE_VARIANT_ADD(ud, address) { false };
FIXTURE_VARIANT_ADD(ud, gid0) { true };

FIXTURE_SETUP(ud)
{
	if (variant->gid0)
		setenv("MU_TEST_GID", "0", 1);
	ends_open(&self->a, &self->b, (struct end_options){ .type = IBV_QPT_UD });
	ends_connect(&self->a, &self->b);
}

FIXTURE_TEARDOWN(ud)
{
	end_close(&self->a);
	end_close(&self->b);
}

static uint32_t port_mtu(struct end *end)
{
	struct ibv_port_attr port;

	REQUIRE(!ibv_query_port(end->context, 1, &port));
	return 128U << port.active_mtu;
}

TEST_F(ud, payload_and_sender)
{
	struct end *a = &self->a, *b = &self->b;
	uint32_t sizes[] = { 0, 1, 255, 512, port_mtu(a) };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_sge recv[] = { sge_of(b, 0, GRH_SIZE), sge_of(b, 100, sizes[i]) };
		struct request request;
		struct ibv_wc wc;

		fill_random(a->buf, sizes[i]);
		request_init(&request, a, b, i % 2 ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, sizes[i]);
		request.wr.imm_data = 0x01020304;
		if (sizes[i] == 512)
			request.wr.send_flags |= IBV_SEND_INLINE;
		post_recv_list(b, i, recv, 2);
		post(a, &request);

		next_success(a->send_cq);
		wc = next_success(b->recv_cq);
		EXPECT_EQ(GRH_SIZE + sizes[i], wc.byte_len);
		EXPECT_EQ(a->qp->qp_num, wc.src_qp);
		EXPECT_EQ(IBV_WC_GRH | (i % 2 ? IBV_WC_WITH_IMM : 0), wc.wc_flags);
		if (i % 2)
			EXPECT_EQ(0x01020304, wc.imm_data);
		EXPECT_EQ(0, memcmp(b->buf + 100, a->buf, sizes[i]));
	}
}

TEST_F(ud, header_is_the_wires)
{
	struct end *a = &self->a, *b = &self->b;
	/* UDP, BTH, DETH, the padded payload, ICRC. */
	int udp_length = 8 + 12 + 8 + 104 + 4;
	struct ibv_wc wc;

	/* The traffic class asks for ECT(0), which UD must not set, because it obeys no CNP. */
	a->attr.ah_attr.grh.traffic_class = 0x6a;
	ASSERT_EQ(0, ibv_destroy_ah(a->ah));
	a->ah = ibv_create_ah(a->pd, &a->attr.ah_attr);
	post_recv(b, 0, 0, 200);
	post_simple(a, b, IBV_WR_SEND, 101);
	wc = next_success(b->recv_cq);

	if (IN6_IS_ADDR_V4MAPPED((struct in6_addr *)&a->gid)) {
		struct iphdr *ip = (struct iphdr *)(b->buf + 20);
		uint32_t sum = 0;

		for (int i = 0; i < 10; i++)
			sum += ((uint16_t *)ip)[i];
		EXPECT_EQ(0, sum % 0xffff);
		EXPECT_EQ(0x45, b->buf[20]);
		EXPECT_EQ(0x68, ip->tos);
		EXPECT_EQ(20 + udp_length, ntohs(ip->tot_len));
		EXPECT_EQ(0, memcmp(&ip->saddr, a->gid.raw + 12, 4));
		EXPECT_EQ(0, memcmp(&ip->daddr, b->gid.raw + 12, 4));
		/* UCX reads the GRH's IP version from the SL. */
		EXPECT_EQ(2, wc.sl);
	} else {
		struct ip6_hdr *ip = (struct ip6_hdr *)b->buf;

		EXPECT_EQ(0x668, ntohl(ip->ip6_flow) >> 20);
		EXPECT_EQ(udp_length, ntohs(ip->ip6_plen));
		EXPECT_EQ(0, memcmp(&ip->ip6_src, &a->gid, 16));
		EXPECT_EQ(0, memcmp(&ip->ip6_dst, &b->gid, 16));
		EXPECT_NE(2, wc.sl);
	}
}

TEST_F(ud, reply_by_the_completion)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;

	post_recv(a, 0, 0, 100);
	post_recv(b, 0, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 8);
	wc = next_success(b->recv_cq);

	ASSERT_EQ(0, ibv_destroy_ah(b->ah));
	b->ah = ibv_create_ah_from_wc(b->pd, &wc, (struct ibv_grh *)b->buf, 1);
	ASSERT_NE(NULL, b->ah);
	post_simple(b, a, IBV_WR_SEND, 8);
	EXPECT_EQ(b->qp->qp_num, next_success(a->recv_cq).src_qp);
}

/* The sender succeeds, nothing arrives, and the target's counter says why. */
static void expect_drop(struct __test_metadata *_metadata, struct end *a, struct end *b,
			struct request *request, const char *why)
{
	uint64_t before = counter(b->context, why);

	post(a, request);
	next_success(a->send_cq);
	AWAIT(counter(b->context, why) != before);
	EXPECT_TRUE(is_empty(b->recv_cq));
	EXPECT_EQ(before + 1, counter(b->context, why)) TH_LOG("%s", why);
}

TEST_F(ud, drops)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_port_attr port;
	struct request request;

	request_init(&request, a, b, IBV_WR_SEND, 8);
	expect_drop(_metadata, a, b, &request, "no_receive");

	post_recv(b, 0, 0, 100);
	request.wr.wr.ud.remote_qkey++;
	expect_drop(_metadata, a, b, &request, "qkey");
	ASSERT_EQ(0, ibv_query_port(b->context, 1, &port));
	EXPECT_GT(port.qkey_viol_cntr, 0);

	/* QP 1's Q_Key is a controlled one: a request that asks for it gets the sender's own. */
	request.wr.wr.ud.remote_qpn = 1;
	request.wr.wr.ud.remote_qkey = 0x80010000;
	expect_drop(_metadata, a, b, &request, "qkey");

	request.wr.wr.ud.remote_qpn = 0xfffffe;
	expect_drop(_metadata, a, b, &request, "no_qp");

	request.wr.wr.ud.remote_qpn = b->qp->qp_num;
	post(a, &request);
	next_success(a->send_cq);
	next_success(b->recv_cq);

	ASSERT_EQ(0, end_step(b, IBV_QPS_RESET));
	ASSERT_EQ(0, end_step(b, IBV_QPS_INIT));
	post_recv(b, 0, 0, 100);
	expect_drop(_metadata, a, b, &request, "peer_state");
}

TEST_F(ud, send_error_stops_only_the_send_queue)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	post_recv(a, 0, 0, 100);
	post_recv(b, 0, 0, 100);
	post_simple(a, b, IBV_WR_SEND, port_mtu(a) + 1);
	post_simple(a, b, IBV_WR_SEND, 8);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_TOO_LONG);
	EXPECT_WC(a->send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
	EXPECT_EQ(IBV_QPS_SQE, end_state(a));

	post_simple(b, a, IBV_WR_SEND, 8);
	next_success(a->recv_cq);

	ASSERT_EQ(0, ibv_modify_qp(a->qp, &attr, IBV_QP_STATE));
	post_simple(a, b, IBV_WR_SEND, 8);
	next_success(a->send_cq);
	next_success(b->recv_cq);
}

/* The receives have room for 100 bytes behind the header. */
static void expect_only_the_second(struct __test_metadata *_metadata, struct end *a, struct end *b)
{
	uint64_t before = counter(b->context, "recv_too_short");
	struct ibv_wc wc;

	memset(a->buf, 1, 200);
	post_recv(b, 1, 0, GRH_SIZE + 100);
	post_recv(b, 2, 4096, GRH_SIZE + 100);
	post_simple(a, b, IBV_WR_SEND, 200);
	post_simple(a, b, IBV_WR_SEND, 101);
	post_simple(a, b, IBV_WR_SEND, 10);

	wc = next_success(b->recv_cq);
	EXPECT_EQ(1, wc.wr_id);
	EXPECT_EQ(GRH_SIZE + 10, wc.byte_len);
	EXPECT_TRUE(all_equal(b->buf + GRH_SIZE + 10, 200, 0));
	EXPECT_EQ(IBV_QPS_RTS, end_state(b));
	EXPECT_EQ(before + 2, counter(b->context, "recv_too_short"));
}

TEST_F(ud, one_that_is_too_long_is_dropped_and_takes_no_receive)
{
	struct end a, b;

	expect_only_the_second(_metadata, &self->a, &self->b);
	ends_open(&a, &b, (struct end_options){ .type = IBV_QPT_UD, .srq = true });
	ends_connect(&a, &b);
	expect_only_the_second(_metadata, &a, &b);
}

TEST_F(ud, bad_posts)
{
	struct request request;

	request_init(&request, &self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_EQ(EINVAL, try_post(&self->a, &request));
	request.wr.opcode = IBV_WR_SEND;
	request.wr.wr.ud.ah = NULL;
	EXPECT_EQ(EINVAL, try_post(&self->a, &request));
	request.wr.wr.ud.ah = self->b.ah;
	EXPECT_EQ(EINVAL, try_post(&self->a, &request));
}

TEST_HARNESS_MAIN
