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
