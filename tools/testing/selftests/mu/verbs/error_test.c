// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A bad request gets the status that hardware gives, a reason, a counter and a tracepoint. */
#include <kselftest_harness.h>

#include "ends.h"

#define TRACING "/sys/kernel/tracing"

enum spoil {
	SPOIL_KEY,
	SPOIL_STALE_KEY,
	SPOIL_PD,
	SPOIL_RIGHTS,
	SPOIL_END,
	SPOIL_START,
	SPOIL_WRAP,
};

/* Each group of key reasons is in this order. */
static const char *const key_errors[] = { "unknown", "pd", "rights", "bounds" };

ENDS_FIXTURE(rc)

FIXTURE(key) { struct end a, b; };
FIXTURE_VARIANT(key) { enum spoil spoil; int error; };
FIXTURE_VARIANT_ADD(key, unknown) { SPOIL_KEY, 0 };
FIXTURE_VARIANT_ADD(key, deregistered) { SPOIL_STALE_KEY, 0 };
FIXTURE_VARIANT_ADD(key, other_pd) { SPOIL_PD, 1 };
FIXTURE_VARIANT_ADD(key, no_right) { SPOIL_RIGHTS, 2 };
FIXTURE_VARIANT_ADD(key, past_the_end) { SPOIL_END, 3 };
FIXTURE_VARIANT_ADD(key, before_the_start) { SPOIL_START, 3 };
FIXTURE_VARIANT_ADD(key, wrapping) { SPOIL_WRAP, 3 };

FIXTURE_SETUP(key)
{
	ends_open(&self->a, &self->b, (struct end_options){});
	memset(self->a.buf, 0xaa, self->a.size);
	memset(self->b.buf, 0xbb, self->b.size);
}

FIXTURE_TEARDOWN(key)
{
	EXPECT_TRUE(all_equal(self->a.buf, self->a.size, 0xaa));
	EXPECT_TRUE(all_equal(self->b.buf, self->b.size, 0xbb));
}

/* Returns an SGE for 200 bytes of @end's buffer, which an access of @length cannot use. */
static struct ibv_sge spoiled(struct end *end, enum spoil spoil, int needed, uint32_t length)
{
	/* An MR cannot allow remote writes without local writes. */
	int lacking = needed == IBV_ACCESS_LOCAL_WRITE ? ALL_ACCESS : needed;
	struct ibv_mr *mr = ibv_reg_mr(spoil == SPOIL_PD ? ibv_alloc_pd(end->context) : end->pd,
				       end->buf + 4096, 200,
				       spoil == SPOIL_RIGHTS ? ALL_ACCESS & ~lacking : ALL_ACCESS);
	struct ibv_sge sge;

	REQUIRE(mr);
	sge = (struct ibv_sge){ (uintptr_t)mr->addr, length, mr->lkey };
	if (spoil == SPOIL_KEY)
		sge.lkey ^= 1;
	if (spoil == SPOIL_STALE_KEY)
		REQUIRE(!ibv_dereg_mr(mr) && ibv_reg_mr(end->pd, end->buf + 4096, 200, ALL_ACCESS));
	/* An atomic has to stay aligned; anything else is off by one byte. */
	if (spoil == SPOIL_END)
		sge.addr += 200 - length + (length == 8 ? 8 : 1);
	if (spoil == SPOIL_START)
		sge.addr -= length == 8 ? 8 : 1;
	if (spoil == SPOIL_WRAP)
		sge.addr = -8;
	return sge;
}

static uint64_t key_counter(struct end *end, const char *group, int error)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_%s", group, key_errors[error]);
	return counter(end->context, name);
}

static const struct {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	int remote_access;
} operations[] = {
	{ IBV_WR_RDMA_WRITE, 100, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_READ, 100, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_ACCESS_REMOTE_ATOMIC },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, 8, IBV_ACCESS_REMOTE_ATOMIC },
};

