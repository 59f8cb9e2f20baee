// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Byte counters: what they count, failures, sleeping on them, and rebinding. */
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <infiniband/mudv.h>
#include <kselftest_harness.h>
#include <rdma/mu-abi.h>

#include "ends.h"
#include "provider.h"

#define TIMEOUT_MS	(TIMEOUT_S * 1000)
#define SENDERS		3

/*
 * The counters are for end a's puts and gets, for what reaches b's MR, and for what b's QP takes.
 */
enum { PUTS, GETS, MR, ARRIVALS, COUNTERS };

FIXTURE(counted) { struct end a, b; struct mudv_counter *counters[COUNTERS]; };

static void open_counted(FIXTURE_DATA(counted) *self, enum ibv_qp_type type)
{
	ends_open(&self->a, &self->b, (struct end_options){ .type = type });
	/* A long timeout lets these tests run on a lossy network too. */
	self->a.attr.timeout = 17;
	ends_connect(&self->a, &self->b);
	for (int i = 0; i < COUNTERS; i++) {
		self->counters[i] = mudv_create_counter((i < MR ? self->a : self->b).context);
		REQUIRE(self->counters[i]);
	}
	REQUIRE(!mudv_bind_qp_counter(self->a.qp, MUDV_COUNT_PUTS, self->counters[PUTS]));
	REQUIRE(mudv_bind_qp_counter(self->a.qp, MUDV_COUNT_GETS, self->counters[GETS]) ==
		(type == IBV_QPT_RC ? 0 : EINVAL));
	REQUIRE(!mudv_bind_mr_counter(self->b.mr, self->counters[MR]));
	REQUIRE(!mudv_bind_qp_counter(self->b.qp, MUDV_COUNT_ARRIVALS, self->counters[ARRIVALS]));
}

/* Destroying the QP or MR that a counter is bound to unbinds the counter. */
static void close_counted(FIXTURE_DATA(counted) *self)
{
	REQUIRE(!ibv_destroy_qp(self->a.qp) && !ibv_destroy_qp(self->b.qp));
	REQUIRE(!ibv_dereg_mr(self->b.mr));
	self->a.qp = self->b.qp = NULL;
	self->b.mr = NULL;
	for (int i = 0; i < COUNTERS; i++)
		REQUIRE(!mudv_destroy_counter(self->counters[i]));
	end_close(&self->a);
	end_close(&self->b);
}

FIXTURE_SETUP(counted)
{
	open_counted(self, IBV_QPT_RC);
}

FIXTURE_TEARDOWN(counted)
{
	close_counted(self);
}

#define EXPECT_COUNTS(which, want_bytes, want_failures) do {				\
		EXPECT_EQ(want_bytes, mudv_counter_bytes(self->counters[which]));	\
		EXPECT_EQ(want_failures, mudv_counter_failures(self->counters[which]));	\
	} while (0)

static void await(struct mudv_counter *counter, uint64_t bytes)
{
	errno = mudv_counter_wait(counter, bytes, 0, TIMEOUT_MS);
	REQUIRE(!errno && mudv_counter_bytes(counter) >= bytes);
}

static void move(struct end *from, struct end *to, enum ibv_wr_opcode opcode, size_t offset,
		 uint32_t length, unsigned int flags)
{
	struct request request;

	request_init(&request, from, to, opcode, length);
	request.sge[0].addr += offset;
	request.wr.wr.rdma.remote_addr += offset;
	request.wr.send_flags = flags;
	post(from, &request);
}

