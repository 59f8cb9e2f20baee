// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A tree barrier with no fixed root. A member notifies a neighbour as soon as it has heard
 * from all its other neighbours. Notifications thus converge on the last member to arrive
 * and spread out from there, and two members need one exchange instead of two in a row.
 */
#include "wait.h"

static inline bool mu_barrier_reached(const struct mudv_group *group, uint32_t number)
{
	return (int32_t)(number - group->barriers) >= 0;
}

/*
 * A member that has entered the barrier and turned to other work forwards no notifications.
 * Read the members' status directly, so as not to wait for it.
 */
static void mu_barrier_scan_status(struct mudv_group *group)
{
	const struct mu_segment *segment = group->segment;

	if (group->hosts > 1 && !group->links) {
		if (mu_barrier_reached(group, mu_load_acquire(&segment->members[0].status.passed)))
			group->to_recv = 0;
		return;
	}

	while (group->seen < group->members &&
	       mu_barrier_reached(group,
				  mu_load_acquire(&segment->members[group->seen].status.entered)))
		group->seen++;
	if (group->seen == group->members)
		group->to_recv &= ~group->local;
}

static inline bool mu_barrier_notify(struct mudv_group *group, const struct mu_neighbour *neighbour)
{
	if (!neighbour->our_barriers)
		return mu_link_send_barrier(group->links, neighbour->number, group->barriers);
	mu_store_release(neighbour->our_barriers, group->barriers);
	return true;
}

/* Returns true once all members have entered and every neighbour has been notified. */
static inline bool mu_barrier_advance(struct mudv_group *group)
{
	uint32_t to_recv = group->to_recv;

	mu_for_each_bit(i, to_recv)
		if (mu_barrier_reached(group, mu_load_acquire(group->neighbours[i].barriers)))
			to_recv &= ~(1U << i);
	group->to_recv = to_recv;
	if (to_recv & (to_recv - 1))
		return false;

	mu_for_each_bit(i, group->to_send & (to_recv ?: group->all))
		if (mu_barrier_notify(group, &group->neighbours[i]))
			group->to_send &= ~(1U << i);
	return !(to_recv | group->to_send);
}

static inline int mu_barrier_pass(struct mudv_group *group)
{
	group->in_barrier = false;
	mu_store_release(&group->status->passed, group->barriers);
	mu_group_finish_step(group);
	return 0;
}

/* Returns 0 if the group is usable, and is inside a barrier exactly when @entered says so. */
static inline int mu_barrier_check(const struct mudv_group *group, bool entered)
{
	if (!group)
		return EINVAL;
	if (mu_group_is_inherited(group))
		return EPERM;
	return group->error ?: group->in_barrier == entered ? 0 : entered ? EINVAL : EBUSY;
}

static inline void mu_barrier_begin(struct mudv_group *group)
{
	group->in_barrier = true;
	group->to_recv = group->all;
	group->to_send = group->all;
	group->seen = 0;
	mu_wait_begin(group);
}

static inline void mu_barrier_enter(struct mudv_group *group)
{
	mu_store_release(&group->status->entered, ++group->barriers);
	mu_barrier_begin(group);
}

static inline int mu_barrier_finish(struct mudv_group *group)
{
	while (!mu_barrier_advance(group)) {
		int err;

		if (mu_wait_is_long(group)) {
			mu_barrier_scan_status(group);
			if (mu_barrier_advance(group))
				break;
		}
		err = mu_wait(group);
		if (err)
			return err;
	}
	return mu_barrier_pass(group);
}

static __attribute__((noinline)) int mu_barrier_general(struct mudv_group *group)
{
	int err = mu_barrier_check(group, false);

	if (err)
		return err;
	mu_barrier_enter(group);
	return mu_barrier_finish(group);
}

static __attribute__((noinline)) int mu_barrier_leaf_slow(struct mudv_group *group)
{
	mu_barrier_begin(group);
	group->to_send = 0;
	group->spins = group->eager_spins;
	return mu_barrier_finish(group);
}

/* Most members are leaves, whose barrier is one store to the parent and one word to spin on. */
int mudv_barrier(struct mudv_group *group)
{
	const uint32_t *word;
	uint32_t number;

	if (__builtin_expect(!group || !group->leaf || group->error || group->in_barrier, 0))
		return mu_barrier_general(group);

	number = ++group->barriers;
	mu_store_release(group->neighbours->our_barriers, number);
	mu_store_release(&group->status->entered, number);

	word = group->neighbours->barriers;
	for (uint32_t spins = group->eager_spins; (int32_t)(mu_load_acquire(word) - number) < 0;
	     spins--)
		if (__builtin_expect(!spins, 0))
			return mu_barrier_leaf_slow(group);
	mu_group_finish_step(group);
	return 0;
}

int mudv_barrier_enter(struct mudv_group *group)
{
	int err = mu_barrier_check(group, false);

	if (!err) {
		mu_barrier_enter(group);
		mu_barrier_advance(group);
	}
	return err;
}

int mudv_barrier_test(struct mudv_group *group)
{
	int err = mu_barrier_check(group, true);

	if (err)
		return err;
	mu_barrier_scan_status(group);
	if (mu_barrier_advance(group))
		return mu_barrier_pass(group);
	return mu_wait_briefly(group) ?: EAGAIN;
}

int mudv_barrier_wait(struct mudv_group *group)
{
	int err = mu_barrier_check(group, true);

	if (err)
		return err;
	/* Restart the timeout: the time since the last test was the program's own. */
	mu_wait_begin(group);
	return mu_barrier_finish(group);
}
