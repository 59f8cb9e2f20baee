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

/* Frames cut across PSNs, so this counts by bytes, except for a READ request or a short message. */
static s64 retransmitted_psns(void)
{
	return sum_packets(p->payload >= 64 ? 0 : p->psns, p->retransmit) +
	       DIV_ROUND_UP(sum_packets(p->payload >= 64 ? p->payload : 0, p->retransmit), MTU);
}

/* Return: how many PSNs had some of their payload in a frame of @from that was lost. */
static s64 lost_psns(const struct host *from)
{
	return sum_packets(p->psns, p->from == from && p->lost && p->format == EXTENDED &&
				    p->opcode != IB_OPCODE_RC_ACKNOWLEDGE);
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
	static const int lost[] = { 3, 40, 47, 200 };
	int i;

	start();
	for (i = 0; i < ARRAY_SIZE(lost); i++)
		lose(a, lost[i], 1);
	stream(IB_WR_SEND, 32 * MTU, 10);
	finish(a);
	for (i = 0; i < ARRAY_SIZE(lost); i++)
		expect_ge(count_packets(p->retransmit && (u32)(lost[i] - p->psn) < p->psns), 1);
	expect_eq(retransmitted_psns(), lost_psns(a));
	expect_eq(counter(a, "resent_packets"), count_packets(p->retransmit));
	expect_eq(counter(b, "duplicates"), 0);
	expect_eq(count_packets(p->syndrome == SYNDROME_NAK_SEQUENCE), 0);
}

CASE(EXTENDED, a_jumbo_frame_costs_only_the_psns_that_it_touches)
{
	links[0].mtu = 9000;
	start();
	lose(a, 11, 1);
	post(a, IB_WR_SEND, 32 * MTU);
	finish(a);
	expect_eq(first_packet(p->retransmit)->psn, first_packet(p->lost)->psn);
	expect_eq(retransmitted_psns(), lost_psns(a));
	expect_le(lost_psns(a), 9000 / MTU + 2);
}

CASE(EXTENDED, only_the_lost_read_response_is_requested_again)
{
	start();
	lose(b, 5, 1);
	post(a, IB_WR_RDMA_READ, 8 * MTU);
	expect_eq(finish(a), RTT + REO_WND + RTT);
	expect_eq(first_packet(p->retransmit)->psn, first_packet(p->lost)->psn);
	expect_eq(retransmitted_psns(), lost_psns(b));
	expect_eq(sum_packets(p->payload, p->from == b), (8 + lost_psns(b)) * MTU);
}

/* A frame's own headers take 40 bytes, or 56 with a RETH. Only the end of a GSO batch is short. */
static void expect_full_frames(enum ib_wr_opcode opcode, u32 length)
{
	const struct host *from;
	s64 frames;

	start();
	from = opcode == IB_WR_RDMA_READ ? b : a;
	stream(opcode, length, SZ_4M / length);
	finish(a);
	frames = count_packets(p->from == from && p->format == EXTENDED);
	expect_eq(count_packets(p->size > links[0].mtu), 0);
	expect_in(SZ_4M / frames, links[0].mtu * 80 / 100, links[0].mtu);
	expect_eq(count_packets(p->retransmit), 0);
}

CASE(EXTENDED, frames_are_full_at_any_mtu)
{
	static const u16 mtus[] = { 1280, 1500, 2025, 9000 };
	int i;

	for (i = 0; i < ARRAY_SIZE(mtus); i++) {
		links[0].mtu = mtus[i];
		setup.ipv6 = i % 2;
		expect_full_frames(IB_WR_SEND, SZ_32K);
		expect_full_frames(IB_WR_RDMA_WRITE, SZ_32K);
		expect_full_frames(IB_WR_RDMA_READ, SZ_32K);
	}
}

CASE(EXTENDED, small_requests_that_have_waited_share_a_frame)
{
	start();
	post(a, IB_WR_SEND, SZ_32K);
	stream(IB_WR_SEND, 8, 20);
	finish(a);
	expect_le(count_packets(p->request && p->psn >= SZ_32K / MTU), 2);
	expect_eq(b->receives.tail, 21);
}

CASE(EXTENDED, marks_cut_cwnd_by_half_of_alpha)
{
	u32 cwnd;

	start();
	stream(IB_WR_SEND, 32 * MTU, ALWAYS);
	run_until(3 * RTT - 1);
	links[0].marks = true;
	run_until(3 * RTT);
	links[0].marks = false;
	cwnd = host_cwnd(a);
	run_until(4 * RTT);
	/* Alpha began at 1, and has decayed for three rounds. */
	expect_in(host_cwnd(a), cwnd / 2, cwnd * 2 / 3);
	expect_ge(counter(b, "marked_packets"), 1);
	end_stream();
	expect_eq(count_packets(p->retransmit), 0);
}

/* At first the longer RTT looks like a queue, which READs must keep short. */
CASE(EXTENDED, reads_regain_their_cwnd_on_a_longer_route)
{
	links[0].rtt = 20 * MS;
	start();
	settle_rtt();
	links[0].rtt = 100 * MS;
	stream(IB_WR_RDMA_READ, SZ_32K, ALWAYS);
	run_for(4 * SEC);
	expect_ge(host_cwnd(a), 200);
	end_stream();
}

CASE(EXTENDED, a_blocked_source_port_is_left_after_one_probe)
{
	int psn;

	setup.retry_cnt = 0;
	start();
	psn = settle_rtt();
	lose(a, psn, 2);
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_ge(sent(a, psn, 1)->sport, 0xc000);
	expect_eq(sent(a, psn, 2)->sport, 855);
	expect_eq(sent(b, psn, 0)->sport, 855);

	run_for(10 * SEC);
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(sent(a, psn + 1, 0)->sport, sent(a, psn, 0)->sport);
	expect_eq(sent(b, psn + 1, 0)->sport, sent(a, psn, 0)->sport);
}

CASE(EXTENDED, a_peer_qp_that_is_gone_does_not_take_the_path_down)
{
	setup.timeout = 14;
	start();
	settle_rtt();
	host_move(b, IB_QPS_ERR);
	post(a, IB_WR_SEND, 8);
	run_for(2 * SEC);
	expect_ge(count_packets(p->retransmit), 3);
	expect_eq(count_packets(p->format == STANDARD), 0);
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

CASE(EXTENDED, a_probe_that_beats_min_rtt_still_shows_the_loss)
{
	u32 cwnd;

	start();
	lose(a, settle_rtt(), 1);
	cwnd = host_cwnd(a);
	links[0].rtt = RTT * 9 / 10;
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(counter(a, "probes"), 1);
	expect_le(host_cwnd(a), cwnd - 1);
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

/* The send queue is too short to reach the limit of PSNs, which is 8,192. */
CASE(EXTENDED, a_gap_does_not_stop_the_rest_of_the_send_queue)
{
	setup.mtu = IB_MTU_256;
	links[0].mtu = 9000;
	start();
	lose(a, 0, ALWAYS);
	stream(IB_WR_SEND, SZ_32K, DEPTH);
	run_until(25 * MS);
	expect_ge(count_packets(p->request && p->psn + p->psns == DEPTH * SZ_32K / 256), 1);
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
 * The PSNs of each lost frame are retransmitted once. Beyond that, only a probe may repeat a PSN.
 * Go-back-N would retransmit much of a window for each loss.
 */
static void survive_random_loss(u32 percent)
{
	s64 psns = 64 * 32, lost;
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
		expect_in(lost, psns * percent / 300, psns * percent / 50);
		expect_in(retransmitted_psns(), lost, lost_psns(a) + counter(a, "probes"));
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
