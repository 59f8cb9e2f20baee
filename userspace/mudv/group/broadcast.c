// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A pipelined tree broadcast. The broadcast's root copies each fragment into its host's
 * ring, and notifications spread along the tree. Members copy a fragment out while the root
 * fills the next slots, and leaders write it into the rings of neighbouring hosts.
 */
#include "wait.h"

#define MU_SHORT_FRAGMENT ((size_t)2048)

static inline int mu_broadcast_wait(struct mudv_group *group)
{
	int err = mu_wait(group);

	if (group->links && !err)
		mu_links_grant(group->links, group->fragment, group->members);
	return err;
}

static inline int mu_broadcast_await_room(struct mudv_group *group)
{
	int err = 0;

	mu_wait_begin(group);
	while (group->fragment >= group->room && !err) {
		group->room = mu_segment_room(group->segment, group->members);
		if (group->fragment >= group->room)
			err = mu_broadcast_wait(group);
	}
	return err;
}

/* Sets @informed to the neighbours that are known to have the fragment. */
static inline int mu_broadcast_await_fragment(struct mudv_group *group, uint32_t *informed)
{
	int err;

	mu_wait_begin(group);
	do {
		mu_for_each_bit(i, group->all)
			if (mu_load_acquire(group->neighbours[i].fragments) > group->fragment)
				*informed |= 1U << i;
		if (*informed)
			return 0;
		if (mu_wait_is_long(group) &&
		    mu_load_acquire(&group->segment->fragments) > group->fragment)
			return 0;
		err = mu_broadcast_wait(group);
	} while (!err);
	return err;
}

/* Sends the current fragment to each host in @due, as soon as that host has room. */
static int mu_broadcast_forward(struct mudv_group *group, uint32_t due, size_t length)
{
	int err = 0;

	mu_wait_begin(group);
	while (!err) {
		mu_for_each_bit(i, due)
			if (mu_link_send_fragment(group->links, group->neighbours[i].number,
						  group->fragment, length))
				due &= ~(1U << i);
		if (!due)
			break;
		err = mu_broadcast_wait(group);
	}
	return err;
}

static inline int mu_broadcast_fragment(struct mudv_group *group, char *data, size_t length,
					size_t total, uint32_t root)
{
	struct mu_slot *slot = &group->segment->area.ring[group->fragment % MU_SLOTS];
	bool ours = root == group->rank;
	uint32_t informed = 0;
	int err;

	if (group->links) {
		mu_links_poll(group->links);
		mu_links_grant(group->links, group->fragment, group->members);
	}

	err = ours ? mu_broadcast_await_room(group) : mu_broadcast_await_fragment(group, &informed);
	if (err)
		return err;
	if (ours) {
		slot->total = total;
		slot->root = root;
		memcpy(slot->data, data, length);
	} else if (slot->total != total || slot->root != root) {
		return mu_group_fail(group, EPROTO);
	}

	/* Only the member that brings the fragment to this host writes the host-wide count. */
	if (ours || informed & ~group->local)
		mu_store_release(&group->segment->fragments, group->fragment + 1);
	mu_for_each_bit(i, group->local & ~informed)
		mu_store_release(group->neighbours[i].our_fragments, group->fragment + 1);
	if (group->links)
		err = mu_broadcast_forward(group, group->all & ~group->local & ~informed, length);
	if (err)
		return err;

	if (!ours)
		memcpy(data, slot->data, length);
	group->fragment++;
	mu_group_consume(group);
	return 0;
}

/*
 * Returns the fragment size. Within a host even a short message is split, so that the copy
 * in and the copy out overlap.
 */
static inline size_t mu_broadcast_step(const struct mudv_group *group, size_t length)
{
	size_t step = length / 4 & ~(MU_SHORT_FRAGMENT - 1);

	return group->hosts > 1 || step > MU_FRAGMENT ? MU_FRAGMENT : step ?: MU_SHORT_FRAGMENT;
}

int mudv_broadcast(struct mudv_group *group, void *buf, size_t length, uint32_t root)
{
	size_t step;
	int err;

	if (group && mu_group_is_inherited(group))
		return EPERM;
	if (!group || root >= group->size || (length && !buf))
		return EINVAL;
	err = group->error ?: group->in_barrier ? EBUSY : 0;
	if (err || !length || group->size == 1)
		return err;

	step = mu_broadcast_step(group, length);
	for (size_t done = 0; done < length && !err; done += step) {
		size_t part = length - done < step ? length - done : step;

		err = mu_broadcast_fragment(group, (char *)buf + done, part, length, root);
	}
	if (!err)
		mu_group_finish_step(group);
	return err;
}
