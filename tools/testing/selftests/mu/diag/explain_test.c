// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The error messages of MU_DEBUG and "muctl errors", and who may read them. */
#include <arpa/inet.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <kselftest_harness.h>

#include "ends.h"
#include "provider.h"
#include "said.h"

#define NOBODY 65534

ENDS_FIXTURE(rc)
ENDS_FIXTURE(ud, .type = IBV_QPT_UD)

static void poll_failure(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	capture_stderr("1");
	wc = next_wc(cq);
	end_capture();
	REQUIRE(wc.status != IBV_WC_SUCCESS);
}

/* Leaves in @said the records that @user is shown and that have @word. Returns how many. */
static int list_errors(int user, const char *word)
{
	char command[256], line[512];
	size_t used = 0;
	int lines = 0;
	FILE *output;

	/* sed joins each record into one line. */
	snprintf(command, sizeof(command),
		 "exec bash -o pipefail -c \"setpriv --reuid %d muctl errors --all %s | sed -z 's/\\n  */ /g'\"",
		 user, test_device());
	output = popen(command, "r");
	REQUIRE(output);
	said[0] = 0;
	while (fgets(line, sizeof(line), output)) {
		if (!strstr(line, word))
			continue;
		used += snprintf(said + used, sizeof(said) - used, "%s", line);
		REQUIRE(used < sizeof(said));
		lines++;
	}
	REQUIRE(!pclose(output));
	return lines;
}

static void list_own_errors(void)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "[%d]", getpid());
	list_errors(0, pid);
}

/* On the wire, only the target's host knows what the request met there. */
static void poll_refusal(struct end *end)
{
	poll_failure(end->send_cq);
	if (!on_the_wire())
		return;
	REQUIRE(has(" to QP %u at ", end->attr.dest_qp_num));
	list_own_errors();
}

static void shorten_retries(struct end *end)
{
	end->attr.timeout = 10;
	end->attr.retry_cnt = 1;
	end->attr.rnr_retry = 2;
}

static struct ibv_mr *post_past_the_end(struct end *a, struct end *b, uint32_t length)
{
	struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf + 100, 200, ALL_ACCESS);
	struct request request;

	REQUIRE(mr);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, length);
	request.wr.wr.rdma.remote_addr = (uintptr_t)mr->addr;
	request.wr.wr.rdma.rkey = mr->rkey;
	post(a, &request);
	return mr;
}

TEST_F(rc, write_past_the_end)
{
	struct end *a = &self->a, *b = &self->b;
	char address[INET_ADDRSTRLEN];
	struct ibv_mr *mr;

	ends_connect(a, b);
	mr = post_past_the_end(a, b, 201);
	poll_failure(a->send_cq);
	EXPECT_SAID("%s: QP %u: wr_id 0x0: RDMA WRITE of 201 bytes at %p ", test_device(),
		    a->qp->qp_num, mr->addr);
	if (on_the_wire()) {
		EXPECT_SAID("with rkey %#x to QP %u at ", mr->rkey, b->qp->qp_num);
	} else {
		EXPECT_SAID("%p passes the end of rkey %#x (200 bytes) by 1. Check the rkey", mr->addr,
			    mr->rkey);
	}

	list_own_errors();
	EXPECT_SAID("explain_test");
	EXPECT_SAID("RDMA WRITE of 201 bytes at %p from QP %u at %s passes the end of rkey %#x "
		    "(200 bytes) by 1", mr->addr, a->qp->qp_num,
		    inet_ntop(AF_INET, &a->gid.raw[12], address, sizeof(address)), mr->rkey);
	ibv_dereg_mr(mr);
}

TEST_F(rc, only_a_cause_is_printed_and_only_if_asked)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr;

	ends_connect(a, b);
	mr = post_past_the_end(a, b, 201);
	post_simple(a, b, IBV_WR_SEND, 1);
	capture_stderr("0");
	next_wc(a->send_cq);
	end_capture();
	EXPECT_STREQ("", said);
	poll_failure(a->send_cq);
	EXPECT_STREQ("", said);
	ibv_dereg_mr(mr);
}

