// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* On-demand paging. Each buffer is absent when it is posted, and the consumer checks the data. */
#include "protocol.h"

/* The values of setup.on_demand. */
enum { AT_A = 1, AT_B, AT_BOTH };

static const enum ib_wr_opcode opcodes[] = {
	IB_WR_SEND, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_RDMA_READ,
	IB_WR_ATOMIC_FETCH_AND_ADD,
};

#define for_each_opcode() for (op = opcodes; op != opcodes + ARRAY_SIZE(opcodes); op++)

/* Takes pages away at random, on both hosts. */
static struct {
	s64 period;
	u32 seed;
} reclaim;

static void start_paging(u8 where, s64 fault_ns)
{
	setup.on_demand = where;
	start();
	a->space.fault_ns = fault_ns;
	b->space.fault_ns = fault_ns;
}

static u64 both(const char *name)
{
	return counter(a, name) + counter(b, name);
}

static void invalidate_all(struct host *host, u32 pages)
{
	unsigned int area;

	for (area = 0; area < AREAS; area++)
		space_invalidate(&host->space, area, pages);
}

static void run_reclaim(void *object)
{
	reclaim.seed = reclaim.seed * 1664525 + 1013904223;
	invalidate_all(reclaim.seed >> 31 ? a : b, reclaim.seed >> 16);
	clock_add(&reclaim, run_reclaim, ktime_get() + reclaim.period);
}

/* Return: the area at b that the first request with @opcode uses. */
static unsigned int target_area(enum ib_wr_opcode opcode)
{
	if (opcode == IB_WR_SEND)
		return RECEIVE_AREAS;
	if (opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		return WORD;
	return opcode == IB_WR_RDMA_READ ? SOURCE : SINK;
}

/* The fault is shorter than the PTO, so it only adds its own time. */
CASE(BOTH_WIRES, a_short_fault_delays_a_request_by_its_own_time)
{
	const enum ib_wr_opcode *op;
	u8 where;

	for (where = AT_A; where <= AT_BOTH; where++) {
		for_each_opcode() {
			int faults = where == AT_BOTH ? 2 : 1;

			start_paging(where, 100 * US);
			post(a, *op, 3000);
			expect_eq(finish(a), RTT + faults * 100 * US);
			expect_eq(both("page_fault"), faults);
			expect_eq(count_packets(p->retransmit), 0);
		}
	}
}

CASE(BOTH_WIRES, a_long_message_faults_page_by_page)
{
	const enum ib_wr_opcode *op;
	u8 where;

	for (where = AT_A; where <= AT_BOTH; where++) {
		for_each_opcode() {
			start_paging(where, 300 * US);
			a->space.one_page = true;
			b->space.one_page = true;
			post(a, *op, MR_SIZE);
			expect_le(finish(a), 50 * MS);
			expect_eq(counter(a, "timeouts") + counter(a, "missed_responses"), 0);
		}
	}
}

static void run_mixed(u32 seed, u32 loss_percent)
{
	setup.srq = seed & 4;
	setup.type = seed & 8 ? IB_QPT_XRC_INI : IB_QPT_RC;
	start_paging(1 + seed % 3, 20 * US << seed % 7);
	loss_seed = seed;
	links[0].loss_percent[0] = loss_percent;
	links[0].loss_percent[1] = loss_percent;
	a->space.one_page = seed & 1;
	b->space.one_page = seed & 2;
	reclaim.seed = seed;
	reclaim.period = 2 * RTT + 8 * a->space.fault_ns;
	run_reclaim(NULL);

	post_mixed(a, seed);
	post_mixed(b, seed + 100);
	finish(a);
	finish(b);
	clock_cancel(&reclaim);
	expect_eq(*(u64 *)host_memory(b, WORD), DEPTH / 8);
	expect_eq(b->receives.tail, 3 * DEPTH / 8);
	expect_ge(both("page_fault"), DEPTH / 4);
}

CASE(BOTH_WIRES, mixed_requests_survive_invalidations_with_no_retry)
{
	u32 seed;

	setup.retry_cnt = 0;
	setup.rnr_retry = 0;
	for (seed = 0; seed < 16; seed++)
		run_mixed(seed, 0);
}

CASE(BOTH_WIRES, mixed_requests_survive_invalidations_and_5_percent_loss)
{
	u32 seed;

	setup.rnr_retry = 0;
	for (seed = 0; seed < 16; seed++)
		run_mixed(seed, 5);
}

static void start_long_faults(u8 where)
{
	setup.timeout = 14;
	setup.retry_cnt = 0;
	setup.rnr_retry = 0;
	start_paging(where, 20 * ack_timeout(setup.timeout));
}

CASE(BOTH_WIRES, a_long_fault_at_the_requester_spends_no_retry)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		start_long_faults(AT_A);
		post(a, *op, 3000);
		post(a, *op, 3000);
		expect_in(finish(a), 2 * a->space.fault_ns, 2 * a->space.fault_ns + 5 * RTT);
	}
}

