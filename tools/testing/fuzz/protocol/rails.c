// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Several paths: the scheduler's policies, failover, and the fallback to RoCEv2. */
#include "protocol.h"

#define JUMBO		9000
/* A subflow's PTO once rttvar is 0; and how long it then waits for the probe's ACK. */
#define PTO		(RTT + 2 * MS)
#define MIN_RTO		(25 * MS)
/* With several paths, a subflow keeps the queue in the network to about this. */
#define MAX_QUEUE	(20 * MS)
/* The longest pause between hellos on a path that is down. */
#define HELLO_PAUSE	(500 * MS)

static void add_rails(unsigned int count, u32 mbps)
{
	unsigned int rail;

	for (rail = 0; rail < count; rail++) {
		links[rail].mtu = JUMBO;
		links[rail].mbps = mbps;
	}
}

static void set_policy(enum mu_policy policy)
{
	setup.rules[0] = (struct mu_rule){ MU_ANY_SIZE, policy };
}

/* Return: the bytes of frames, in both directions, that @rail has taken since @time. */
static s64 carried(unsigned int rail, s64 time)
{
	return sum_packets(p->size, p->format == EXTENDED && p->rail == rail && p->time >= time);
}

static s64 capacity(unsigned int rail, s64 ns)
{
	return links[rail].mbps * ns / US / BITS_PER_BYTE;
}

/* Runs for @ns, in which each of the first @rails must carry its rate, within 10%. */
static void expect_full_rails(unsigned int rails, s64 ns)
{
	s64 from = now();

	run_for(ns);
	while (rails--)
		expect_in(carried(rails, from), capacity(rails, ns) * 9 / 10,
			  capacity(rails, ns) * 11 / 10);
}

static void share_by_rate(enum ib_wr_opcode opcode, bool queue_in_host)
{
	unsigned int rail;

	add_rails(3, 20);
	links[1].mbps = 40;
	links[2].mbps = 80;
	start();
	for (rail = 0; rail < 3; rail++)
		links[rail].queue_in_host = queue_in_host;
	stream(opcode, SZ_32K, ALWAYS);
	run_until(300 * MS);
	expect_full_rails(3, 600 * MS);
	/* The limit acts an RTT late, so the queue may pass it for a time. */
	expect_eq(count_packets(p->time > 300 * MS && p->queued > 2 * MAX_QUEUE), 0);
	end_stream();
}

CASE(EXTENDED, striping_shares_sends_by_rate)
{
	share_by_rate(IB_WR_SEND, false);
	share_by_rate(IB_WR_SEND, true);
}

CASE(EXTENDED, striping_shares_reads_by_rate)
{
	share_by_rate(IB_WR_RDMA_READ, false);
}

CASE(EXTENDED, a_slower_rail_is_not_a_lossy_one)
{
	add_rails(2, 80);
	links[0].rtt = 20 * MS;
	start();
	stream(IB_WR_SEND, SZ_32K, 200);
	finish(a);
	expect_ge(carried(0, 0), carried(1, 0) / 4);
	expect_ge(counter(b, "reordered_packets"), 100);
	expect_eq(count_packets(p->retransmit), 0);
}

CASE(EXTENDED, a_silent_rail_is_left_after_one_probe)
{
	int psn;

	setup.retry_cnt = 0;
	set_policy(MU_POLICY_FIXED);
	add_rails(2, 0);
	start();
	psn = settle_rtt();
	links[0].blocked = EVERYTHING;
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), PTO + MIN_RTO + RTT);
	expect_eq(sent(a, psn, 1)->time, PTO);
	expect_eq(sent(a, psn, 1)->rail, 0);
	expect_eq(sent(a, psn, 2)->rail, 1);

	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), PTO + MIN_RTO + 2 * RTT);
}

