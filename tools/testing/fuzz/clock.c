// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The virtual clock. Time passes only in clock_advance(), which runs timers and work in order. */
#include "fuzz.h"

#define MAX_EVENTS	64

struct event {
	ktime_t due;
	void *object;
	void (*run)(void *object);
};

static struct event events[MAX_EVENTS];
static unsigned int event_count;
static ktime_t now;

unsigned long volatile jiffies;

static void clock_set(ktime_t time)
{
	now = max(now, time);
	jiffies = now / TICK_NSEC;
}

void clock_reset(void)
{
	now = 0;
	clock_set(100 * NSEC_PER_SEC);
}

static const struct event *first_event(void)
{
	const struct event *first = events;
	unsigned int i;

	for (i = 1; i < event_count; i++)
		if (events[i].due < first->due)
			first = &events[i];
	return first;
}

/* Return: when the next timer or work is due, or KTIME_MAX if there is none. */
ktime_t clock_next_event(void)
{
	return event_count ? max(now, first_event()->due) : KTIME_MAX;
}

static struct event *find_event(const void *object)
{
	unsigned int i;

	for (i = 0; i < event_count; i++)
		if (events[i].object == object)
			return &events[i];
	return NULL;
}

static bool cancel(const void *object)
{
	struct event *event = find_event(object);

	if (event)
		*event = events[--event_count];
	return event;
}

static bool add_event(void *object, void (*run)(void *object), ktime_t due)
{
	bool pending = cancel(object);

	require(event_count < MAX_EVENTS);
	events[event_count++] = (struct event){ due, object, run };
	return pending;
}

/* Runs at most 100 events. The rest then run late, as on a busy machine. */
void clock_advance(u64 ns)
{
	ktime_t until = now + ns;
	unsigned int left;

	for (left = 100; left && event_count; left--) {
		struct event next = *first_event();

		if (next.due > until)
			break;
		cancel(next.object);
		clock_set(next.due);
		next.run(next.object);
		require(!preempt_count());
	}
	clock_set(until);
}

ktime_t ktime_get(void)
{
	return now;
}

ktime_t ktime_get_with_offset(enum tk_offsets offset)
{
	return now;
}

unsigned int jiffies_to_msecs(const unsigned long ticks)
{
	return ticks * (MSEC_PER_SEC / HZ);
}

unsigned long nsecs_to_jiffies(u64 ns)
{
	return ns / TICK_NSEC;
}

int ___ratelimit(struct ratelimit_state *state, const char *caller)
{
	if (jiffies - state->begin > state->interval) {
		state->begin = jiffies;
		state->printed = 0;
	}
	return state->printed++ < state->burst;
}

static void run_hrtimer(void *object)
{
	struct hrtimer *timer = object;

	timer->state = HRTIMER_STATE_INACTIVE;
	timer->function(timer);
}

void hrtimer_init(struct hrtimer *timer, clockid_t clock, enum hrtimer_mode mode)
{
	timer->state = HRTIMER_STATE_INACTIVE;
}

void hrtimer_start_range_ns(struct hrtimer *timer, ktime_t time, u64 range,
			    const enum hrtimer_mode mode)
{
	timer->node.expires = mode & HRTIMER_MODE_REL ? now + time : time;
	timer->state = HRTIMER_STATE_ENQUEUED;
	add_event(timer, run_hrtimer, timer->node.expires);
}

int hrtimer_cancel(struct hrtimer *timer)
{
	timer->state = HRTIMER_STATE_INACTIVE;
	return cancel(timer);
}

static void run_timer(void *object)
{
	struct timer_list *timer = object;

	timer->function(timer);
}

void init_timer_key(struct timer_list *timer, void (*function)(struct timer_list *timer),
		    unsigned int flags, const char *name, struct lock_class_key *key)
{
	timer->function = function;
}

int timer_reduce(struct timer_list *timer, unsigned long expires)
{
	const struct event *event = find_event(timer);
	ktime_t due = max(expires, jiffies + 1) * TICK_NSEC;

	return add_event(timer, run_timer, event ? min(event->due, due) : due);
}

int timer_delete_sync(struct timer_list *timer)
{
	return cancel(timer);
}

static void run_work(void *object)
{
	struct work_struct *work = object;

	work->func(work);
}

bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work)
{
	return !find_event(work) && !add_event(work, run_work, now);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			 unsigned long delay)
{
	return add_event(&work->work, run_work, now + delay * TICK_NSEC);
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			   unsigned long delay)
{
	return !find_event(&work->work) && !mod_delayed_work_on(cpu, queue, work, delay);
}

bool cancel_work_sync(struct work_struct *work)
{
	cond_resched();
	return cancel(work);
}

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	return cancel_work_sync(&work->work);
}
