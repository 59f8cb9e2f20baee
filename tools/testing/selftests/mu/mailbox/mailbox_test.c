// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * When a mailbox opens and closes, and that a program cannot tell it from the engine but by
 * speed.
 */
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "mbox.h"

ENDS_FIXTURE(mailbox, .channel = true, .depth = 2 * MU_MAILBOX_DEPTH)

static uint64_t mailbox_messages(struct end *end)
{
	return counter(end->context, "mailbox_messages");
}

/*
 * Sends @length bytes in a random way, and checks all that both sides can see.
 * Returns whether they went through the mailbox.
 */
static bool pass_random(struct end *a, struct end *b, uint32_t length, uint64_t id)
{
	uint32_t at = 8 + random_below(16), cut = random_below(length + 1);
	bool imm = random_below(2), signalled = random_below(4) || id % 16 == 0;
	bool by_mailbox;
	struct request request;
	struct ibv_wc wc;

	fill_random(a->buf, length + 8);
	memset(b->buf, 0, length + 128);
	post_recv(b, id, at, length + random_below(2));

	request_init(&request, a, b, imm ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, cut);
	request.sge[1] = sge_of(a, cut + 8, length - cut);
	request.wr.num_sge = 2;
	request.wr.wr_id = id;
	request.wr.imm_data = (uint32_t)~id;
	request.wr.send_flags = (signalled ? IBV_SEND_SIGNALED : 0) |
				(length <= MU_MAX_INLINE && random_below(2) ? IBV_SEND_INLINE : 0);
	post_to_outbox(a, &request);

	by_mailbox = next_from_mailbox(b->recv_cq, &wc);
	REQUIRE(wc.wr_id == id && wc.opcode == IBV_WC_RECV && wc.byte_len == length);
	REQUIRE(wc.qp_num == b->qp->qp_num && wc.src_qp == a->qp->qp_num && !wc.vendor_err);
	REQUIRE(imm ? wc.wc_flags == IBV_WC_WITH_IMM && wc.imm_data == (uint32_t)~id : !wc.wc_flags);
	REQUIRE(!memcmp(b->buf + at, a->buf, cut));
	REQUIRE(!memcmp(b->buf + at + cut, a->buf + cut + 8, length - cut));
	REQUIRE(all_equal(b->buf, at, 0) && all_equal(b->buf + at + length, 64, 0));
	if (!signalled)
		return by_mailbox;

	wc = next_success(a->send_cq);
	REQUIRE(wc.wr_id == id && wc.opcode == IBV_WC_SEND && wc.byte_len == length);
	return by_mailbox;
}

TEST_F(mailbox, carries_each_size_and_keeps_count)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t before = mailbox_messages(b), bytes = counter(b->context, "served_bytes");
	uint64_t sent = counter(a->context, "sent_requests");
	uint32_t psn = a->attr.sq_psn, count = 0, met = 0;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ends_connect(a, b);
	/* Each short length, and then those around each multiple of the smallest MTU. */
	for (uint32_t length = 0, sizes = 1; length <= MU_MAILBOX_MSG_MAX; sizes++) {
		UNTIL_MET(met, 16 * sizes) {
			met += pass_random(a, b, length, count++);
			bytes += length;
			psn += length ? (length - 1) / (128 << a->attr.path_mtu) : 0;
		}
		length += length > 256 && length % 256 == 1 ? 254 : 1;
	}
	/* The last is signalled, so that the sender has seen them all complete. */
	pass_random(a, b, 0, 0);
	count++;

	ASSERT_EQ(0, ibv_query_qp(a->qp, &attr, IBV_QP_SQ_PSN, &init));
	EXPECT_EQ((psn + count) & 0xffffff, attr.sq_psn);
	ASSERT_EQ(0, ibv_query_qp(b->qp, &attr, IBV_QP_RQ_PSN, &init));
	EXPECT_EQ((psn + count) & 0xffffff, attr.rq_psn);
	EXPECT_GE(mailbox_messages(b) - before, met);
	EXPECT_EQ(sent + count, counter(a->context, "sent_requests"));
	EXPECT_EQ(bytes, counter(b->context, "served_bytes"));
}

