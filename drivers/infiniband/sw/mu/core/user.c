// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Identifying users, checking their rights, and noticing when the host has more than one. */
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>

#include "core/range.h"
#include "core/user.h"

/* Guards mu_first_user, mu_first_pid and mu_has_user, and changes to mu_several_users. */
static DEFINE_SPINLOCK(mu_users_lock);
static struct mu_user mu_first_user;
/* This reference keeps the inode number of the first user's PID namespace from being reused. */
static struct pid *mu_first_pid;
static bool mu_has_user, mu_several_users;

struct mu_user mu_user_of(const struct mu_creator *creator)
{
	if (!creator->pid)
		return MU_KERNEL_USER;
	return (struct mu_user){ creator->uid, ns_of_pid(creator->pid)->ns.inum };
}

/*
 * Return: who is behind the caller, however many UIDs and namespaces it can take on. That is a
 * user of the host, or a user namespace that root has made, or 0 for root itself.
 */
u64 mu_current_tenant(void)
{
	const struct user_namespace *ns = current_user_ns();

	if (!ns->parent)
		return __kuid_val(current_euid());
	while (ns->parent->parent)
		ns = ns->parent;
	return __kuid_val(ns->owner) ?: (u64)ns->ns.inum << 32;
}

struct mu_user mu_current_user(void)
{
	return (struct mu_user){ current_euid(), ns_of_pid(task_tgid(current))->ns.inum };
}

/* Whether the calling task is the creator, could debug it, or is an administrator. */
bool mu_current_may_act_for(const struct mu_creator *creator)
{
	return creator->pid == task_tgid(current) ||
	       (!creator->undumpable && mu_user_equal(mu_current_user(), mu_user_of(creator))) ||
	       ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

/* Another user's key is reported as unknown, because a PD error would confirm a guessed key. */
enum mu_key_err mu_pd_mismatch(const struct ib_pd *own, const struct ib_pd *other)
{
	return mu_user_equal(container_of(own, struct mu_pd, ibpd)->user,
			     container_of(other, struct mu_pd, ibpd)->user) ? MU_KEY_PD :
									       MU_KEY_UNKNOWN;
}

/* Users are never removed, because the remote end of a connection may outlive the local end. */
void mu_users_add(const struct mu_creator *creator)
{
	spin_lock(&mu_users_lock);
	if (!mu_has_user) {
		mu_has_user = true;
		mu_first_user = mu_user_of(creator);
		mu_first_pid = get_pid(creator->pid);
	} else if (!mu_user_equal(mu_user_of(creator), mu_first_user)) {
		WRITE_ONCE(mu_several_users, true);
	}
	spin_unlock(&mu_users_lock);
}

bool mu_users_are_several(void)
{
	return READ_ONCE(mu_several_users);
}

void mu_users_exit(void)
{
	put_pid(mu_first_pid);
}
