// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Where a mailbox's messages land, in what order, and what room they take.
 *
 * A tick may close a mailbox at any moment. So each test checks every round, and
 * goes on until enough of its rounds have met an open one.
 */
#include <pthread.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "letters.h"

#define PAGE	((size_t)getpagesize())
#define RW	(PROT_READ | PROT_WRITE)

#define UNTIL_MET(met, count)							\
	for (double deadline_ = seconds() + PATIENCE_S;				\
	     REQUIRE(seconds() < deadline_), (met) < (count);)

FIXTURE(letter) {
	struct end a, b;
	uint64_t messages;
	uint64_t met;
};

FIXTURE_SETUP(letter)
{
	ends_open(&self->a, &self->b, (struct end_options){});
	ends_connect(&self->a, &self->b);
	self->messages = counter(self->b.context, "mailbox_messages");
}

FIXTURE_TEARDOWN(letter)
{
	/* A reset closes the mailbox, and so brings the counter up to date. */
	EXPECT_EQ(0, end_step(&self->a, IBV_QPS_RESET));
	EXPECT_GE(counter(self->b.context, "mailbox_messages"), self->messages + self->met);
	end_close(&self->a);
	end_close(&self->b);
}

/* A page that is mapped twice, of which the first mapping is registered. */
struct twin {
	uint8_t *first;
	uint8_t *second;
	struct ibv_mr *mr;
	struct ibv_sge sge;
};

static struct twin twin_open(struct end *end)
{
	int fd = memfd_create("twin", 0);
	struct twin twin;

	REQUIRE(fd >= 0 && !ftruncate(fd, (off_t)PAGE));
	twin.first = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	twin.second = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	REQUIRE(twin.first != MAP_FAILED && twin.second != MAP_FAILED && !close(fd));
	twin.mr = ibv_reg_mr(end->pd, twin.first + 100, 200, ALL_ACCESS);
	REQUIRE(twin.mr);
	twin.sge = (struct ibv_sge){ (uintptr_t)twin.first + 128, 8, twin.mr->lkey };
	return twin;
}

static void twin_close(struct twin *twin)
{
	REQUIRE(!ibv_dereg_mr(twin->mr) && !munmap(twin->second, PAGE));
}

enum change { REPLACE, UNMAP, PROTECT, CHANGES };

static void twin_change(struct twin *twin, enum change change)
{
	if (change == REPLACE)
		REQUIRE(mmap(twin->first, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
			twin->first);
	else if (change == UNMAP)
		REQUIRE(!munmap(twin->first, PAGE));
	else
		REQUIRE(!mprotect(twin->first, PAGE, PROT_NONE));
}

/* Sends from one element into another. Returns whether that went by the mailbox. */
static bool pass_between(struct end *a, struct ibv_sge from, struct end *b, struct ibv_sge to)
{
	struct request request;
	struct ibv_wc wc;
	bool letter;

	open_outbox(a, b);
	post_recv_list(b, 0, &to, 1);
	request_init(&request, a, b, IBV_WR_SEND, 8);
	request.sge[0] = from;
	post(a, &request);
	letter = next_is_a_letter(b->recv_cq, &wc);
	next_success(a->send_cq);
	return letter;
}

TEST_F(letter, lands_in_the_registered_page)
{
	for (enum change change = 0; change < CHANGES; change++) {
		struct twin twin = twin_open(&self->b);

		twin_change(&twin, change);
		UNTIL_MET(self->met, 10UL * (change + 1)) {
			fill_random(self->a.buf, 8);
			self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b, twin.sge);
			ASSERT_EQ(0, memcmp(twin.second + 128, self->a.buf, 8));
			ASSERT_TRUE(change != REPLACE || all_equal(twin.first, PAGE, 0));
		}
		twin_close(&twin);
	}
}

TEST_F(letter, comes_from_the_registered_page)
{
	for (enum change change = 0; change < CHANGES; change++) {
		struct twin twin = twin_open(&self->a);

		twin_change(&twin, change);
		UNTIL_MET(self->met, 10UL * (change + 1)) {
			fill_random(twin.second + 128, 8);
			self->met += pass_between(&self->a, twin.sge, &self->b, sge_of(&self->b, 64, 8));
			ASSERT_EQ(0, memcmp(twin.second + 128, self->b.buf + 64, 8));
		}
		twin_close(&twin);
	}
}

static bool stop;