TEST_F(mailbox, needs_no_doorbell)
{
	struct mu_qp *qp = to_mu_qp(self->a.qp);
	int doorbell = qp->doorbell, unrung = 0;
	struct request request;

	request_init(&request, &self->a, &self->b, IBV_WR_SEND, 8);
	UNTIL_MET(unrung, 10) {
		ends_reconnect(&self->a, &self->b);
		open_outbox(&self->a, &self->b);
		post_recv(&self->b, 0, 0, 8);

		/* The doorbell fails from here on, and is needed only if the mailbox has closed. */
		qp->doorbell = -1;
		if (try_post(&self->a, &request)) {
			ASSERT_FALSE(outbox_is_open(&self->a));
		} else {
			next_success(self->b.recv_cq);
			next_success(self->a.send_cq);
			unrung++;
		}
		qp->doorbell = doorbell;
	}
}

TEST_F(mailbox, other_requests_keep_their_place)
{
	struct end *a = &self->a, *b = &self->b;
	static const struct { enum ibv_wr_opcode opcode; uint32_t length; } others[] = {
		{ IBV_WR_RDMA_WRITE, 8 }, { IBV_WR_SEND, TOO_LONG },
		{ IBV_WR_RDMA_READ, 8 },
	};
	int round = 0;

	ends_connect(a, b);
	UNTIL_MET(round, 60) {
		/*
		 * Post up to more messages than the mailbox holds. The receiver takes some of
		 * them.
		 */
		uint64_t count = 1 + random_below(MU_MAILBOX_DEPTH * 3 / 2), i;
		uint64_t taken = random_below(count + 1);
		bool receives = others[round % 3].opcode == IBV_WR_SEND;
		struct request request;

		open_outbox(a, b);
		for (i = 0; i < count; i++) {
			post_recv(b, i, 1024 + 8 * i, 8);
			request_init(&request, a, b, IBV_WR_SEND, 8);
			request.wr.wr_id = i;
			post(a, &request);
		}
		for (i = 0; i < taken; i++)
			ASSERT_EQ(i, next_success(b->recv_cq).wr_id);

		if (receives)
			post_recv(b, count, 0, TOO_LONG);
		request_init(&request, a, b, others[round % 3].opcode, others[round % 3].length);
		request.wr.wr_id = count;
		/* More messages than the mailbox holds close it themselves. */
		round += outbox_is_open(a) || count > MU_MAILBOX_DEPTH;
		post(a, &request);
		for (i = 0; i <= count; i++)
			ASSERT_EQ(i, next_success(a->send_cq).wr_id);
		for (i = taken; i < count + receives; i++)
			ASSERT_EQ(i, next_success(b->recv_cq).wr_id);
	}
	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(b->recv_cq));
}

static long long ticks(void)
{
	struct timespec now, tick;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return (now.tv_sec * 1000000000LL + now.tv_nsec) / tick.tv_nsec;
}

/*
 * A message lands within two ticks, or three if the mailbox has only just opened. A busy machine
 * makes a round late now and then, and can even make one look early. So it takes six in a row.
 */
TEST_F(mailbox, lands_in_time_though_nobody_polls)
{
	struct end *a = &self->a, *b = &self->b;
	int prompt = 0;

	ends_connect(a, b);
	UNTIL_MET(prompt, 6) {
		bool just_opened = prompt % 2, met;
		long long posted;

		open_outbox(a, b);
		for (long long opened = ticks(); !just_opened && ticks() < opened + 2;)
			pass_one(a, b);
		a->buf[7] = b->buf[7] + 1;
		post_recv(b, 5, 0, 8);
		posted = ticks();
		met = send_to_outbox(a, b);
		AWAIT(__atomic_load_n(&b->buf[7], __ATOMIC_ACQUIRE) == a->buf[7]);
		if (met)
			prompt = ticks() - posted <= 2 + just_opened ? prompt + 1 : 0;
		next_success(a->send_cq);
		ASSERT_EQ(5, next_success(b->recv_cq).wr_id);
	}
}

