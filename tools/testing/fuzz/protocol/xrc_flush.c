// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC and FLUSH. The consumer's XRC messages go to two SRQs in turn, and it checks which. */
#include "protocol.h"

static u32 srqn(unsigned int index)
{
	return b->srqs[index].srq.entry.id;
}

static void run_bad_network(u32 seed)
{
	start();
	loss_seed = seed;
	links[0].loss_percent[0] = 10;
	links[0].loss_percent[1] = 10;
	links[0].duplicate_percent = 10;
	post_mixed(a, seed);
	post_mixed(b, seed + 100);
	finish(a);
	finish(b);
	expect_eq(*(u64 *)host_memory(b, WORD), DEPTH / 8);
	expect_eq(b->receives.tail, 3 * DEPTH / 8);
	expect_ge(counter(b, "duplicates"), 1);
}

CASE(BOTH_WIRES, xrc_requests_name_their_srq)
{
	setup.type = IB_QPT_XRC_INI;
	start();
	post(a, IB_WR_SEND, 2 * MTU);
	expect_eq(finish(a), RTT);
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), 2 * RTT);
	expect_eq(sent(a, 1, 0)->srqn, srqn(0));
	expect_eq(sent(a, 2, 0)->srqn, srqn(1));
	expect_eq(count_packets(p->format != HELLO && !p->xrc), 0);
	expect_eq(count_packets(p->format == (setup.extended ? STANDARD : EXTENDED)), 0);
}

CASE(BOTH_WIRES, xrc_survives_loss_and_duplication)
{
	u32 seed;

	setup.type = IB_QPT_XRC_INI;
	setup.psn = 0xffffc0;
	for (seed = 0; seed < 8; seed++)
		run_bad_network(seed);
}

CASE(BOTH_WIRES, xrc_waits_for_a_receive_of_its_srq)
{
	setup.type = IB_QPT_XRC_INI;
	post_receives = false;
	start();
	consumer_receive(b, MR_SIZE);
	stream(IB_WR_SEND, 3000, 2);
	run_until(5 * SEC);
	expect_eq(b->receives.tail, 1);
	consumer_receive(b, MR_SIZE);
	expect_le(finish(a), 5 * SEC + 10 * RTT);
}

CASE(BOTH_WIRES, xrc_refuses_an_srq_that_is_gone)
{
	setup.type = IB_QPT_XRC_INI;
	start();
	host_withdraw_srq(b, 1);
	stream(IB_WR_SEND, 8, 2);
	expect_eq(fail(a, IB_WC_REM_INV_REQ_ERR), RTT);
	expect_eq(b->receives.tail, 1);
	expect_eq(counter(b, "srqn"), 1);
}

CASE(BOTH_WIRES, a_flush_takes_one_psn_and_gets_an_empty_read_response)
{
	start();
	post(a, IB_WR_FLUSH, MR_SIZE);
	post(a, IB_WR_FLUSH, 0);
	expect_eq(finish(a), RTT);
	/* The first has global visibility for a range, and the second for the whole MR. */
	expect_eq(sent(a, 0, 0)->feth, 0x01);
	expect_eq(sent(a, 1, 0)->feth, 0x11);
	expect_eq(sent(b, 0, 0)->opcode, IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY);
	expect_eq(sent(b, 1, 0)->opcode, IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY);
}

CASE(BOTH_WIRES, a_flush_beyond_its_mr_is_refused)
{
	start();
	consumer_send(a, IB_WR_FLUSH, 1, MR_SIZE, IB_SEND_SIGNALED);
	expect_eq(fail(a, IB_WC_REM_ACCESS_ERR), RTT);
}

CASE(BOTH_WIRES, a_retransmitted_flush_is_answered_again)
{
	start();
	lose(b, 0, 1);
	post(a, IB_WR_FLUSH, MR_SIZE);
	finish(a);
	expect_eq(sent(b, 0, 1)->opcode, IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY);
	expect_eq(counter(a, "timeouts"), 0);
}

CASE(BOTH_WIRES, flushes_survive_loss_and_duplication)
{
	u32 seed;

	for (seed = 0; seed < 8; seed++)
		run_bad_network(seed);
}

/* Return: the time that a FLUSH takes. */
static s64 flush(void)
{
	s64 from = now();

	post(a, IB_WR_FLUSH, MR_SIZE);
	return finish(a) - from;
}

/* Makes the answer to a FLUSH @late, so that a needless probe is sent. */
static void flush_late(int psn, s64 late)
{
	u64 probes = counter(a, "probes");

	delay(b, psn, late);
	expect_eq(flush(), RTT + late);
	expect_eq(counter(a, "probes"), probes + 1);
	run_for(SEC);
}

/* The PTO is 2 ms more than the RTT. The second answer is so late that it could be the probe's. */
CASE(STANDARD, a_needless_probe_keeps_the_icrc_that_has_worked)
{
	enum flush_icrc refused;
	int psn;

	for (refused = ICRC_STANDARD; refused <= ICRC_RXE; refused++) {
		start();
		links[0].refused = refused;
		psn = settle_rtt();
		expect_eq(flush(), refused == ICRC_RXE ? RTT : RTT + 2 * MS + RTT);
		expect_eq(flush(), RTT);

		/* The probe has the right ICRC, and its answer must not come first. */
		delay(b, psn + 2, 2 * MS + RTT / 2);
		flush_late(psn + 2, 2 * MS + RTT / 2);
		expect_eq(flush(), RTT);
		delay(b, psn + 4, 2 * MS + 3 * RTT);
		flush_late(psn + 4, 2 * MS + 3 * RTT);
		expect_eq(flush(), RTT);
	}
}

CASE(STANDARD, an_answer_too_soon_for_the_probe_keeps_the_first_icrc)
{
	start();
	links[0].refused = ICRC_RXE;
	flush_late(settle_rtt(), 2 * MS + RTT / 2);
	expect_eq(count_packets(p->icrc == ICRC_RXE), 1);
	expect_eq(flush(), RTT);
}

/* An answer that may be for either ICRC proves neither. */
CASE(STANDARD, a_wrong_guess_at_the_icrc_is_corrected)
{
	start();
	links[0].refused = ICRC_RXE;
	flush_late(settle_rtt(), 2 * MS + 3 * RTT);
	flush();
	expect_eq(flush(), RTT);
}
