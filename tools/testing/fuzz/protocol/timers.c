// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ACK timeout, RNR waits, the delayed ACK, and waits for room in the sender's own host. */
#include "protocol.h"

/* The longest pause between two tail-loss probes. */
#define MAX_PTO		SEC
/* The pause after a drop in the sender's own host, and how long such drops are excused. */
#define STALL_PAUSE	(500 * US)
#define MAX_STALL	(4 * SEC)
#define MAX_ACK_DELAY	(8 * MS)

/* The IBA's encoding of the RNR NAK timer, in us. */
static const s64 rnr_timer_us[32] = {
	655360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640, 960, 1280, 1920, 2560, 3840,
	5120, 7680, 10240, 15360, 20480, 30720, 40960, 61440, 81920, 122880, 163840, 245760,
	327680, 491520,
};

/* Return: when a SEND to a silent peer fails. */
static s64 time_to_fail(void)
{
	start();
	links[0].blocked = EVERYTHING;
	post(a, IB_WR_SEND, 8);
	return fail(a, IB_WC_RETRY_EXC_ERR);
}

CASE(BOTH_WIRES, silence_fails_after_retry_cnt_plus_one_timeouts)
{
	for (setup.timeout = 1; setup.timeout <= 21; setup.timeout += 4) {
		for (setup.retry_cnt = 0; setup.retry_cnt <= 7; setup.retry_cnt++) {
			expect_eq(time_to_fail(),
				  (setup.retry_cnt + 1) * ack_timeout(setup.timeout));
			expect_eq(counter(a, "timeouts"), setup.retry_cnt);
			expect_eq(counter(a, "no_answer"), setup.retry_cnt + 1);
		}
	}
}

CASE(BOTH_WIRES, no_route_spends_the_retries_as_silence_does)
{
	setup.timeout = 14;
	start();
	set_carrier(0, 0);
	post(a, IB_WR_SEND, 8);
	expect_eq(fail(a, IB_WC_RETRY_EXC_ERR), 8 * ack_timeout(14));
}

CASE(BOTH_WIRES, the_last_retry_succeeds_after_an_outage)
{
	setup.timeout = 14;
	start();
	links[0].blocked = EVERYTHING;
	post(a, IB_WR_SEND, 8);
	run_until(7 * ack_timeout(14) - 1);
	links[0].blocked = 0;
	expect_eq(finish(a), 7 * ack_timeout(14) + RTT);
}

CASE(BOTH_WIRES, each_timeout_retransmits)
{
	int i;

	/* This timeout is shorter than any PTO, so there are no probes. */
	setup.timeout = 8;
	start();
	lose(a, 0, 7);
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), 7 * ack_timeout(8) + RTT);
	for (i = 0; i <= 7; i++)
		expect_eq(sent(a, 0, i)->time, i * ack_timeout(8));
}

CASE(BOTH_WIRES, each_request_has_its_own_retries)
{
	int psn;

	setup.timeout = 8;
	setup.retry_cnt = 1;
	start();
	for (psn = 0; psn < 3; psn++) {
		lose(a, psn, 1);
		post(a, IB_WR_SEND, 8);
		expect_eq(finish(a), (psn + 1) * (ack_timeout(8) + RTT));
	}
	expect_eq(counter(a, "timeouts"), 3);
}

/* Each packet of one message gets through only after a timeout of its own. */
CASE(BOTH_WIRES, progress_within_a_request_restores_the_retries)
{
	s64 period = ack_timeout(8) + RTT;
	int psn;

	setup.timeout = 8;
	setup.retry_cnt = 1;
	start();
	lose(a, ANY_PSN, ALWAYS);
	post(a, IB_WR_SEND, 3 * MTU);
	for (psn = 0; psn < 3; psn++) {
		run_until(psn * period + ack_timeout(8) - 1);
		clear_rules();
		lose(a, psn + 1, ALWAYS);
		lose(a, psn + 2, ALWAYS);
	}
	expect_eq(finish(a), 3 * period);
	expect_eq(counter(a, "timeouts"), 3);
}

CASE(BOTH_WIRES, later_posts_do_not_restart_the_timeout)
{
	setup.timeout = 14;
	setup.retry_cnt = 0;
	start();
	links[0].blocked = EVERYTHING;
	while (now() + 8 * MS < ack_timeout(14)) {
		post(a, IB_WR_SEND, 8);
		run_for(8 * MS);
	}
	expect_eq(fail(a, IB_WC_RETRY_EXC_ERR), ack_timeout(14));
}