CASE(EXTENDED, a_rail_with_no_carrier_is_left_at_once)
{
	setup.retry_cnt = 0;
	set_policy(MU_POLICY_FIXED);
	add_rails(2, 0);
	start();
	settle_rtt();
	post(a, IB_WR_SEND, 8);
	set_carrier(0, 0);
	/* The next request takes the lost frame with it. */
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), RTT);

	set_carrier(0, JUMBO);
	run_until(SEC);
	post(a, IB_WR_SEND, 8);
	set_carrier(0, 0);
	/* With no further request, the lost frame waits for the first PTO of the new subflow. */
	expect_in(finish(a), SEC + RTT, SEC + 10 * MS + RTT);
	expect_eq(counter(a, "probes"), 0);
}

/*
 * Under load the RTT includes the queue. A silent rail costs two PTOs of up to two such RTTs,
 * and each of those and the retransmit may first wait behind a queue.
 */
static void fail_over(enum ib_wr_opcode opcode)
{
	unsigned int rail;
	s64 time;

	setup.retry_cnt = 0;
	add_rails(2, 20);
	start();
	stream(opcode, SZ_32K, ALWAYS);
	run_for(200 * MS);
	for (rail = 0; rail < 2; rail++) {
		longest_stall = 0;
		/* In this time the pause between hellos backs off to its limit. */
		links[rail].blocked = EVERYTHING;
		run_for(1400 * MS);
		expect_in(longest_stall, MIN_RTO, 7 * (RTT + MAX_QUEUE));
		expect_eq(carried(rail, now() - SEC), 0);

		/* A small hello and a full-size one are echoed, and then frames follow. */
		links[rail].blocked = 0;
		time = now();
		run_for(HELLO_PAUSE + 2 * MAX_QUEUE);
		expect_ge(carried(rail, time), 1);
		run_for(200 * MS);
		expect_full_rails(2, 400 * MS);
	}
	end_stream();
	expect_eq(count_packets(p->format == STANDARD), 0);
}

CASE(EXTENDED, sends_leave_each_silent_rail_and_take_it_back)
{
	fail_over(IB_WR_SEND);
}

CASE(EXTENDED, reads_leave_each_silent_rail_and_take_it_back)
{
	fail_over(IB_WR_RDMA_READ);
}

CASE(EXTENDED, a_rail_is_taken_back_when_its_carrier_returns)
{
	set_policy(MU_POLICY_FIXED);
	add_rails(2, 0);
	start();
	set_carrier(0, 0);
	run_until(10 * SEC);
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(sent(a, 0, 0)->rail, 1);

	/* One RTT tells each host of the other's carrier, and two test the path. */
	set_carrier(0, JUMBO);
	run_for(3 * RTT);
	post(a, IB_WR_SEND, 8);
	finish(a);
	expect_eq(sent(a, 1, 0)->rail, 0);
}

CASE(EXTENDED, a_rail_returns_when_no_other_is_left_to_say_so)
{
	setup.timeout = 20;
	add_rails(2, 0);
	start();
	set_carrier(1, 0);
	run_for(SEC);
	set_carrier(0, 0);
	post(a, IB_WR_SEND, 8);
	run_until(3 * SEC);

	/* The paths come up at once, and the request follows with its next probe. */
	set_carrier(1, JUMBO);
	expect_in(finish(a), 3 * SEC, 4 * SEC + RTT);
	expect_eq(first_packet(p->request)->rail, 1);
}

CASE(EXTENDED, cutting_every_rail_fails_by_the_timeout)
{
	unsigned int rail;

	setup.timeout = 16;
	setup.retry_cnt = 2;
	add_rails(3, 0);
	start();
	for (rail = 0; rail < 3; rail++)
		links[rail].blocked = EVERYTHING;
	stream(IB_WR_SEND, SZ_32K, 8);
	expect_eq(fail(a, IB_WC_RETRY_EXC_ERR), 3 * ack_timeout(16));
}