TEST_F(rc, remote_keys)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mr *mr = ibv_reg_mr(b->pd, b->buf + 4096, 200, IBV_ACCESS_REMOTE_READ);
	const struct {
		enum ibv_wr_opcode opcode;
		int offset;
		uint32_t flip;
		const char *before, *after;
	} cases[] = {
		{ IBV_WR_RDMA_READ, -3, 0, "starts before", " (200 bytes) by 3" },
		{ IBV_WR_RDMA_READ, 205, 0, "starts past the end of", " (200 bytes) by 5" },
		{ IBV_WR_RDMA_READ, 0, 1, "has", ", which no MR has" },
		{ IBV_WR_RDMA_WRITE, 0, 0, "needs IBV_ACCESS_REMOTE_WRITE, which", " lacks" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct request request;

		ends_reconnect(a, b);
		request_init(&request, a, b, cases[i].opcode, 8);
		request.wr.wr.rdma.remote_addr = (uintptr_t)mr->addr + cases[i].offset;
		request.wr.wr.rdma.rkey = mr->rkey ^ cases[i].flip;
		post(a, &request);
		poll_refusal(a);
		EXPECT_SAID(" %s rkey %#x%s", cases[i].before, request.wr.wr.rdma.rkey,
			    cases[i].after);
	}
	ibv_dereg_mr(mr);
}

TEST_F(rc, bad_sge_is_named)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_sge sges[] = { sge_of(b, 0, 4), sge_of(b, 8, 4) };
	struct request request;

	ends_connect(a, b);
	request_init(&request, a, b, IBV_WR_SEND, 10);
	request.sge[request.wr.num_sge++] = sge_of(a, a->size - 5, 12);
	post(a, &request);
	poll_failure(a->send_cq);
	EXPECT_SAID("SEND of 22 bytes: its SGE 1 of 12 bytes at %p passes the end of lkey %#x "
		    "(%zu bytes) by 7", a->buf + a->size - 5, a->mr->lkey, a->size);

	ends_reconnect(a, b);
	sges[1].lkey ^= 1;
	post_recv_list(b, 0, sges, 2);
	post_simple(a, b, IBV_WR_SEND, 8);
	poll_failure(b->recv_cq);
	EXPECT_SAID("the receive's SGE 1 of 4 bytes at %p has lkey %#x, which no MR has",
		    b->buf + 8, sges[1].lkey);
}

TEST_F(rc, receive_too_short)
{
	struct end *a = &self->a, *b = &self->b;

	ends_connect(a, b);
	post_recv(b, 0, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 101);
	poll_failure(b->recv_cq);
	EXPECT_SAID("QP %u: wr_id 0x0: SEND of 101 bytes from QP %u at ", b->qp->qp_num, a->qp->qp_num);
	EXPECT_SAID("does not fit the receive of QP %u (100 bytes)", b->qp->qp_num);
}

ENDS_FIXTURE(xrc, .type = IBV_QPT_XRC_SEND, .on_demand = true)

TEST_F(xrc, unmapped_memory_and_unknown_srqs)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	ASSERT_EQ(0, mprotect(b->buf, b->size, PROT_READ));
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	poll_refusal(a);
	EXPECT_SAID("met on-demand memory that is unmapped, protected");

	ends_reconnect(a, b);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.wr.qp_type.xrc.remote_srqn = 12345;
	post(a, &request);
	poll_refusal(a);
	EXPECT_SAID("for SRQ 12345");
}

TEST_F(rc, mw_past_its_mr)
{
	struct end *a = &self->a;
	struct ibv_mr *mr = ibv_reg_mr(a->pd, a->buf, 200, ALL_ACCESS | IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = ibv_alloc_mw(a->pd, IBV_MW_TYPE_2);
	struct request request;

	ends_connect(a, &self->b);
	request_init(&request, a, &self->b, IBV_WR_BIND_MW, 0);
	request.wr.bind_mw.mw = mw;
	request.wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
	request.wr.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ mr, (uintptr_t)a->buf, 204, IBV_ACCESS_REMOTE_READ };
	post(a, &request);
	poll_failure(a->send_cq);
	EXPECT_SAID("BIND MW for key %#x of 204 bytes at %p passes the end of lkey %#x "
		    "(200 bytes) by 4", request.wr.bind_mw.rkey, a->buf, mr->lkey);
	ibv_dealloc_mw(mw);
	ibv_dereg_mr(mr);
}

TEST_F(rc, target_forbids_it)
{
	self->b.attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	ends_connect(&self->a, &self->b);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_READ, 8);
	poll_refusal(&self->a);
	EXPECT_SAID("needs IBV_ACCESS_REMOTE_READ in the qp_access_flags of QP %u, now 0x2",
		    self->b.qp->qp_num);
}

