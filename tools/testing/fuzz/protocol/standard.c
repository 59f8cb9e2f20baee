// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Congestion control and go-back-N on the standard wire. A link with no rate limit delivers a
 * whole window at once, so the PSNs that are sent at each multiple of the RTT show cwnd.
 */
#include "protocol.h"

#define INIT_CWND	16
#define MAX_CWND	128
#define INIT_PTO	(10 * MS)
#define MIN_PTO		(2 * MS)
/* Slow start has sent 16 + 32 + 64 packets before this PSN, the first of round 3. */
#define FULL_WINDOW	112

static s64 sent_in_round(int round)
{
	return sum_packets(p->psns, p->request && p->time == round * RTT);
}

static void transfer(enum ib_wr_opcode opcode)
{
	stream(opcode, 32 * MTU, 32);
	finish(a);
}

CASE(STANDARD, slow_start_doubles_cwnd_each_rtt)
{
	int round;

	start();
	transfer(IB_WR_SEND);
	for (round = 0; round < 8; round++)
		expect_eq(sent_in_round(round), min(INIT_CWND << round, MAX_CWND));
	expect_eq(count_packets(p->retransmit), 0);
}

CASE(STANDARD, cwnd_governs_read_responses)
{
	int round;

	start();
	transfer(IB_WR_RDMA_READ);
	/* A READ is requested in pieces of 16 PSNs, and the last piece may pass cwnd. */
	expect_eq(count_packets(p->request && p->psns != 16), 0);
	expect_eq(sent_in_round(0), INIT_CWND);
	for (round = 3; round < 6; round++)
		expect_in(sent_in_round(round), MAX_CWND, MAX_CWND + 15);
}

CASE(STANDARD, a_loss_halves_cwnd_which_then_grows_by_one_each_rtt)
{
	int round;

	start();
	lose(a, FULL_WINDOW, 1);
	transfer(IB_WR_SEND);
	for (round = 4; round < 10; round++)
		expect_eq(sent_in_round(round), MAX_CWND / 2 + round - 4);
}

CASE(STANDARD, losses_in_one_window_halve_cwnd_once)
{
	start();
	lose(a, FULL_WINDOW, 1);
	lose(a, FULL_WINDOW + 9, 1);
	lose(a, FULL_WINDOW + 50, 1);
	/* The first of b's packets with this PSN is the NAK. */
	duplicate(b, FULL_WINDOW);
	transfer(IB_WR_SEND);
	expect_eq(sent_in_round(4), MAX_CWND / 2);
	expect_eq(counter(a, "sequence_naks"), 1);
}

CASE(STANDARD, a_loss_in_the_next_window_halves_cwnd_again)
{
	start();
	lose(a, FULL_WINDOW, 1);
	stream(IB_WR_SEND, 32 * MTU, 32);
	run_until(4 * RTT);
	lose(a, FULL_WINDOW + MAX_CWND / 2, 1);
	finish(a);
	expect_eq(sent_in_round(6), (MAX_CWND / 2 + 1) / 2);
	expect_eq(counter(a, "sequence_naks"), 2);
}

CASE(STANDARD, a_nak_goes_back_to_the_lost_packet)
{
	int psn;

	start();
	lose(a, 5, 1);
	post(a, IB_WR_SEND, 12 * MTU);
	expect_eq(finish(a), 2 * RTT);

	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 1);
	expect_eq(first_packet(p->syndrome == SYNDROME_NAK_SEQUENCE)->psn, 5);
	for (psn = 5; psn < 12; psn++)
		expect_eq(sent(a, psn, 1)->time, RTT);
	expect_eq(count_packets(p->retransmit), 7);
	expect_eq(counter(a, "resent_packets"), 7);
	expect_eq(b->receives.tail, 1);
}

CASE(STANDARD, a_later_ack_covers_a_lost_one)
{
	start();
	lose(b, 0, 1);
	stream(IB_WR_SEND, 8, 2);
	expect_eq(finish(a), RTT);
	expect_eq(count_packets(p->retransmit), 0);
}