/* No request is signalled, and the target has no receive. */
TEST_F_TIMEOUT(counted, each_byte_of_many_senders_counts_once, 120)
{
	struct end from[SENDERS], to[SENDERS], *a = &self->a, *b = &self->b;
	const size_t share = a->size / (SENDERS + 1);
	uint64_t put = 0, got = 0;

	for (int i = 0; i < SENDERS; i++) {
		end_clone(&from[i], a);
		end_clone(&to[i], b);
		end_aim(&from[i], &to[i]);
		end_aim(&to[i], &from[i]);
		ends_connect(&from[i], &to[i]);
		ASSERT_EQ(0, mudv_bind_qp_counter(from[i].qp, MUDV_COUNT_PUTS,
						  self->counters[PUTS]));
	}

	for (int round = 0; round < 20; round++) {
		uint32_t lengths[SENDERS + 1];

		fill_random(a->buf, a->size);
		fill_random(b->buf, b->size);
		for (int i = 0; i <= SENDERS; i++) {
			lengths[i] = random_below((share >> random_below(16)) + 1);
			*(i < SENDERS ? &put : &got) += lengths[i];
			move(i < SENDERS ? &from[i] : a, b,
			     i < SENDERS ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, i * share,
			     lengths[i], 0);
		}
		await(self->counters[MR], put);
		await(self->counters[GETS], got);
		for (int i = 0; i <= SENDERS; i++)
			ASSERT_EQ(0, memcmp(a->buf + i * share, b->buf + i * share, lengths[i]));
		await(self->counters[PUTS], put);
	}

	EXPECT_TRUE(stays_empty(a->send_cq) && is_empty(b->recv_cq));
	EXPECT_COUNTS(PUTS, put, 0);
	EXPECT_COUNTS(GETS, got, 0);
	EXPECT_COUNTS(MR, put, 0);
	EXPECT_COUNTS(ARRIVALS, 0, 0);
	for (int i = 0; i < SENDERS; i++)
		EXPECT_TRUE(!ibv_destroy_qp(from[i].qp) && !ibv_destroy_qp(to[i].qp));
}

TEST_F(counted, only_puts_and_gets_count_and_before_their_completions)
{
	struct end *a = &self->a, *b = &self->b;

	post_recv(b, 0, 0, 100);
	post_simple(a, b, IBV_WR_SEND, 100);
	post_simple(a, b, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	post_simple(a, b, IBV_WR_RDMA_READ, 70001);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 200003);
	for (int i = 0; i < 4; i++)
		next_success(a->send_cq);
	next_success(b->recv_cq);
	EXPECT_COUNTS(PUTS, 200003, 0);
	EXPECT_COUNTS(GETS, 70001, 0);
	EXPECT_COUNTS(MR, 200003, 0);
	EXPECT_COUNTS(ARRIVALS, 200003, 0);

	/* A put that finds no receive counts only once it has one. */
	uint64_t tries = counter(b->context, "no_receive");

	post_simple(a, b, IBV_WR_RDMA_WRITE_WITH_IMM, 5000);
	AWAIT(counter(b->context, "no_receive") != tries);
	EXPECT_TRUE(stays_empty(a->send_cq));
	EXPECT_COUNTS(MR, 200003, 0);
	post_recv(b, 0, 0, 0);
	next_success(b->recv_cq);
	EXPECT_COUNTS(MR, 205003, 0);
	next_success(a->send_cq);
	EXPECT_COUNTS(PUTS, 205003, 0);
}

TEST_F(counted, bound_twice_it_counts_once_and_unbound_not_at_all)
{
	struct end *a = &self->a, *b = &self->b;

	ASSERT_EQ(0, mudv_bind_qp_counter(b->qp, MUDV_COUNT_ARRIVALS, self->counters[MR]));
	post_simple(a, b, IBV_WR_RDMA_WRITE, 10);
	next_success(a->send_cq);
	EXPECT_COUNTS(MR, 10, 0);
	EXPECT_COUNTS(ARRIVALS, 0, 0);

	ASSERT_EQ(0, mudv_bind_qp_counter(b->qp, MUDV_COUNT_ARRIVALS, NULL));
	EXPECT_EQ(EBUSY, mudv_destroy_counter(self->counters[MR]));
	ASSERT_EQ(0, mudv_bind_mr_counter(b->mr, NULL));
	post_simple(a, b, IBV_WR_RDMA_WRITE, 10);
	next_success(a->send_cq);
	EXPECT_COUNTS(MR, 10, 0);
	EXPECT_COUNTS(PUTS, 20, 0);
}