TEST_F(mailbox, arming_either_cq_closes_it)
{
	struct end *a = &self->a, *b = &self->b;
	int round = 0;

	ends_connect(a, b);
	UNTIL_MET(round, 8) {
		struct end *sleeper = round % 2 ? a : b;
		struct ibv_cq *cq = round % 2 ? a->send_cq : b->recv_cq;

		open_outbox(a, b);
		round += to_mu_cq(cq)->ctrl->mailboxes != 0;
		ASSERT_EQ(0, ibv_req_notify_cq(cq, 0));
		EXPECT_EQ(0, to_mu_cq(cq)->ctrl->mailboxes);

		/* The mailbox does not open again while the CQ is armed. */
		to_mu_qp(a->qp)->mbox.run_needed = 1;
		pass_one(a, b);
		EXPECT_TRUE(take_interrupt(sleeper, TIMEOUT_S * 1000));
	}
}

/* A thread that arms the CQ could not find an outbox that is open and not mapped. */
TEST_F(mailbox, outbox_is_never_open_without_its_mapping)
{
	struct mu_qp *qp = to_mu_qp(self->a.qp);
	bool met = false;

	ends_connect(&self->a, &self->b);
	UNTIL_MET(met, true) {
		void *ring;

		open_outbox(&self->a, &self->b);
		ring = mmap(NULL, MU_MAILBOX_RING_SIZE, PROT_READ, MAP_SHARED, qp->doorbell,
			    (off_t)self->a.qp->qp_num << MU_MAILBOX_QPN_SHIFT |
			    MU_OUTBOX_RING << MU_MAILBOX_PART_SHIFT);
		met = outbox_is_open(&self->a);
		ASSERT_EQ(0, munmap(ring, MU_MAILBOX_RING_SIZE));
		ASSERT_FALSE(outbox_is_open(&self->a));
	}

	/* An eviction takes the outbox's number away, while the receiver keeps it attached. */
	qp->sq.ctrl->outbox.listening = 0;
	EXPECT_TRUE(ioctl(qp->doorbell, MU_DOORBELL_MAILBOX, self->a.qp->qp_num) && errno == ENXIO);
	qp->sq.ctrl->outbox.listening = MU_CQ_MAILBOXES + 1;
	EXPECT_TRUE(ioctl(qp->doorbell, MU_DOORBELL_MAILBOX, self->a.qp->qp_num) && errno == ENXIO);
	open_outbox(&self->a, &self->b);
}

TEST_F(mailbox, mapping_requests_are_rate_limited)
{
	struct mu_cq *cq = to_mu_cq(self->b.recv_cq);
	int requests_to_map = 0;
	double start;

	/* The receiver does not poll, and so never maps the mailbox. */
	ends_connect(&self->a, &self->b);
	start = seconds();
	for (int i = 0; i < 60; i++) {
		ioctl(to_mu_qp(self->a.qp)->doorbell, MU_DOORBELL_MAILBOX, self->a.qp->qp_num);
		post_recv(&self->b, 0, 0, TOO_LONG);
		post_simple(&self->a, &self->b, IBV_WR_SEND, TOO_LONG);
		next_success(self->a.send_cq);
		requests_to_map += !!(mu_cq_slot(&cq->slots, i)->flags & MU_CQE_MBOX_REQUEST);
	}
	EXPECT_LE(requests_to_map, 2 + (int)((seconds() - start) * 1000));
}

/* On an adapter, a SEND that finds no receive fails, however soon one is posted. */
TEST_F(mailbox, does_not_hide_an_rnr_error)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;
	int round = 0;

	a->attr.rnr_retry = 0;
	UNTIL_MET(round, 8) {
		int met = 0;

		ends_reconnect(a, b);
		open_outbox(a, b);
		for (int i = 0; i < round; i++)
			post_recv(b, i, 0, 8);
		/* A poll tells the sender of the new receives. */
		ASSERT_TRUE(is_empty(b->recv_cq));
		for (int i = 0; i < round; i++) {
			post_simple(a, b, IBV_WR_SEND, 8);
			met += next_from_mailbox(b->recv_cq, &wc);
			next_success(a->send_cq);
		}
		round += met == round && outbox_is_open(a);

		post_simple(a, b, IBV_WR_SEND, 8);
		post_recv(b, 0, 0, 8);
		ASSERT_TRUE(is_empty(b->recv_cq));
		EXPECT_WC(a->send_cq, IBV_WC_RNR_RETRY_EXC_ERR, MU_REASON_NO_RECEIVE);
	}
}

