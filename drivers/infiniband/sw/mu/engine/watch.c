// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Polls a set of send queues. Preemption is off from mu_watches_start() to mu_watches_stop(). */
#include <linux/sched/clock.h>

#include "core/guard.h"
#include "engine/progress.h"
#include "engine/watch.h"
#include "mailbox/mailbox.h"

/* A QP is idle if it posts nothing for this long. */
#define MU_WATCH_IDLE_NS	(500 * NSEC_PER_USEC)

/* The most sections that a poller runs as it lets a QP go. */
#define MU_WATCH_LAST_SECTIONS	16

/* The number of passes between two checks for idle QPs. */
#define MU_WATCH_PASSES		32

static struct mu_qp *mu_watch_find(const struct mu_watches *watches, const struct mu_watch *watch)
{
	struct mu_dev *dev = READ_ONCE(*watches->dev);
	struct mu_qp *qp = dev ? mu_qp_find(dev, watch->qpn) : NULL;

	return qp && qp->owner && (!watches->owner || qp->owner == watches->owner) ? qp : NULL;
}

/* Turns the QP's doorbell off, unless an open outbox needs it. Return: true on success. */
static bool mu_watch_begin(const struct mu_watches *watches, struct mu_watch *watch, bool is_new)
{
	bool taken = false;
	struct mu_qp *qp;

	mu_guard_enter();
	qp = mu_watch_find(watches, watch);
	if (qp) {
		spin_lock(&qp->tx.lock);
		taken = !qp->tx.poll.watched && !mu_outbox_is_open(qp) &&
			!READ_ONCE(qp->dev->dying);
		if (taken)
			mu_qp_watch(qp);
		spin_unlock(&qp->tx.lock);
		if (taken && is_new)
			mu_stat_add(qp->dev, MU_STAT_THREAD_WATCHES, 1);
	}
	mu_guard_exit();
	/* The worker may have been standing in, and now stops. */
	watch->unfinished = true;
	return taken;
}

/* Runs one section of what is left. Return: whether to call again. */
static bool mu_watch_finish(const struct mu_watches *watches, const struct mu_watch *watch,
			    bool final)
{
	struct mu_qp *qp;
	bool more;

	mu_guard_enter();
	qp = mu_watch_find(watches, watch);
	more = qp && mu_progress_send(qp, false);
	if (more && final)
		mu_progress_hand_over(qp);
	mu_guard_exit();
	return more && !final;
}

/* Turns the QP's doorbell back on, and runs the WQEs that were posted while it was off. */
static void mu_watch_end(const struct mu_watches *watches, struct mu_watch *watch)
{
	bool more = watch->unfinished;
	unsigned int sections = 0;
	struct mu_qp *qp;

	mu_guard_enter();
	qp = mu_watch_find(watches, watch);
	if (qp) {
		spin_lock(&qp->tx.lock);
		more |= qp->tx.poll.watched;
		mu_qp_unwatch(qp);
		spin_unlock(&qp->tx.lock);
	}
	/* Once the doorbell is on, destroying the QP waits only for this section to run them. */
	more = qp && more && mu_progress_send(qp, false);
	mu_guard_exit();

	while (more)
		more = mu_watch_finish(watches, watch,
				       ++sections == MU_WATCH_LAST_SECTIONS || mu_cpu_is_wanted());
	watch->unfinished = false;
}

static void mu_watches_adopt(struct mu_watches *watches)
{
	struct mu_watch *watch = &watches->list[watches->count];

	*watch = (struct mu_watch){ .qpn = xchg(watches->candidate, 0) };
	watches->count += mu_watch_begin(watches, watch, true);
}

static void mu_watches_release(struct mu_watches *watches, struct mu_watch *watch)
{
	mu_watch_end(watches, watch);
	*watch = watches->list[--watches->count];
}

/* Runs one section if the QP has work. Return: whether to keep polling the QP. */
static bool mu_watch_serve(struct mu_watches *watches, struct mu_watch *watch)
{
	struct mu_qp *qp;
	bool watched;

	mu_guard_enter();
	qp = mu_watch_find(watches, watch);
	watched = qp && READ_ONCE(qp->tx.poll.watched);
	if (watched) {
		u32 producer = READ_ONCE(qp->tx.fifo.ctrl->producer);

		if (producer != watch->producer || watch->unfinished) {
			watch->producer = producer;
			watch->unfinished = mu_progress_send(qp, false);
			watch->active = true;
			watches->posted += mu_qp_count_posted(qp, producer);
		}
	}
	mu_guard_exit();
	return watched;
}

static void mu_watches_release_idle(struct mu_watches *watches)
{
	unsigned int i = watches->count;
	u64 now = local_clock();

	while (i--) {
		struct mu_watch *watch = &watches->list[i];

		if (watch->active)
			watch->active_at = now;
		watch->active = false;
		if (now - watch->active_at > MU_WATCH_IDLE_NS)
			mu_watches_release(watches, watch);
	}
}

/* Takes over again the QPs that were being polled at the last stop. */
void mu_watches_start(struct mu_watches *watches)
{
	unsigned int i = watches->count;

	while (i--) {
		watches->list[i].active = true;
		if (!mu_watch_begin(watches, &watches->list[i], false))
			watches->list[i] = watches->list[--watches->count];
	}
}

/* Takes over the candidate, if there is one, and looks at each QP once. */
void mu_watches_pass(struct mu_watches *watches)
{
	unsigned int i;

	if (READ_ONCE(*watches->candidate) && watches->count < MU_WATCHES)
		mu_watches_adopt(watches);

	/* The caller has just checked the CPU for the first QP. */
	for (i = watches->count; i--;) {
		if (!mu_watch_serve(watches, &watches->list[i]))
			mu_watches_release(watches, &watches->list[i]);
		if (i && mu_cpu_is_wanted())
			break;
	}

	if (!(++watches->passes % MU_WATCH_PASSES))
		mu_watches_release_idle(watches);
}

/* Turns every doorbell back on, but remembers the QPs that are still busy. */
void mu_watches_stop(struct mu_watches *watches)
{
	unsigned int i;

	mu_watches_release_idle(watches);
	for (i = 0; i < watches->count; i++)
		mu_watch_end(watches, &watches->list[i]);
}