static void *keep_changing(void *arg)
{
	struct twin *twins = arg;

	for (unsigned int i = 0; !__atomic_load_n(&stop, __ATOMIC_RELAXED); i++)
		twin_change(&twins[i % 2], i / 2 % 2 ? PROTECT : REPLACE);
	return NULL;
}

TEST_F(letter, passes_while_another_thread_changes_the_mappings)
{
	struct twin twins[] = { twin_open(&self->a), twin_open(&self->b) };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_changing, twins));
	UNTIL_MET(self->met, 2000) {
		fill_random(twins[0].second + 128, 8);
		self->met += pass_between(&self->a, twins[0].sge, &self->b, twins[1].sge);
		ASSERT_EQ(0, memcmp(twins[0].second + 128, twins[1].second + 128, 8));
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	twin_close(&twins[0]);
	twin_close(&twins[1]);
}

TEST_F(letter, follows_a_region_that_is_registered_anew)
{
	struct ibv_mr *mr = ibv_reg_mr(self->b.pd, self->b.buf, PAGE, ALL_ACCESS);

	ASSERT_NE(NULL, mr);
	UNTIL_MET(self->met, 10) {
		uint8_t *page = self->b.buf + (1 + random_below(3)) * PAGE;

		ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page, PAGE, 0));
		fill_random(self->a.buf, 8);
		self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b,
					  (struct ibv_sge){ (uintptr_t)page, 8, mr->lkey });
		ASSERT_EQ(0, memcmp(page, self->a.buf, 8));
	}
	EXPECT_EQ(0, ibv_dereg_mr(mr));
}

/* The receiver is held up at the first byte of its copy, by a fault. */
static struct {
	struct end *a, *b;
	void *page;
	void (*meanwhile)(void);
	bool happened;
} held;

static void on_fault(int signal __attribute__((unused)))
{
	held.happened = true;
	held.meanwhile();
	REQUIRE(!mprotect(held.page, PAGE, RW));
}

/* Sends 8 bytes of 1 to the start of @b's buffer. Returns whether @meanwhile was called. */
static bool hold_up_receiver(struct end *a, struct end *b, void (*meanwhile)(void))
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_RESETHAND };

	do {
		open_outbox(a, b);
		held.page = letter_page(b);
	} while (!held.page);
	held.a = a;
	held.b = b;
	held.meanwhile = meanwhile;
	held.happened = false;

	memset(a->buf, 1, 8);
	memset(b->buf, 0, 8);
	REQUIRE(!sigaction(SIGSEGV, &action, NULL) && !mprotect(held.page, PAGE, PROT_NONE));
	post_recv(b, 5, 0, 8);
	post_simple(a, b, IBV_WR_SEND, 8);
	REQUIRE(next_success(b->recv_cq).wr_id == 5 && !mprotect(held.page, PAGE, RW));
	return held.happened;
}

static void write_over_it(void)
{
	struct request request;

	memset(held.a->buf + 8, 2, 8);
	request_init(&request, held.a, held.b, IBV_WR_RDMA_WRITE, 8);
	request.sge[0].addr += 8;
	post(held.a, &request);
}

TEST_F(letter, is_not_placed_over_a_later_write)
{
	uint64_t waits = counter(self->a.context, "mailbox_waits");

	UNTIL_MET(self->met, 10) {
		bool met = hold_up_receiver(&self->a, &self->b, write_over_it);

		ASSERT_EQ(IBV_WC_SEND, next_success(self->a.send_cq).opcode);
		ASSERT_TRUE(!met || next_success(self->a.send_cq).opcode == IBV_WC_RDMA_WRITE);
		ASSERT_TRUE(all_equal(self->b.buf, 8, met ? 2 : 1));
		self->met += met;
	}
	EXPECT_GE(counter(self->a.context, "mailbox_waits"), waits + self->met);
	EXPECT_TRUE(stays_empty(self->b.recv_cq));
}

/* The ticks close the mailbox meanwhile, and the sender's polls ring. */
static void expect_no_completion(void)
{
	REQUIRE(stays_empty(held.a->send_cq) && stays_empty(held.a->send_cq));
}