CASE(EXTENDED, a_rail_that_drops_large_frames_is_not_used)
{
	add_rails(2, 20);
	links[1].max_size = 3000;
	start();
	stream(IB_WR_SEND, SZ_32K, ALWAYS);
	run_for(HELLO_PAUSE + 2 * MAX_QUEUE);
	end_stream();
	expect_ge(count_packets(p->rail == 1 && p->format == HELLO && p->lost), 1);
	expect_eq(carried(1, 0), 0);
	expect_eq(count_packets(p->retransmit), 0);
}

/* Its small hellos and its tail-loss probes still get through. */
CASE(EXTENDED, the_last_path_is_left_if_it_begins_to_drop_large_frames)
{
	s64 sent;

	links[0].mtu = 9000;
	links[0].mbps = 20;
	start();
	stream(IB_WR_SEND, SZ_32K, ALWAYS);
	run_for(100 * MS);
	links[0].max_size = 3000;
	run_for(2500 * MS);
	expect_eq(counter(a, "fallbacks"), 1);

	sent = counter(a, "sent_bytes");
	run_for(500 * MS);
	expect_ge(counter(a, "sent_bytes") - sent, 1000000);
	end_stream();
}

/* The last path may be merely congested, so it goes down only if three hellos are lost too. */
CASE(EXTENDED, a_blocked_port_falls_back_before_the_default_timeout)
{
	setup.retry_cnt = 0;
	setup.timeout = MU_MIN_TIMEOUT;
	start();
	settle_rtt();
	links[0].blocked = EXTENDED_PORT;
	post(a, IB_WR_SEND, 8);
	expect_in(finish(a), PTO + MIN_RTO + 3 * 20 * MS, ack_timeout(MU_MIN_TIMEOUT));
	expect_ge(count_packets(p->format == HELLO && p->lost), 3);
	expect_eq(count_packets(p->request && p->format == STANDARD), 1);
	expect_eq(counter(a, "fallbacks"), 1);
}

/* Runs for 100 ms, in which requests must complete, in @format alone. */
static void expect_traffic_in(enum format format)
{
	u32 completed = a->sends.tail;
	s64 from = now();

	run_for(100 * MS);
	expect_ge(a->sends.tail - completed, capacity(0, 100 * MS) / SZ_32K / 2);
	expect_eq(count_packets(p->request && p->time > from && p->format != format), 0);
}

CASE(EXTENDED, a_stream_falls_back_when_all_paths_are_silent_and_returns)
{
	setup.retry_cnt = 0;
	add_rails(2, 20);
	start();
	links[0].queue_in_host = true;
	links[1].queue_in_host = true;
	stream(IB_WR_SEND, SZ_32K, ALWAYS);
	expect_traffic_in(EXTENDED);

	links[0].blocked = EXTENDED_PORT;
	links[1].blocked = EXTENDED_PORT;
	run_for(500 * MS);
	expect_traffic_in(STANDARD);
	expect_eq(counter(a, "fallbacks"), 1);

	/* Each of the two hellos may wait behind standard packets. */
	links[0].blocked = 0;
	links[1].blocked = 0;
	run_for(HELLO_PAUSE + 2 * 60 * MS);
	links[0].blocked = STANDARD;
	expect_traffic_in(EXTENDED);
	end_stream();
}

CASE(EXTENDED, a_stream_follows_the_extended_setting_of_either_host)
{
	int side;

	setup.retry_cnt = 0;
	add_rails(1, 20);
	start();
	links[0].queue_in_host = true;
	stream(IB_WR_SEND, SZ_32K, ALWAYS);
	for (side = 0; side < 2; side++) {
		expect_traffic_in(EXTENDED);
		host_set_extended(side ? b : a, false);
		run_for(SEC);
		expect_traffic_in(STANDARD);
		host_set_extended(side ? b : a, true);
		run_for(HELLO_PAUSE + 2 * 60 * MS);
	}
	expect_traffic_in(EXTENDED);
	end_stream();
}