TEST_F(mailbox, is_open_again_after_a_write_or_a_read)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_wc wc;
	int streak = 0;

	ends_connect(a, b);
	/* Nothing here forces the outbox open, and a tick can spoil a round. */
	UNTIL_MET(streak, 20) {
		int met = 0;

		post_simple(a, b, streak % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 8);
		next_success(a->send_cq);
		for (int i = 0; i < (streak ? 4 : 64); i++) {
			post_recv(b, 0, 0, 8);
			post_simple(a, b, IBV_WR_SEND, 8);
			met += next_from_mailbox(b->recv_cq, &wc);
			next_success(a->send_cq);
		}
		streak = met == (streak ? 4 : 64) ? streak + 1 : 0;
	}
}

TEST_F(mailbox, stays_closed_where_it_would_not_pay)
{
	struct end *a = &self->a, *b = &self->b;
	uint64_t opens;

	/* A WRITE follows each SEND, so an opening would save one doorbell and cost more. */
	to_mu_context(a->context)->mbox.mode = MU_MAILBOXES_ON;
	ends_connect(a, b);
	for (int i = 0; i < 1000; i++)
		pass_one(a, b);
	opens = counter(a->context, "mailbox_opens");
	for (int i = 0; i < 2000; i++) {
		pass_one(a, b);
		post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
		next_success(a->send_cq);
	}
	EXPECT_LE(counter(a->context, "mailbox_opens"), opens + 300);
}

TEST_F(mailbox, long_messages_wrap_around_the_ring)
{
	struct end *a = &self->a, *b = &self->b;
	uint32_t lengths[8] = {}, posted = 0, met = 0;
	struct request request;
	struct ibv_wc wc;

	fill_random(a->buf, a->size);
	ends_connect(a, b);
	open_outbox(a, b);
	for (uint32_t taken = 0; met < 500; taken++) {
		size_t at = taken % 8UL * MU_MAILBOX_MSG_MAX;

		REQUIRE(taken < 1000000);
		for (uint32_t until = taken + 1 + random_below(8); posted < until; posted++) {
			lengths[posted % 8] = random_below(MU_MAILBOX_MSG_MAX + 1);
			post_recv(b, posted, posted % 8UL * MU_MAILBOX_MSG_MAX, MU_MAILBOX_MSG_MAX);
			request_init(&request, a, b, IBV_WR_SEND, lengths[posted % 8]);
			request.sge[0].addr += posted % 1000;
			post_to_outbox(a, &request);
		}
		met += next_from_mailbox(b->recv_cq, &wc);
		ASSERT_TRUE(wc.wr_id == taken && wc.byte_len == lengths[taken % 8]);
		ASSERT_EQ(0, memcmp(b->buf + at, a->buf + taken % 1000, wc.byte_len));
		next_success(a->send_cq);
	}
}

TEST_F(mailbox, waits_for_a_late_receive)
{
	struct end *a = &self->a, *b = &self->b;
	bool met = false;

	ends_connect(a, b);
	UNTIL_MET(met, true) {
		uint64_t before = counter(b->context, "no_receive");

		open_outbox(a, b);
		met = send_to_outbox(a, b);
		AWAIT(counter(b->context, "no_receive") != before);
		ASSERT_TRUE(stays_empty(b->recv_cq));
		post_recv(b, 3, 0, 8);
		EXPECT_EQ(3, next_success(b->recv_cq).wr_id);
		next_success(a->send_cq);
	}
}

enum flaw { BOUNDS, GONE, MOVED, OTHER_PD, READ_ONLY, SHORT };

