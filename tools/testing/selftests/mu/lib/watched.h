/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Helpers for tests that need a thread to poll a send queue. */
#ifndef MU_TEST_WATCHED_H
#define MU_TEST_WATCHED_H

#include <signal.h>
#include <sys/prctl.h>

#include "ends.h"
#include "provider.h"

static inline bool watched(const struct end *end)
{
	return !(__atomic_load_n(&to_mu_qp(end->qp)->sq.ctrl->flags, __ATOMIC_RELAXED) &
		 MU_FIFO_DOORBELL);
}

/* Spins, since a yield could take longer than the thread is willing to wait. */
static inline void write_number(struct end *a, struct end *b, uint64_t number)
{
	double deadline = 0;
	struct ibv_wc wc;

	*(uint64_t *)a->buf = number;
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	for (unsigned int polls = 1; !ibv_poll_cq(a->send_cq, 1, &wc); polls++) {
		if (polls % 100000)
			continue;
		if (deadline == 0)
			deadline = seconds() + TIMEOUT_S;
		REQUIRE(seconds() < deadline);
	}
	REQUIRE(wc.status == IBV_WC_SUCCESS && *(volatile uint64_t *)b->buf == number);
}

static inline void get_watched(struct end *a, struct end *b)
{
	double deadline = seconds() + TIMEOUT_S;

	for (uint64_t i = 1; !watched(a); i++) {
		write_number(a, b, i);
		REQUIRE(i % 1024 || seconds() < deadline);
	}
}

/* Posts @rounds times, each at about the time when the thread lets the QP go. */
static inline void race_with_letting_go(struct end *a, struct end *b, uint64_t rounds)
{
	for (uint64_t round = 0; round < rounds; round++) {
		double until;

		get_watched(a, b);
		until = seconds() + (double)(480 + random_below(80)) / 1e6;
		while (seconds() < until && (round % 2 || watched(a)))
			;
		write_number(a, b, ~round);
	}
}

/* Returns how often a thread took a QP over meanwhile. */
static inline uint64_t write_for(struct end *a, struct end *b, double duration)
{
	uint64_t watches = counter(a->context, "thread_watches");

	for (double until = seconds() + duration; seconds() < until;)
		for (int i = 0; i < 100; i++)
			write_number(a, b, random64());
	/* A sleep would free this CPU, on which a helper might then rightly take the QP over. */
	return counter_now(a->context, "thread_watches") - watches;
}

/* Connects two ends of @size bytes on CPU 0, with muctl's @settings for progress. */
static inline void progress_open(struct end *a, struct end *b, const char *settings, size_t size)
{
	pin(0);
	REQUIRE(!shell("muctl show %s | grep -o 'progress.*' >/tmp/progress_was && muctl set %s %s",
		       test_device(), test_device(), settings));
	ends_open(a, b, (struct end_options){ .size = size });
	ends_connect(a, b);
}

static inline void progress_close(struct end *a, struct end *b)
{
	end_close(a);
	end_close(b);
	REQUIRE(!shell("muctl set %s cpu any $(cat /tmp/progress_was)", test_device()));
}

static inline pid_t spin_on(int cpu)
{
	pid_t pid = fork();

	REQUIRE(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pin(cpu);
		for (;;)
			;
	}
	return pid;
}

#endif /* MU_TEST_WATCHED_H */