CASE(BOTH_WIRES, a_long_fault_at_the_responder_spends_no_retry)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		start_long_faults(AT_B);
		post(a, *op, MR_SIZE);
		expect_in(finish(a), b->space.fault_ns, b->space.fault_ns + 20 * RTT);
		expect_eq(counter(a, "timeouts") + counter(a, "fallbacks"), 0);
	}
}

/* Without its pages, a response or a retransmission has to wait. */
CASE(BOTH_WIRES, a_long_fault_after_the_request_has_left_spends_no_retry)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		s64 fault_ns;

		start_long_faults(AT_A);
		fault_ns = a->space.fault_ns;
		if (!mu_op_in(*op, MU_OPS_RD_ATOMIC))
			lose(a, 0, 1);
		post(a, *op, 3000);
		run_until(fault_ns + RTT / 4);
		invalidate_all(a, ALL_PAGES);
		expect_in(finish(a), 2 * fault_ns, 2 * fault_ns + ack_timeout(setup.timeout));
	}
}

/* The responder has gone on to later requests when it is asked for the READ again. */
CASE(BOTH_WIRES, a_long_fault_in_a_repeated_read_spends_no_retry)
{
	s64 fault_ns;

	start_long_faults(AT_B);
	fault_ns = b->space.fault_ns;
	lose(b, 0, 1);
	post(a, IB_WR_RDMA_READ, 3000);
	post(a, IB_WR_FLUSH, 0);
	run_until(fault_ns + 3 * RTT / 4);
	invalidate_all(b, ALL_PAGES);
	expect_in(finish(a), 2 * fault_ns, 2 * fault_ns + ack_timeout(setup.timeout));
}

/* The responder holds the request that would bring the lost response again. */
CASE(BOTH_WIRES, a_long_fault_behind_a_lost_response_spends_no_retry)
{
	s64 fault_ns;

	start_long_faults(AT_B);
	fault_ns = b->space.fault_ns;
	lose(b, 0, 1);
	post(a, IB_WR_FLUSH, 0);
	post(a, IB_WR_SEND, 8);
	expect_in(finish(a), fault_ns, fault_ns + ack_timeout(setup.timeout));
}

/* These timeouts are shorter than the longest wait between a paused responder's ACKs. */
CASE(BOTH_WIRES, a_long_fault_spends_no_retry_of_a_short_timeout)
{
	setup.retry_cnt = 0;
	setup.rnr_retry = 0;
	for (setup.timeout = 12; setup.timeout <= 13; setup.timeout++) {
		start_paging(AT_B, SEC);
		post(a, IB_WR_SEND, 8);
		expect_eq(finish(a), SEC + RTT);
	}
}

CASE(BOTH_WIRES, a_peer_that_dies_in_a_fault_is_noticed)
{
	start_long_faults(AT_B);
	post(a, IB_WR_SEND, 8);
	run_until(b->space.fault_ns / 2);
	links[0].blocked = EVERYTHING;
	expect_le(fail(a, IB_WC_RETRY_EXC_ERR),
		  b->space.fault_ns / 2 + 2 * ack_timeout(setup.timeout));
}

/* Return: the first page of a buffer for the first round, and then one in the middle. */
static u32 bad_page(enum ib_wr_opcode opcode, int round)
{
	return round && opcode != IB_WR_ATOMIC_FETCH_AND_ADD ? BIT(5) : BIT(0);
}

CASE(BOTH_WIRES, a_fault_that_fails_at_the_requester_is_a_protection_error)
{
	const enum ib_wr_opcode *op;
	int round;

	for (round = 0; round < 2; round++) {
		for_each_opcode() {
			start_paging(AT_A, 100 * US);
			post(a, *op, MR_SIZE);
			space_unmap(&a->space, SEND_AREAS, bad_page(*op, round));
			expect_le(fail(a, IB_WC_LOC_PROT_ERR), 10 * RTT);
			expect_le(counter(a, "page_fault"), 2);
		}
	}
}

