// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Congestion control and go-back-N on the standard wire. A link with no rate limit delivers a
 * whole window at once, so the PSNs that are sent at each multiple of the RTT show cwnd.
 */
#include "protocol.h"

#define INIT_CWND	10
#define INIT_PTO	(10 * MS)
/* The PTO is srtt + 4 * rttvar and twice a margin: this, or a quarter of the least RTT if more. */
#define PTO_MARGIN	MS
/* Slow start has sent 10 + 20 + 40 packets before this PSN, the first of round 3. */
#define ROUND_3		70
#define OPCODE_CNP	0x81

static s64 sent_in_round(int round)
{
	return sum_packets(p->psns, p->request && p->time / RTT == round);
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
	for (round = 0; round < 6; round++)
		expect_eq(sent_in_round(round), INIT_CWND << round);
	expect_eq(count_packets(p->retransmit), 0);
}

CASE(STANDARD, cwnd_governs_read_responses)
{
	int round;

	start();
	transfer(IB_WR_RDMA_READ);
	/* A READ is requested in segments, of which the last may pass cwnd. */
	expect_eq(first_packet(p->request)->psns, 8);
	for (round = 0; round < 5; round++)
		expect_in(sent_in_round(round), INIT_CWND << round, 2 * INIT_CWND << round);
	expect_ge(count_packets(p->request && p->psns == 32), 1);
}

/* With no queue on the path, the RTT is at its minimum and a loss costs 12% of cwnd. */
CASE(STANDARD, a_loss_cuts_cwnd_which_then_grows_by_one_each_rtt)
{
	int round, cwnd = 8 * INIT_CWND * 88 / 100;

	start();
	lose(a, ROUND_3, 1);
	transfer(IB_WR_SEND);
	for (round = 4; round < 10; round++)
		expect_in(sent_in_round(round), cwnd + round - 4, cwnd + round - 2);
}

CASE(STANDARD, losses_in_one_window_cut_cwnd_once)
{
	start();
	lose(a, ROUND_3, 1);
	lose(a, ROUND_3 + 9, 1);
	lose(a, ROUND_3 + 50, 1);
	/* The first of b's packets with this PSN is the NAK. */
	duplicate(b, ROUND_3);
	stream(IB_WR_SEND, 32 * MTU, 32);
	run_until(4 * RTT);
	expect_eq(host_cwnd(a), 8 * INIT_CWND * 88 / 100);
	finish(a);
	expect_eq(counter(a, "sequence_naks"), 1);
}

CASE(STANDARD, a_loss_in_the_next_window_cuts_cwnd_again)
{
	u32 cwnd;

	start();
	lose(a, ROUND_3, 1);
	stream(IB_WR_SEND, 32 * MTU, 32);
	run_until(4 * RTT);
	lose(a, ROUND_3 + 8 * INIT_CWND, 1);
	run_until(6 * RTT - 1);
	cwnd = host_cwnd(a);
	run_until(6 * RTT);
	expect_in(host_cwnd(a), cwnd * 88 / 100, cwnd * 88 / 100 + 1);
	finish(a);
	expect_eq(counter(a, "sequence_naks"), 2);
}

CASE(STANDARD, a_lost_retransmission_gets_a_second_nak)
{
	start();
	lose(a, 1, 2);
	post(a, IB_WR_SEND, 4 * MTU);
	expect_le(finish(a), 5 * RTT);
	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 2);
	expect_eq(counter(a, "probes") + counter(a, "timeouts"), 0);
}

CASE(STANDARD, reordering_behind_a_gap_gets_no_second_nak)
{
	start();
	lose(a, 1, 1);
	delay(a, 4, 1);
	post(a, IB_WR_SEND, 7 * MTU);
	finish(a);
	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 1);
}

CASE(STANDARD, marks_draw_cnps_which_halve_cwnd)
{
	setup.traffic_class = 106;
	start();
	stream(IB_WR_SEND, 32 * MTU, 32);
	run_until(3 * RTT - 1);
	links[0].marks = true;
	run_until(3 * RTT);
	links[0].marks = false;
	run_until(5 * RTT - 1);

	/* All marks came at one time, which allows one CNP. DCTCP's alpha has decayed a little. */
	expect_eq(count_packets(p->opcode == OPCODE_CNP), 1);
	expect_eq(counter(b, "sent_cnps"), 1);
	expect_eq(counter(a, "received_cnps"), 1);
	expect_in(host_cwnd(a), 4 * INIT_CWND, 5 * INIT_CWND);
	finish(a);
	expect_eq(count_packets(p->retransmit), 0);
	expect_eq(counter(a, "malformed"), 0);
}