TEST_F(key, local)
{
	struct end *a = &self->a, *b = &self->b;

	/* A QP may read any MR of its own PD. */
	for (size_t i = variant->spoil == SPOIL_RIGHTS; i < ARRAY_SIZE(operations); i++) {
		uint64_t before = key_counter(a, "lkey", variant->error);
		struct request request;

		ends_reconnect(a, b);
		request_init(&request, a, b, operations[i].opcode, 0);
		request.sge[0] = spoiled(a, variant->spoil, IBV_ACCESS_LOCAL_WRITE,
					 operations[i].length);
		post(a, &request);
		EXPECT_WC(a->send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNKNOWN + variant->error);
		EXPECT_EQ(before + 1, key_counter(a, "lkey", variant->error));
		EXPECT_EQ(IBV_QPS_ERR, end_state(a));
		EXPECT_EQ(IBV_QPS_RTS, end_state(b));
	}
}

TEST_F(key, remote)
{
	struct end *a = &self->a, *b = &self->b;

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		uint64_t before = key_counter(b, "rkey", variant->error);
		struct ibv_sge sge = spoiled(b, variant->spoil, operations[i].remote_access,
					     operations[i].length);
		struct request request;

		ends_reconnect(a, b);
		request_init(&request, a, b, operations[i].opcode, sge.length);
		if (sge.length == 8) {
			request.wr.wr.atomic.remote_addr = sge.addr;
			request.wr.wr.atomic.rkey = sge.lkey;
			request.wr.wr.atomic.compare_add = 0xbbbbbbbbbbbbbbbb;
		} else {
			request.wr.wr.rdma.remote_addr = sge.addr;
			request.wr.wr.rdma.rkey = sge.lkey;
		}
		post_recv(b, 0, 0, 8);
		post(a, &request);

		EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR,
			  MU_REASON_RKEY_UNKNOWN + variant->error);
		EXPECT_EQ(before + 1, key_counter(b, "rkey", variant->error));
		EXPECT_EVENT(b, IBV_EVENT_QP_ACCESS_ERR);
		EXPECT_WC(b->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		EXPECT_TRUE(end_state(a) == IBV_QPS_ERR && end_state(b) == IBV_QPS_ERR);
	}
}

TEST_F(key, receive)
{
	struct ibv_sge sge = spoiled(&self->b, variant->spoil, IBV_ACCESS_LOCAL_WRITE, 100);
	uint64_t before = key_counter(&self->b, "recv_lkey", variant->error);
	int reason = MU_REASON_RECV_LKEY_UNKNOWN + variant->error;

	ends_connect(&self->a, &self->b);
	post_recv_list(&self->b, 0, &sge, 1);
	post_simple(&self->a, &self->b, IBV_WR_SEND, 100);
	EXPECT_WC(self->b.recv_cq, IBV_WC_LOC_PROT_ERR, reason);
	EXPECT_WC(self->a.send_cq, IBV_WC_REM_OP_ERR, reason);
	EXPECT_EQ(before + 1, key_counter(&self->b, "recv_lkey", variant->error));
}

TEST_F(rc, long_request_fails_before_a_byte_moves)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	memset(a->buf, 1, a->size);
	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, a->size);
	request.wr.wr.rdma.remote_addr++;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_BOUNDS);

	ends_reconnect(a, b);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, a->size - 8);
	request.sge[1] = (struct ibv_sge){ (uintptr_t)a->buf, 8, 0 };
	request.wr.num_sge = 2;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNKNOWN);
	EXPECT_TRUE(all_equal(b->buf, b->size, 0));
}

/* An adapter checks the lkey of a READ or an atomic only when the response comes. */
TEST_F(rc, read_or_atomic_with_a_bad_lkey_reaches_its_target)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	for (size_t i = 1; i < ARRAY_SIZE(operations); i++) {
		ends_reconnect(a, b);
		request_init(&request, a, b, operations[i].opcode, operations[i].length);
		request.sge->lkey ^= 1;
		request.wr.wr.rdma.remote_addr += b->size;
		post(a, &request);
		EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_BOUNDS);
	}

	ends_reconnect(a, b);
	request_init(&request, a, b, IBV_WR_ATOMIC_CMP_AND_SWP, 8);
	request.sge->lkey ^= 1;
	request.wr.wr.atomic.swap = 7;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_UNKNOWN);
	EXPECT_EQ(7, *(uint64_t *)b->buf);
}

