// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The standard wire when the sending host's own qdisc drops packets, or has no room for them. */
#include <sched.h>

#include <kselftest_harness.h>

#include "roce_peer.h"

ROCE_FIXTURE(backpressure)

TEST_F(backpressure, host_that_drops_only_long_packets_ends_in_an_error)
{
	struct end *end = &self->end;

	end->attr.timeout = 18;
	end->attr.retry_cnt = 0;
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root tbf rate 1gbit burst 900 limit 9k 2>&-"));
	post_simple(end, end, IBV_WR_SEND, 1024 + 8);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, next_wc(end->send_cq).status);
}

TEST_F(backpressure, drop_in_our_own_host_spends_no_retry)
{
	struct end *end = &self->end;

	end->attr.timeout = 17;		/* 537 ms */
	end->attr.retry_cnt = 0;
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	post_simple(end, end, IBV_WR_SEND, 8);
	usleep(1200000);
	EXPECT_TRUE(stays_empty(end->send_cq));
	EXPECT_GT(counter(end->context, "host_congested"), 0);

	/* shell() would wait for tc, and the packet must be answered while tc is still exiting. */
	if (!fork()) {
		execlp("tc", "tc", "qdisc", "del", "dev", "near", "root", NULL);
		_exit(1);
	}
	receive(self->fd, SEND_ONLY, 0);
	transmit(self->fd, make_ack(end, ACK, 0, 0x1f));
	next_success(end->send_cq);
}

/* Return: whether @count more packets find no room within a few seconds. */
static bool stalls(struct end *end, uint64_t count)
{
	uint64_t goal = counter(end->context, "host_congested") + count;
	double deadline;

	REQUIRE(!shell("tc qdisc add dev near root pfifo limit 0"));
	post_simple(end, end, IBV_WR_SEND, 8);
	deadline = seconds() + 4;
	while (counter(end->context, "host_congested") < goal && seconds() < deadline)
		usleep(10000);
	REQUIRE(!shell("tc qdisc del dev near root"));
	return counter(end->context, "host_congested") >= goal;
}

TEST_F(backpressure, wait_for_the_peer_is_no_part_of_a_stall)
{
	struct end *end = &self->end;

	end->attr.timeout = 0;
	end_connect(end);
	ASSERT_TRUE(stalls(end, 20));
	usleep(4100000);
	/* If these drops were taken for losses, only one tail-loss probe a second would follow. */
	EXPECT_TRUE(stalls(end, 20));
}

/* Probes back off from 10 ms, so the eighth is beyond the timeout. */
TEST_F(backpressure, stall_before_each_probe_does_not_hide_a_dead_peer)
{
	struct end *end = &self->end;
	struct ibv_wc wc;

	end->attr.timeout = 18;		/* 1.07 s */
	end->attr.retry_cnt = 0;
	end_connect(end);
	post_simple(end, end, IBV_WR_SEND, 8);
	for (int round = 0; !ibv_poll_cq(end->send_cq, 1, &wc); round++) {
		uint64_t before = counter(end->context, "host_congested");

		ASSERT_GT(10, round);
		ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
		while (counter(end->context, "host_congested") == before &&
		       end_state(end) == IBV_QPS_RTS)
			usleep(10000);
		ASSERT_EQ(0, shell("tc qdisc del dev near root"));
	}
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, wc.status);
}

TEST_F(backpressure, unanswered_packet_waits_for_room_by_the_clock)
{
	struct end *end = &self->end;
	double start;

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	start = seconds();
	post_simple(end, end, IBV_WR_SEND, 8);
	next_success(end->send_cq);
	EXPECT_TRUE(seconds() - start >= 0.1);
	/* Only pauses of exactly 0.5 ms would leave time for more tries. */
	EXPECT_LE(counter(end->context, "host_congested"), 200);
}

/* With one CPU, this keeps the worker off it for longer than a UC packet may wait for room. */
static void send_uc_and_hold_the_cpu(struct end *end, const char *qdisc, uint32_t size)
{
	struct sched_param priority = { 1 };

	end_close(end);
	open_towards_peer(end, IBV_QPT_UC);
	end_connect(end);
	REQUIRE(!shell("tc qdisc add dev near root %s", qdisc));

	REQUIRE(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority));
	post_simple(end, end, IBV_WR_SEND, size);
	for (double until = seconds() + 0.2; seconds() < until;)
		;
	priority.sched_priority = 0;
	REQUIRE(!sched_setscheduler(0, SCHED_OTHER, &priority));
}

TEST_F(backpressure, one_late_wake_up_costs_uc_no_packet)
{
	send_uc_and_hold_the_cpu(&self->end, "tbf rate 2mbit burst 2k limit 3k", 16 * 1024);
	for (int n = 0; n < 16; n++)
		receive(self->fd, UC | (!n ? SEND_FIRST : n < 15 ? SEND_MIDDLE : SEND_LAST), n);
}

TEST_F(backpressure, one_late_wake_up_does_not_end_the_wait_for_room)
{
	send_uc_and_hold_the_cpu(&self->end, "pfifo limit 0", 8);
	next_success(self->end.send_cq);
	/* No pause counts for much more than a quarter of the wait. */
	EXPECT_GE(counter(self->end.context, "host_congested"), 5);
}

TEST_F(backpressure, response_waits_for_room_and_then_gives_up)
{
	struct end *end = &self->end;
	uint64_t tries = 0, before;
	double start;

	end_connect(end);
	ASSERT_EQ(0, shell("tc qdisc add dev near root pfifo limit 0"));
	start = seconds();
	transmit(self->fd, make(end, READ, 0, 8));
	do {
		ASSERT_TRUE(seconds() - start < 5 * slowness);
		usleep(300000);
		before = tries;
		tries = counter(end->context, "host_congested");
	} while (tries != before);
	EXPECT_GT(tries, 1);
	/* The wait is a second, and the last pause came after it. */
	EXPECT_TRUE(seconds() - start >= 1.2);
}

TEST_HARNESS_MAIN