CASE(BOTH_WIRES, min_timeout_is_a_floor)
{
	setup.min_timeout = 16;
	setup.retry_cnt = 1;
	setup.timeout = 4;
	expect_eq(time_to_fail(), 2 * ack_timeout(16));
	setup.timeout = 17;
	expect_eq(time_to_fail(), 2 * ack_timeout(17));
}

CASE(BOTH_WIRES, min_timeout_lets_a_tiny_timeout_outlast_a_long_rtt)
{
	links[0].rtt = 100 * MS;
	setup.min_timeout = 16;
	setup.timeout = 4;
	start();
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), 100 * MS);
	expect_eq(counter(a, "timeouts"), 0);
}

CASE(BOTH_WIRES, timeout_0_waits_for_ever)
{
	setup.min_timeout = 16;
	setup.timeout = 0;
	setup.retry_cnt = 0;
	start();
	links[0].blocked = EVERYTHING;
	post(a, IB_WR_SEND, 8);
	run_until(1000 * SEC);
	expect_eq(a->sends.tail, 0);

	links[0].blocked = 0;
	expect_in(finish(a), 1000 * SEC + RTT, 1000 * SEC + MAX_PTO + RTT);
	expect_eq(counter(a, "timeouts"), 0);
}

CASE(BOTH_WIRES, each_rnr_timer_code_has_its_time)
{
	u8 code;

	post_receives = false;
	for (code = 0; code < ARRAY_SIZE(rnr_timer_us); code++) {
		setup.min_rnr_timer = code;
		start();
		post(a, IB_WR_SEND, 8);
		run_until(RTT);
		expect_eq(sent(b, 0, 0)->syndrome, SYNDROME_RNR | code);
		consumer_receive(b, 8);
		expect_eq(finish(a), 2 * RTT + rnr_timer_us[code] * US);
	}
}

CASE(BOTH_WIRES, rnr_retry_counts_the_retransmits)
{
	s64 wait = rnr_timer_us[20] * US;

	/* Each wait is longer than the only ACK timeout, which must not run meanwhile. */
	setup.min_rnr_timer = 20;
	setup.timeout = 10;
	setup.retry_cnt = 0;
	post_receives = false;
	for (setup.rnr_retry = 0; setup.rnr_retry < 7; setup.rnr_retry++) {
		start();
		post(a, IB_WR_SEND, 8);
		expect_eq(fail(a, IB_WC_RNR_RETRY_EXC_ERR), RTT + setup.rnr_retry * (wait + RTT));
		expect_eq(count_packets(p->request), setup.rnr_retry + 1);
	}
}

CASE(BOTH_WIRES, each_request_has_its_own_rnr_retries)
{
	int i;

	setup.rnr_retry = 1;
	post_receives = false;
	start();
	for (i = 1; i <= 3; i++) {
		post(a, IB_WR_SEND, 8);
		run_for(RTT);
		consumer_receive(b, 8);
		expect_eq(finish(a), i * (2 * RTT + rnr_timer_us[setup.min_rnr_timer] * US));
	}
}

/* Seven waits are the timer's. Then they double from 1 ms, up to the longest RNR timer. */
CASE(BOTH_WIRES, rnr_retry_7_backs_off_and_never_fails)
{
	s64 wait;
	int i;

	setup.min_rnr_timer = 1;
	post_receives = false;
	start();
	post(a, IB_WR_SEND, 8);
	/* This is more waits than a byte can count. */
	run_until(200 * SEC);
	expect_eq(a->sends.tail, 0);
	for (i = 0; i < 300; i++) {
		wait = i < 7 ? 10 * US : min(MS << min(i - 7, 20), rnr_timer_us[0] * US);
		expect_eq(sent(a, 0, i + 1)->time - sent(a, 0, i)->time, RTT + wait);
	}
}

CASE(BOTH_WIRES, a_receive_ends_the_rnr_backoff)
{
	post_receives = false;
	start();
	post(a, IB_WR_SEND, 8);
	run_until(10 * SEC);
	consumer_receive(b, 8);
	/* The responder's ACK travels, and then the request and its own ACK. */
	expect_eq(finish(a), 10 * SEC + RTT / 2 + RTT);
}

