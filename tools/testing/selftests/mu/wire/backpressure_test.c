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

/* fq_codel drops from a queue that stands for 100 ms, and still reports success. */
#define SILENT_QDISC	"tc qdisc add dev near root handle 1: tbf rate 5mbit burst 2k limit 1m &&" \
			"tc qdisc add dev near parent 1:1 fq_codel"
#define BURST		256

static void open_behind_silent_qdisc(struct end *end, enum ibv_qp_type type)
{
	end_close(end);
	open_towards_peer(end, type);
	end_connect(end);
	REQUIRE(!shell(SILENT_QDISC));
}

static int opcode_at(int first, int n)
{
	return first + (n > 0) + (n == BURST - 1);
}

TEST_F(backpressure, uc_waits_for_a_qdisc_that_drops_silently)
{
	open_behind_silent_qdisc(&self->end, IBV_QPT_UC);
	post_simple(&self->end, &self->end, IBV_WR_SEND, BURST * KIB);
	for (int n = 0; n < BURST; n++)
		receive(self->fd, UC | opcode_at(SEND_FIRST, n), n);
}

TEST_F(backpressure, ud_waits_for_a_qdisc_that_drops_silently)
{
	struct end *end = &self->end;
	struct request request;

	open_behind_silent_qdisc(end, IBV_QPT_UD);
	request_init(&request, end, end, IBV_WR_SEND, KIB);
	request.wr.wr.ud.remote_qpn = PEER_QPN;
	for (int n = 0; n < BURST; n++) {
		if (n >= (int)end->cap.max_send_wr)
			next_success(end->send_cq);
		post(end, &request);
	}
	for (int n = 0; n < BURST; n++)
		receive(self->fd, UD_SEND, n);
}

TEST_F(backpressure, read_responses_wait_for_a_qdisc_that_drops_silently)
{
	open_behind_silent_qdisc(&self->end, IBV_QPT_RC);
	transmit(self->fd, make(&self->end, READ, 0, BURST * KIB));
	for (int n = 0; n < BURST; n++)
		receive(self->fd, opcode_at(RESPONSE_FIRST, n), n);
}

TEST_HARNESS_MAIN