TEST_F(counted, mr_counts_through_its_mws_and_after_rereg)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_mw *mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { b->mr, (uintptr_t)b->buf, 100, IBV_ACCESS_REMOTE_WRITE },
	};
	struct request request;

	ASSERT_EQ(0, ibv_rereg_mr(b->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				  ALL_ACCESS | IBV_ACCESS_MW_BIND));
	ASSERT_EQ(0, ibv_bind_mw(b->qp, mw, &bind));
	next_success(b->send_cq);

	for (uint32_t length = 100; length <= 101; length++) {
		request_init(&request, a, b, IBV_WR_RDMA_WRITE, length);
		request.wr.wr.rdma.rkey = mw->rkey;
		post(a, &request);
		next_wc(a->send_cq);
		EXPECT_COUNTS(MR, 100, length - 100);
	}
	EXPECT_EQ(0, ibv_dealloc_mw(mw));
}

TEST_F(counted, failures_are_counted_apart)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	post_simple(a, b, IBV_WR_RDMA_WRITE, 7);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 5000);
	request.wr.wr.rdma.remote_addr += b->size - 4999;
	request.wr.send_flags = 0;
	post(a, &request);
	move(a, b, IBV_WR_RDMA_WRITE, 0, 8, 0);
	move(a, b, IBV_WR_RDMA_READ, 0, 8, 0);
	move(a, b, IBV_WR_SEND, 0, 8, 0);

	EXPECT_EQ(ECOMM, mudv_counter_wait(self->counters[MR], 5007, 0, TIMEOUT_MS));
	for (int i = 0; i < 5; i++)
		next_wc(a->send_cq);
	EXPECT_COUNTS(PUTS, 7, 2);
	EXPECT_COUNTS(GETS, 0, 1);
	EXPECT_COUNTS(MR, 7, 1);
	EXPECT_COUNTS(ARRIVALS, 7, 1);
	EXPECT_EQ(ETIMEDOUT, mudv_counter_wait(self->counters[MR], 5007, 1, 0));
	EXPECT_EQ(0, mudv_counter_wait(self->counters[MR], 7, 0, 0));

	b->attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	ends_reconnect(a, b);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
	EXPECT_WC(a->send_cq, IBV_WC_REM_INV_REQ_ERR, MU_REASON_QP_RIGHTS);
	EXPECT_COUNTS(MR, 7, 2);

	b->attr.qp_access_flags = ALL_ACCESS;
	b->attr.path_mtu = IBV_MTU_512;
	ends_reconnect(a, b);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 4096);
	EXPECT_WC(a->send_cq, IBV_WC_REM_INV_REQ_ERR, MU_REASON_PATH_MTU);
	EXPECT_COUNTS(MR, 7, 3);
}

TEST_F(counted, key_of_another_pd_moves_nothing_of_its_owner)
{
	struct end *a = &self->a, *b = &self->b;
	struct ibv_pd *pd = ibv_alloc_pd(b->context);
	struct ibv_mr *mr = ibv_reg_mr(pd, b->buf, 100, ALL_ACCESS);
	struct request request;

	ASSERT_EQ(0, mudv_bind_mr_counter(mr, self->counters[MR]));
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 8);
	request.wr.wr.rdma.rkey = mr->rkey;
	post(a, &request);
	EXPECT_WC(a->send_cq, IBV_WC_REM_ACCESS_ERR, MU_REASON_RKEY_PD);
	EXPECT_COUNTS(MR, 0, 0);
	EXPECT_COUNTS(ARRIVALS, 0, 1);
	EXPECT_TRUE(!ibv_dereg_mr(mr) && !ibv_dealloc_pd(pd));
}