/* Returns 8 bytes of an MR that a mailbox message has used, and that then gets @flaw. */
static struct ibv_sge flawed(struct end *end, struct end *a, struct end *b, enum flaw flaw)
{
	struct ibv_mr *good = end->mr, *mr = ibv_reg_mr(end->pd, end->buf, 64, ALL_ACCESS);
	struct ibv_sge sge;

	REQUIRE(mr);
	ends_reconnect(a, b);
	end->mr = mr;
	open_outbox(a, b);
	sge = sge_of(end, flaw == BOUNDS ? 57 : 0, flaw == SHORT ? 7 : 8);
	end->mr = good;

	if (flaw == GONE)
		REQUIRE(!ibv_dereg_mr(mr));
	if (flaw == MOVED)
		REQUIRE(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, end->buf + 64, 64, 0));
	if (flaw == OTHER_PD)
		REQUIRE(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, ibv_alloc_pd(end->context), NULL, 0, 0));
	if (flaw == READ_ONLY)
		REQUIRE(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	return sge;
}

TEST(bad_receives_fail_as_in_the_engine)
{
	static const uint32_t reasons[] = {
		[BOUNDS] = MU_REASON_RECV_LKEY_BOUNDS, [GONE] = MU_REASON_RECV_LKEY_UNKNOWN,
		[MOVED] = MU_REASON_RECV_LKEY_BOUNDS, [OTHER_PD] = MU_REASON_RECV_LKEY_PD,
		[READ_ONLY] = MU_REASON_RECV_LKEY_RIGHTS, [SHORT] = MU_REASON_RECV_TOO_SHORT,
	};
	struct end a, b;
	int met = 0;

	ends_open(&a, &b, (struct end_options){});
	UNTIL_MET(met, SHORT + 1) {
		enum flaw flaw = met;
		struct ibv_sge sge = flawed(&b, &a, &b, flaw);

		memset(a.buf, 1, 8);
		memset(b.buf, 0, 256);
		post_recv_list(&b, 0, &sge, 1);
		met += send_to_outbox(&a, &b);
		EXPECT_EQ(reasons[flaw], next_wc(b.recv_cq).vendor_err);
		EXPECT_EQ(reasons[flaw], next_wc(a.send_cq).vendor_err);
		EXPECT_TRUE(all_equal(b.buf, 256, 0));
	}
}

TEST(bad_sends_fail_as_in_the_engine)
{
	static const uint32_t reasons[] = {
		[BOUNDS] = MU_REASON_LKEY_BOUNDS, [GONE] = MU_REASON_LKEY_UNKNOWN,
		[MOVED] = MU_REASON_LKEY_BOUNDS, [OTHER_PD] = MU_REASON_LKEY_PD,
	};
	struct request request;
	struct ibv_wc wc;
	struct end a, b;
	int met = 0;

	ends_open(&a, &b, (struct end_options){});
	UNTIL_MET(met, OTHER_PD + 1) {
		enum flaw flaw = met;

		request_init(&request, &a, &b, IBV_WR_SEND, 8);
		request.sge[0] = flawed(&a, &a, &b, flaw);
		post_recv(&b, 0, 0, 8);
		met += post_to_outbox(&a, &request);
		EXPECT_EQ(0, ibv_poll_cq(b.recv_cq, 1, &wc));
		EXPECT_WC(a.send_cq, IBV_WC_LOC_PROT_ERR, reasons[flaw]);
	}
}

