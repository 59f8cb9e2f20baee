// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each allocation that the module makes, or has made for it, fails in turn. This
 * needs a kernel with fault injection, whose kmemleak then looks for what was lost.
 */
#include <arpa/inet.h>
#include <sys/wait.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>

#include "ends.h"

#define FAULTS	"/sys/kernel/debug/fail{slab,_page_alloc}"
#define PLENTY	1000000

static void set_faults(const char *name, long long value)
{
	REQUIRE(!shell("bash -c 'echo %lld | tee " FAULTS "/%s' >/dev/null", value, name));
}

static long long faults_so_far(void)
{
	return 2LL * PLENTY - read_number("/sys/kernel/debug/failslab/times", "") -
	       read_number("/sys/kernel/debug/fail_page_alloc/times", "");
}

FIXTURE(failing) { struct end a, b; };

/* Injects faults only within @depth calls of a module function that @pattern matches. */
static void aim_faults(const char *pattern, int depth)
{
	REQUIRE(!shell("set -- $(grep -i ' t .*.rdma_mu.$' /proc/kallsyms | grep -v __pfx_ | sort |"
		       "	 grep -A 1 ' . %s\\s' | cut -c -16 | sed -n '1p; $p');"
		       "for faults in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do"
		       "	echo 0x$1 >$faults/require-start; echo 0x$2 >$faults/require-end;"
		       "done", pattern));
	set_faults("stacktrace-depth", depth);
}

FIXTURE_SETUP(failing)
{
	ASSERT_EQ(0, shell("cd /sys/kernel; mountpoint -q debug || mount -t debugfs none debug;"
			   "echo 0 >debug/fail_page_alloc/min-order"));
	aim_faults(".*", 32);
	set_faults("verbose", 0);
	set_faults("ignore-gfp-wait", 0);
	set_faults("times", PLENTY);
}

FIXTURE_TEARDOWN(failing)
{
	set_faults("probability", 0);
}

/* Only one allocation fails, so a call that fails because of it must work the second time. */
#define MAKE(object, call) do {						\
		for (int try_ = 0; !((object) = (call)); try_++)	\
			REQUIRE(!try_ && errno == ENOMEM);		\
	} while (0)

#define DO(call) do {							\
		for (int try_ = 0; (errno = (call)); try_++)		\
			REQUIRE(!try_ && errno == ENOMEM);		\
	} while (0)

static void remake_qp(struct end *end, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = end->send_cq, .recv_cq = end->recv_cq, .srq = srq, .cap = end->cap,
		.qp_type = type,
	};

	end->srq = srq;
	MAKE(end->qp, ibv_create_qp(end->pd, &init));
}

/*
 * Many small SENDs, so that a mailbox opens; then long requests of each kind.
 * Returns the status of the first that fails.
 */
static enum ibv_wc_status move_data(struct end *a, struct end *b, int rounds)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
	};

	for (int round = 0; round < rounds; round++) {
		enum ibv_wr_opcode opcode = round < 24 ? IBV_WR_SEND : opcodes[round % 3];
		uint32_t length = round < 24 ? 8 : 20000;
		enum ibv_wc_status status;

		fill_random(a->buf, length);
		if (opcode == IBV_WR_SEND)
			post_recv(b, 0, 0, length);
		post_simple(a, b, opcode, length);
		status = next_wc(a->send_cq).status;
		if (status)
			return status;
		if (opcode == IBV_WR_SEND)
			next_success(b->recv_cq);
		REQUIRE(!memcmp(a->buf, b->buf, length));
	}
	return IBV_WC_SUCCESS;
}

static void make_one_of_each(struct end *a, struct end *b)
{
	struct ibv_srq_init_attr shared = { .attr = { 1024, 1, 0 } };
	const int move = IBV_REREG_MR_CHANGE_TRANSLATION;
	struct mudv_counter *counter;
	struct ibv_srq *srq;
	union ibv_gid group;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mw *mw;
	struct ibv_ah *ah;

	MAKE(context, ibv_open_device(a->context->device));
	MAKE(pd, ibv_alloc_pd(context));
	MAKE(ah, ibv_create_ah(pd, &a->attr.ah_attr));
	MAKE(b->mr, ibv_reg_mr(b->pd, b->buf, b->size, ALL_ACCESS));
	DO(ibv_rereg_mr(b->mr, move, NULL, b->buf, b->size, 0) ? errno : 0);
	MAKE(mw, ibv_alloc_mw(b->pd, IBV_MW_TYPE_2));
	MAKE(counter, mudv_create_counter(b->context));
	MAKE(srq, ibv_create_srq(a->pd, &shared));
	MAKE(b->recv_cq, ibv_create_cq(b->context, 1000, NULL, NULL, 0));
	DO(ibv_resize_cq(b->recv_cq, 5000));

	remake_qp(a, IBV_QPT_UD, NULL);
	REQUIRE(inet_pton(AF_INET6, "::ffff:239.1.2.3", &group) == 1);
	DO(ibv_attach_mcast(a->qp, &group, 0));
	REQUIRE(!shell("grep -q 030201EF /proc/net/igmp"));

	remake_qp(a, IBV_QPT_RC, srq);
	remake_qp(b, IBV_QPT_RC, NULL);
	end_aim(a, b);
	end_aim(b, a);
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		DO(end_step(a, state));
		DO(end_step(b, state));
	}
	REQUIRE(!move_data(a, b, 27));
}