TEST_F(letter, completes_when_it_has_landed_and_no_sooner)
{
	struct ibv_wc wc;

	UNTIL_MET(self->met, 3) {
		bool met = hold_up_receiver(&self->a, &self->b, expect_no_completion);

		/* A receiver that has its last message may go at once. */
		ASSERT_EQ(0, end_step(&self->b, IBV_QPS_RESET));
		ASSERT_TRUE(ibv_poll_cq(self->a.send_cq, 1, &wc) == 1 && !wc.status);
		self->met += met;
		ends_reconnect(&self->a, &self->b);
	}
}

static void fail_the_sender(void)
{
	REQUIRE(!end_step(held.a, IBV_QPS_ERR));
	REQUIRE(next_wc(held.a->send_cq).status == IBV_WC_WR_FLUSH_ERR);
}

static void reset_the_sender(void)
{
	REQUIRE(!end_step(held.a, IBV_QPS_RESET));
}

TEST_F(letter, sender_can_stop_while_it_is_being_copied)
{
	UNTIL_MET(self->met, 6) {
		bool met = hold_up_receiver(&self->a, &self->b,
					    self->met % 2 ? fail_the_sender : reset_the_sender);

		ASSERT_TRUE(all_equal(self->b.buf, 8, 1));
		ASSERT_TRUE(!met || stays_empty(self->a.send_cq));
		self->met += met;
		ends_reconnect(&self->a, &self->b);
	}
}

/* The provider's own call would wait for the poll that is held up. */
static void reset_the_receiver(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct { VERBS_EX_CMD(modify_qp); struct mu_modify_qp_cmd mu; } cmd = {};
	struct ib_uverbs_ex_modify_qp_resp resp;

	REQUIRE(!ibv_cmd_modify_qp_ex(held.b->qp, &attr, IBV_QP_STATE, &cmd, sizeof(cmd), &resp,
				      sizeof(resp)));
	REQUIRE(next_wc(held.a->send_cq).status == IBV_WC_RETRY_EXC_ERR);
}

TEST_F(letter, does_not_succeed_if_its_receiver_is_reset_first)
{
	self->a.attr.timeout = 8;
	UNTIL_MET(self->met, 3) {
		ends_reconnect(&self->a, &self->b);
		self->met += hold_up_receiver(&self->a, &self->b, reset_the_receiver);
	}
}

static void reconnect_and_write(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	reset_the_sender();
	REQUIRE(!ibv_query_qp(held.b->qp, &attr, IBV_QP_RQ_PSN, &init));
	held.a->attr.sq_psn = attr.rq_psn;
	held.a->attr.timeout = 16;
	end_connect(held.a);
	write_over_it();
}

TEST_F(letter, holds_back_even_a_sender_that_has_begun_anew)
{
	UNTIL_MET(self->met, 3) {
		bool met = hold_up_receiver(&self->a, &self->b, reconnect_and_write);

		next_success(self->a.send_cq);
		ASSERT_TRUE(all_equal(self->b.buf, 8, met ? 2 : 1));
		self->met += met;
	}
}

#define SMALL_CQ	4

/*
 * Leaves @count completions in a CQ of SMALL_CQ entries, at the sender or at the receiver.
 * Returns how many can be polled, and in *@met whether the mailbox held all of them back.
 */
static int leave_in_small_cq(bool at_sender, int count, bool *met, bool *overran)
{
	struct ibv_wc wc;
	struct ibv_cq *cq;
	int polled = 0, result;
	struct end a, b;

	end_open(&a, test_device(), (struct end_options){ .cq_depth = at_sender ? SMALL_CQ : 64 });
	end_open(&b, test_device(), (struct end_options){ .cq_depth = at_sender ? 64 : SMALL_CQ });
	ends_reconnect(&a, &b);
	cq = at_sender ? a.send_cq : b.recv_cq;
	open_outbox(&a, &b);
	for (int i = 0; i < count; i++) {
		post_recv(&b, 0, 0, 8);
		post_simple(&a, &b, IBV_WR_SEND, 8);
		if (at_sender)
			ibv_poll_cq(b.recv_cq, 1, &wc);
	}
	*met = outbox_is_open(&a) && mu_cq_drained(to_mu_cq(cq));

	while ((result = ibv_poll_cq(cq, 1, &wc)) == 1 || (!result && polled < count))
		polled += result;
	*overran = result == -EOVERFLOW;
	end_close(&a);
	end_close(&b);
	return polled;
}

