// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loss recovery on one path of the extended wire: SACK, RACK, DSACK and the tail-loss probe. */
#include "protocol.h"

/* In frames. */
#define INIT_CWND	10
/* RACK's reordering window, until the path has shown reordering. */
#define REO_WND		MS
/* The PTO is srtt + 4 * rttvar and this; but 10 ms before the first RTT sample. */
#define PTO_SLACK	(2 * MS)
#define INIT_PTO	(10 * MS)

static s64 retransmitted_psns(void)
{
	return sum_packets(p->psns, p->retransmit);
}

CASE(EXTENDED, slow_start_doubles_cwnd_each_rtt)
{
	int round;

	start();
	stream(IB_WR_SEND, 32 * MTU, 32);
	finish(a);
	expect_eq(count_packets(p->format == STANDARD), 0);
	/* A GSO batch of up to half of cwnd begins whenever cwnd is not yet full. */
	for (round = 0; round < 4; round++)
		expect_in(count_packets(p->request && p->time == round * RTT),
			  (INIT_CWND << round) * 3 / 4, (INIT_CWND << round) * 3 / 2);
}

CASE(EXTENDED, only_the_lost_frames_are_retransmitted)
{
	static const int lost[] = { 3, 40, 41, 47, 200 };
	int i;

	start();
	for (i = 0; i < ARRAY_SIZE(lost); i++)
		lose(a, lost[i], 1);
	stream(IB_WR_SEND, 32 * MTU, 10);
	finish(a);
	for (i = 0; i < ARRAY_SIZE(lost); i++)
		expect_eq(sent(a, lost[i], 1)->lost, false);
	expect_eq(retransmitted_psns(), ARRAY_SIZE(lost));
	expect_eq(counter(a, "resent_packets"), ARRAY_SIZE(lost));
	expect_eq(counter(b, "duplicates"), 0);
	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 0);
}

CASE(EXTENDED, a_jumbo_frame_is_retransmitted_whole)
{
	links[0].mtu = 9000;
	start();
	lose(a, 11, 1);
	post(a, IB_WR_SEND, 32 * MTU);
	finish(a);
	expect_eq(count_packets(p->request), 4 + 1);
	expect_eq(first_packet(p->retransmit)->psn, 8);
	expect_eq(retransmitted_psns(), 8);
}

CASE(EXTENDED, only_the_lost_read_response_is_requested_again)
{
	start();
	lose(b, 5, 1);
	post(a, IB_WR_RDMA_READ, 12 * MTU);
	expect_eq(finish(a), RTT + REO_WND + RTT);
	expect_eq(first_packet(p->retransmit)->psn, 5);
	expect_eq(retransmitted_psns(), 1);
	expect_eq(count_packets(p->from == b && p->format == EXTENDED), 12 + 1);
}

/* Sends three small messages, which are too little to make cwnd grow. */
static void send_three(void)
{
	stream(IB_WR_SEND, 8, 3);
}

CASE(EXTENDED, rack_retransmits_after_an_rtt_and_the_reordering_window)
{
	start();
	lose(a, 0, 1);
	send_three();
	expect_eq(finish(a), RTT + REO_WND + RTT);
	expect_eq(sent(a, 0, 1)->time, RTT + REO_WND);
	expect_eq(retransmitted_psns(), 1);
	expect_eq(counter(a, "probes"), 0);
}

CASE(EXTENDED, reordering_within_the_window_causes_no_retransmit)
{
	start();
	delay(a, 0, REO_WND - 1);
	send_three();
	expect_eq(finish(a), RTT + REO_WND - 1);
	run_for(SEC);
	expect_eq(retransmitted_psns(), 0);
	expect_eq(counter(b, "reordered_packets"), 2);
	expect_eq(host_cwnd(a), INIT_CWND);
}

/* With no queue on the path, the RTT is at its minimum and a loss costs 12% of cwnd. */
CASE(EXTENDED, losses_in_one_window_cut_cwnd_once)
{
	start();
	lose(a, 0, 1);
	lose(a, 1, 1);
	send_three();
	finish(a);
	expect_eq(retransmitted_psns(), 2);
	expect_eq(host_cwnd(a), INIT_CWND * 88 / 100);
}

/* Raises the path's RTT to @rtt from its minimum, as a queue would. Return: the next PSN. */
static int raise_rtt(s64 rtt)
{
	int psn = settle_rtt();

	links[0].rtt = rtt;
	return psn + settle_rtt();
}

CASE(EXTENDED, a_loss_cuts_the_share_of_cwnd_that_was_queued)
{
	start();
	lose(a, raise_rtt(RTT * 4 / 3), 1);
	send_three();
	finish(a);
	expect_eq(host_cwnd(a), INIT_CWND * 3 / 4);
}

