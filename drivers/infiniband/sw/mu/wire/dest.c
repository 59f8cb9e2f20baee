// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of destinations, through which RC QPs to one address share a macroflow. */
#include <linux/hashtable.h>
#include <net/ipv6.h>

#include "core/guard.h"
#include "wire/dest.h"

/* Guards mu_dests, and each destination's @users. */
static DEFINE_MUTEX(mu_dests_lock);
static DEFINE_HASHTABLE(mu_dests, 10);

static u32 mu_dest_hash(const struct mu_av *av)
{
	return ipv6_addr_hash((const struct in6_addr *)av->dgid);
}

static struct mu_destination *mu_dest_find(const struct mu_dev *dev, u64 net_cookie,
					   const struct mu_av *av)
{
	struct mu_destination *dest;

	lockdep_assert_held(&mu_dests_lock);
	hash_for_each_possible(mu_dests, dest, node, mu_dest_hash(av))
		if (dest->mf.dev == dev && dest->net_cookie == net_cookie &&
		    dest->sgid_index == av->sgid_index && mu_gid_equal(dest->dgid, av->dgid)) {
			dest->users++;
			return dest;
		}
	return NULL;
}

static void mu_dest_free(struct mu_destination *dest)
{
	mu_tsq_destroy(dest->tsq[MU_TSQ_REQUESTS]);
	mu_tsq_destroy(dest->tsq[MU_TSQ_RESPONSES]);
	kfree(dest);
}

static struct mu_destination *mu_dest_create(struct mu_dev *dev, const struct mu_av *av)
{
	struct mu_destination *dest = kzalloc(sizeof(*dest), GFP_KERNEL_ACCOUNT);

	if (!dest)
		return NULL;
	dest->tsq[MU_TSQ_REQUESTS] = mu_tsq_create();
	dest->tsq[MU_TSQ_RESPONSES] = mu_tsq_create();
	if (!dest->tsq[MU_TSQ_REQUESTS] || !dest->tsq[MU_TSQ_RESPONSES]) {
		mu_dest_free(dest);
		return NULL;
	}

	mu_macroflow_init(&dest->mf, dev);
	memcpy(dest->dgid, av->dgid, sizeof(dest->dgid));
	dest->sgid_index = av->sgid_index;
	dest->users = 1;
	return dest;
}

/* Return: the destination of @av, held; or NULL if memory is short. */
struct mu_destination *mu_dest_get(struct mu_dev *dev, u64 net_cookie, const struct mu_av *av)
{
	struct mu_destination *dest, *new;

	mutex_lock(&mu_dests_lock);
	dest = mu_dest_find(dev, net_cookie, av);
	mutex_unlock(&mu_dests_lock);

	/* Allocate outside the mutex, so that a cgroup that is short of memory cannot stall it. */
	new = dest ? NULL : mu_dest_create(dev, av);
	if (!new)
		return dest;

	new->net_cookie = net_cookie;
	mutex_lock(&mu_dests_lock);
	dest = mu_dest_find(dev, net_cookie, av);
	if (!dest)
		hash_add(mu_dests, &new->node, mu_dest_hash(av));
	mutex_unlock(&mu_dests_lock);
	if (dest)
		mu_dest_free(new);
	return dest ?: new;
}

/* The caller's stream must have left the macroflow. */
void mu_dest_put(struct mu_destination *dest)
{
	bool last;

	mutex_lock(&mu_dests_lock);
	last = !--dest->users;
	if (last)
		hash_del(&dest->node);
	mutex_unlock(&mu_dests_lock);
	if (!last)
		return;

	mu_macroflow_stop(&dest->mf);
	mu_guard_sync();
	mu_dest_free(dest);
}