TEST_F(counted, uc_counts_what_left_and_what_landed)
{
	struct end *a = &self->a, *b = &self->b;
	struct request request;

	close_counted(self);
	open_counted(self, IBV_QPT_UC);
	request_init(&request, a, b, IBV_WR_RDMA_WRITE, 70000);
	request.wr.wr.rdma.remote_addr += b->size - 69999;
	post(a, &request);
	post_simple(a, b, IBV_WR_RDMA_WRITE_WITH_IMM, 3000);
	post_simple(a, b, IBV_WR_RDMA_WRITE, 2000);

	EXPECT_EQ(0, mudv_counter_wait(self->counters[ARRIVALS], 2000, 2, TIMEOUT_MS));
	await(self->counters[PUTS], 75000);
	EXPECT_COUNTS(MR, 2000, 2);
	EXPECT_COUNTS(ARRIVALS, 2000, 2);
	EXPECT_COUNTS(PUTS, 75000, 0);
}

struct sleeper {
	pthread_t thread;
	struct mudv_counter *counter;
	uint64_t bytes;
	pid_t tid;
	int result;
};

static void *sleep_on(void *arg)
{
	struct sleeper *sleeper = arg;

	__atomic_store_n(&sleeper->tid, gettid(), __ATOMIC_RELEASE);
	sleeper->result = mudv_counter_wait(sleeper->counter, sleeper->bytes, 0, -1);
	return NULL;
}

/* Waits until @sleeper is asleep on the counter. Returns how often it has gone to sleep. */
static long long sleeps(struct sleeper *sleeper)
{
	double deadline = seconds() + TIMEOUT_S;
	char path[64], where[16] = "";

	while (strncmp(where, "mu_counter_wait", 15) != 0) {
		FILE *file;

		REQUIRE(seconds() < deadline);
		usleep(1000);
		snprintf(path, sizeof(path), "/proc/self/task/%d/wchan",
			 __atomic_load_n(&sleeper->tid, __ATOMIC_ACQUIRE));
		file = fopen(path, "r");
		if (file) {
			REQUIRE(fgets(where, sizeof(where), file));
			fclose(file);
		}
	}
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", sleeper->tid);
	return read_number(path, "voluntary_ctxt_switches:");
}

static void start_sleeper(struct sleeper *sleeper, struct mudv_counter *counter, uint64_t bytes)
{
	*sleeper = (struct sleeper){ .counter = counter, .bytes = bytes };
	REQUIRE(!pthread_create(&sleeper->thread, NULL, sleep_on, sleeper));
	sleeps(sleeper);
}

static int result_of(struct sleeper *sleeper)
{
	REQUIRE(!pthread_join(sleeper->thread, NULL));
	return sleeper->result;
}

TEST_F(counted, sleepers_wake_at_their_thresholds_and_not_before)
{
	struct sleeper low, high;
	long long before;

	start_sleeper(&high, self->counters[MR], 22);
	start_sleeper(&low, self->counters[MR], 21);
	before = sleeps(&low);
	for (int i = 0; i < 20; i++) {
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1);
		next_success(self->a.send_cq);
	}
	EXPECT_EQ(before, sleeps(&low));

	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1);
	EXPECT_EQ(0, result_of(&low));
	sleeps(&high);
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1);
	EXPECT_EQ(0, result_of(&high));
}

static void ignore(int signal __attribute__((unused)))
{
}

TEST_F(counted, sleep_ends_by_time_signal_or_failure)
{
	struct sleeper sleeper;
	double start = seconds();

	EXPECT_EQ(ETIMEDOUT, mudv_counter_wait(self->counters[PUTS], 1, 0, 50));
	EXPECT_TRUE(seconds() - start >= 0.05);

	ASSERT_NE(SIG_ERR, signal(SIGUSR1, ignore));
	start_sleeper(&sleeper, self->counters[PUTS], 1);
	pthread_kill(sleeper.thread, SIGUSR1);
	EXPECT_EQ(EINTR, result_of(&sleeper));

	start_sleeper(&sleeper, self->counters[PUTS], UINT64_MAX);
	ASSERT_EQ(0, end_step(&self->a, IBV_QPS_ERR));
	post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, 1);
	EXPECT_EQ(ECOMM, result_of(&sleeper));
}