/* The first late frame arrives 1.9 ms beyond the minimum RTT, which becomes the window. */
CASE(EXTENDED, observed_reordering_widens_the_window)
{
	int psn;

	start();
	psn = raise_rtt(RTT + MS);
	delay(a, psn, 900 * US);
	send_three();
	finish(a);
	delay(a, psn + 3, 1800 * US);
	send_three();
	finish(a);
	expect_eq(retransmitted_psns(), 0);
}

CASE(EXTENDED, a_dsack_restores_cwnd_and_widens_the_window)
{
	start();
	delay(a, 0, REO_WND + 1);
	send_three();
	run_until(RTT + REO_WND);
	expect_eq(retransmitted_psns(), 1);
	expect_eq(host_cwnd(a), INIT_CWND * 88 / 100);

	run_for(RTT);
	expect_eq(count_packets(p->format == EXTENDED && p->flags & FLAG_DSACK), 1);
	expect_eq(host_cwnd(a), INIT_CWND);

	delay(a, 3, 2 * REO_WND - 1);
	send_three();
	finish(a);
	expect_eq(retransmitted_psns(), 1);
}

CASE(EXTENDED, a_lost_tail_is_probed_for_and_spends_no_retry)
{
	int last;

	setup.retry_cnt = 0;
	start();
	last = settle_rtt() + 2;
	lose(a, last, 1);
	send_three();
	/* The PTO runs from the ACKs of the first two. */
	expect_eq(finish(a), RTT + (RTT + PTO_SLACK) + RTT);
	expect_eq(first_packet(p->retransmit)->psn, last);
	expect_eq(retransmitted_psns(), 1);
	expect_eq(counter(a, "probes"), 1);
	expect_eq(counter(a, "timeouts"), 0);
}

CASE(EXTENDED, a_probe_repeats_only_the_last_frame)
{
	start();
	lose(b, ANY_PSN, 3);
	send_three();
	expect_eq(finish(a), INIT_PTO + RTT);
	expect_eq(sent(a, 2, 1)->time, INIT_PTO);
	expect_eq(retransmitted_psns(), 1);
}

/*
 * As with TCP Small Queues: 4 ms of data, and then one more GSO batch of 2 ms, at the estimated
 * rate. The estimate counts a partly delivered batch as in flight, so it may be 50% high.
 */
CASE(EXTENDED, little_waits_in_the_senders_own_host)
{
	s64 from;

	links[0].mbps = 80;
	start();
	links[0].queue_in_host = true;
	stream(IB_WR_SEND, SZ_32K, ALWAYS);
	run_for(100 * MS);
	from = now();
	run_for(200 * MS);
	expect_ge(sum_packets(p->size, p->from == a && p->time > from) * BITS_PER_BYTE,
		  links[0].mbps * (200 * MS / US) * 9 / 10);
	expect_eq(count_packets(p->time > from && p->queued > (4 * MS + 2 * MS) * 3 / 2), 0);
	end_stream();
}

CASE(EXTENDED, nothing_is_sent_1024_psns_beyond_a_gap)
{
	setup.mtu = IB_MTU_256;
	links[0].mtu = 9000;
	start();
	lose(a, 0, ALWAYS);
	stream(IB_WR_SEND, SZ_32K, 16);
	run_until(25 * MS);
	expect_eq(count_packets(p->request && p->psn + p->psns > 1024), 0);
	expect_ge(count_packets(p->request && p->psn + p->psns > 1024 - 64), 1);
	clear_rules();
	finish(a);
}

/* The responder looks at its reorder queue every 100 ms. */
CASE(EXTENDED, the_reorder_queue_is_emptied_if_a_gap_lasts_a_second)
{
	start();
	lose(a, 0, 1);
	send_three();
	links[0].blocked = EVERYTHING;
	run_until(SEC - TICK);
	expect_eq(counter(b, "psn"), 0);
	run_until(SEC + 100 * MS + RTT);
	expect_eq(counter(b, "psn"), 1);

	links[0].blocked = 0;
	finish(a);
	expect_eq(b->receives.tail, 3);
}

/*
 * Each lost frame is retransmitted once. Beyond that, only a probe may repeat a frame.
 * Go-back-N would retransmit much of a window for each loss.
 */
static void survive_random_loss(u32 percent)
{
	s64 frames = 64 * 32, lost;
	int seed;

	links[0].mbps = 1000;
	for (seed = 1; seed <= 4; seed++) {
		start();
		loss_seed = seed;
		links[0].loss_percent[0] = percent;
		links[0].loss_percent[1] = percent;
		stream(IB_WR_SEND, 32 * MTU, 64);
		finish(a);

		lost = count_packets(p->request && p->lost);
		expect_in(lost, frames * percent / 200, frames * percent / 50);
		expect_in(retransmitted_psns(), lost, lost + counter(a, "probes"));
		expect_le(retransmitted_psns(), frames * percent / 50);
		expect_eq(counter(a, "timeouts"), 0);
	}
}

CASE(EXTENDED, retransmits_match_1_percent_loss)
{
	survive_random_loss(1);
}

CASE(EXTENDED, retransmits_match_5_percent_loss)
{
	survive_random_loss(5);
}