TEST(letters_overrun_a_cq_exactly_when_it_is_too_small)
{
	static const int counts[] = { SMALL_CQ, SMALL_CQ + 1, 24 };
	struct ibv_context *context = device_open(test_device());
	uint64_t opens = counter(context, "mailbox_opens");

	for (int i = 0; i < 6; i++) {
		bool met = false, overran;
		int count = counts[i / 2];

		UNTIL_MET(met, true) {
			ASSERT_EQ(SMALL_CQ, leave_in_small_cq(i % 2, count, &met, &overran));
			ASSERT_EQ(count > SMALL_CQ, overran);
		}
	}
	EXPECT_GE(counter(context, "mailbox_opens"), opens + 6);
}

TEST_F(letter, keeps_a_cq_from_shrinking_below_it)
{
	uint64_t met = 0;

	UNTIL_MET(met, 3) {
		open_outbox(&self->a, &self->b);
		for (int i = 0; i < 2 * SMALL_CQ; i++) {
			post_recv(&self->b, 0, 0, 8);
			post_simple(&self->a, &self->b, IBV_WR_SEND, 8);
		}
		met += outbox_is_open(&self->a);
		ASSERT_EQ(EINVAL, ibv_resize_cq(self->b.recv_cq, SMALL_CQ));
		for (int i = 0; i < 2 * SMALL_CQ; i++) {
			next_success(self->b.recv_cq);
			next_success(self->a.send_cq);
		}
	}
}

/* Keeps the kernel busy with the send queue of the first of two ends. */
static void *keep_writing(void *arg)
{
	struct end **ends = arg;
	struct request requests[32];
	struct ibv_send_wr *bad;

	pin(1);
	for (int i = 0; i < 32; i++) {
		request_init(&requests[i], ends[0], ends[1], IBV_WR_RDMA_WRITE, 8);
		requests[i].wr.wr.rdma.remote_addr += 4096;
		requests[i].wr.next = i < 31 ? &requests[i + 1].wr : NULL;
		requests[i].wr.send_flags = i < 31 ? 0 : IBV_SEND_SIGNALED;
	}
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		REQUIRE(!ibv_post_send(ends[0]->qp, &requests[0].wr, &bad));
		next_success(ends[0]->send_cq);
	}
	return NULL;
}

TEST_F_TIMEOUT(letter, completes_before_a_reply_that_joins_a_running_queue, 120)
{
	struct end a, b, *ends[] = { &b, &a };
	struct request reply;
	pthread_t thread;
	struct ibv_wc wc;

	end_open(&a, test_device(), (struct end_options){ .one_cq = true });
	end_open(&b, test_device(), (struct end_options){ .depth = 16384 });
	ends_reconnect(&a, &b);
	request_init(&reply, &b, &a, IBV_WR_SEND, 1024);
	reply.wr.send_flags = 0;
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_writing, ends));
	pin(0);
	UNTIL_MET(self->met, 2000) {
		post_recv(&a, 0, 0, 1024);
		post_recv(&b, 0, 0, 8);
		to_mu_qp(a.qp)->run_needed = 1;
		post_simple(&a, &b, IBV_WR_SEND, 8);
		self->met += next_is_a_letter(b.recv_cq, &wc);
		post(&b, &reply);
		ASSERT_EQ(IBV_WC_SEND, next_success(a.send_cq).opcode);
		ASSERT_EQ(IBV_WC_RECV, next_success(a.recv_cq).opcode);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	end_close(&a);
	end_close(&b);
}

static void *map_alias(struct end *end, uint32_t lkey, size_t size, int protection, int how)
{
	void *base = mmap(NULL, size, protection, how, to_mu_context(end->context)->doorbell,
			  (off_t)MU_ALIAS_OFFSET(lkey));

	return base == MAP_FAILED ? NULL : base;
}