TEST_F(mailbox, error_state_flushes_the_rest)
{
	struct end *a = &self->a, *b = &self->b;
	bool met = false;

	a->attr.timeout = 8;
	UNTIL_MET(met, true) {
		ends_reconnect(a, b);
		open_outbox(a, b);
		post_recv(b, 1, 0, 8);
		post_recv(b, 2, 0, 8);
		send_to_outbox(a, b);
		EXPECT_EQ(1, next_success(b->recv_cq).wr_id);

		met = outbox_is_open(a);
		ASSERT_EQ(0, end_step(b, IBV_QPS_ERR));
		post_simple(a, b, IBV_WR_SEND, 8);
		EXPECT_WC(b->recv_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		next_success(a->send_cq);
		EXPECT_WC(a->send_cq, IBV_WC_RETRY_EXC_ERR, MU_REASON_PEER_STATE);
		EXPECT_TRUE(stays_empty(b->recv_cq) && is_empty(a->send_cq));
	}
}

TEST_F(mailbox, last_message_before_a_destroy_arrives)
{
	struct end *a = &self->a, *b = &self->b;
	int met = 0;

	UNTIL_MET(met, 3) {
		ends_reconnect(a, b);
		open_outbox(a, b);
		post_recv(b, 4, 0, 8);
		met += send_to_outbox(a, b);
		ASSERT_EQ(0, ibv_destroy_qp(a->qp));
		EXPECT_EQ(4, next_success(b->recv_cq).wr_id);
		end_remake_qp(a, IBV_QPT_RC);
	}
	EXPECT_TRUE(stays_empty(a->send_cq));
}

TEST_F(mailbox, qp_that_is_its_own_peer)
{
	struct end *a = &self->a;
	struct ibv_wc wc;
	int met = 0;

	end_aim(a, a);
	end_connect(a);
	UNTIL_MET(met, 3) {
		post_recv(a, 0, 0, 8);
		send_to_outbox(a, a);
		met += next_from_mailbox(a->recv_cq, &wc);
		next_success(a->send_cq);
	}
}

TEST(extended_calls_take_part)
{
	struct ibv_cq_init_attr_ex cq_init = { .cqe = 8, .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };
	struct ibv_poll_cq_attr none = {};
	struct ibv_qp_init_attr_ex init;
	struct ibv_qp_ex *qp;
	struct ibv_cq_ex *cq;
	bool met = false;
	struct end a;

	end_open(&a, test_device(), (struct end_options){});
	cq = ibv_create_cq_ex(a.context, &cq_init);
	ASSERT_NE(NULL, cq);
	a.recv_cq = ibv_cq_ex_to_cq(cq);
	init = (struct ibv_qp_init_attr_ex){
		.send_cq = a.send_cq, .recv_cq = a.recv_cq, .cap = a.cap, .qp_type = IBV_QPT_RC,
		.sq_sig_all = 1, .pd = a.pd, .send_ops_flags = IBV_QP_EX_WITH_SEND,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
	};
	a.qp = ibv_create_qp_ex(a.context, &init);
	ASSERT_NE(NULL, a.qp);
	qp = ibv_qp_to_qp_ex(a.qp);
	end_aim(&a, &a);
	end_connect(&a);

	UNTIL_MET(met, true) {
		open_outbox(&a, &a);
		memset(a.buf, 0, 8);
		post_recv(&a, 6, 0, 8);
		ibv_wr_start(qp);
		qp->wr_id = 7;
		qp->wr_flags = 0;
		ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, "four", 5);
		ASSERT_EQ(0, ibv_wr_complete(qp));
		while (ibv_start_poll(cq, &none))
			;
		EXPECT_TRUE(cq->wr_id == 6 && ibv_wc_read_byte_len(cq) == 5);
		EXPECT_STREQ("four", (char *)a.buf);

		/* The kernel would have closed the mailbox before it ran the request. */
		met = outbox_is_open(&a);
		if (!met) {
			ibv_end_poll(cq);
			next_success(a.send_cq);
		}
	}

	/* The CQ's lock is held here, and neither of these calls may need it. */
	EXPECT_EQ(0, ibv_dereg_mr(a.mr));
	EXPECT_EQ(0, ibv_req_notify_cq(a.recv_cq, 0));
	ibv_end_poll(cq);
	EXPECT_EQ(7, next_success(a.send_cq).wr_id);
}

static bool ever_opens(struct end_options options, uint8_t rnr_retry)
{
	bool opened = false;
	struct end a, b;

	ends_open(&a, &b, options);
	a.attr.rnr_retry = rnr_retry;
	ends_connect(&a, &b);
	for (int i = 0; i < 200; i++) {
		pass_one(&a, &b);
		opened |= outbox_is_open(&a);
	}
	end_close(&a);
	end_close(&b);
	return opened;
}

