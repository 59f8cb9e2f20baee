// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Congestion control with many senders, many QPs and long paths. */
#include <net/inet_ecn.h>

#include "protocol.h"

/* Sixteen hosts of eight QPs, and a port of 100 Mbit/s with a queue of 128 KB. */
static const struct incast slow_port = {
	.hosts = 16, .qps = 8, .opcode = IB_WR_RDMA_WRITE, .mtu = 9000, .mbps = 100,
	.rtt = 200 * US, .queue = 128000, .warm_up = SEC, .duration = 15 * SEC,
};

static const struct incast fast_port = {
	.hosts = 256, .qps = 1, .opcode = IB_WR_RDMA_WRITE, .mtu = 9000, .mbps = 100000,
	.rtt = 20 * US, .queue = SZ_1M, .warm_up = 40 * MS, .duration = 20 * MS,
};

static struct incast_result survive(struct incast incast)
{
	struct incast_result result;

	setup.mtu = incast.mtu == 9000 ? IB_MTU_4096 : IB_MTU_1024;
	setup.timeout = 14;
	setup.min_timeout = MU_MIN_TIMEOUT;
	setup.traffic_class = INET_ECN_ECT_0;
	result = run_incast(&incast);
	expect_eq(result.failed, incast.hosts * incast.dead);
	return result;
}

CASE(BOTH_WIRES, incast_is_busy_and_fair)
{
	struct incast_result result = survive(slow_port);

	expect_ge(result.goodput_percent, 85);
	expect_ge(result.jain_percent, 95);
}

CASE(BOTH_WIRES, incast_at_mtu_1500_is_busy_and_fair)
{
	struct incast incast = slow_port;
	struct incast_result result;

	incast.mtu = 1500;
	result = survive(incast);
	/* TCP's goodput is 94% of the link's rate. */
	expect_ge(result.goodput_percent, 80);
	expect_ge(result.jain_percent, 95);
}

CASE(BOTH_WIRES, incast_of_reads_is_busy_and_fair)
{
	struct incast incast = slow_port;
	struct incast_result result;

	incast.opcode = IB_WR_RDMA_READ;
	result = survive(incast);
	expect_ge(result.goodput_percent, 80);
	expect_ge(result.jain_percent, 95);
}

CASE(BOTH_WIRES, incast_with_ecn_retransmits_under_1_percent)
{
	struct incast incast = slow_port;
	struct incast_result result;

	incast.mark = incast.queue / 4;
	result = survive(incast);
	expect_ge(result.goodput_percent, 85);
	expect_ge(result.jain_percent, 95);
	expect_le(result.resent_permille, 9);
}

CASE(BOTH_WIRES, incast_of_256_keeps_100_gbit_busy)
{
	struct incast_result result = survive(fast_port);

	expect_ge(result.busy_percent, 90);
	/* Go-back-N fills some of the link with packets that the responder drops. */
	expect_ge(result.goodput_percent, setup.extended ? 90 : 70);
}

CASE(BOTH_WIRES, incast_of_256_with_ecn_keeps_100_gbit_busy)
{
	struct incast incast = fast_port;

	incast.mark = incast.queue / 4;
	expect_ge(survive(incast).goodput_percent, 90);
}

/* Nothing limits the queue, in which a window for each QP would wait for seconds. */
CASE(BOTH_WIRES, a_thousand_qps_take_turns_and_never_time_out)
{
	struct incast_result result = survive((struct incast){
		.hosts = 1, .qps = 1000, .opcode = IB_WR_RDMA_WRITE, .mtu = 9000, .mbps = 400,
		.rtt = 200 * US, .queue = U32_MAX, .warm_up = SEC, .duration = 4 * SEC,
	});

	expect_ge(result.goodput_percent, 90);
	expect_ge(result.jain_percent, 95);
	expect_eq(result.timeouts + result.fallbacks + result.resent_permille, 0);
}

/* Here bursts are of the largest size, and cwnd holds those of hundreds of QPs. */
static const struct incast crowded_path = {
	.hosts = 1, .qps = 1000, .opcode = IB_WR_RDMA_WRITE, .mtu = 9000, .mbps = 10000,
	.rtt = 200 * US, .queue = U32_MAX, .warm_up = 150 * MS, .duration = 300 * MS,
};

CASE(BOTH_WIRES, each_turn_asks_for_its_ack)
{
	struct incast_result result = survive(crowded_path);

	expect_ge(result.goodput_percent, 90);
	expect_eq(result.timeouts + result.fallbacks + result.resent_permille, 0);
}

/* One QP's probe must not put off the others' probes, cut cwnd again, or delay the next burst. */
static void recover(enum ib_wr_opcode opcode, s64 outage, bool acks_only)
{
	struct incast incast = crowded_path;
	struct incast_result result;

	incast.opcode = opcode;
	incast.acks_only = acks_only;
	incast.outage = outage;
	/* The probes back off, so the next can come twice the outage later. */
	incast.recovery = 2 * outage + 100 * MS;
	incast.duration = 100 * MS;
	result = survive(incast);
	expect_ge(result.probes, 10);
	expect_ge(result.goodput_percent, 85);
}

CASE(BOTH_WIRES, qps_that_lose_their_bursts_together_recover_together)
{
	recover(IB_WR_RDMA_WRITE, 30 * MS, false);
	recover(IB_WR_RDMA_WRITE, 90 * MS, false);
	recover(IB_WR_RDMA_WRITE, 270 * MS, false);
	recover(IB_WR_RDMA_READ, 30 * MS, false);
}

CASE(BOTH_WIRES, qps_that_lose_their_acks_together_recover_together)
{
	recover(IB_WR_RDMA_WRITE, 40 * MS, true);
}

/* The dead QPs must fail by their own timeouts, which takes just over two seconds. */
CASE(BOTH_WIRES, qps_whose_peers_are_gone_leave_cwnd_to_the_others)
{
	struct incast incast = {
		.hosts = 1, .qps = 104, .dead = 100, .opcode = IB_WR_RDMA_WRITE, .mtu = 9000,
		.mbps = 100, .rtt = 200 * US, .queue = SZ_256K, .warm_up = SEC,
		.duration = 2200 * MS,
	};

	for (incast.more_rails = 0; incast.more_rails < 2; incast.more_rails++)
		expect_ge(survive(incast).goodput_percent, 75);
}

static void fill_long_path(enum ib_wr_opcode opcode, s64 rtt)
{
	struct incast_result result = survive((struct incast){
		.hosts = 1, .qps = 8, .opcode = opcode, .mtu = 9000, .mbps = 100, .rtt = rtt,
		.queue = U32_MAX, .warm_up = 12 * rtt, .duration = 10 * rtt + SEC / 2,
	});

	expect_ge(result.goodput_percent, 90);
	expect_le(result.resent_permille, 9);
}

CASE(BOTH_WIRES, long_paths_are_filled_with_few_retransmissions)
{
	static const s64 rtts[] = { 12 * MS, 100 * MS, 200 * MS };
	int i;

	for (i = 0; i < ARRAY_SIZE(rtts); i++) {
		fill_long_path(IB_WR_RDMA_WRITE, rtts[i]);
		fill_long_path(IB_WR_RDMA_READ, rtts[i]);
	}
}
