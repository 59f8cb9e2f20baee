// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A thread that injects and lands what the checker has held back for too long, and explains
 * requests that wait. A process has one, from its first QP until it closes its last device.
 */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "feed.h"
#include "queue.h"
#include "report.h"
#include "shadow.h"
#include "timer.h"

#define MU_SECOND	(1000 * MU_MS)
#define MU_TICK		(1 * MU_MS)
/* The thread goes on ticking this long, so that a busy program need not wake it for each post. */
#define MU_LINGER	(50 * MU_MS)
#define MU_SURVEY	(250 * MU_MS)
/* A request is explained when it has waited through so many surveys, which is over a second. */
#define MU_WAIT_SURVEYS	5

/* The monitor's lock guards this. */
static struct mu_timer {
	pthread_t thread;
	pthread_cond_t wake;
	int status;	/* /proc/self/status while @running, or -1 */
	bool running;
	bool ticking;
	bool hurried;
} mu_timer;

static void mu_survey_queue(struct mu_log *log)
{
	struct mu_qp_status status = { .qpn = mu_log_qpn(log) };
	const struct mu_queue *sq = log->queue;
	uint32_t head = __atomic_load_n(&sq->head, __ATOMIC_RELAXED), index;

	if (head == __atomic_load_n(&sq->tail, __ATOMIC_RELAXED) ||
	    ioctl(log->qp->doorbell, MU_DOORBELL_STATUS, &status) || !status.reason ||
	    status.oldest == (log->monitor->check ? log->feed.fifo.head : head) ||
	    status.oldest != log->waiting) {
		log->waiting = status.oldest;
		log->waited = 0;
		return;
	}
	if (log->waited > MU_WAIT_SURVEYS || ++log->waited != MU_WAIT_SURVEYS)
		return;

	index = log->monitor->check ? mu_feed_origin(log, status.oldest) : status.oldest;
	mu_explain_wait(log->qp, &status,
			__atomic_load_n(&sq->wr_ids[index & (sq->depth - 1)], __ATOMIC_RELAXED));
}

static void mu_survey(void)
{
	struct mu_log *log;

	mu_shadow_sweep(false);
	LIST_FOREACH(log, &mu_monitors.logs, link)
		if (mu_log_sends(log) && log->monitor->context->explains)
			mu_survey_queue(log);
}

/* Whether main() has called pthread_exit(), and this thread alone keeps the process alive. */
static bool mu_timer_is_last(void)
{
	char text[4096] = "";

	return pread(mu_timer.status, text, sizeof(text) - 1, 0) > 0 &&
	       strstr(text, "\nState:\tZ") && strstr(text, "\nThreads:\t2\n");
}

static void mu_timer_sleep(uint64_t until)
{
	struct timespec time = { (time_t)(until / MU_SECOND), (long)(until % MU_SECOND) };

	pthread_cond_clockwait(&mu_timer.wake, &mu_monitors.lock, CLOCK_MONOTONIC, &time);
}

static void *mu_timer_run(void *unused)
{
	uint64_t survey_at = mu_now_ns() + MU_SURVEY, busy_until = 0;

	MU_MONITOR_GUARD();
	mu_is_timer_thread = true;
	pthread_setname_np(pthread_self(), "mu_monitor");
	while (mu_timer.running && pthread_equal(mu_timer.thread, pthread_self())) {
		uint64_t now = mu_now_ns();

		if (now >= survey_at) {
			mu_survey();
			mu_timer.running = !mu_timer_is_last();
			survey_at = now + MU_SURVEY;
		}
		mu_feed_every_queue(MU_FEED_DUE);
		if (mu_timer.hurried || mu_monitors.holds)
			busy_until = now + MU_LINGER;
		mu_timer.hurried = false;
		mu_timer.ticking = now < busy_until;
		mu_timer_sleep(mu_timer.ticking ? mu_now_ns() + MU_TICK : survey_at);
	}
	return unused;
}

/* Returns 0 or an errno. The thread takes none of the program's signals. */
int mu_timer_start(void)
{
	sigset_t all, old;
	int err;

	if (mu_timer.running)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&mu_timer.thread, NULL, mu_timer_run, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	mu_timer.running = !err;
	if (!err)
		mu_timer.status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	return err;
}

/* A request has just been held back. */
void mu_timer_hurry(void)
{
	if (!mu_timer.ticking && !mu_timer.hurried)
		pthread_cond_broadcast(&mu_timer.wake);
	mu_timer.hurried = true;
}

static bool mu_timer_dismiss(pthread_t *thread)
{
	MU_MONITOR_GUARD();
	if (mu_monitors.count || !mu_timer.running)
		return false;
	*thread = mu_timer.thread;
	mu_timer.running = false;
	close(mu_timer.status);
	pthread_cond_broadcast(&mu_timer.wake);
	return true;
}

void mu_timer_stop_if_unused(void)
{
	pthread_t thread;

	if (mu_timer_dismiss(&thread))
		pthread_join(thread, NULL);
}

/* A child of fork() has no such thread. */
void mu_timer_forget(void)
{
	if (mu_timer.running)
		close(mu_timer.status);
	mu_timer = (struct mu_timer){ .wake = PTHREAD_COND_INITIALIZER };
}