/* A debugger or a shell's job control stops a sleeper like this. The timeout must not restart. */
TEST_F(counted, sleep_outlasts_a_stop)
{
	double start = seconds();
	pid_t sleeper = getpid(), stopper = fork();

	if (!stopper) {
		/* The first byte of the shared buffer says that the wait is over. */
		while (!*(volatile uint8_t *)self->a.buf)
			REQUIRE(!usleep(10000) && !kill(sleeper, SIGSTOP) && !usleep(10000) &&
				!kill(sleeper, SIGCONT));
		_exit(0);
	}
	EXPECT_EQ(ETIMEDOUT, mudv_counter_wait(self->counters[PUTS], 1, 0, 300));
	EXPECT_TRUE(seconds() - start >= 0.3);
	*self->a.buf = 1;
	EXPECT_EQ(stopper, waitpid(stopper, NULL, 0));
}

#define BLOCK (12 * KIB)

struct watcher {
	struct mudv_counter *counter;
	const uint8_t *buf;
	uint32_t rounds;
	uint32_t checked;
};

/* The watcher spins in some rounds and sleeps in others. */
static void *watch(void *arg)
{
	struct watcher *watcher = arg;

	pin(1);
	for (uint32_t round = 1; round <= watcher->rounds; round++) {
		if (round % 2)
			await(watcher->counter, round * BLOCK);
		while (mudv_counter_bytes(watcher->counter) < round * BLOCK)
			sched_yield();
		REQUIRE(watcher->buf[BLOCK - 1] == (uint8_t)round);
		REQUIRE(all_equal(watcher->buf, BLOCK, round));
		__atomic_store_n(&watcher->checked, round, __ATOMIC_RELEASE);
	}
	return NULL;
}

TEST_F_TIMEOUT(counted, data_is_there_when_it_is_counted, 120)
{
	struct watcher watcher = { self->counters[MR], self->b.buf, repeats(20000), 0 };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, watch, &watcher));
	pin(0);
	for (uint32_t round = 1; round <= watcher.rounds; round++) {
		memset(self->a.buf, (uint8_t)round, BLOCK);
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, BLOCK);
		next_success(self->a.send_cq);
		while (__atomic_load_n(&watcher.checked, __ATOMIC_ACQUIRE) != round)
			sched_yield();
	}
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

struct rebinder {
	struct ibv_mr *mr;
	struct mudv_counter *counter;
	uint64_t bytes;		/* counted by the counters that were destroyed */
	bool stop;
};

static void *rebind(void *arg)
{
	struct rebinder *rebinder = arg;

	while (!__atomic_load_n(&rebinder->stop, __ATOMIC_RELAXED)) {
		struct mudv_counter *next = mudv_create_counter(rebinder->mr->context);

		REQUIRE(next && !mudv_bind_mr_counter(rebinder->mr, next));
		rebinder->bytes += mudv_counter_bytes(rebinder->counter);
		REQUIRE(!mudv_destroy_counter(rebinder->counter));
		rebinder->counter = next;
		sched_yield();
	}
	return NULL;
}

TEST_F_TIMEOUT(counted, no_byte_is_lost_between_two_bindings, 120)
{
	struct rebinder rebinder = { .mr = self->b.mr, .counter = self->counters[MR] };
	uint32_t rounds = repeats(20000);
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, rebind, &rebinder));
	for (uint32_t round = 0; round < rounds; round++) {
		post_simple(&self->a, &self->b, IBV_WR_RDMA_WRITE, BLOCK);
		next_success(self->a.send_cq);
	}
	__atomic_store_n(&rebinder.stop, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	self->counters[MR] = rebinder.counter;
	EXPECT_COUNTS(MR, rounds * BLOCK - rebinder.bytes, 0);
}