TEST(opens_only_where_it_may)
{
	static const struct end_options plain;
	struct ibv_device **devices = ibv_get_device_list(NULL);

	EXPECT_TRUE(ever_opens(plain, 7));
	EXPECT_TRUE(ever_opens(plain, 0));
	EXPECT_TRUE(ever_opens((struct end_options){ .srq = true }, 7));
	EXPECT_FALSE(ever_opens((struct end_options){ .srq = true }, 6));
	EXPECT_FALSE(ever_opens((struct end_options){ .type = IBV_QPT_UC }, 7));

	ASSERT_EQ(0, shell("muctl set %s mailbox off", test_device()));
	EXPECT_FALSE(ever_opens(plain, 7));
	ASSERT_EQ(0, shell("muctl set %s mailbox on", test_device()));

	setenv("MU_MAILBOX", "off", 1);
	EXPECT_FALSE(ever_opens(plain, 7));
	setenv("MU_MAILBOX", "No", 1);
	EXPECT_FALSE(ever_opens(plain, 7));
	setenv("MU_MAILBOX", "sometimes", 1);
	EXPECT_REFUSED(EINVAL, ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
}

static int mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	REQUIRE(maps);
	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "mu_doorbell");
	fclose(maps);
	return count;
}

TEST_F_TIMEOUT(mailbox, more_peers_than_the_pool_take_turns, 120)
{
	static struct end senders[MU_MAILBOXES + 20], receivers[ARRAY_SIZE(senders)];

	self->a.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	self->b.cap = self->a.cap;
	/* The senders share a CQ, and the receivers only a context. */
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++) {
		struct end sharer = self->a, owner = self->b;

		sharer.recv_cq = sharer.send_cq;
		owner.recv_cq = ibv_create_cq(owner.context, 4, NULL, NULL, 0);
		ASSERT_NE(NULL, owner.recv_cq);
		end_clone(&senders[i], &sharer);
		end_clone(&receivers[i], &owner);
		end_aim(&senders[i], &receivers[i]);
		end_aim(&receivers[i], &senders[i]);
		ends_connect(&senders[i], &receivers[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(senders) + 40; i++)
		open_outbox(&senders[i % ARRAY_SIZE(senders)], &receivers[i % ARRAY_SIZE(senders)]);
	/* Each end's one MR has an alias too. With "always", the senders also map inboxes. */
	EXPECT_LE(mappings(), (to_mu_context(self->a.context)->mbox.mode == MU_MAILBOXES_ALWAYS ?
			       6 : 4) * MU_MAILBOXES + 2);

	/* Once the mailboxes are idle, a poll looks at none of them. */
	AWAIT(!to_mu_cq(self->a.send_cq)->ctrl->mailboxes);
	ASSERT_TRUE(is_empty(self->a.send_cq));

	for (size_t i = 0; i < ARRAY_SIZE(senders); i++) {
		ASSERT_EQ(0, ibv_destroy_qp(senders[i].qp) || ibv_destroy_qp(receivers[i].qp));
		ASSERT_EQ(0, ibv_destroy_cq(receivers[i].recv_cq));
	}
	ASSERT_EQ(0, ibv_dereg_mr(self->a.mr) || ibv_dereg_mr(self->b.mr));
	self->a.mr = self->b.mr = NULL;
	EXPECT_EQ(0, mappings());
}

static int map_part(struct end *end, uint32_t qpn, off_t part, size_t size, int protection, int how)
{
	void *base = mmap(NULL, size, protection, how, to_mu_context(end->context)->doorbell,
			  (off_t)qpn << MU_MAILBOX_QPN_SHIFT | part << MU_MAILBOX_PART_SHIFT);

	return base == MAP_FAILED ? errno : munmap(base, size);
}

TEST_F(mailbox, each_side_writes_only_its_own_part)
{
	const size_t size = MU_MAILBOX_RING_SIZE;
	const int both = PROT_READ | PROT_WRITE;
	struct end *a = &self->a, *b = &self->b;
	uint32_t from = a->qp->qp_num, to = b->qp->qp_num;

	EXPECT_EQ(EAGAIN, map_part(b, to, MU_INBOX_END, 1, both, MAP_SHARED));
	ends_connect(a, b);
	open_outbox(a, b);

	EXPECT_EQ(0, map_part(a, from, MU_OUTBOX_RING, size, both, MAP_SHARED));
	EXPECT_EQ(EACCES, map_part(a, from, MU_OUTBOX_END, 1, both, MAP_SHARED));
	EXPECT_EQ(EACCES, map_part(b, to, MU_INBOX_RING, size, both, MAP_SHARED));
	EXPECT_EQ(ENOENT, map_part(a, to, MU_INBOX_END, 1, both, MAP_SHARED));
	EXPECT_EQ(EINVAL, map_part(b, to, MU_INBOX_END, 1, both, MAP_PRIVATE));
	EXPECT_EQ(EINVAL, map_part(b, to, MU_INBOX_END, 1 << 20, both, MAP_SHARED));
	EXPECT_NE(0, mprotect(to_mu_qp(a->qp)->mbox.outbox->ring.receiver, 1, both));
	EXPECT_NE(0, mprotect(to_mu_qp(b->qp)->mbox.inbox->ring.shared, size, both));
}

TEST_F(mailbox, old_peer_sees_nothing_of_a_new_connection)
{
	struct end *a = &self->a, *b = &self->b, c;
	const struct mu_mailbox_ring *old;

	ends_connect(a, b);
	open_outbox(a, b);
	old = to_mu_qp(b->qp)->mbox.inbox->ring.shared;

	end_open(&c, test_device(), (struct end_options){});
	ends_reconnect(a, &c);
	memset(a->buf, 0x5a, 8);
	open_outbox(a, &c);
	EXPECT_EQ(NULL, memmem(old, sizeof(*old), a->buf, 8));
	end_close(&c);
}

TEST_F(mailbox, moved_mapping_outlives_its_connection)
{
	const size_t size = MU_MAILBOX_RING_SIZE;
	struct end *a = &self->a, *b = &self->b;
	void *old, *moved = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ends_connect(a, b);
	memset(a->buf, 0x5a, 8);
	open_outbox(a, b);
	old = mmap(NULL, size, PROT_READ, MAP_SHARED, to_mu_context(b->context)->doorbell,
		   (off_t)b->qp->qp_num << MU_MAILBOX_QPN_SHIFT |
		   MU_INBOX_RING << MU_MAILBOX_PART_SHIFT);
	ASSERT_EQ(moved, mremap(old, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	while (!memmem(moved, size, a->buf, 8))
		open_outbox(a, b);

	ends_reconnect(a, b);
	open_outbox(a, b);
	EXPECT_NE(NULL, memmem(moved, size, a->buf, 8));
	EXPECT_EQ(0, munmap(moved, size));
}

TEST(outlives_its_device)
{
	struct request request;
	struct end a, b;
	pid_t child;
	int status;

	ASSERT_EQ(0, add_doomed_device());
	end_open(&a, "mu_doomed", (struct end_options){});
	end_open(&b, test_device(), (struct end_options){});
	end_aim(&a, &b);
	end_aim(&b, &a);
	ends_connect(&a, &b);
	open_outbox(&a, &b);

	child = fork();
	if (!child)
		_exit(remove_doomed_device() != 0);
	request_init(&request, &a, &b, IBV_WR_SEND, 8);
	for (struct ibv_wc wc = {}; wc.status == IBV_WC_SUCCESS;) {
		post_recv(&b, 0, 0, 8);
		if (try_post(&a, &request))
			break;
		while (!ibv_poll_cq(a.send_cq, 1, &wc))
			ibv_poll_cq(b.recv_cq, 1, &wc);
		ibv_poll_cq(b.recv_cq, 1, &(struct ibv_wc){});
	}
	ASSERT_TRUE(waitpid(child, &status, 0) == child && !status);
	EXPECT_EQ(EIO, try_post(&a, &request));
	end_close(&a);
	end_close(&b);
	EXPECT_EQ(0, mappings());
}

/* A provider that knows only the protocol without claims asks for bit 0. */
TEST_F(mailbox, retired_protocol_is_not_granted)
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
