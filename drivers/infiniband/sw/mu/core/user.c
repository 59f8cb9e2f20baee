// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/pid_namespace.h>

#include "core/region.h"
#include "core/user.h"

struct mu_known_user {
	struct list_head node;
	struct mu_user user;
	unsigned int qps;
};

/* Guards the list, and changes to its length. */
static DEFINE_MUTEX(mu_users_lock);
static LIST_HEAD(mu_users);
static unsigned int mu_user_count;

struct mu_user mu_user_of(const struct mu_creator *creator)
{
	if (!creator->pid)
		return MU_KERNEL_USER;
	return (struct mu_user){ creator->uid, ns_of_pid(creator->pid)->ns.inum };
}

struct mu_user mu_current_user(void)
{
	return (struct mu_user){ current_euid(), ns_of_pid(task_tgid(current))->ns.inum };
}

/* Whether the calling task is the creator, could debug it, or is an administrator. */
bool mu_current_may_act_for(const struct mu_creator *creator)
{
	return creator->pid == task_tgid(current) ||
	       (!creator->secretive && mu_user_equal(mu_current_user(), mu_user_of(creator))) ||
	       ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

/* Another user's key passes for one that does not exist, or errors would help to guess it. */
enum mu_key_fault mu_pd_mismatch(const struct ib_pd *own, const struct ib_pd *other)
{
	return mu_user_equal(container_of(own, struct mu_pd, ibpd)->user,
			     container_of(other, struct mu_pd, ibpd)->user) ? MU_KEY_PD :
									       MU_KEY_UNKNOWN;
}

static struct mu_known_user *mu_users_find(struct mu_user user)
{
	struct mu_known_user *known;

	lockdep_assert_held(&mu_users_lock);
	list_for_each_entry(known, &mu_users, node)
		if (mu_user_equal(known->user, user))
			return known;
	return NULL;
}

int mu_users_add(struct mu_user user)
{
	struct mu_known_user *known;

	mutex_lock(&mu_users_lock);
	known = mu_users_find(user);
	if (!known) {
		known = kzalloc(sizeof(*known), GFP_KERNEL);
		if (!known)
			goto out;
		known->user = user;
		list_add(&known->node, &mu_users);
		WRITE_ONCE(mu_user_count, mu_user_count + 1);
	}
	known->qps++;
out:
	mutex_unlock(&mu_users_lock);
	return known ? 0 : -ENOMEM;
}

void mu_users_remove(struct mu_user user)
{
	struct mu_known_user *known;

	mutex_lock(&mu_users_lock);
	known = mu_users_find(user);
	if (!--known->qps) {
		list_del(&known->node);
		kfree(known);
		WRITE_ONCE(mu_user_count, mu_user_count - 1);
	}
	mutex_unlock(&mu_users_lock);
}

bool mu_users_are_several(void)
{
	return READ_ONCE(mu_user_count) > 1;
}
