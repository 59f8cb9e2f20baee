/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The doorbell file, through which a process also maps its mailboxes and aliases. */
#ifndef MU_CORE_DOORBELL_H
#define MU_CORE_DOORBELL_H

#include <linux/fs.h>

#include "core/qp.h"

/* A doorbell lives as long as its file, and so may outlive the device. */
struct mu_doorbell {
	struct ib_uobject uobject;
	struct mu_dev *dev;			/* read under the guard; NULL once revoked */
	const struct ib_ucontext *owner;	/* compared, never dereferenced */
	struct mu_helpers *helpers;		/* the owner's, or NULL; valid while @dev is */
};

static inline struct mu_doorbell *to_mu_doorbell(struct ib_uobject *uobject)
{
	return container_of(uobject, struct mu_doorbell, uobject);
}

/* Looks up a QP of the file's own context. Return: the QP, or an ERR_PTR(). */
static inline struct mu_qp *mu_doorbell_find(const struct file *file, unsigned long qpn)
{
	const struct mu_doorbell *doorbell = to_mu_doorbell(file->private_data);
	struct mu_dev *dev = READ_ONCE(doorbell->dev);
	struct mu_qp *qp;

	lockdep_assert(mu_guard_held());
	if (unlikely(!dev))
		return ERR_PTR(-EIO);

	qp = qpn <= MU_QPN_MASK ? mu_qp_find(dev, qpn) : NULL;
	if (unlikely(!qp || qp->owner != doorbell->owner))
		return ERR_PTR(READ_ONCE(dev->dying) ? -EIO : -ENOENT);
	return qp;
}

#endif /* MU_CORE_DOORBELL_H */