CASE(STANDARD, probes_back_off_and_spend_no_retry)
{
	s64 time = 0;
	int i;

	setup.timeout = 22;
	setup.retry_cnt = 0;
	start();
	lose(a, 0, 10);
	post(a, IB_WR_SEND, 8);
	finish(a);
	for (i = 0; i < 10; i++) {
		time += min(INIT_PTO << i, SEC);
		expect_eq(sent(a, 0, i + 1)->time, time);
	}
	expect_eq(counter(a, "probes"), 10);
	expect_eq(counter(a, "timeouts"), 0);
}

/* Return: how long after a lost SEND with @psn its probe is sent. */
static s64 pto(int psn)
{
	lose(a, psn, 1);
	post(a, IB_WR_SEND, 8);
	finish(a);
	return sent(a, psn, 1)->time - sent(a, psn, 0)->time;
}

/* The PTO is 2 * srtt + 4 * rttvar. */
CASE(STANDARD, the_pto_follows_rfc_6298)
{
	s64 srtt = 8 * MS, rttvar = srtt / 2;

	links[0].rtt = srtt;
	start();
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(pto(1), 2 * srtt + 4 * rttvar);
	/* By Karn's rule, the retransmitted packet gave no sample. */
	expect_eq(pto(2), 2 * srtt + 4 * rttvar);

	links[0].rtt = 16 * MS;
	post(a, IB_WR_SEND, 8);
	finish(a);
	rttvar += (16 * MS - srtt - rttvar) / 4;
	srtt += (16 * MS - srtt) / 8;
	expect_eq(pto(4), 2 * srtt + 4 * rttvar);
}

CASE(STANDARD, the_pto_has_a_floor)
{
	links[0].rtt = 50 * US;
	start();
	expect_eq(pto(settle_rtt()), MIN_PTO);
}

CASE(STANDARD, a_probe_sends_only_the_two_oldest_packets)
{
	start();
	lose(a, ANY_PSN, 8);
	post(a, IB_WR_SEND, 8 * MTU);
	finish(a);
	expect_eq(count_packets(p->time == INIT_PTO), 2);
	expect_eq(sent(a, 0, 1)->time, INIT_PTO);
	expect_eq(sent(a, 1, 1)->time, INIT_PTO);
}

CASE(STANDARD, a_spurious_probe_costs_no_cwnd)
{
	links[0].rtt = INIT_PTO + MS;
	start();
	post(a, IB_WR_SEND, INIT_CWND * MTU);
	run_until(INIT_PTO);
	expect_eq(host_cwnd(a), 2);
	expect_eq(finish(a), INIT_PTO + MS);
	/* One whole window has been acknowledged since. */
	expect_eq(host_cwnd(a), INIT_CWND + 1);
}

CASE(STANDARD, a_lost_read_response_is_requested_again)
{
	const struct packet *again;

	start();
	lose(b, 5, 1);
	post(a, IB_WR_RDMA_READ, 12 * MTU);
	expect_eq(finish(a), 2 * RTT);

	/* The next response shows the gap, and those after it cause no further request. */
	again = first_packet(p->retransmit);
	expect_eq(again->time, RTT);
	expect_eq(again->psn, 5);
	expect_eq(again->psns, 7);
	expect_eq(count_packets(p->request), 2);
	expect_eq(counter(a, "missed_responses"), 1);
}

CASE(STANDARD, a_lost_last_read_response_is_probed_for)
{
	start();
	lose(b, 3, 1);
	post(a, IB_WR_RDMA_READ, 4 * MTU);
	/* The first response gave an RTT sample, so rttvar is half of srtt. */
	expect_eq(finish(a), RTT + (2 * RTT + 4 * RTT / 2) + RTT);
	expect_eq(first_packet(p->retransmit)->psn, 3);
	expect_eq(first_packet(p->retransmit)->psns, 1);
}

CASE(STANDARD, an_ack_does_not_complete_an_earlier_read)
{
	start();
	lose(b, 0, 1);
	post(a, IB_WR_RDMA_READ, 8);
	post(a, IB_WR_SEND, 8);
	run_until(2 * RTT - 1);
	expect_eq(a->sends.tail, 0);
	expect_eq(finish(a), 2 * RTT);
	expect_eq(b->receives.tail, 1);
}