TEST_F(rc, read_between_unlike_mtus_has_one_status)
{
	struct end *a = &self->a, *b = &self->b;

	for (int larger = 0; larger < 2; larger++) {
		a->attr.path_mtu = larger ? IBV_MTU_4096 : IBV_MTU_1024;
		b->attr.path_mtu = larger ? IBV_MTU_1024 : IBV_MTU_4096;
		ends_reconnect(a, b);
		post_simple(a, b, IBV_WR_RDMA_READ, 1024);
		next_success(a->send_cq);
		post_simple(a, b, IBV_WR_RDMA_READ, 8192);
		EXPECT_WC(a->send_cq, IBV_WC_BAD_RESP_ERR, MU_REASON_BAD_RESPONSE);
	}
}

TEST_F(rc, write_with_immediate_and_a_bad_key)
{
	struct request request;

	ends_connect(&self->a, &self->b);
	post_recv(&self->b, 0, 0, 0);
	request_init(&request, &self->a, &self->b, IBV_WR_RDMA_WRITE_WITH_IMM, 8);
	request.wr.wr.rdma.rkey = 0;
	post(&self->a, &request);
	EXPECT_WC(self->a.send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_UNKNOWN);
	EXPECT_WC(self->b.recv_cq, IBV_WC_LOC_ACCESS_ERR, MU_REASON_RKEY_UNKNOWN);
}

TEST_F(rc, receive_too_short)
{
	static const uint32_t lengths[] = { 1, 101, 200000 };

	memset(self->a.buf, 1, self->a.size);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		ends_reconnect(&self->a, &self->b);
		post_recv(&self->b, 0, 0, lengths[i] - 1);
		post_recv(&self->b, 0, 0, lengths[i]);
		post_simple(&self->a, &self->b, IBV_WR_SEND, lengths[i]);
		EXPECT_WC(self->a.send_cq, IBV_WC_REM_INV_REQ_ERR, MU_REASON_RECV_TOO_SHORT);
		EXPECT_WC(self->b.recv_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_RECV_TOO_SHORT);
		EXPECT_WC(self->b.recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		EXPECT_EQ(0, self->b.buf[lengths[i] - 1]);
	}
}

static void expect_invalid(struct __test_metadata *_metadata, struct end *a, struct end *b,
			   struct request *request, enum mu_reason reason)
{
	ends_reconnect(a, b);
	post(a, request);
	EXPECT_WC(a->send_cq, IBV_WC_REM_INV_REQ_ERR, reason);
	EXPECT_EVENT(b, IBV_EVENT_QP_REQ_ERR);
	EXPECT_EQ(IBV_QPS_ERR, end_state(b));
}

TEST_F(rc, invalid_requests)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		b->attr.qp_access_flags = ALL_ACCESS & ~operations[i].remote_access;
		request_init(&request, a, b, operations[i].opcode, operations[i].length);
		expect_invalid(_metadata, a, b, &request, MU_REASON_QP_RIGHTS);
	}
	b->attr.qp_access_flags = ALL_ACCESS;

	request_init(&request, a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	request.wr.wr.atomic.remote_addr += 4;
	expect_invalid(_metadata, a, b, &request, MU_REASON_ATOMIC_ALIGNMENT);

	b->attr.max_dest_rd_atomic = 0;
	request_init(&request, a, b, IBV_WR_RDMA_READ, 8);
	expect_invalid(_metadata, a, b, &request, MU_REASON_NO_RESPONDER_DEPTH);

	b->attr.path_mtu = IBV_MTU_512;
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 513);
	expect_invalid(_metadata, a, b, &request, MU_REASON_PATH_MTU);
}

TEST_F(rc, local_errors)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	post_simple(a, b, IBV_WR_ATOMIC_CMP_AND_SWP, 4);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_ATOMIC_LENGTH);

	/* In 32-bit arithmetic, the two SGEs would add up to 8 bytes. */
	ends_reconnect(a, b);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, UINT32_MAX);
	request.sge[1] = sge_of(a, 0, 9);
	request.wr.num_sge = 2;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_LEN_ERR, MU_REASON_TOO_LONG);

	a->attr.max_rd_atomic = 0;
	ends_reconnect(a, b);
	post_simple(a, b, IBV_WR_RDMA_READ, 8);
	EXPECT_WC(a->send_cq, IBV_WC_LOC_QP_OP_ERR, MU_REASON_NO_READ_DEPTH);
}