CASE(BOTH_WIRES, a_fault_that_fails_behind_other_requests_lets_them_complete)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		start_paging(AT_A, 10 * US);
		post(a, IB_WR_SEND, 8);
		post(a, *op, 8);
		space_unmap(&a->space, SEND_AREAS + 1, ALL_PAGES);
		expect_le(fail(a, IB_WC_LOC_PROT_ERR), 2 * RTT);
		expect_eq(counter(a, "lkey_unmapped"), 1);
		expect_eq(b->receives.tail, 1);
		expect_le(counter(a, "page_fault"), 4);
	}
}

CASE(BOTH_WIRES, a_buffer_that_is_unmapped_before_its_response_is_a_protection_error)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		if (!mu_op_in(*op, MU_OPS_RD_ATOMIC))
			continue;
		start_paging(AT_A, 100 * US);
		post(a, *op, 3000);
		run_until(RTT / 2);
		space_unmap(&a->space, SEND_AREAS, ALL_PAGES);
		expect_le(fail(a, IB_WC_LOC_PROT_ERR), 3 * RTT);
	}
}

CASE(STANDARD, a_read_that_meets_a_hole_fails_although_a_response_is_lost)
{
	start_paging(AT_B, 100 * US);
	space_unmap(&b->space, SOURCE, BIT(1));
	lose(b, 0, 1);
	post(a, IB_WR_RDMA_READ, SZ_8K);
	fail(a, IB_WC_REM_ACCESS_ERR);
}

/* The NAK arrives while the first READ is the oldest, and the gap before it is never filled. */
CASE(EXTENDED, a_read_that_meets_a_hole_fails_behind_a_reordered_read)
{
	int lost;

	for (lost = 1; lost < 8; lost++) {
		start_paging(AT_B, 10 * US);
		/* The second READ has two segments of 8 PSNs, and the hole is in the later one. */
		space_unmap(&b->space, SOURCE, BIT(3));
		delay(b, 0, RTT / 2);
		lose(b, lost, 1);
		post(a, IB_WR_RDMA_READ, 8);
		post(a, IB_WR_RDMA_READ, SZ_16K);
		expect_le(fail(a, IB_WC_REM_ACCESS_ERR), 2 * RTT);
		expect_eq(counter(a, "timeouts"), 0);
	}
}

CASE(BOTH_WIRES, a_fault_that_fails_at_the_responder_is_a_remote_error)
{
	const enum ib_wr_opcode *op;
	int round;

	for (round = 0; round < 2; round++) {
		for_each_opcode() {
			bool send = *op == IB_WR_SEND;

			start_paging(AT_B, 100 * US);
			space_unmap(&b->space, target_area(*op), bad_page(*op, round));
			post(a, *op, MR_SIZE);
			expect_le(fail(a, send ? IB_WC_REM_OP_ERR : IB_WC_REM_ACCESS_ERR),
				  10 * RTT);
			expect_le(counter(b, "page_fault"), 2);
			expect_eq(b->qp.state, IB_QPS_ERR);
			if (send)
				expect_eq(b->receives.error, IB_WC_LOC_PROT_ERR);
		}
	}
}

/* Each repeat of the READ faults again, and the pauses must not keep it alive for ever. */
CASE(BOTH_WIRES, a_fault_that_fails_in_a_repeated_read_is_a_remote_error)
{
	start_paging(AT_B, 100 * US);
	lose(b, 0, 1);
	post(a, IB_WR_RDMA_READ, 3000);
	run_until(RTT);
	space_unmap(&b->space, SOURCE, ALL_PAGES);
	expect_le(fail(a, IB_WC_REM_ACCESS_ERR), ack_timeout(setup.timeout));
}

/* The program may unmap a buffer once it has been read. */
CASE(BOTH_WIRES, a_fault_that_fails_in_a_stray_read_harms_neither_qp)
{
	start_paging(AT_B, 100 * US);
	delay(a, 0, 100 * MS);
	post(a, IB_WR_RDMA_READ, 3000);
	expect_le(finish(a), 90 * MS);
	space_unmap(&b->space, SOURCE, ALL_PAGES);
	run_until(100 * MS + RTT / 4);
	post(a, IB_WR_SEND, 8);
	expect_le(finish(a), 100 * MS + 2 * RTT);
	expect_eq(counter(b, "rkey_unmapped"), 1);
}

