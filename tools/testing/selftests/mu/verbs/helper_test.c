// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adaptive progress by a process's helpers. These tests need two CPUs, the second free. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "cq.h"
#include "watched.h"

#define CGROUPS		"/run/mu_helper_cgroup"

FIXTURE(helper) { struct end a, b; };

FIXTURE_SETUP(helper)
{
	progress_open(&self->a, &self->b, "progress adaptive", 24 * MIB);
}

FIXTURE_TEARDOWN(helper)
{
	progress_close(&self->a, &self->b);
}

static long long threads(void)
{
	return read_number("/proc/self/status", "Threads:");
}

/* Moves @pid into a cgroup of its own, in which @file holds @value. */
static void confine(pid_t pid, const char *name, const char *file, const char *value)
{
	REQUIRE(!shell("mkdir -p " CGROUPS " && { mountpoint -q " CGROUPS " ||"
		       "mount -t cgroup2 none " CGROUPS "; } && cd " CGROUPS " &&"
		       "echo +cpu +cpuset >cgroup.subtree_control && mkdir -p %s/inner &&"
		       "echo %s >%s/%s && echo %d >%s/inner/cgroup.procs",
		       name, value, name, file, pid, name));
}

TEST_F(helper, starts_on_demand_and_ends_when_idle)
{
	for (int i = 0; i < 100; i++)
		write_number(&self->a, &self->b, i);
	ASSERT_EQ(1, threads());

	for (int round = 0; round < 2; round++) {
		get_watched(&self->a, &self->b);
		EXPECT_EQ(2, threads());
		AWAIT(!watched(&self->a) && threads() == 1);
	}
}

TEST_F(helper, ends_with_its_context)
{
	for (int round = 0; round < 5; round++) {
		struct end a, b;

		ends_open(&a, &b, (struct end_options){});
		ends_connect(&a, &b);
		get_watched(&a, &b);
		end_close(&a);
		end_close(&b);
		ASSERT_EQ(0, shell("! grep -qx mu_helper /proc/%d/task/*/comm", getpid()));
	}
}

static double cpu_seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

TEST_F(helper, time_is_charged_to_the_process)
{
	double deadline = seconds() + TIMEOUT_S;

	while (cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_seconds(CLOCK_THREAD_CPUTIME_ID) < 0.05) {
		REQUIRE(seconds() < deadline);
		write_for(&self->a, &self->b, 0.01);
	}
}

TEST_F(helper, stays_within_the_cpuset)
{
	confine(getpid(), "one_cpu", "cpuset.cpus", "0");
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.5));
	EXPECT_EQ(0, shell("! grep Cpus_allowed_list /proc/%d/task/*/status | grep -v ':.0$'",
			   getpid()));
}

TEST_F(helper, does_not_spend_a_cpu_quota)
{
	confine(getpid(), "quota", "cpu.max", "150000");
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.5));
	EXPECT_EQ(1, threads());
}

/* SCHED_IDLE ranks a task only within its own cgroup. */
TEST_F_TIMEOUT(helper, leaves_another_cgroup_its_cpu, 120)
{
	pid_t hog;

	get_watched(&self->a, &self->b);
	hog = spin_on(1);
	confine(hog, "bystander", "cpu.weight", "1");
	write_for(&self->a, &self->b, 0.2);
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.7));

	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
	get_watched(&self->a, &self->b);
}

/* The scheduler moves a waiting task only to a CPU that stays idle. This one cannot move. */
TEST_F_TIMEOUT(helper, leaves_the_spare_cpu_to_a_rival, 120)
{
	struct rusage before, after;
	uint64_t watches;
	pid_t hog;

	get_watched(&self->a, &self->b);
	hog = spin_on(0);
	write_for(&self->a, &self->b, 0.2);
	getrusage(RUSAGE_THREAD, &before);
	watches = write_for(&self->a, &self->b, 1);
	getrusage(RUSAGE_THREAD, &after);
	/* A helper that came back for each of the poster's time slices would match their number. */
	EXPECT_LT(4 * watches, 3 * (after.ru_nivcsw - before.ru_nivcsw));

	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
	get_watched(&self->a, &self->b);
}

TEST_F_TIMEOUT(helper, loses_no_wake_up, 120)
{
	race_with_letting_go(&self->a, &self->b, repeats(2000));
}