TEST_F(rc, receiver_not_ready)
{
	struct end *a = &self->a, *b = &self->b;

	shorten_retries(a);
	a->attr.timeout = 18;
	ends_connect(a, b);
	post_simple(a, b, IBV_WR_SEND, 1);
	poll_failure(a->send_cq);
	EXPECT_SAID("SEND of 1 byte ");
	EXPECT_SAID("; rnr_retry is 2");

	/* Each end has one record, however many tries there were. */
	list_own_errors();
	EXPECT_SAID("found no receive posted to QP %u", b->qp->qp_num);
	EXPECT_EQ(0, shell("muctl --json errors %s | tr -d ' \\n' | tr '}' '\\n' | "
			   "grep '\"qp\":%u,' | grep -q '\"times\":3,'", test_device(),
			   a->qp->qp_num));
}

TEST_F(rc, wrong_psn)
{
	struct end *a = &self->a, *b = &self->b;
	double deadline = seconds() + TIMEOUT_S;

	shorten_retries(a);
	a->attr.sq_psn = 1005;
	b->attr.rq_psn = 1000;
	ends_connect(a, b);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	poll_failure(a->send_cq);
	EXPECT_SAID("; retry_cnt is 1, and the timeout 4194 us");

	/*
	 * The extended wire takes the packet for an out-of-order one, and first waits for the
	 * gap.
	 */
	while (on_the_wire() && !strstr(said, "expects") && seconds() < deadline)
		list_own_errors();
	EXPECT_SAID("has PSN 1005, but QP %u expects 1000", b->qp->qp_num);
}

TEST_F(rc, peer_in_the_wrong_state)
{
	struct end *a = &self->a, *b = &self->b;

	shorten_retries(a);
	end_connect(a);
	ASSERT_EQ(0, end_step(b, IBV_QPS_INIT));
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	poll_refusal(a);
	EXPECT_SAID("found QP %u in INIT", b->qp->qp_num);

	/* The target cannot tell that the packet's source address is its peer's. */
	list_own_errors();
	EXPECT_SAID("RDMA WRITE of 8 bytes from ");
}

TEST_F(rc, peer_connected_to_another_address)
{
	struct end *a = &self->a, *b = &self->b;
	char address[INET6_ADDRSTRLEN];

	shorten_retries(a);
	b->attr.ah_attr.grh.sgid_index = 0;
	ASSERT_EQ(0, ibv_query_gid(b->context, 1, 0, &b->attr.ah_attr.grh.dgid));
	ends_connect(a, b);
	post_simple(a, b, IBV_WR_SEND, 8);
	poll_refusal(a);
	inet_ntop(AF_INET6, &b->attr.ah_attr.grh.dgid, address, sizeof(address));
	EXPECT_SAID("found QP %u at %s connected ", b->qp->qp_num, address);
	EXPECT_SAID("to QP %u at %s", a->qp->qp_num, address);
}

TEST_F(ud, dropped_datagrams_are_listed)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	post_recv(b, 0, 0, GRH_SIZE + 8);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.wr.wr.ud.remote_qkey = 0x77;
	post(a, &request);
	request.wr.wr.ud.remote_qpn = 0xabcdef;
	post(a, &request);
	post_simple(a, b, IBV_WR_SEND, 8);
	next_success(b->recv_cq);

	list_errors(0, "");
	EXPECT_SAID("lacks the Q_Key of QP %u, %#x\n", b->qp->qp_num, QKEY);
	EXPECT_SAID("to QP %u ", 0xabcdef);
}

static void refuse(struct end *end, struct ibv_qp_attr attr, int mask)
{
	int err;

	capture_stderr("1");
	err = ibv_modify_qp(end->qp, &attr, mask);
	end_capture();
	REQUIRE(err);
}

#define EXPECT_BLAMED(field, value, ...) do {		\
		struct ibv_qp_attr attr_ = a->attr;	\
							\
		attr_.field = value;			\
		refuse(a, attr_, mask);			\
		EXPECT_SAID(__VA_ARGS__);		\
	} while (0)

