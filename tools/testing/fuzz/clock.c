// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The virtual clock. Time passes only in clock_advance(), which runs timers and work in order. */
#include <linux/hash.h>

#include "fuzz.h"

#define MAX_EVENTS	16384
#define BUCKET_BITS	12

struct event {
	ktime_t due;
	u64 serial;		/* orders the events of one time */
	void *object;
	void (*run)(void *object);
	unsigned int index;	/* in the heap */
	struct hlist_node node;	/* in the bucket of @object */
};

/* A binary heap, with the earliest event first. */
static struct event *events[MAX_EVENTS];
static unsigned int event_count;
static struct hlist_head buckets[1 << BUCKET_BITS];
static u64 serial;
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

/* Return: when the next timer or work is due, or KTIME_MAX if there is none. */
ktime_t clock_next_event(void)
{
	return event_count ? max(now, events[0]->due) : KTIME_MAX;
}

static bool is_earlier(const struct event *one, const struct event *other)
{
	return one->due != other->due ? one->due < other->due : one->serial < other->serial;
}

static void put_event(struct event *event, unsigned int index)
{
	events[index] = event;
	event->index = index;
}

/* Puts @event in the heap, which has a hole at @index. */
static void settle(struct event *event, unsigned int index)
{
	unsigned int child;

	for (; index && is_earlier(event, events[(index - 1) / 2]); index = (index - 1) / 2)
		put_event(events[(index - 1) / 2], index);
	for (; (child = 2 * index + 1) < event_count; index = child) {
		child += child + 1 < event_count && is_earlier(events[child + 1], events[child]);
		if (!is_earlier(events[child], event))
			break;
		put_event(events[child], index);
	}
	put_event(event, index);
}

static struct event *find_event(const void *object)
{
	struct event *event;

	hlist_for_each_entry(event, &buckets[hash_ptr(object, BUCKET_BITS)], node)
		if (event->object == object)
			break;
	return event;
}

bool clock_cancel(const void *object)
{
	struct event *event = find_event(object);

	if (!event)
		return false;
	if (event->index != --event_count)
		settle(events[event_count], event->index);
	hlist_del(&event->node);
	free(event);
	return true;
}

/* Has @run called for @object at @due. Return: whether that replaces another event. */
bool clock_add(void *object, void (*run)(void *object), ktime_t due)
{
	struct event *event = malloc(sizeof(*event));
	bool pending = clock_cancel(object);

	require(event_count < MAX_EVENTS);
	*event = (struct event){ due, serial++, object, run };
	hlist_add_head(&event->node, &buckets[hash_ptr(object, BUCKET_BITS)]);
	settle(event, event_count++);
	return pending;
}

/* Runs at most 100 events. The rest then run late, as on a busy machine. */
void clock_advance(u64 ns)
{
	ktime_t until = now + ns;
	unsigned int left;

	for (left = 100; left && event_count; left--) {
		struct event next = *events[0];

		if (next.due > until)
			break;
		clock_cancel(next.object);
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
	clock_add(timer, run_hrtimer, timer->node.expires);
}

int hrtimer_cancel(struct hrtimer *timer)
{
	timer->state = HRTIMER_STATE_INACTIVE;
	return clock_cancel(timer);
}

int hrtimer_try_to_cancel(struct hrtimer *timer)
{
	return hrtimer_cancel(timer);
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

	return clock_add(timer, run_timer, event ? min(event->due, due) : due);
}

int timer_delete_sync(struct timer_list *timer)
{
	return clock_cancel(timer);
}

static void run_work(void *object)
{
	struct work_struct *work = object;

	work->func(work);
}

bool queue_work_on(int cpu, struct workqueue_struct *queue, struct work_struct *work)
{
	return !find_event(work) && !clock_add(work, run_work, now);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			 unsigned long delay)
{
	return clock_add(&work->work, run_work, now + delay * TICK_NSEC);
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *queue, struct delayed_work *work,
			   unsigned long delay)
{
	return !find_event(&work->work) && !mod_delayed_work_on(cpu, queue, work, delay);
}

bool cancel_work_sync(struct work_struct *work)
{
	cond_resched();
	return clock_cancel(work);
}

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	return cancel_work_sync(&work->work);
}
