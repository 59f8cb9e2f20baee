// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What RC promises on either wire: each request runs once and in order, whatever the network
 * does. The consumer checks the order of the CQEs, the data, and what each atomic returns.
 */
#include "protocol.h"

static u64 atomics_run(void)
{
	return *(u64 *)host_memory(b, WORD);
}

CASE(BOTH_WIRES, a_retransmitted_atomic_is_answered_and_not_run_again)
{
	start();
	lose(b, 2, 1);
	stream(IB_WR_ATOMIC_FETCH_AND_ADD, 8, 4);
	finish(a);
	expect_eq(sent(a, 2, 1)->lost, false);
	expect_eq(sent(b, 2, 1)->opcode, IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE);
	expect_eq(atomics_run(), 4);
}

CASE(BOTH_WIRES, every_outstanding_atomic_can_be_answered_again)
{
	start();
	lose(b, ANY_PSN, setup.rd_atomic);
	stream(IB_WR_ATOMIC_FETCH_AND_ADD, 8, setup.rd_atomic);
	finish(a);
	expect_ge(counter(b, "duplicates"), setup.rd_atomic);
	expect_eq(atomics_run(), setup.rd_atomic);
}

CASE(BOTH_WIRES, max_rd_atomic_limits_the_outstanding_atomics)
{
	setup.rd_atomic = 2;
	start();
	stream(IB_WR_ATOMIC_FETCH_AND_ADD, 8, 10);
	expect_eq(finish(a), 5 * RTT);
}

CASE(BOTH_WIRES, a_duplicate_send_is_acknowledged_and_takes_no_receive)
{
	start();
	duplicate(a, 0);
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), RTT);
	expect_eq(count_packets(p->opcode == IB_OPCODE_RC_ACKNOWLEDGE), 2);
	expect_eq(counter(b, "duplicates"), 1);
	expect_eq(b->receives.tail, 1);
}

/* The PSN wraps inside a message, and the packet before or after the wrap is lost. */
CASE(BOTH_WIRES, psns_wrap_at_24_bits)
{
	int lost;

	setup.psn = 0xfffffc;
	for (lost = 3; lost <= 4; lost++) {
		start();
		lose(a, lost, 1);
		post(a, IB_WR_SEND, 8 * MTU);
		finish(a);
		expect_eq(sent(a, 0, 0)->bth_psn, 0xfffffc);
		expect_in(sent(a, 7, 0)->bth_psn, 0, 3);
		expect_eq(first_packet(p->retransmit)->psn, first_packet(p->lost)->psn);
		expect_eq(counter(a, "probes") + counter(a, "timeouts"), 0);

		start();
		lose(b, lost, 1);
		post(a, IB_WR_RDMA_READ, 8 * MTU);
		finish(a);
		expect_eq(first_packet(p->retransmit)->psn, first_packet(p->lost)->psn);
		expect_eq(counter(a, "probes") + counter(a, "timeouts"), 0);
	}
}

CASE(BOTH_WIRES, mixed_requests_survive_10_percent_loss)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_RDMA_READ, IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_RDMA_WRITE_WITH_IMM,
	};
	int seed, i;

	setup.psn = 0xffffc0;
	links[0].mbps = 1000;
	for (seed = 1; seed <= 8; seed++) {
		setup.ipv6 = seed % 2;
		start();
		loss_seed = seed;
		links[0].loss_percent[0] = 10;
		links[0].loss_percent[1] = 10;
		for (i = 0; i < DEPTH; i++) {
			post(a, opcodes[i % 4], 1 + i * 700);
			post(b, opcodes[i % 4], 1 + i * 300);
		}
		finish(a);
		finish(b);
		expect_eq(atomics_run(), DEPTH / 4);
		expect_eq(b->receives.tail, DEPTH / 2);
		expect_ge(count_packets(p->lost), 1);
	}
}

/* AIMD keeps a link busy if its queue holds a bandwidth-delay product, and loses little. */
CASE(BOTH_WIRES, a_congested_switch_stays_busy)
{
	s64 ideal = 128 * SZ_32K * BITS_PER_BYTE * US / 100;

	links[0].mbps = 100;
	start();
	links[0].max_queue = 3 * RTT;
	stream(IB_WR_SEND, SZ_32K, 128);
	expect_in(finish(a), ideal, ideal * 3 / 2);
	expect_in(count_packets(p->lost), 1, count_packets(p->request) / 20);
	expect_eq(counter(a, "timeouts"), 0);
}