TEST_F(letter, alias_gives_no_more_than_the_region)
{
	struct end *a = &self->a;
	uint8_t *zeros = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *alias;
	struct ibv_mr *mr = ibv_reg_mr(a->pd, zeros, PAGE, 0);

	ASSERT_NE(NULL, mr);
	EXPECT_REFUSED(ENOENT, map_alias(a, self->b.mr->lkey, self->b.size, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(ENOENT, map_alias(a, mr->lkey ^ 1, PAGE, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(EINVAL, map_alias(a, mr->lkey, 2 * PAGE, PROT_READ, MAP_SHARED));
	EXPECT_REFUSED(EINVAL, map_alias(a, mr->lkey, PAGE, PROT_READ, MAP_PRIVATE));
	EXPECT_REFUSED(EACCES, map_alias(a, mr->lkey, PAGE, RW, MAP_SHARED));

	alias = map_alias(a, mr->lkey, PAGE, PROT_READ, MAP_SHARED);
	ASSERT_NE(NULL, alias);
	EXPECT_TRUE(all_equal(alias, PAGE, 0));
	EXPECT_NE(0, mprotect(alias, PAGE, RW));
	EXPECT_NE(0, mprotect(alias, PAGE, PROT_READ | PROT_EXEC));
	EXPECT_EQ(MAP_FAILED, mremap(alias, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	EXPECT_EQ(0, munmap(alias, PAGE) || ibv_dereg_mr(mr));
}

static long long pinned_kib(void)
{
	return read_number("/proc/self/status", "VmPin:");
}

TEST(alias_keeps_its_pages_pinned_and_counted)
{
	uint8_t *alias;
	struct end a;

	end_open(&a, test_device(), (struct end_options){ .size = 4 * PAGE });
	memset(a.buf + 3 * PAGE, 7, PAGE);
	alias = map_alias(&a, a.mr->lkey, a.size, RW, MAP_SHARED);
	ASSERT_NE(NULL, alias);
	end_close(&a);

	EXPECT_EQ(0, munmap(alias + PAGE, PAGE));
	EXPECT_TRUE(all_equal(alias + 3 * PAGE, PAGE, 7));
	EXPECT_EQ(4 * PAGE / KIB, pinned_kib());
	EXPECT_EQ(0, munmap(alias, 4 * PAGE));
	EXPECT_EQ(0, pinned_kib());
}

TEST(closing_a_device_lets_go_of_its_aliases)
{
	struct end a;

	end_open(&a, test_device(), (struct end_options){});
	end_aim(&a, &a);
	end_connect(&a);
	while (!letter_page(&a))
		open_outbox(&a, &a);
	ASSERT_EQ(0, ibv_destroy_qp(a.qp) || ibv_destroy_cq(a.send_cq) || ibv_destroy_cq(a.recv_cq));
	ASSERT_EQ(0, ibv_close_device(a.context));
	EXPECT_EQ(0, pinned_kib());
}

TEST_F_TIMEOUT(letter, regions_beyond_the_last_alias_take_the_doorbell, 120)
{
	struct mu_mr_table *keys = &to_mu_context(self->b.context)->mr_table;
	static struct ibv_mr *regions[2 * MU_MAX_ALIASES];
	size_t count = 0;

	for (int beyond = 0; beyond < 10; beyond += keys->aliases == MU_MAX_ALIASES) {
		struct ibv_sge sge = sge_of(&self->b, 64, 8);

		ASSERT_LT(count, ARRAY_SIZE(regions));
		regions[count] = ibv_reg_mr(self->b.pd, self->b.buf, PAGE, ALL_ACCESS);
		ASSERT_NE(NULL, regions[count]);
		sge.lkey = regions[count++]->lkey;
		fill_random(self->a.buf, 8);
		self->met += pass_between(&self->a, sge_of(&self->a, 0, 8), &self->b, sge);
		ASSERT_EQ(0, memcmp(self->b.buf + 64, self->a.buf, 8));
	}
	while (count)
		ASSERT_EQ(0, ibv_dereg_mr(regions[--count]));
	EXPECT_EQ(1, keys->aliases);
}

/* A provider that knows only the protocol without claims asks for bit 0. */
TEST_F(letter, retired_protocol_is_not_granted)
{
	struct { VERBS_EX_CMD(create_qp); struct mu_create_qp_cmd mu; } cmd = { .mu.features = 1 };
	struct { VERBS_EX_RESP(create_qp); struct mu_create_qp_resp mu; } resp;
	struct ibv_qp_init_attr_ex init = {
		.send_cq = self->a.send_cq, .recv_cq = self->a.recv_cq, .cap = self->a.cap,
		.qp_type = IBV_QPT_RC, .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = self->a.pd,
	};
	struct verbs_qp qp = {};

	ASSERT_EQ(0, ibv_cmd_create_qp_ex2(self->a.context, &qp, &init, &cmd, sizeof(cmd), &resp,
					   sizeof(resp)));
	EXPECT_EQ(0, resp.mu.features);
	EXPECT_EQ(0, ibv_cmd_destroy_qp(&qp.qp));
}

TEST_HARNESS_MAIN
