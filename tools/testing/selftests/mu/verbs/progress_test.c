// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Automatic progress by the engine thread. These tests need two CPUs, and the second to be free. */
#include <kselftest_harness.h>

#include "mbox.h"
#include "watched.h"

FIXTURE(progress) { struct end a, b; };

FIXTURE_SETUP(progress)
{
	progress_open(&self->a, &self->b, "progress auto cpu 1", 8 * MIB);
}

FIXTURE_TEARDOWN(progress)
{
	progress_close(&self->a, &self->b);
}

/* The thread must be asleep. Returns how often it has gone to sleep. */
static long long thread_sleeps(void)
{
	REQUIRE(!shell("cat /proc/$(pgrep -x mu_engine/%s)/status >/tmp/status &&"
		       "grep -q '^State:.[SI]' /tmp/status", test_device()));
	return read_number("/tmp/status", "voluntary_ctxt_switches:");
}

TEST_F(progress, takes_over_and_then_sleeps)
{
	long long slept;

	get_watched(&self->a, &self->b);
	for (int i = 0; watched(&self->a); i++)
		ASSERT_TRUE(!usleep(1000) && i < TIMEOUT_S * 1000);

	usleep(200000);
	slept = thread_sleeps();
	usleep(500000);
	EXPECT_EQ(slept, thread_sleeps());
	write_number(&self->a, &self->b, 0);
}

TEST_F_TIMEOUT(progress, loses_no_wake_up, 120)
{
	race_with_letting_go(&self->a, &self->b, 1000);
}

#define SHORT_WRITES	10

/*
 * A round counts only if the thread had both QPs, and half of the long message was still to
 * come, once the short ones were posted. The shared CQ then shows which finished first.
 */
TEST_F_TIMEOUT(progress, long_messages_do_not_hold_up_short_ones, 120)
{
	struct end *a = &self->a, *b = &self->b, long_a, long_b;
	volatile uint8_t *middle = b->buf + b->size / 2;
	int rounds = 0, held_up = 0;

	end_clone(&long_a, a);
	end_clone(&long_b, b);
	ends_reconnect(&long_a, &long_b);
	a->buf[a->size / 2] = 1;
	for (double deadline = seconds() + 4 * TIMEOUT_S; rounds < 20;) {
		struct ibv_wc last;
		bool counts;

		REQUIRE(seconds() < deadline);
		for (int i = 0; i < 1000 && !(watched(a) && watched(&long_a)); i++) {
			write_number(a, b, i);
			write_number(&long_a, &long_b, i);
		}
		*middle = 0;
		post_simple(&long_a, &long_b, IBV_WR_RDMA_WRITE, long_a.size);
		for (int i = 0; i < SHORT_WRITES; i++)
			post_simple(a, b, IBV_WR_RDMA_WRITE, 8);
		counts = watched(a) && watched(&long_a) && !*middle;

		for (int i = 0; i <= SHORT_WRITES; i++)
			last = next_success(a->send_cq);
		rounds += counts;
		held_up += counts && last.qp_num != long_a.qp->qp_num;
	}
	/* A thread that loses its CPU just then leaves the long message to a worker. */
	EXPECT_LE(held_up, 2);
	ASSERT_EQ(0, ibv_destroy_qp(long_a.qp) || ibv_destroy_qp(long_b.qp));
}

TEST_F_TIMEOUT(progress, leaves_a_busy_cpu_alone, 120)
{
	pid_t hog;

	/* The hog starts while the thread is watching the QP. */
	get_watched(&self->a, &self->b);
	hog = spin_on(1);
	write_for(&self->a, &self->b, 0.5);
	EXPECT_EQ(0, write_for(&self->a, &self->b, 1));

	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
	get_watched(&self->a, &self->b);
}

TEST_F_TIMEOUT(progress, settings_change_under_traffic, 120)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(shell("for setting in 'progress manual' 'progress auto' 'cpu 0' 'cpu any' 'cpu 1';"
			    "do muctl set %s $setting && sleep 0.05 || exit; done",
			    test_device()) != 0);
	while (!waitpid(child, &status, WNOHANG))
		for (int i = 0; i < 1000; i++)
			write_number(&self->a, &self->b, i);
	EXPECT_EQ(0, status);
	get_watched(&self->a, &self->b);

	ASSERT_EQ(0, shell("muctl set %s progress manual", test_device()));
	for (int i = 0; i < 2000; i++) {
		write_number(&self->a, &self->b, i);
		ASSERT_FALSE(watched(&self->a));
	}
}

TEST_F(progress, returns_to_its_cpu_after_hotplug)
{
	ASSERT_EQ(0, shell("echo 0 >/sys/devices/system/cpu/cpu1/online"));
	for (int i = 0; i < 1000; i++)
		write_number(&self->a, &self->b, i);
	ASSERT_EQ(0, shell("echo 1 >/sys/devices/system/cpu/cpu1/online"));

	EXPECT_EQ(0, shell("grep -qx 'Cpus_allowed_list:.1' /proc/$(pgrep -x mu_engine/%s)/status",
			   test_device()));
	get_watched(&self->a, &self->b);
}

TEST_F(progress, takes_turns_with_a_mailbox)
{
	for (int round = 0; round < 50; round++) {
		get_watched(&self->a, &self->b);
		open_outbox(&self->a, &self->b);
		EXPECT_FALSE(outbox_is_open(&self->a) && watched(&self->a));
	}
}

TEST_F_TIMEOUT(progress, qp_goes_while_it_is_watched, 120)
{
	for (int round = 0; round < 30; round++) {
		struct end a, b;

		end_clone(&a, &self->a);
		end_clone(&b, &self->b);
		ends_reconnect(&a, &b);
		get_watched(&a, &b);

		/* A request that was posted without a doorbell must not be lost. */
		*(uint64_t *)a.buf = UINT64_MAX;
		post_simple(&a, &b, IBV_WR_RDMA_WRITE, 8);
		if (round % 2) {
			ASSERT_EQ(0, end_step(&a, IBV_QPS_ERR));
			next_success(a.send_cq);
			post_simple(&a, &b, IBV_WR_RDMA_WRITE, 8);
			EXPECT_WC(a.send_cq, IBV_WC_WR_FLUSH_ERR, MU_REASON_FLUSHED);
		}
		ASSERT_EQ(0, ibv_destroy_qp(a.qp) || ibv_destroy_qp(b.qp));
		EXPECT_EQ(UINT64_MAX, *(uint64_t *)b.buf);
	}
}

TEST_HARNESS_MAIN
