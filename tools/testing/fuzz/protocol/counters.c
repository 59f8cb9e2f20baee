// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counters of requests count each work request once, however the wire splits or repeats it. */
#include "protocol.h"

static struct tally {
	struct mu_counter counter;
	atomic64_t requests;
	atomic64_t failures;
} tallies[MU_COUNTED_KINDS];

/* Counts a's requests, at both ends. */
static void start_counting(void)
{
	unsigned int kind;

	start();
	for (kind = 0; kind < MU_COUNTED_KINDS; kind++) {
		bool own = kind == MU_COUNTED_PUTS || kind == MU_COUNTED_GETS ||
			   kind == MU_COUNTED_SENDS;
		struct tally *tally = &tallies[kind];

		*tally = (struct tally){ .counter = {
			.bytes = &tally->requests,
			.failures = &tally->failures,
			.wake_at = ATOMIC64_INIT(-1),
			.counts_requests = true,
		} };
		INIT_LIST_HEAD(&tally->counter.wait.head);
		mu_qp_bind_counter(own ? &a->qp : b->responder, BIT(kind), &tally->counter);
	}
}

static s64 counted(enum mu_counted kind)
{
	expect_eq(atomic64_read(&tallies[kind].failures), 0);
	return atomic64_read(&tallies[kind].requests);
}

CASE(BOTH_WIRES, a_segmented_read_counts_once)
{
	setup.mtu = IB_MTU_256;
	start_counting();
	post(a, IB_WR_RDMA_READ, MR_SIZE);
	finish(a);
	expect_ge(count_packets(p->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST), 2);
	expect_eq(counted(MU_COUNTED_GETS), 1);
	expect_eq(counted(MU_COUNTED_DEPARTURES), 1);
}

CASE(BOTH_WIRES, requests_count_once_despite_loss_duplication_and_faults)
{
	u32 seed;

	setup.mtu = IB_MTU_256;
	for (seed = 0; seed < 8; seed++) {
		setup.on_demand = seed % 4;
		setup.type = seed & 4 ? IB_QPT_XRC_INI : IB_QPT_RC;
		start_counting();
		b->space.fault_ns = RTT;
		b->space.one_page = true;
		loss_seed = seed;
		links[0].loss_percent[0] = 5;
		links[0].loss_percent[1] = 5;
		links[0].duplicate_percent = 5;
		post_mixed(a, seed);
		finish(a);
		expect_eq(counted(MU_COUNTED_GETS), DEPTH / 4);
		expect_eq(counted(MU_COUNTED_DEPARTURES), DEPTH / 4);
		expect_eq(counted(MU_COUNTED_PUTS), DEPTH / 4);
		expect_eq(counted(MU_COUNTED_ARRIVALS), DEPTH / 4);
		expect_eq(counted(MU_COUNTED_SENDS), DEPTH / 4);
		expect_eq(counted(MU_COUNTED_RECEIVES), 3 * DEPTH / 8);
	}
}

/* Return: how many of the first PSNs b has sent a response for, up to the first that it has not. */
static int responses_sent(void)
{
	int psn = 0;

	while (count_packets(p->from == b && p->format != HELLO &&
			     p->opcode != IB_OPCODE_RC_ACKNOWLEDGE &&
			     (u32)(psn - p->psn) < p->psns))
		psn++;
	return psn;
}

/* Four READs of @psns each, @stride bytes apart, meet a responder that has no room for @ns. */
static void read_from_congested_host(u32 psns, u32 stride, s64 ns)
{
	int i;

	start_counting();
	congested = b;
	for (i = 0; i < 4; i++)
		consumer_send(a, IB_WR_RDMA_READ, i * stride, psns * MTU, IB_SEND_SIGNALED);
	run_until(ns);
	expect_eq(counted(MU_COUNTED_DEPARTURES), 0);

	congested = NULL;
	while (a->sends.tail != 4) {
		run_for(RTT / 2);
		expect_le(counted(MU_COUNTED_DEPARTURES), responses_sent() / psns);
	}
	finish(a);
	expect_eq(counted(MU_COUNTED_DEPARTURES), 4);

	post(a, IB_WR_RDMA_READ, 0);
	post(a, IB_WR_RDMA_READ, MTU);
	finish(a);
	run_for(SEC);
	expect_eq(counted(MU_COUNTED_DEPARTURES), 6);
}

/* The probes rewind the responder. Adjacent READs share an entry in its history. */
CASE(STANDARD, a_rewound_read_counts_only_when_it_has_been_sent)
{
	read_from_congested_host(3, 3 * MTU, 50 * MS);
	read_from_congested_host(3, 4 * MTU, 50 * MS);
	read_from_congested_host(32, 0, 50 * MS);
}

/* A response is dropped after a second, and later READs are then answered before it. */
CASE(BOTH_WIRES, a_dropped_read_counts_only_when_it_has_been_sent)
{
	read_from_congested_host(1, MTU, SEC + 50 * MS);
	read_from_congested_host(1, 2 * MTU, SEC + 50 * MS);
	read_from_congested_host(1, 0, 2 * SEC + 50 * MS);
}

CASE(BOTH_WIRES, reads_count_once_beyond_a_window_of_psns)
{
	setup.mtu = IB_MTU_256;
	setup.psn = 0xfff000;
	start_counting();
	links[0].loss_percent[1] = 1;
	stream(IB_WR_RDMA_READ, MR_SIZE, 150);
	finish(a);
	expect_eq(counted(MU_COUNTED_DEPARTURES), 150);
}
