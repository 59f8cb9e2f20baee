// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: scale SUBJECT DEVICE OTHER_DEVICE
 *
 * Measures the time and memory that QPs and MRs cost. It also times a connection that shares
 * its PDs and CQs with many idle QPs and MRs, in turns with a connection that is alone on the
 * other device. One thread posts and polls at both ends. See sample.sh for the output.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ends.h"
#include "turns.h"

#define QPS	10000
#define MRS	100000
#define BATCHES	1001

static struct ibv_qp *qps[QPS];
static struct ibv_mr *mrs[MRS];
static const char *subject;

static void await_success(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int polled;

	while (!(polled = ibv_poll_cq(cq, 1, &wc)))
		;
	REQUIRE(polled == 1 && wc.status == IBV_WC_SUCCESS);
}

/* Returns the microseconds from a post to its last CQE, averaged over a millisecond. */
static double latency(struct end *ends, enum ibv_wr_opcode opcode)
{
	double start = seconds(), us;
	int count = 0;

	do {
		for (int i = 0; i < 16; i++, count++) {
			if (opcode == IBV_WR_SEND)
				post_recv(&ends[1], 0, 0, 8);
			post_simple(&ends[0], &ends[1], opcode, 8);
			if (opcode == IBV_WR_SEND)
				await_success(ends[1].recv_cq);
			await_success(ends[0].send_cq);
		}
		us = (seconds() - start) * 1e6;
	} while (us < 1000);
	return us / count;
}

static void print_latencies(struct end pairs[2][2], enum ibv_wr_opcode opcode, const char *name)
{
	static double times[2][BATCHES];

	for (int batch = 0; batch < 2 * BATCHES; batch++)
		times[batch % 2][batch / 2] = latency(pairs[batch % 2], opcode);
	for (int i = 0; i < 2; i++)
		printf("%s %s_%s %.3f\n", subject, i ? "alone" : "crowded", name,
		       median(times[i], BATCHES));
}

static void print_each(const char *test, double start, int count)
{
	printf("%s %s %.2f\n", subject, test, (seconds() - start) * 1e6 / count);
}

/* The CPUs keep tens of megabytes of free pages, which /proc/meminfo does not count. */
static long long free_kib(void)
{
	REQUIRE(!shell("echo 1 >/proc/sys/vm/stat_refresh && "
		       "awk '$1 == \"count:\" { n += $2 } END { print \"kept:\", n }' "
		       "/proc/zoneinfo >/tmp/pages"));
	return read_number("/proc/meminfo", "MemAvailable:") +
	       read_number("/tmp/pages", "kept:") * (getpagesize() / 1024);
}

static void crowd(struct end *ends)
{
	long long before = free_kib();
	double start = seconds();

	for (int i = 0; i < QPS; i++) {
		struct ibv_qp_init_attr init = {
			.send_cq = ends[i % 2].send_cq,
			.recv_cq = ends[i % 2].recv_cq,
			.cap = { 16, 16, 1, 1, 0 },
			.qp_type = IBV_QPT_RC,
		};

		qps[i] = ibv_create_qp(ends[i % 2].pd, &init);
		REQUIRE(qps[i]);
	}
	print_each("create_qp", start, QPS);
	printf("%s qp_memory %.2f\n", subject, (double)(before - free_kib()) / QPS);

	for (int i = 0; i < QPS; i++) {
		struct end idle = ends[i % 2];

		idle.qp = qps[i];
		idle.attr.dest_qp_num = qps[i ^ 1]->qp_num;
		end_connect(&idle);
	}

	start = seconds();
	for (int i = 0; i < MRS; i++) {
		mrs[i] = ibv_reg_mr(ends[i % 2].pd, ends[i % 2].buf, 4096, ALL_ACCESS);
		REQUIRE(mrs[i]);
	}
	print_each("reg_mr", start, MRS);
}

static void disperse(void)
{
	double start = seconds();

	for (int i = 0; i < MRS; i++)
		REQUIRE(!ibv_dereg_mr(mrs[i]));
	print_each("dereg_mr", start, MRS);

	start = seconds();
	for (int i = 0; i < QPS; i++)
		REQUIRE(!ibv_destroy_qp(qps[i]));
	print_each("destroy_qp", start, QPS);
}

int main(int argc, char **argv)
{
	struct end pairs[2][2];

	REQUIRE(argc == 4);
	subject = argv[1];
	pin(1);
	for (int i = 0; i < 2; i++) {
		end_open(&pairs[i][0], argv[2 + i], (struct end_options){ .one_cq = true });
		end_open(&pairs[i][1], argv[2 + i], (struct end_options){ .one_cq = true });
		ends_reconnect(&pairs[i][0], &pairs[i][1]);
	}

	crowd(pairs[0]);
	print_latencies(pairs, IBV_WR_SEND, "send");
	print_latencies(pairs, IBV_WR_RDMA_WRITE, "write");
	disperse();
	return 0;
}
