/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who owns an object, and what one user may learn of another's. */
#ifndef MU_CORE_USER_H
#define MU_CORE_USER_H

#include <linux/sched.h>
#include <linux/uidgid.h>
#include <rdma/ib_verbs.h>

/* The process that created a QP. For the kernel, @pid is NULL and @uid is invalid. */
struct mu_creator {
	struct pid *pid;	/* holds a reference */
	kuid_t uid;
	bool undumpable;	/* even the same user may not inspect the process */
	char command[TASK_COMM_LEN];
};

#define MU_KERNEL_CREATOR	((struct mu_creator){ .uid = INVALID_UID })

/* Containers share UIDs, so a user is a UID in one PID namespace. The kernel is a user too. */
struct mu_user {
	kuid_t uid;
	unsigned int pid_ns;
};

#define MU_KERNEL_USER	((struct mu_user){ .uid = INVALID_UID })

struct mu_pd {
	struct ib_pd ibpd;
	struct mu_user user;
};

static inline bool mu_user_equal(struct mu_user a, struct mu_user b)
{
	return uid_eq(a.uid, b.uid) && a.pid_ns == b.pid_ns;
}

struct mu_user mu_user_of(const struct mu_creator *creator);
struct mu_user mu_current_user(void);
u64 mu_current_tenant(void);
bool mu_current_may_act_for(const struct mu_creator *creator);

/* These functions track the users that have had an RC or UC QP on any device of this host. */
void mu_users_add(const struct mu_creator *creator);
bool mu_users_are_several(void);
void mu_users_exit(void);

#endif /* MU_CORE_USER_H */