/* Timers are checked from below only: a slow machine may be late, never early. */
TEST_F(rc, rnr_retries_run_out)
{
	/* On the wire a late RNR NAK draws a probe. That is refused too, but spends no retry. */
	const char *refusals = on_the_wire() ? "rnr_naks" : "no_receive";
	uint64_t before = counter(self->b.context, "no_receive");
	uint64_t refused = counter(self->a.context, refusals);
	double start;

	self->a.attr.rnr_retry = 3;
	self->b.attr.min_rnr_timer = 23;	/* 30.72 ms */
	ends_connect(&self->a, &self->b);
	start = seconds();
	post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
	EXPECT_WC(self->a.send_cq, IBV_WC_RNR_RETRY_EXC_ERR, MU_REASON_NO_RECEIVE);
	EXPECT_TRUE(seconds() - start >= 3 * 0.03072);
	EXPECT_EQ(refused + 4, counter(self->a.context, refusals));
	EXPECT_GE(counter(self->b.context, "no_receive"), before + 4);
	EXPECT_EQ(IBV_QPS_RTS, end_state(&self->b));
}

TEST_F(rc, rnr_retry_of_seven_waits_for_ever)
{
	uint64_t before = counter(self->b.context, "no_receive");
	double start = seconds();

	self->b.attr.min_rnr_timer = 1;
	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE_WITH_IMM, 8);
	/* A local sender sleeps until the receive is posted. On the wire the sender backs off. */
	while (counter(self->b.context, "no_receive") < before + (on_the_wire() ? 15 : 1))
		ASSERT_TRUE(seconds() - start < TIMEOUT_S);
	EXPECT_TRUE(!on_the_wire() || seconds() - start >= 0.1);
	EXPECT_TRUE(stays_empty(self->a.send_cq));

	post_recv(&self->b, 0, 0, 0);
	next_success(self->a.send_cq);
	next_success(self->b.recv_cq);
}

static void expect_timeout(struct __test_metadata *_metadata, struct end *a, struct end *b,
			    enum mu_reason reason)
{
	double start;

	a->attr.timeout = 12;		/* 16.8 ms */
	a->attr.retry_cnt = 2;
	memset(a->buf, 1, 8);
	end_connect(a);
	start = seconds();
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_WC(a->send_cq, IBV_WC_RETRY_EXC_ERR, reason);
	EXPECT_TRUE(seconds() - start >= 3 * 0.0167);
	EXPECT_EQ(IBV_QPS_ERR, end_state(a));
	EXPECT_TRUE(all_equal(b->buf, 8, 0));
}

TEST_F(rc, peer_not_ready)
{
	uint64_t before = counter(self->b.context, "peer_state");

	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_INIT));
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_PEER_STATE);
	/* The wire also sends tail-loss probes between the timeouts. */
	EXPECT_GE(counter(self->b.context, "peer_state"), before + 3);
	if (!on_the_wire())
		EXPECT_EQ(before + 3, counter(self->b.context, "peer_state"));
}

TEST_F(rc, peer_in_error)
{
	end_connect(&self->b);
	ASSERT_EQ(0, end_step(&self->b, IBV_QPS_ERR));
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_PEER_STATE);
}

TEST_F(rc, peer_destroyed)
{
	ASSERT_EQ(0, ibv_destroy_qp(self->b.qp));
	self->b.qp = NULL;
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_NO_QP);
}

TEST_F(rc, peer_connected_to_another)
{
	/* Standard packets name their QP only on a host that has had a second user. */
	if (!fork()) {
		REQUIRE(!setuid(65534));
		end_open(&self->a, test_device(), (struct end_options){});
		_exit(0);
	}
	ASSERT_LT(0, wait(NULL));

	self->b.attr.dest_qp_num ^= 0x100;
	end_connect(&self->b);
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_WRONG_PEER);
}