CASE(EXTENDED, a_peer_that_never_echoes_gets_standard_packets)
{
	links[0].blocked = EXTENDED_PORT;
	start();
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), RTT);
	expect_eq(sent(a, 0, 0)->format, STANDARD);
}

CASE(EXTENDED, idle_hosts_send_no_hellos)
{
	add_rails(3, 0);
	start();
	post(a, IB_WR_SEND, 8);
	run_until(100 * SEC);
	expect_eq(count_packets(p->time > 100 * MS), 0);
	expect_eq(clock_next_event(), KTIME_MAX);
}

CASE(EXTENDED, policy_fixed_uses_the_first_path_that_is_up)
{
	set_policy(MU_POLICY_FIXED);
	add_rails(3, 0);
	links[2].rtt = RTT / 10;
	start();
	stream(IB_WR_SEND, SZ_32K, 32);
	finish(a);
	expect_eq(carried(1, 0) + carried(2, 0), 0);

	set_carrier(0, 0);
	stream(IB_WR_SEND, SZ_32K, 32);
	finish(a);
	expect_ge(carried(1, 0), 32 * SZ_32K);
	expect_eq(carried(2, 0), 0);
}

CASE(EXTENDED, policy_round_robin_sends_whole_requests_in_turn)
{
	set_policy(MU_POLICY_ROUND_ROBIN);
	add_rails(3, 0);
	links[1].rtt = 3 * RTT;
	start();
	stream(IB_WR_SEND, 20 * MTU, 30);
	finish(a);
	expect_eq(sum_packets(p->payload, p->request && p->rail == p->psn / 20 % 3), 30 * 20 * MTU);
}

CASE(EXTENDED, policy_quickest_takes_the_lowest_rtt_until_that_path_is_full)
{
	set_policy(MU_POLICY_QUICKEST);
	add_rails(3, 0);
	links[1].rtt = RTT / 2;
	start();
	stream(IB_WR_SEND, 8, 16);
	expect_eq(finish(a), RTT / 2);
	expect_eq(carried(0, 0) + carried(2, 0), 0);

	stream(IB_WR_SEND, SZ_32K, 16);
	expect_ge(carried(0, 0) + carried(2, 0), SZ_32K);
	finish(a);
}

CASE(EXTENDED, a_policy_rule_applies_up_to_its_size)
{
	setup.rules[0] = (struct mu_rule){ 4 * MTU, MU_POLICY_FIXED };
	setup.rules[1] = (struct mu_rule){ MU_ANY_SIZE, MU_POLICY_QUICKEST };
	add_rails(2, 0);
	links[1].rtt = RTT / 2;
	start();
	post(a, IB_WR_SEND, 4 * MTU);
	post(a, IB_WR_SEND, 4 * MTU + 1);
	finish(a);
	expect_eq(sent(a, 0, 0)->rail, 0);
	expect_eq(sent(a, 4, 0)->rail, 1);
}

CASE(EXTENDED, read_responses_return_on_the_path_of_their_request)
{
	set_policy(MU_POLICY_ROUND_ROBIN);
	add_rails(3, 0);
	start();
	stream(IB_WR_RDMA_READ, 16 * MTU, 9);
	finish(a);
	expect_eq(sum_packets(p->payload, p->from == b && p->rail == p->psn / 16 % 3),
		  9 * 16 * MTU);
}

/* A QP may wait for room on one path, and then send the rest of its data on another. */
CASE(EXTENDED, no_path_keeps_a_timer_soon_after_a_transfer)
{
	u32 count;

	add_rails(3, 0);
	links[1].rtt = 2 * RTT;
	links[2].rtt = 4 * RTT;
	for (count = 1; count <= 64; count++) {
		start();
		stream(IB_WR_RDMA_WRITE, SZ_32K, count);
		finish(a);
		run_for(100 * MS);
		expect_eq(clock_next_event(), KTIME_MAX);
		stop();
	}
}