CASE(BOTH_WIRES, a_receive_does_not_shorten_the_rnr_timer)
{
	s64 period = RTT + rnr_timer_us[26] * US;

	setup.min_rnr_timer = 26;
	post_receives = false;
	start();
	post(a, IB_WR_SEND, 8);
	run_until(10 * period + 2 * RTT);
	consumer_receive(b, 8);
	expect_eq(finish(a), 11 * period + RTT);
}

#define ROUNDS		20
#define THINK_TIME	(10 * US)

/* Host a asks, and b replies promptly. Then a asks once more, and the request has arrived. */
static void converse(int rounds)
{
	int round;

	start();
	for (round = 0; round < rounds; round++) {
		post(a, IB_WR_SEND, 8);
		run_for(links[0].rtt / 2 + THINK_TIME);
		post(b, IB_WR_SEND, 8);
		run_for(links[0].rtt / 2 + THINK_TIME);
		expect_eq(a->sends.tail, round + 1);
	}
	post(a, IB_WR_SEND, 8);
	run_for(links[0].rtt / 2);
	expect_eq(b->receives.tail, rounds + 1);
}

static s64 ack_delay(int psn)
{
	return first_packet(p->from == b && p->opcode == IB_OPCODE_RC_ACKNOWLEDGE &&
			    p->psn == psn)->time -
	       first_packet(p->from == a && p->request && p->psn == psn)->time - links[0].rtt / 2;
}

CASE(STANDARD, a_delayed_ack_leaves_just_ahead_of_the_reply)
{
	const struct packet *ack;

	converse(ROUNDS);
	expect_eq(ack_delay(0), 0);
	expect_eq(ack_delay(ROUNDS - 1), THINK_TIME);
	ack = sent(b, ROUNDS - 1, 0);
	expect_eq(ack[0].opcode, IB_OPCODE_RC_ACKNOWLEDGE);
	expect_eq(ack[1].opcode, IB_OPCODE_RC_SEND_ONLY);
	expect_eq(ack[1].time, ack[0].time);
}

CASE(EXTENDED, a_delayed_ack_rides_in_the_reply)
{
	converse(ROUNDS);
	expect_eq(ack_delay(0), 0);
	expect_eq(count_packets(p->from == b && p->psn == ROUNDS - 1), 1);
	expect_eq(sent(b, ROUNDS - 1, 0)->opcode, IB_OPCODE_RC_SEND_ONLY);
}

/* The requester's timer would release the ACK that waits while the program thinks. */
CASE(EXTENDED, a_conversation_needs_no_separate_ack_once_it_is_under_way)
{
	links[0].rtt = 20 * US;
	converse(50 * ROUNDS);
	expect_eq(count_packets(p->opcode == IB_OPCODE_RC_ACKNOWLEDGE && p->psn > ROUNDS), 0);
}

CASE(BOTH_WIRES, a_delayed_ack_with_no_reply_has_a_bound)
{
	static const s64 rtts[] = { 100 * US, MS, 4 * MS, 7 * MS, 9 * MS, 30 * MS };
	int i, rounds, delayed = 0;

	/* The ACK waits for b's own probe timer, whose phase differs from round to round. */
	for (i = 0; i < ARRAY_SIZE(rtts); i++) {
		for (rounds = ROUNDS; rounds < ROUNDS + 4; rounds++) {
			links[0].rtt = rtts[i];
			converse(rounds);
			/* A probe from a would draw the ACK sooner. */
			lose(a, ANY_PSN, ALWAYS);
			finish(a);
			expect_le(ack_delay(rounds), MAX_ACK_DELAY);
			delayed += ack_delay(rounds) > 0;
		}
	}
	expect_ge(delayed, 1);
}

CASE(BOTH_WIRES, no_ack_is_delayed_under_a_short_timeout)
{
	setup.timeout = 11;
	converse(ROUNDS);
	expect_eq(ack_delay(ROUNDS - 1), 0);
	expect_eq(ack_delay(ROUNDS), 0);
}

CASE(BOTH_WIRES, local_drops_spend_no_retry)
{
	setup.timeout = 10;
	setup.retry_cnt = 0;
	start();
	congested = a;
	post(a, IB_WR_SEND, 8);
	run_until(MAX_STALL - 2 * STALL_PAUSE);
	congested = NULL;
	expect_eq(finish(a), MAX_STALL - STALL_PAUSE + RTT);
	expect_eq(counter(a, "host_congested"), MAX_STALL / STALL_PAUSE - 1);
	expect_eq(counter(a, "timeouts"), 0);
}