/* Runs in a process of its own, whose exit frees every object. */
static bool survives(int nth)
{
	pid_t child = fork();
	struct end a, b;
	int status;

	if (!child) {
		FILE *file = fopen("/proc/thread-self/fail-nth", "w");

		ends_open(&a, &b, (struct end_options){ .size = 32 * KIB });
		REQUIRE(file && fprintf(file, "%d", nth) > 0 && !fclose(file));
		make_one_of_each(&a, &b);
		_exit(0);
	}
	return waitpid(child, &status, 0) == child && !status;
}

TEST_F_TIMEOUT(failing, verbs, 1200)
{
	int nth = 0;

	do {
		ASSERT_TRUE(survives(++nth)) TH_LOG("at allocation %d", nth);
	} while (faults_so_far() == nth);
	TH_LOG("%d allocations", nth - 1);
	EXPECT_GT(nth, 20);
}

/* Returns how many allocations there were. Either @command works, or it does the next time. */
static int sweep(const char *command, const char *undo)
{
	long long before = faults_so_far();
	int nth = 0;

	do {
		REQUIRE(!shell("sh -c 'echo %d >/proc/$$/fail-nth && exec %s' 2>/tmp/said || "
			       "{ test -s /tmp/said && %s; }", ++nth, command, command));
		REQUIRE(!shell("%s", undo));
	} while (faults_so_far() - before == nth);
	return nth - 1;
}

/* Runs in a namespace of its own, so that the link has to make its sockets too. */
TEST_F_TIMEOUT(failing, links_and_rails, 1200)
{
	const char *add = "rdma link add mu_failing type mu netdev first";
	int sockets, links, rails;

	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	ASSERT_EQ(0, shell("ip link add first up type dummy && ip link add second up type dummy &&"
			   "ip address add 198.51.100.1/24 dev first"));
	aim_faults("mu_bind", 32);
	sockets = sweep(add, "rdma link del mu_failing");
	/* Deeper in the stack, the RDMA core makes thousands of allocations for sysfs and QP 1. */
	aim_faults(".*", 5);
	links = sweep(add, "rdma link del mu_failing");
	ASSERT_EQ(0, shell("%s", add));
	rails = sweep("muctl rail add mu_failing second", "muctl rail del mu_failing second");
	ASSERT_EQ(0, shell("rdma link del mu_failing"));
	TH_LOG("%d, %d and %d allocations", sockets, links, rails);
	EXPECT_TRUE(sockets > 4 && links > 10 && rails > 0);
}

TEST_F_TIMEOUT(failing, kernel_verbs, 1200)
{
	int count;

	/*
	 * Deeper allocations belong to the kernel's own layers, and the verbs test reaches those.
	 */
	aim_faults(".*", 5);
	/* On the wire each packet is an allocation, and so a run of its own. */
	count = sweep("insmod build/consumer/$(uname -r)/mu_consumer.ko transfers=1",
		      "rmmod mu_consumer");
	TH_LOG("%d allocations", count);
	EXPECT_GT(count, 8);
}

/* Softirqs and workers cannot be counted by task, so here every nth allocation fails. */
TEST_F_TIMEOUT(failing, data_path, 600)
{
	static const int intervals[] = { 101, 31, 13, 7 };

	ends_open(&self->a, &self->b, (struct end_options){});
	self->a.attr.timeout = 18;
	for (size_t i = 0; i < ARRAY_SIZE(intervals); i++) {
		uint64_t timeouts = counter(self->a.context, "timeouts");
		enum ibv_wc_status status;

		ends_reconnect(&self->a, &self->b);
		set_faults("interval", intervals[i]);
		set_faults("probability", 100);
		status = move_data(&self->a, &self->b, 120);
		set_faults("probability", 0);
		if (!status)
			continue;

		/* In step with the probes, faults can lose every ACK, as a dead link would. */
		TH_LOG("%s with every %dth", ibv_wc_status_str(status), intervals[i]);
		EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, status);
		EXPECT_GE(counter(self->a.context, "timeouts") - timeouts, self->a.attr.retry_cnt);
		EXPECT_EQ(ARRAY_SIZE(intervals) - 1, i);
	}
	EXPECT_TRUE(!on_the_wire() || faults_so_far() > 10);
}

/* UC and UD packets are never retransmitted, so each must wait for its memory. */
TEST_F_TIMEOUT(failing, unanswered_packets, 600)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_UC, IBV_QPT_UD };
	struct end *a = &self->a, *b = &self->b;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		set_faults("probability", 0);
		ends_open(a, b, (struct end_options){ .type = types[i] });
		ends_connect(a, b);
		/*
		 * Deeper allocations belong to the netdevs, whose failure is a loss in the
		 * network.
		 */
		aim_faults("mu_roce_xmit_reserve", 8);
		set_faults("interval", 3);
		set_faults("probability", 100);
		for (int round = 0; round < 30; round++) {
			post_recv(b, 0, 0, 1000);
			post_simple(a, b, IBV_WR_SEND, 500);
			next_success(a->send_cq);
			next_success(b->recv_cq);
		}
	}
	EXPECT_TRUE(!on_the_wire() || faults_so_far() > 10);
}

TEST_HARNESS_MAIN