/* A poster that outruns its helper must not be left with a worker that nobody pays for. */
TEST_F_TIMEOUT(helper, backlog_goes_back_to_the_doorbell, 120)
{
	struct end a, b;
	int prompt = 0;
	pid_t hog;

	ends_open(&a, &b, (struct end_options){ .depth = 256 });
	ends_connect(&a, &b);
	get_watched(&a, &b);
	for (int i = 0; i < 200; i++)
		post_simple(&a, &b, IBV_WR_RDMA_WRITE, 32 * KIB);
	hog = spin_on(1);

	/* The queue is refilled at once, so only a doorbell that runs it can ever empty it. */
	for (int posted = 200, rounds = 0; prompt < 2; rounds++) {
		struct ibv_wc wc;

		ASSERT_LT(rounds, 20000);
		for (; posted < 200; posted++)
			post_simple(&a, &b, IBV_WR_RDMA_WRITE, 32 * KIB);
		for (; ibv_poll_cq(a.send_cq, 1, &wc) == 1; posted--)
			ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		prompt += !posted;
		if (posted == 200) {
			next_success(a.send_cq);
			posted--;
		}
	}
	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
	end_close(&a);
	end_close(&b);
}

TEST_F(helper, is_absent_when_it_is_turned_off)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct end a, b;

	setenv("MU_HELPERS", "Off", 1);
	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	EXPECT_EQ(0, write_for(&a, &b, 0.2));
	EXPECT_TRUE(ioctl(to_mu_context(a.context)->doorbell, MU_DOORBELL_HELP) &&
		    errno == EOPNOTSUPP);
	setenv("MU_HELPERS", "some", 1);
	EXPECT_REFUSED(EINVAL, ibv_open_device(devices[0]));
	unsetenv("MU_HELPERS");
	ibv_free_device_list(devices);

	ASSERT_EQ(0, shell("muctl set %s progress manual", test_device()));
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.2));
	EXPECT_EQ(1, threads());
}

static void forbid(unsigned int call)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		       &(struct sock_fprog){ ARRAY_SIZE(code), code }));
}

/* This is what systemd's SystemCallFilter=~@resources does to a service. */
TEST_F(helper, does_not_get_a_sandboxed_process_killed)
{
	forbid(SYS_sched_setaffinity);
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.5));
	EXPECT_EQ(1, threads());
}

TEST_F(helper, starts_in_a_sandbox_if_asked_for)
{
	struct end a, b;

	forbid(SYS_reboot);
	setenv("MU_HELPERS", "on", 1);
	ends_open(&a, &b, (struct end_options){});
	ends_connect(&a, &b);
	get_watched(&a, &b);
	EXPECT_EQ(2, threads());
	end_close(&a);
	end_close(&b);
}

TEST_F(helper, real_time_thread_gets_none)
{
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	EXPECT_EQ(0, write_for(&self->a, &self->b, 0.2));
	EXPECT_EQ(1, threads());
	EXPECT_TRUE(ioctl(to_mu_context(self->a.context)->doorbell, MU_DOORBELL_HELP) &&
		    errno == EPERM);
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
}

TEST_F(helper, takes_none_of_the_signals)
{
	sigset_t set;

	get_watched(&self->a, &self->b);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	kill(getpid(), SIGUSR1);
	write_for(&self->a, &self->b, 0.05);
	EXPECT_EQ(SIGUSR1, sigtimedwait(&set, NULL, &(struct timespec){}));
}

TEST_F_TIMEOUT(helper, process_is_stopped_or_killed_under_it, 120)
{
	for (int round = 0; round < 4; round++) {
		pid_t child = fork();
		int status;

		if (!child) {
			struct end a, b;

			ends_open(&a, &b, (struct end_options){});
			ends_connect(&a, &b);
			for (int stops = 0; stops < 2; stops++) {
				get_watched(&a, &b);
				raise(SIGSTOP);
			}
			get_watched(&a, &b);
			raise(SIGKILL);
		}
		while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status))
			kill(child, SIGCONT);
		ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	}
}