TEST_F(rc, refused_modify_names_the_attribute)
{
	int mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	struct end *a = &self->a;
	uint64_t before = counter(a->context, "modify_refused");

	EXPECT_BLAMED(qp_state, IBV_QPS_RTR, "the QP is in RESET and must go to INIT first");
	refuse(a, (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS }, IBV_QP_STATE);
	EXPECT_SAID("modify_qp from RESET to RTS is not a step");
	ASSERT_EQ(0, end_step(a, IBV_QPS_INIT));
	a->attr.qp_state = IBV_QPS_RTR;

	refuse(a, a->attr, mask ^ (IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER | IBV_QP_SQ_PSN));
	EXPECT_SAID("modify_qp from INIT to RTR on RC lacks IBV_QP_RQ_PSN, IBV_QP_MIN_RNR_TIMER "
		    "and must not have IBV_QP_SQ_PSN\n");
	refuse(a, a->attr, mask ^ IBV_QP_STATE);
	EXPECT_SAID("from INIT to INIT, having no IBV_QP_STATE,");
	EXPECT_BLAMED(min_rnr_timer, 32, "has min_rnr_timer 32, which must be from 0 to 31");
	EXPECT_BLAMED(max_dest_rd_atomic, 129, "has max_dest_rd_atomic 129");

	/* These attributes are refused before they reach the driver. */
	EXPECT_BLAMED(ah_attr.is_global, 0, "has ah_attr.is_global 0");
	EXPECT_BLAMED(ah_attr.port_num, 2, "has ah_attr.port_num 2");
	EXPECT_BLAMED(ah_attr.grh.sgid_index, 31, "sgid_index 31, where there is no GID");
	EXPECT_BLAMED(ah_attr.grh.sgid_index, 0, "GID 0 is of the other IP version");
	EXPECT_BLAMED(ah_attr.grh.dgid, (union ibv_gid){}, "dgid of zero");
	refuse(a, a->attr, mask | IBV_QP_RATE_LIMIT);
	EXPECT_SAID("has IBV_QP_RATE_LIMIT, which is not supported");

	/* Refusals are logged without MU_DEBUG too. */
	a->attr.ah_attr.port_num = 3;
	EXPECT_EQ(EINVAL, end_step(a, IBV_QPS_RTR));
	list_own_errors();
	EXPECT_SAID("has ah_attr.port_num 3");
	EXPECT_SAID("has min_rnr_timer 32");
	EXPECT_EQ(before + 13, counter(a->context, "modify_refused"));
}

static int ask(struct end *end, struct mu_explanation asked)
{
	return ioctl(to_mu_context(end->context)->doorbell, MU_DOORBELL_EXPLAIN, &asked) ? errno : 0;
}

TEST_F(rc, questions_are_checked)
{
	struct mu_explanation asked = { .qpn = self->a.qp->qp_num };

	EXPECT_EQ(ENODATA, ask(&self->a, asked));
	EXPECT_EQ(ENOENT, ask(&self->b, asked));
	asked.subject = MU_QUEUE_MODIFY + 1;
	EXPECT_EQ(EOPNOTSUPP, ask(&self->a, asked));

	asked.subject = MU_QUEUE_MODIFY;
	EXPECT_EQ(EINVAL, ask(&self->a, asked));
	strcpy(asked.text, "modify_qp red \033[31m");
	EXPECT_EQ(EINVAL, ask(&self->a, asked));
	memset(asked.text + strlen("modify_qp "), 'x', sizeof(asked.text) - strlen("modify_qp "));
	EXPECT_EQ(EINVAL, ask(&self->a, asked));
	asked.text[sizeof(asked.text) - 1] = 0;
	EXPECT_EQ(0, ask(&self->a, asked));
	strcpy(asked.text, "SEND of 1 byte");
	EXPECT_EQ(EINVAL, ask(&self->a, asked));
}

static void open_as(struct end *end, int user)
{
	REQUIRE(!seteuid(user) && !prctl(PR_SET_DUMPABLE, 1));
	end_open(end, test_device(), (struct end_options){});
	REQUIRE(!seteuid(0));
}

