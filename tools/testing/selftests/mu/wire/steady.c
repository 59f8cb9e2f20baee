// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: steady write|read|both [SIZE]
 *
 * Keeps one QP, from MU_TEST_DEV to MU_TEST_PEER, full until SIGTERM, and checks
 * every byte and the order of all completions. It says "flowing" after the first.
 * At the end it prints the longest wait for one, in milliseconds.
 * MU_TEST_TIMEOUT sets the QP's timeout.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ends.h"

#define DEPTH	32

static volatile sig_atomic_t stopping;
static struct end a, b;
static size_t size = 64 * KIB;
static const char *mode;

static void stop(int signal __attribute__((unused)))
{
	stopping = 1;
}

static bool reads(uint64_t n)
{
	return !strcmp(mode, "both") ? n % 3 == 2 : !strcmp(mode, "read");
}

static uint64_t *slot(const struct end *end, uint64_t n)
{
	return (uint64_t *)(end->buf + n % DEPTH * size);
}

static void start(uint64_t n)
{
	uint64_t *source = slot(reads(n) ? &b : &a, n);
	struct request request;

	for (size_t i = 0; i < size / sizeof(*source); i++)
		source[i] = n << 32 | i;

	request_init(&request, &a, &b, reads(n) ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE_WITH_IMM,
		     size);
	request.wr.wr_id = n;
	request.wr.imm_data = n;
	request.wr.wr.rdma.remote_addr = (uintptr_t)slot(&b, n);
	request.sge[0].addr = (uintptr_t)slot(&a, n);
	if (!reads(n))
		post_recv(&b, n, 0, 0);
	post(&a, &request);
}

static void finish(uint64_t n)
{
	double deadline = seconds() + 3 * TIMEOUT_S;
	struct ibv_wc wc;

	while (!ibv_poll_cq(a.send_cq, 1, &wc)) {
		REQUIRE(seconds() < deadline);
		usleep(1000);
	}
	if (wc.status != IBV_WC_SUCCESS) {
		puts(ibv_wc_status_str(wc.status));
		exit(1);
	}
	REQUIRE(wc.wr_id == n);

	if (!reads(n)) {
		wc = next_success(b.recv_cq);
		REQUIRE(wc.wr_id == n && wc.imm_data == (uint32_t)n && wc.byte_len == size);
	}
	REQUIRE(!memcmp(slot(&a, n), slot(&b, n), size));
}

int main(int argc, char **argv)
{
	uint64_t started = 0, finished = 0;
	double last = 0, stall = 0;

	REQUIRE(argc >= 2);
	mode = argv[1];
	if (argc > 2)
		size = strtoul(argv[2], NULL, 0);
	REQUIRE(signal(SIGTERM, stop) != SIG_ERR);
	setlinebuf(stdout);

	ends_open(&a, &b, (struct end_options){ .size = DEPTH * size });
	a.attr.path_mtu = b.attr.path_mtu = IBV_MTU_4096;
	a.attr.timeout = strtoul(getenv("MU_TEST_TIMEOUT") ?: "14", NULL, 0);
	ends_connect(&a, &b);

	do {
		double now;

		while (!stopping && started - finished < DEPTH)
			start(started++);
		finish(finished++);

		now = seconds();
		if (finished == 1)
			puts("flowing");
		else if (now - last > stall)
			stall = now - last;
		last = now;
	} while (finished < started || !stopping);

	printf("stall %.1f\n", stall * 1000);
	end_close(&a);
	end_close(&b);
	return 0;
}