CASE(STANDARD, a_traffic_class_without_ect_is_not_marked)
{
	setup.traffic_class = 104;
	start();
	links[0].marks = true;
	transfer(IB_WR_SEND);
	expect_eq(count_packets(p->marked), 0);
}

CASE(STANDARD, marked_read_responses_cut_the_requesters_cwnd)
{
	setup.traffic_class = 106;
	start();
	links[0].marks = true;
	stream(IB_WR_RDMA_READ, 32 * MTU, 4);
	finish(a);
	expect_le(host_cwnd(a), INIT_CWND / 2);
}

CASE(STANDARD, a_cnp_for_writes_does_not_throttle_rare_responses)
{
	s64 from;

	setup.traffic_class = 106;
	start();
	post(b, IB_WR_RDMA_READ, 8);
	finish(b);
	links[0].marks = true;
	post(a, IB_WR_RDMA_WRITE, MTU);
	finish(a);
	links[0].marks = false;
	expect_eq(counter(a, "received_cnps"), 1);

	from = now();
	post(b, IB_WR_RDMA_READ, 8 * MTU);
	expect_eq(finish(b), from + RTT);
}

/* Return: the packets that host a sends in the next 50 ms. */
static s64 sent_in_50_ms(void)
{
	s64 from = now();

	run_for(50 * MS);
	return count_packets(p->from == a && p->time > from);
}

CASE(STANDARD, cnps_slow_uc_down_and_it_recovers)
{
	s64 full;

	setup.type = IB_QPT_UC;
	setup.traffic_class = 106;
	links[0].mbps = 40;
	start();
	links[0].queue_in_host = true;
	stream(IB_WR_RDMA_WRITE, 8 * MTU, ALWAYS);
	run_for(100 * MS);
	full = sent_in_50_ms();

	links[0].marks = true;
	run_for(100 * MS);
	expect_in(sent_in_50_ms(), 1, full / 4);
	links[0].marks = false;
	run_for(1500 * MS);
	expect_ge(sent_in_50_ms(), full * 9 / 10);
	end_stream();
}

CASE(STANDARD, a_nak_goes_back_to_the_lost_packet)
{
	int psn;

	start();
	lose(a, 5, 1);
	post(a, IB_WR_SEND, 9 * MTU);
	expect_in(finish(a), 2 * RTT, 3 * RTT);

	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 1);
	expect_eq(first_packet(p->syndrome == SYNDROME_NAK_SEQUENCE)->psn, 5);
	for (psn = 5; psn < 9; psn++)
		expect_in(sent(a, psn, 1)->time, RTT, 2 * RTT);
	expect_eq(sent(a, 5, 1)->time, RTT);
	expect_eq(count_packets(p->retransmit), 4);
	expect_eq(counter(a, "resent_packets"), 4);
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

CASE(STANDARD, the_pto_follows_rfc_6298)
{
	s64 srtt = 8 * MS, rttvar = srtt / 2, margin = srtt / 4;

	links[0].rtt = srtt;
	start();
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(pto(1), srtt + 4 * rttvar + 2 * margin);
	/* By Karn's rule, the retransmitted packet gave no sample. */
	expect_eq(pto(2), srtt + 4 * rttvar + 2 * margin);

	links[0].rtt = 16 * MS;
	post(a, IB_WR_SEND, 8);
	finish(a);
	rttvar += (16 * MS - srtt - rttvar) / 4;
	srtt += (16 * MS - srtt) / 8;
	expect_eq(pto(4), srtt + 4 * rttvar + 2 * margin);
}

CASE(STANDARD, the_pto_shrinks_to_the_rtt_while_packets_are_lost)
{
	int psn;

	links[0].rtt = 20 * US;
	start();
	psn = settle_rtt();
	expect_eq(pto(psn), 20 * US + 2 * PTO_MARGIN);
	expect_eq(pto(psn + 1), 3 * 20 * US);
	run_for(SEC);
	expect_eq(pto(psn + 2 + settle_rtt()), 20 * US + 2 * PTO_MARGIN);
}

