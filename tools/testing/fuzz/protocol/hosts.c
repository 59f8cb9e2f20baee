// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The two hosts of a case, their traffic, and the loop that runs their timers and the links. */
#include <linux/hash.h>

#include "protocol.h"

/* Hellos have brought the paths up, and have stopped, well within this time. */
#define CONNECT_TIME	(400 * MS)
/* No request of any case takes this long. */
#define MAX_WAIT	(600 * SEC)

struct host *a, *b;
bool post_receives = true;
s64 longest_stall;

struct setup setup = {
	.type = IB_QPT_RC,
	.mtu = IB_MTU_1024,
	.psn = 1000,
	.timeout = 18,
	.retry_cnt = 7,
	.rnr_retry = 7,
	.min_rnr_timer = 12,
	.rd_atomic = 16,
	.rules = { { SZ_16K, MU_POLICY_QUICKEST }, { MU_ANY_SIZE, MU_POLICY_STRIPING } },
};

static ktime_t origin;
static s64 waiting_since;

/* What stream() has yet to post. */
static struct {
	enum ib_wr_opcode opcode;
	u32 length;
	u32 count;
} backlog;

s64 now(void)
{
	return ktime_get() - origin;
}

static u32 outstanding(const struct queue *queue)
{
	return queue->head - queue->tail;
}

void post(struct host *host, enum ib_wr_opcode opcode, u32 length)
{
	require(outstanding(&host->sends) < DEPTH);
	if (host == a && !outstanding(&a->sends))
		waiting_since = now();
	consumer_send(host, opcode, 0, length, IB_SEND_SIGNALED);
}

/* Fills the send queue with every kind of request. No two of its WRITEs overlap. */
void post_mixed(struct host *host, u32 seed)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_SEND, IB_WR_RDMA_READ, IB_WR_RDMA_WRITE, IB_WR_ATOMIC_FETCH_AND_ADD,
		IB_WR_SEND_WITH_IMM, IB_WR_RDMA_READ, IB_WR_RDMA_WRITE_WITH_IMM, IB_WR_FLUSH,
	};
	u32 i;

	require(!outstanding(&host->sends));
	memset(host_memory(host->other, SINK), 0, MR_SIZE);
	for (i = 0; i < DEPTH; i++) {
		enum ib_wr_opcode opcode = opcodes[(i + seed) % ARRAY_SIZE(opcodes)];
		bool write = mu_op_in(opcode, MU_OPS_WRITE);
		u32 length = hash_32(seed * DEPTH + i, write ? 12 : 14);

		consumer_send(host, opcode, i / 4 * (write ? SZ_4K : SZ_1K), length,
			      IB_SEND_SIGNALED);
	}
}

static void serve(struct host *host)
{
	consumer_poll(host);
	while (post_receives && !host->receives.error && outstanding(&host->receives) < DEPTH)
		consumer_receive(host, MR_SIZE);
}

/* Does what the programs on both hosts would, in no time. */
static void run_programs(void)
{
	u32 completed = a->sends.tail;

	serve(a);
	serve(b);
	if (a->sends.tail != completed) {
		longest_stall = max(longest_stall, now() - waiting_since);
		waiting_since = now();
	}
	for (; backlog.count && !a->sends.error && outstanding(&a->sends) < DEPTH; backlog.count--)
		post(a, backlog.opcode, backlog.length);
}

/* Has host a post @count requests, each as soon as its send queue has room. */
void stream(enum ib_wr_opcode opcode, u32 length, u32 count)
{
	backlog.opcode = opcode;
	backlog.length = length;
	backlog.count = count;
	run_programs();
}

/* Posts no more, and waits until all that was posted has succeeded. */
void end_stream(void)
{
	backlog.count = 0;
	finish(a);
}

/* Runs the next event, a timer before a packet. Return: false if none is due by @limit. */
static bool step(s64 limit)
{
	ktime_t timer = clock_next_event(), arrival = link_next_arrival();

	if (min(timer, arrival) > origin + limit)
		return false;
	link_update_hosts(min(timer, arrival));
	clock_advance(min(timer, arrival) - ktime_get());
	if (arrival < timer)
		link_deliver();
	run_programs();
	return true;
}

/* Runs every event up to and including @time. */
void run_until(s64 time)
{
	require(time >= now());
	run_programs();
	while (step(time))
		;
	link_update_hosts(origin + time);
	clock_advance(time - now());
}

void run_for(s64 ns)
{
	run_until(now() + ns);
}

static s64 drain(struct host *host, enum ib_wc_status status)
{
	s64 limit = now() + MAX_WAIT;

	run_programs();
	while (outstanding(&host->sends) && step(limit))
		;
	expect_eq(outstanding(&host->sends), 0);
	expect_eq(host->sends.error, status);
	return host->sends.polled_at - origin;
}

/* Runs until all of @host's requests have succeeded. Return: the time of the last CQE. */
s64 finish(struct host *host)
{
	return drain(host, IB_WC_SUCCESS);
}

/* Runs until a request of @host has failed with @status. Return: the time of its CQE. */
s64 fail(struct host *host, enum ib_wc_status status)
{
	return drain(host, status);
}

/*
 * Gives host a so many equal RTT samples that, by RFC 6298, srtt is the link's RTT and rttvar
 * is 0. Then restarts the time at 0, and the record of packets. Return: the PSNs used.
 */
int settle_rtt(void)
{
	int psn;

	for (psn = 0; psn < 100; psn++) {
		post(a, IB_WR_SEND, 8);
		finish(a);
	}
	origin = ktime_get();
	packet_count = 0;
	return psn;
}

/* Both hosts see the carrier of @rail come with @mtu, or go if that is 0. */
void set_carrier(unsigned int rail, u16 mtu)
{
	links[rail].mtu = mtu;
	host_set_mtu(a, rail, mtu);
	host_set_mtu(b, rail, mtu);
}

/* Return: the port's counter that "rdma statistic" shows as @name. */
u64 counter(const struct host *host, const char *name)
{
	unsigned int stat;

	for (stat = MU_FIRST_STAT; strcmp(mu_stats_name(stat), name); stat++)
		require(stat + 1 < MU_STATS);
	return host->stats.count[stat];
}

/* Connects two new hosts by the current setup and links. Any earlier two are stopped. */
void start(void)
{
	unsigned int rail;

	stop();
	kernel_reset();
	clock_reset();
	origin = ktime_get() + CONNECT_TIME;

	a = calloc(1, sizeof(*a));
	b = calloc(1, sizeof(*b));
	host_open(a, b, 1, &setup);
	host_open(b, a, 2, &setup);
	for (rail = 0; rail < RAILS; rail++)
		set_carrier(rail, links[rail].mtu);
	host_connect(a, &setup);
	host_connect(b, &setup);
	consumer_begin(a);
	consumer_begin(b);

	run_until(0);
	packet_count = 0;
	longest_stall = 0;
}

/* Checks the hosts' memory, and that they leave no timer behind. */
void stop(void)
{
	if (!a)
		return;

	backlog.count = 0;
	consumer_end(a);
	consumer_end(b);
	host_close(a);
	host_close(b);
	require(clock_next_event() == KTIME_MAX);
	link_reset();
	free(a);
	free(b);
	a = NULL;
	b = NULL;
}