TEST_F(counted, bad_arguments)
{
	struct mudv_counter *ours = self->counters[PUTS], *theirs = self->counters[MR];
	struct ibv_context foreign = { .ops.post_send = (void *)ibv_open_device };
	struct end ud;

	EXPECT_TRUE(mudv_is_supported(self->a.context));
	EXPECT_FALSE(mudv_is_supported(&foreign) || mudv_is_supported(NULL));
	EXPECT_REFUSED(EOPNOTSUPP, mudv_create_counter(&foreign));
	EXPECT_REFUSED(EINVAL, mudv_create_counter(NULL));

	EXPECT_EQ(EINVAL, mudv_bind_mr_counter(NULL, ours));
	EXPECT_EQ(EINVAL, mudv_bind_mr_counter(self->a.mr, theirs));
	EXPECT_EQ(EINVAL, mudv_bind_qp_counter(self->a.qp, MUDV_COUNT_PUTS, theirs));
	EXPECT_EQ(EINVAL, mudv_bind_qp_counter(self->a.qp, 0, ours));
	EXPECT_EQ(EINVAL, mudv_bind_qp_counter(self->a.qp, MUDV_COUNT_GETS << 1, ours));
	EXPECT_EQ(EBUSY, mudv_destroy_counter(ours));

	end_open(&ud, test_device(), (struct end_options){ .type = IBV_QPT_UD });
	ours = mudv_create_counter(ud.context);
	EXPECT_EQ(EINVAL, mudv_bind_qp_counter(ud.qp, MUDV_COUNT_PUTS, ours));
	EXPECT_EQ(0, mudv_destroy_counter(ours));
	end_close(&ud);
}

TEST(doorbell_waits_only_on_its_own_counters)
{
	struct ibv_context *owner = device_open(test_device()), *other = device_open(test_device());
	struct mudv_counter *counter = mudv_create_counter(owner);
	struct mu_counter_wait until = {};
	int fd = to_mu_context(owner)->doorbell;

	/* Counter numbers are given out in turn. */
	while (ioctl(fd, MU_DOORBELL_WAIT, &until))
		ASSERT_TRUE(errno == ENOENT && ++until.id < 10000000);

	EXPECT_TRUE(ioctl(to_mu_context(other)->doorbell, MU_DOORBELL_WAIT, &until) &&
		    errno == ENOENT);
	EXPECT_TRUE(ioctl(fd, MU_DOORBELL_WAIT, NULL) && errno == EFAULT);
	until.flags = 1;
	EXPECT_TRUE(ioctl(fd, MU_DOORBELL_WAIT, &until) && errno == EOPNOTSUPP);
	until.flags = 0;
	EXPECT_EQ(0, mudv_destroy_counter(counter));
	EXPECT_TRUE(ioctl(fd, MU_DOORBELL_WAIT, &until) && errno == ENOENT);
}

/* The RDMA core destroys the newest object first, and this counter is still bound then. */
TEST(removing_the_device_wakes_a_sleeper)
{
	struct mudv_counter *counter;
	struct sleeper sleeper;
	struct end end;

	ASSERT_EQ(0, add_doomed_device());
	end_open(&end, "mu_doomed", (struct end_options){});
	counter = mudv_create_counter(end.context);
	ASSERT_EQ(0, mudv_bind_mr_counter(end.mr, counter));
	ASSERT_EQ(0, mudv_bind_qp_counter(end.qp, MUDV_COUNT_PUTS | MUDV_COUNT_GETS, counter));
	start_sleeper(&sleeper, counter, 1);
	ASSERT_EQ(0, remove_doomed_device());

	EXPECT_EQ(EIO, result_of(&sleeper));
	EXPECT_EQ(EIO, mudv_counter_wait(counter, 1, 0, -1));
	EXPECT_EQ(0, mudv_counter_bytes(counter));
	EXPECT_EQ(0, mudv_destroy_counter(counter));
	end_close(&end);
}

TEST_HARNESS_MAIN