CASE(STANDARD, a_probe_sends_only_the_oldest_packet)
{
	start();
	lose(a, ANY_PSN, 8);
	post(a, IB_WR_SEND, 8 * MTU);
	finish(a);
	expect_eq(count_packets(p->time == INIT_PTO), 1);
	expect_eq(sent(a, 0, 1)->time, INIT_PTO);
}

/* A lone packet is often quicker than any that was timed within a burst. */
CASE(STANDARD, a_probe_that_beats_min_rtt_repairs_the_whole_tail)
{
	u64 probes;

	links[0].rtt = 20 * MS;
	start();
	settle_rtt();
	links[0].rtt = 15 * MS;
	lose(a, ANY_PSN, 8);
	probes = counter(a, "probes");
	post(a, IB_WR_SEND, 8 * MTU);
	finish(a);
	expect_eq(counter(a, "probes") - probes, 1);
}

CASE(STANDARD, responses_to_a_probe_do_not_put_off_the_probe_of_another_qp)
{
	static struct connection second;
	struct ib_rdma_wr wr = { .wr.opcode = IB_WR_RDMA_WRITE };
	const struct ib_send_wr *bad;
	struct setup other = setup;
	struct ib_wc wc;

	start();
	/* The link tells QPs apart only by their PSNs. */
	other.psn += 1000;
	connection_open(&second, a, b, &other);

	lose(a, settle_rtt(), 1);
	lose(a, 1000, 1);
	post(a, IB_WR_RDMA_READ, 4 * MTU);
	/* The READ's four responses come while the WRITE waits for its own probe. */
	run_until(2 * MS);
	wr.rkey = b->mrs[SINK].rkey;
	require(!mu_post_send(&second.requester.ibqp, &wr.wr, &bad));
	run_until(20 * MS);
	expect_eq(finish(a), 4 * MS);
	expect_eq(sent(a, 1000, 1)->time - sent(a, 1000, 0)->time, RTT + 2 * PTO_MARGIN);
	expect_eq(mu_poll_cq(&second.cq.ibcq, 1, &wc), 1);
	expect_eq(wc.status, IB_WC_SUCCESS);
	connection_close(&second);
}

CASE(STANDARD, a_spurious_probe_costs_no_cwnd_and_no_retransmission)
{
	/* There are probes at 10, 30 and 70 ms, and the second counts as an RTO. */
	links[0].rtt = 100 * MS;
	start();
	post(a, IB_WR_SEND, INIT_CWND * MTU);
	run_until(99 * MS);
	expect_eq(host_cwnd(a), 2);
	expect_eq(finish(a), 100 * MS);
	expect_ge(host_cwnd(a), INIT_CWND);

	stream(IB_WR_SEND, 32 * MTU, 16);
	finish(a);
	expect_eq(count_packets(p->retransmit), 3);
}

/* Each probe spoils its packet's RTT sample, so only the backoff can make the PTO long enough. */
CASE(BOTH_WIRES, the_backoff_lasts_until_there_is_an_rtt_sample)
{
	int i;

	start();
	settle_rtt();
	links[0].rtt = 20 * MS;
	for (i = 0; i < 50; i++) {
		post(a, IB_WR_SEND, 8);
		finish(a);
	}
	expect_in(count_packets(p->retransmit), 1, 8);
}

CASE(STANDARD, a_lost_read_response_is_requested_again)
{
	const struct packet *again;

	start();
	lose(b, 5, 1);
	post(a, IB_WR_RDMA_READ, 8 * MTU);
	expect_eq(finish(a), 2 * RTT);

	/* The next response shows the gap, and those after it cause no further request. */
	again = first_packet(p->retransmit);
	expect_eq(again->time, RTT);
	expect_eq(again->psn, 5);
	expect_eq(again->psns, 3);
	expect_eq(count_packets(p->request), 2);
	expect_eq(counter(a, "missed_responses"), 1);
}

CASE(STANDARD, a_lost_last_read_response_is_probed_for)
{
	start();
	lose(b, 3, 1);
	post(a, IB_WR_RDMA_READ, 4 * MTU);
	/* The first response gave an RTT sample, so rttvar is half of srtt. */
	expect_eq(finish(a), RTT + (RTT + 4 * RTT / 2 + 2 * PTO_MARGIN) + RTT);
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