/* A second connection, on which a WRITEs pinned memory to b. */
struct bystander {
	struct connection conn;
	struct mu_mkey mr;
	u8 memory[2][SZ_8K];
};

static struct bystander *bystander_open(void)
{
	struct bystander *new = calloc(1, sizeof(*new));

	host_add_mr(b, &new->mr, (uintptr_t)new->memory[1], SZ_8K, IB_ACCESS_REMOTE_WRITE);
	connection_open(&new->conn, a, b, &setup);
	return new;
}

/* Return: how long a WRITE takes. */
static s64 bystander_write(struct bystander *own)
{
	struct ib_sge sge = { (uintptr_t)own->memory[0], SZ_8K, a->dma_mr.lkey };
	struct ib_rdma_wr wr = {
		.wr = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_RDMA_WRITE },
		.rkey = own->mr.rkey,
	};
	const struct ib_send_wr *bad;
	s64 since = now();
	struct ib_wc wc;

	memset(own->memory[0], since / RTT % 127, SZ_8K);
	require(!mu_post_send(&own->conn.requester.ibqp, &wr.wr, &bad));
	while (!mu_poll_cq(&own->conn.cq.ibcq, 1, &wc))
		run_for(RTT);
	expect_eq(wc.status, IB_WC_SUCCESS);
	require(!memcmp(own->memory[0], own->memory[1], SZ_8K));
	return now() - since;
}

static void bystander_close(struct bystander *own)
{
	connection_close(&own->conn);
	stop();
	free(own);
}

/* The QPs share a cwnd and their paths. What a fault holds up must block or fail neither. */
CASE(BOTH_WIRES, another_qp_to_the_same_peer_runs_during_a_long_fault)
{
	const enum ib_wr_opcode *op;
	u8 where;

	for (where = AT_A; where <= AT_B; where++) {
		for_each_opcode() {
			struct bystander *other;

			start_long_faults(where);
			other = bystander_open();
			run_for(400 * MS);
			bystander_write(other);
			stream(*op, MR_SIZE, 4);
			expect_le(bystander_write(other), 10 * RTT);
			while (now() < 600 * MS) {
				run_for(10 * MS);
				expect_le(bystander_write(other), 3 * RTT);
			}
			expect_eq(a->sends.tail, 0);
			finish(a);
			expect_eq(counter(a, "fallbacks"), 0);
			bystander_close(other);
		}
	}
}

CASE(BOTH_WIRES, a_stuck_fault_gives_the_reorder_memory_back)
{
	const enum ib_wr_opcode *op;

	for_each_opcode() {
		setup.retry_cnt = 0;
		start_paging(AT_B, 3000 * MS);
		stream(*op, 3000, 4);
		run_for(2500 * MS);
		expect_eq(atomic_read(&b->dev.ooo_bytes), 0);
		b->space.fault_ns = 100 * US;
		finish(a);
	}
}

CASE(STANDARD, datagrams_wait_for_their_pages_in_order)
{
	int i;

	setup.type = IB_QPT_UD;
	for (i = 0; i < 2; i++) {
		setup.srq = i;
		start_paging(AT_BOTH, 5 * MS);
		a->space.fault_ns = 10 * US;
		stream(IB_WR_SEND, 1000, DEPTH);
		run_for(SEC);
		expect_eq(b->receives.tail, DEPTH);
		expect_eq(b->qp.state, IB_QPS_RTS);
	}
}

/* Nothing holds a UC message back, so the first is lost. Its receive stays for the next. */
CASE(STANDARD, uc_loses_a_message_that_faults_at_its_target)
{
	setup.type = IB_QPT_UC;
	start_paging(AT_BOTH, 100 * US);
	post(a, IB_WR_SEND, 3000);
	run_for(10 * RTT);
	expect_eq(b->receives.tail, 0);
	expect_eq(counter(b, "uc_page_fault"), 1);
	post(a, IB_WR_SEND, 3000);
	run_for(10 * RTT);
	expect_eq(b->receives.tail, 1);
	expect_eq(b->qp.state, IB_QPS_RTS);
}