CASE(BOTH_WIRES, endless_local_drops_count_as_losses)
{
	setup.timeout = 14;
	setup.retry_cnt = 2;
	start();
	congested = a;
	post(a, IB_WR_SEND, 8);
	expect_eq(fail(a, IB_WC_RETRY_EXC_ERR), MAX_STALL + 3 * ack_timeout(14));
}

/* The first probe, at 10 ms, finds no room for 20 ms. */
CASE(STANDARD, local_drops_pause_the_timeout_but_do_not_restart_it)
{
	setup.timeout = 14;
	setup.retry_cnt = 0;
	start();
	links[0].blocked = EVERYTHING;
	post(a, IB_WR_SEND, 8);
	congested = a;
	run_until(30 * MS - 1);
	congested = NULL;
	expect_eq(fail(a, IB_WC_RETRY_EXC_ERR), ack_timeout(14) + 20 * MS);
}

CASE(STANDARD, a_wait_for_the_peer_is_no_part_of_a_stall)
{
	u64 drops;

	setup.timeout = 0;
	start();
	links[0].blocked = EVERYTHING;
	congested = a;
	post(a, IB_WR_SEND, 8);
	run_for(10 * MS);
	congested = NULL;
	run_for(2 * MAX_STALL);

	/* A probe is due within MAX_PTO. It is then tried after each pause, and not as a loss. */
	drops = counter(a, "host_congested");
	congested = a;
	run_for(MAX_PTO + 100 * STALL_PAUSE);
	expect_ge(counter(a, "host_congested") - drops, 100);
}

CASE(STANDARD, a_read_response_waits_a_second_for_room)
{
	start();
	congested = b;
	post(a, IB_WR_RDMA_READ, 8);
	/* A probe would start the wait again. */
	lose(a, ANY_PSN, ALWAYS);
	run_until(5 * SEC);
	expect_eq(counter(b, "host_congested"), SEC / TICK + 1);
}

/* fq_codel would drop from a queue that stays above 5 ms, and not tell the sender. */
static void expect_short_host_queue(enum ib_wr_opcode opcode, u32 length)
{
	s64 from = 100 * MS, time = 400 * MS;

	links[0].mbps = 20;
	start();
	links[0].queue_in_host = true;
	stream(opcode, length, ALWAYS);
	run_until(from + time);
	expect_ge(sum_packets(p->size, p->time > from) * BITS_PER_BYTE,
		  links[0].mbps * (time / US) * 9 / 10);
	expect_le(count_packets(p->time > from && p->queued > 5 * MS),
		  count_packets(p->time > from) / 2);
}

CASE(STANDARD, every_kind_of_sender_keeps_its_hosts_queue_short)
{
	expect_short_host_queue(IB_WR_SEND, SZ_32K);
	expect_short_host_queue(IB_WR_RDMA_READ, SZ_32K);
	setup.type = IB_QPT_UC;
	expect_short_host_queue(IB_WR_SEND, SZ_32K);
	setup.type = IB_QPT_UD;
	expect_short_host_queue(IB_WR_SEND, MTU);
}

/* As behind an unanswered ARP request, some of the QP's bytes never leave the host. */
CASE(STANDARD, stuck_packets_hold_up_the_others_only_briefly)
{
	struct sock *owner;

	setup.type = IB_QPT_UD;
	links[0].mbps = 100;
	start();
	links[0].queue_in_host = true;
	owner = a->qp.tx.tsq->owner->sk;
	socket_charge(owner, SZ_128K);
	stream(IB_WR_SEND, MTU, 1000);
	expect_le(finish(a), 200 * MS);
	socket_charge(owner, -SZ_128K);
}

CASE(STANDARD, a_uc_packet_waits_100_ms_for_room)
{
	setup.type = IB_QPT_UC;
	start();
	congested = a;
	post(a, IB_WR_SEND, 8);
	expect_eq(finish(a), 100 * MS);
	expect_eq(counter(a, "host_congested"), 100 * MS / STALL_PAUSE + 1);
}

/* A QP that waits for room in cwnd arms its macroflow's timer, for 250 ms later. */
CASE(BOTH_WIRES, no_timer_is_left_soon_after_a_transfer)
{
	u32 count;

	for (count = 1; count <= 8; count++) {
		start();
		stream(IB_WR_RDMA_WRITE, 16 * MTU, count);
		finish(a);
		run_for(100 * MS);
		expect_eq(clock_next_event(), KTIME_MAX);
		stop();
	}
}
