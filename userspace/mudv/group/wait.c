// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A wait backs off in stages. It starts with bare spins. Then it also calls the program's
 * progress function and reads the clock. Later it yields the CPU, and at last it sleeps and
 * checks that the neighbours are alive.
 */
#include "wait.h"

#define MU_EAGER_SPINS	512

/* Spinning is bounded even with a CPU for each member, since another program may need one. */
#define MU_SPIN_NS	MU_NS_PER_MS
/* Data from another host passes through kernel threads, which need a CPU too. */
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

/* @oversubscribed is true if the host has more members than CPUs. */
void mu_wait_configure(struct mudv_group *group, bool oversubscribed)
{
	group->eager_spins = oversubscribed || group->links ? 0 : MU_EAGER_SPINS;
	group->spin_ns = oversubscribed ? 0 : group->hosts > 1 ? MU_SPIN_HOSTS_NS : MU_SPIN_NS;
}

/* Fails the group for this member, which the others see as its leaving. Returns @err. */
int mu_group_fail(struct mudv_group *group, int err)
{
	group->error = err;
	mu_segment_limit(group->segment, group->steps);
	if (group->links)
		mu_links_leave(group->links, group->steps);
	return err;
}

/* A member watches only its neighbours. One that finds a death fails, which tells the rest. */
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

/* One round of waiting for mudv_barrier_test(), whose caller has other work to do. */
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