TEST_F(rc, peer_expects_another_address)
{
	self->b.attr.ah_attr.grh.sgid_index = 0;
	ASSERT_EQ(0, ibv_query_gid(self->a.context, 1, 0, &self->b.attr.ah_attr.grh.dgid));
	end_connect(&self->b);
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_WRONG_PEER);
}

TEST_F(rc, wrong_starting_psn)
{
	self->b.attr.rq_psn -= 5;
	end_connect(&self->b);
	expect_timeout(_metadata, &self->a, &self->b, MU_REASON_PSN);
}

TEST(packets_must_fit_the_link_between_two_devices)
{
	struct end a, b;

	ASSERT_EQ(0, shell("ip link add narrow up mtu 1500 type dummy &&"
			   "ip address add 198.51.100.1/24 dev narrow &&"
			   "rdma link add mu_narrow type mu netdev narrow"));
	end_open(&a, test_device(), (struct end_options){});
	end_open(&b, "mu_narrow", (struct end_options){});
	a.attr.path_mtu = b.attr.path_mtu = IBV_MTU_2048;
	a.attr.timeout = 10;
	ends_reconnect(&a, &b);
	post_simple(&a, &b, IBV_WR_RDMA_WRITE, 1024);
	post_simple(&a, &b, IBV_WR_RDMA_WRITE, 1025);
	EXPECT_WC(a.send_cq, IBV_WC_SUCCESS, MU_REASON_NONE);
	EXPECT_WC(a.send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_PORT_MTU);
	EXPECT_EQ(0, shell("rdma link del mu_narrow && ip link del narrow"));
}

/* The request reaches a peer that is still in RESET, which drops it. */
static void write_too_early(struct end *a, struct end *b)
{
	uint64_t before = counter(b->context, "peer_state");

	end_connect(a);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	AWAIT(counter(b->context, "peer_state") != before);
}

TEST_F(rc, retry_reaches_a_late_peer)
{
	self->a.attr.timeout = 16;
	write_too_early(&self->a, &self->b);
	EXPECT_TRUE(is_empty(self->a.send_cq));
	end_connect(&self->b);
	next_success(self->a.send_cq);
}

TEST_F(rc, timeout_of_zero_waits_until_flushed)
{
	self->a.attr.timeout = 0;
	self->a.attr.retry_cnt = 0;
	write_too_early(&self->a, &self->b);
	EXPECT_TRUE(stays_empty(self->a.send_cq));
	ASSERT_EQ(0, end_step(&self->a, IBV_QPS_ERR));
	EXPECT_WC(self->a.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST_F(rc, refusing_target_flushes_its_own_sends)
{
	struct request request;

	ends_connect(&self->a, &self->b);
	post_simple(&self->b, &self->a, IBV_WR_SEND, 8);
	request_init(&request, &self->a, &self->b, IBV_WR_RDMA_WRITE, 8);
	request.wr.wr.rdma.rkey = 0;
	post(&self->a, &request);
	EXPECT_WC(self->b.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
}

TEST_F(rc, failure_is_traced_and_counted)
{
	uint64_t before = counter(self->a.context, "send_errors");
	uint32_t qpn = self->a.qp->qp_num;

	ends_connect(&self->a, &self->b);
	ASSERT_EQ(0, shell("cd " TRACING "; echo >trace; echo 1 >events/rdma_mu/enable"));
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, self->a.size + 1);
	EXPECT_WC(self->a.send_cq, IBV_WC_LOC_PROT_ERR, MU_REASON_LKEY_BOUNDS);
	ASSERT_EQ(0, shell("echo 0 >" TRACING "/events/rdma_mu/enable"));

	EXPECT_EQ(0, shell("grep -q 'mu_fault: .* qpn=%u reason=lkey_bounds' " TRACING "/trace",
			   qpn));
	EXPECT_EQ(0, shell("grep -q 'qpn=%u send=0 status=4 reason=lkey_bounds' " TRACING "/trace",
			   qpn));
	EXPECT_EQ(before + 1, counter(self->a.context, "send_errors"));
}

TEST_HARNESS_MAIN
