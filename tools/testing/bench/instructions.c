// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counts the user-space instructions that post a put, by raw injection and by ibv_post_send(),
 * by single-stepping. The kernel's work is the same for both. Both begin with requests that
 * lack only their addresses and lengths. See sample.sh for the output.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
#include <infiniband/mudv.h>

#include "ends.h"

#define REQUESTS 64

static struct end a, b;
static struct request requests[REQUESTS];
static struct mudv_injector injector;
static struct mudv_desc desc;

static void post_nothing(int list __attribute__((unused)))
{
}

static void post_lists(int list)
{
	uint64_t from = (uintptr_t)a.buf, to = (uintptr_t)b.buf;
	struct request *request = requests;
	struct ibv_send_wr *bad;

	while (request < requests + REQUESTS) {
		struct ibv_send_wr *first = &request->wr;

		for (int left = list; left; left--, request++, from += 64, to += 64) {
			request->sge->addr = from;
			request->sge->length = left;
			request->wr.wr.rdma.remote_addr = to;
		}
		REQUIRE(!ibv_post_send(a.qp, first, &bad));
	}
}

static void inject(int list)
{
	uint64_t from = (uintptr_t)a.buf, to = (uintptr_t)b.buf;

	for (int done = 0; done < REQUESTS; done += list) {
		REQUIRE(!mudv_inject_begin(&injector));
		for (int left = list; left; left--, from += 64, to += 64) {
			struct mudv_desc *queued = mudv_inject(&injector, &desc, 0);

			REQUIRE(queued);
			mudv_desc_set_local(queued, from, left);
			mudv_desc_set_remote(queued, to);
		}
		REQUIRE(!mudv_inject_end(&injector));
	}
}

/* The child stops before and after the posts. An untraced run first resolves their symbols. */
static void be_traced(void (*run)(int list), int list)
{
	ends_open(&a, &b, (struct end_options){ .depth = 4 * REQUESTS });
	ends_connect(&a, &b);
	for (int i = 0; i < REQUESTS; i++) {
		request_init(&requests[i], &a, &b, IBV_WR_RDMA_WRITE, 8);
		requests[i].wr.send_flags = 0;
		requests[i].wr.next = (i + 1) % list ? &requests[i + 1].wr : NULL;
	}
	REQUIRE(!mudv_init_injector(a.qp, &injector, sizeof(injector)));
	REQUIRE(!mudv_prepare_desc(&injector, &requests->wr, &desc));

	run(list);
	REQUIRE(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	raise(SIGSTOP);
	run(list);
	raise(SIGSTOP);

	/* This request would be flushed if an earlier, unsignalled one had failed. */
	post_simple(&a, &b, IBV_WR_RDMA_WRITE, 8);
	next_success(a.send_cq);
	_exit(0);
}

static long count(void (*run)(int list), int list)
{
	pid_t child = fork();
	long steps = 0;
	int status;

	REQUIRE(child >= 0);
	if (!child)
		be_traced(run, list);

	REQUIRE(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	do {
		REQUIRE(!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		REQUIRE(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
		steps++;
	} while (WSTOPSIG(status) == SIGTRAP);

	REQUIRE(!ptrace(PTRACE_DETACH, child, NULL, NULL));
	REQUIRE(waitpid(child, &status, 0) == child && !status);
	return steps;
}

int main(void)
{
	long stopping = count(post_nothing, 1);

	for (int list = 16; list; list /= 16) {
		printf("mu instructions_%d %.1f\n", list,
		       (double)(count(inject, list) - stopping) / REQUESTS);
		printf("post_send instructions_%d %.1f\n", list,
		       (double)(count(post_lists, list) - stopping) / REQUESTS);
	}
	return 0;
}