TEST_F(helper, outlives_its_device)
{
	struct request request;
	struct end a;
	pid_t child;
	int status;

	ASSERT_EQ(0, add_doomed_device());
	end_open(&a, "mu_doomed", (struct end_options){});
	end_aim(&a, &a);
	end_connect(&a);
	get_watched(&a, &a);

	child = fork();
	if (!child)
		_exit(remove_doomed_device() != 0);
	request_init(&request, &a, &a, IBV_WR_RDMA_WRITE, 8);
	while (!try_post(&a, &request))
		next_wc(a.send_cq);
	ASSERT_TRUE(waitpid(child, &status, 0) == child && !status);
	end_close(&a);
	AWAIT(threads() == 1);
}

/* Moves @length bytes in some way, spins on the last, and checks at once that all are there. */
static void copy_and_check(struct end *a, struct end *b, uint32_t length, uint8_t value)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
	};
	enum ibv_wr_opcode opcode = opcodes[random_below(ARRAY_SIZE(opcodes))];
	uint8_t *from = opcode == IBV_WR_RDMA_READ ? b->buf : a->buf;
	uint8_t *to = opcode == IBV_WR_RDMA_READ ? a->buf : b->buf;
	double deadline = seconds() + TIMEOUT_S;
	struct ibv_wc wc = { .status = -1 };

	/* A mark in each 4 KiB is quick enough to keep a helper busy. */
	for (uint32_t at = 0; at < length + 4096; at += 4096) {
		from[at < length ? at : length - 1] = value + at / 4096;
		to[at < length ? at : length - 1] = ~(value + at / 4096);
	}
	to[length] = ~from[length];
	if (opcode == IBV_WR_SEND)
		post_recv(b, 0, 0, length);
	post_simple(a, b, opcode, length);

	while (__atomic_load_n(&to[length - 1], __ATOMIC_ACQUIRE) != from[length - 1])
		REQUIRE(ibv_poll_cq(a->send_cq, 1, &wc) || ibv_poll_cq(a->send_cq, 1, &wc) ||
			random_below(256) || seconds() < deadline);
	for (uint32_t at = (length - 1) & -4096U; at < length; at -= 4096)
		REQUIRE(to[at] == from[at]);
	REQUIRE(to[length] != from[length] && (random_below(16) || !memcmp(to, from, length)));

	if (wc.status)
		next_success(a->send_cq);
	if (opcode == IBV_WR_SEND)
		REQUIRE(next_success(b->recv_cq).byte_len == length);
}

static void copy_until_shared(struct end *a, struct end *b, uint32_t shortest, uint64_t bytes)
{
	uint64_t enough = counter(a->context, "shared_bytes") + bytes;
	double deadline = seconds() + 4 * TIMEOUT_S;

	fill_random(a->buf, shortest + MIB);
	while (counter(a->context, "shared_bytes") < enough) {
		REQUIRE(seconds() < deadline);
		for (int i = 0; i < 16; i++)
			copy_and_check(a, b, shortest + random_below(MIB), random64());
	}
}

TEST_F_TIMEOUT(helper, shares_long_copies, 120)
{
	copy_until_shared(&self->a, &self->b, 64 * KIB + 1, 100 * MIB / slowness);
}

/* A doorbell leaves all after the first 8 MiB to a worker. A quota rules a helper out. */
TEST_F_TIMEOUT(helper, thread_that_spins_shares_the_rest, 120)
{
	confine(getpid(), "quota", "cpu.max", "200000");
	copy_until_shared(&self->a, &self->b, 20 * MIB, 10 * MIB);
}

/* A hint that stayed would cost the next empty poll a system call. */
TEST_F(helper, worker_withdraws_its_call_for_help)
{
	const struct mu_cq *cq = to_mu_cq(self->a.send_cq);
	bool called = false;

	confine(getpid(), "quota", "cpu.max", "200000");
	for (double deadline = seconds() + TIMEOUT_S; !called;) {
		REQUIRE(seconds() < deadline);
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 24 * MIB);
		while (!called && !mu_cq_entry(&cq->slots, cq->consumer))
			called = __atomic_load_n(&cq->ctrl->backlog, __ATOMIC_RELAXED);
		AWAIT(!__atomic_load_n(&cq->ctrl->backlog, __ATOMIC_RELAXED));
		next_success(self->a.send_cq);
	}
}

TEST_HARNESS_MAIN
