// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A wait begins with bare spins. Then it also does the program's work and reads the
 * clock; later it yields, and at last it sleeps and asks whether the others live.
 */
#include "wait.h"

#define MU_EAGER_SPINS	512

/* Even with a CPU for each member, another program may have taken one. */
#define MU_SPIN_NS	MU_NS_PER_MS
/* What comes from another host passes kernel threads, which need a CPU too. */
#define MU_SPIN_HOSTS_NS (20 * MU_NS_PER_US)

#define MU_CHECK_NS	(100 * MU_NS_PER_MS)

static inline void mu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

/* @oversubscribed: its host has more members than CPUs. */
void mu_wait_configure(struct mudv_group *group, bool oversubscribed)
{
	group->eager_spins = oversubscribed || group->links ? 0 : MU_EAGER_SPINS;
	group->spin_ns = oversubscribed ? 0 : group->hosts > 1 ? MU_SPIN_HOSTS_NS : MU_SPIN_NS;
}

/* To the others, this is the same as leaving. Returns @err. */
int mu_group_fail(struct mudv_group *group, int err)
{
	group->error = err;
	mu_segment_limit(group->segment, group->steps);
	if (group->links)
		mu_links_leave(group->links, group->steps);
	return err;
}

/* Each watches only its neighbours. One that finds a death fails, and so tells the rest. */
static void mu_wait_check_neighbours(struct mudv_group *group)
{
	struct mu_segment *segment = group->segment;

	mu_for_each_bit(i, group->local) {
		uint32_t member = group->neighbours[i].number;

		if (mu_segment_member_died(segment, group->segment_fd, member))
			mu_segment_limit(segment,
					 mu_load_acquire(&segment->members[member].status.steps));
	}
	if (group->links)
		mu_links_probe(group->links);
}

static int mu_wait_check(struct mudv_group *group, uint64_t *waited_ns)
{
	uint64_t now = mu_now_ns();

	if (!group->began_ns)
		group->began_ns = group->checked_ns = now;
	*waited_ns = now - group->began_ns;

	if (now - group->checked_ns >= MU_CHECK_NS) {
		group->checked_ns = now;
		mu_wait_check_neighbours(group);
	}
	if (group->links) {
		mu_links_poll(group->links);
		mu_group_consume(group);
	}

	if (mu_load_acquire(&group->segment->limit) <= group->steps)
		return mu_group_fail(group, ECONNRESET);
	return *waited_ns >= group->wait.timeout_ns ? mu_group_fail(group, ETIMEDOUT) : 0;
}

/* For a program that has other things to do. */
int mu_wait_briefly(struct mudv_group *group)
{
	uint64_t waited_ns;
	int err = mu_wait_check(group, &waited_ns);

	if (!err && !group->spin_ns)
		sched_yield();
	return err;
}

int mu_wait_slowly(struct mudv_group *group)
{
	uint64_t waited_ns;
	int err = mu_wait_check(group, &waited_ns);

	if (err)
		return err;

	mu_progress(&group->wait);
	if (waited_ns < group->spin_ns)
		mu_relax();
	else if (waited_ns < MU_CHECK_NS || group->wait.progress)
		sched_yield();
	else
		mu_sleep_briefly();
	return 0;
}