TEST(users_see_only_their_own)
{
	struct end a, b;
	char length[32];
	uint32_t size = 1000 + getpid() % 20;

	open_as(&a, NOBODY);
	open_as(&b, NOBODY - 1);
	end_aim(&a, &b);
	end_aim(&b, &a);
	ends_connect(&a, &b);
	post_past_the_end(&a, &b, size);
	poll_failure(a.send_cq);
	EXPECT_EQ(NULL, strstr(said, "(200 bytes)"));

	snprintf(length, sizeof(length), "of %u bytes at %p", size, b.buf + 100);
	EXPECT_EQ(2, list_errors(0, length));
	EXPECT_EQ(1, list_errors(NOBODY, length));
	EXPECT_EQ(NULL, strstr(said, "(200 bytes)"));
	EXPECT_EQ(1, list_errors(NOBODY - 1, length));
	EXPECT_SAID("(200 bytes)");
	EXPECT_EQ(0, list_errors(NOBODY - 2, " of "));

	/* The same user asks from inside a container. */
	EXPECT_EQ(0, shell("out=$(unshare --pid --fork setpriv --reuid %d muctl errors %s) && "
			   "! echo \"$out\" | grep WRITE", NOBODY, test_device()));
}

TEST(a_set_user_id_program_keeps_its_secrets)
{
	struct end end;
	char pid[16];

	REQUIRE(!seteuid(NOBODY) && !prctl(PR_SET_DUMPABLE, 0));
	end_open(&end, test_device(), (struct end_options){});
	REQUIRE(!seteuid(0));
	refuse(&end, (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS }, IBV_QP_STATE);
	EXPECT_SAID("is not a step");

	snprintf(pid, sizeof(pid), "[%d]", getpid());
	EXPECT_EQ(1, list_errors(0, pid));
	EXPECT_EQ(0, list_errors(NOBODY, pid));
}

TEST_F(ud, drops_at_many_qps_push_out_no_failure)
{
	struct ibv_qp_init_attr init = {
		.send_cq = self->b.send_cq,
		.recv_cq = self->b.recv_cq,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_UD,
	};
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	ends_connect(a, b);
	refuse(a, (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTR }, IBV_QP_STATE);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	for (int i = 0; i < 130; i++) {
		struct ibv_qp *qp = ibv_create_qp(b->pd, &init);

		REQUIRE(qp);
		request.wr.wr.ud.remote_qpn = qp->qp_num;
		post(a, &request);
		next_success(a->send_cq);
		REQUIRE(!ibv_destroy_qp(qp));
	}
	list_own_errors();
	EXPECT_SAID("in RESET");
	EXPECT_SAID("from RTS to RTR");
}

TEST(many_qps_that_give_up_together_are_each_explained)
{
	struct end ends[70], *end;

	for (end = ends; end < ends + ARRAY_SIZE(ends); end++) {
		end_open(end, test_device(), (struct end_options){ .size = 64 });
		end_aim(end, end);
		end->attr.dest_qp_num = 0xabcdef;
		end->attr.timeout = 15;
		end->attr.retry_cnt = 0;
		end_connect(end);
	}
	for (end = ends; end < ends + ARRAY_SIZE(ends); end++)
		post_simple(end, end, IBV_WR_SEND, 8);
	for (end = ends; end < ends + ARRAY_SIZE(ends); end++) {
		poll_failure(end->send_cq);
		EXPECT_SAID("SEND of 8 bytes");
	}
}

static void flood(struct end *end, int user)
{
	open_as(end, user);
	for (end->attr.pkey_index = 1; end->attr.pkey_index <= 300; end->attr.pkey_index++)
		REQUIRE(end_step(end, IBV_QPS_INIT));
}

TEST_F(rc, record_is_bounded)
{
	struct end *a = &self->a, *b = &self->b, noisy;
	struct ibv_wc wc;

	ends_connect(a, b);
	post_recv(b, 0, 0, 76);
	post_simple(a, b, IBV_WR_SEND, 77);
	wc = next_wc(a->send_cq);
	ASSERT_EQ(IBV_WC_REM_INV_REQ_ERR, wc.status);

	flood(&noisy, NOBODY);
	EXPECT_EQ(128, list_errors(NOBODY, "pkey_index"));
	EXPECT_SAID("pkey_index 300,");
	EXPECT_EQ(2, list_errors(0, "SEND of 77 bytes"));

	flood(&noisy, NOBODY - 1);
	flood(&noisy, NOBODY - 2);
	EXPECT_EQ(256, list_errors(0, "pkey_index"));
	poll_failure(b->recv_cq);
	EXPECT_SAID("for reason %u; the details are forgotten", MU_REASON_RECV_TOO_SHORT);
}

TEST_HARNESS_MAIN
