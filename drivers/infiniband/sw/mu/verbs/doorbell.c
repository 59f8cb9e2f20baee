// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The doorbell file's ioctls and mmap. An ioctl costs a fraction of a uverbs method. */
#include <linux/fs.h>
#include <linux/module.h>
#include <rdma/uverbs_std_types.h>

#include "core/doorbell.h"
#include "core/guard.h"
#include "diag/report.h"
#include "engine/helpers.h"
#include "engine/progress.h"
#include "engine/thread.h"
#include "engine/watch.h"
#include "mailbox/mailbox.h"
#include "verbs/verbs.h"

#define UVERBS_MODULE_NAME rdma_mu
#include <rdma/uverbs_named_ioctl.h>

/* The most sections that a doorbell runs before it leaves the rest to the worker. */
#define MU_DOORBELL_SECTIONS	(SZ_8M / MU_CHUNK)

/* Counts a doorbell that ran @sections, and samples the QP's rate. Return: the ioctl's result. */
static long mu_doorbell_count(struct mu_qp *qp, unsigned int sections)
{
	/* Concurrent doorbells may lose an increment, but the count is only a hint. */
	bool sampled = !(data_race(++qp->tx.poll.doorbells) % MU_DOORBELL_SAMPLE);

	mu_stat_add(qp->dev, MU_STAT_DOORBELLS, 1);
	if (likely(!sampled && sections == 1))
		return 0;

	if (sampled && READ_ONCE(qp->dev->progress) == MU_PROGRESS_AUTO)
		mu_thread_nominate(qp);
	if (!mu_qp_is_helped(qp))
		return 0;
	if (sampled)
		mu_helpers_sample(qp);
	return mu_helpers_want_thread(qp->helpers) ? MU_WANTS_HELPER : 0;
}

static long mu_doorbell_send(struct file *file, unsigned long qpn)
{
	unsigned int sections;

	for (sections = 1;; sections++) {
		struct mu_qp *qp;
		bool more = false;
		long ret;

		mu_guard_enter();
		qp = mu_doorbell_find(file, qpn);
		if (IS_ERR(qp)) {
			ret = PTR_ERR(qp);
		} else {
			more = mu_progress_send(qp, sections == MU_DOORBELL_SECTIONS);
			ret = more ? 0 : mu_doorbell_count(qp, sections);
		}
		mu_guard_exit();

		if (likely(!more))
			return ret;
		cond_resched();
	}
}

/* Runs one of the ioctls for helpers, which may outlast the context. */
static long mu_doorbell_help(struct file *file, unsigned int cmd)
{
	const struct mu_doorbell *doorbell = to_mu_doorbell(file->private_data);
	struct mu_helpers *helpers = doorbell->helpers;
	int err;

	mu_guard_enter();
	err = !READ_ONCE(doorbell->dev) ? -EIO : !helpers ? -EOPNOTSUPP : 0;
	if (!err)
		kref_get(&helpers->ref);
	mu_guard_exit();
	if (err)
		return err;

	if (cmd == MU_DOORBELL_HELP)
		err = mu_helpers_serve(helpers);
	else if (cmd == MU_DOORBELL_LEND)
		err = mu_helpers_lend(helpers);
	else
		mu_helpers_dismiss(helpers);
	mu_helpers_put(helpers);
	return err;
}

static long mu_doorbell_srq(struct file *file, unsigned long id)
{
	const struct mu_doorbell *doorbell = to_mu_doorbell(file->private_data);
	struct mu_table_entry *entry;
	struct mu_srq *srq;
	struct mu_dev *dev;
	int err = 0;

	mu_guard_enter();
	dev = READ_ONCE(doorbell->dev);
	entry = dev && id <= U32_MAX ? mu_table_find(&dev->srqs, id) : NULL;
	srq = entry ? container_of(entry, struct mu_srq, entry) : NULL;
	if (srq && srq->owner == doorbell->owner)
		mu_waiters_check_srq(srq);
	else
		err = dev ? -ENOENT : -EIO;
	mu_guard_exit();
	return err;
}

/* Runs one of the ioctls that act on a QP in a single section. */
static long mu_doorbell_once(struct file *file, unsigned int cmd, unsigned long qpn)
{
	struct mu_qp *qp;
	int err = 0;

	mu_guard_enter();
	qp = mu_doorbell_find(file, qpn);
	if (IS_ERR(qp)) {
		err = PTR_ERR(qp);
	} else if (cmd == MU_DOORBELL_RECV) {
		mu_inbox_doorbell_recv(qp);
		mu_progress_recv(qp);
	} else if (cmd == MU_DOORBELL_MAILBOX) {
		mu_progress_catch_up(qp);
		err = mu_outbox_open(qp);
	} else if (cmd == MU_DOORBELL_REOPEN) {
		mu_outbox_open(qp);
	} else {
		mu_inbox_doorbell_claim(qp, cmd == MU_DOORBELL_COMMIT);
	}
	mu_guard_exit();
	return err;
}

/* Runs one of the ioctls whose @arg is a number. */
static long mu_doorbell_ring(struct file *file, unsigned int cmd, unsigned long arg)
{
	long ret;

	switch (cmd) {
	case MU_DOORBELL_SEND:
		return mu_doorbell_send(file, arg);
	case MU_DOORBELL_REOPEN:
		ret = mu_doorbell_send(file, arg);
		mu_doorbell_once(file, cmd, arg);
		return ret;
	case MU_DOORBELL_SRQ:
		return mu_doorbell_srq(file, arg);
	case MU_DOORBELL_RECV:
	case MU_DOORBELL_MAILBOX:
	case MU_DOORBELL_COMMIT:
	case MU_DOORBELL_RELEASE:
		return mu_doorbell_once(file, cmd, arg);
	default:
		return -ENOTTY;
	}
}

static long mu_doorbell_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *pointer = (void __user *)arg;
	struct mu_ring_cmd ring;

	if (likely(cmd == MU_DOORBELL_SEND))
		return mu_doorbell_send(file, arg);

	switch (cmd) {
	case MU_DOORBELL_WAIT:
		return mu_doorbell_wait(file, pointer);
	case MU_DOORBELL_EXPLAIN:
		return mu_doorbell_explain(file, pointer);
	case MU_DOORBELL_NAME:
		return mu_doorbell_name(file, pointer);
	case MU_DOORBELL_STATUS:
		return mu_doorbell_status(file, pointer);
	case MU_DOORBELL_HELP:
	case MU_DOORBELL_DISMISS:
	case MU_DOORBELL_LEND:
		return mu_doorbell_help(file, cmd);
	case MU_DOORBELL_RING:
		if (copy_from_user(&ring, pointer, sizeof(ring)))
			return -EFAULT;
		return mu_doorbell_ring(file, ring.cmd, ring.number);
	default:
		return mu_doorbell_ring(file, cmd, arg);
	}
}

static int mu_doorbell_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_pgoff >= MU_ALIAS_BASE >> PAGE_SHIFT)
		return mu_alias_mmap(file, vma);
	return mu_mailbox_mmap(file, vma);
}

static const struct file_operations mu_doorbell_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = mu_doorbell_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = mu_doorbell_mmap,
	.release = uverbs_uobject_fd_release,
};

static int UVERBS_HANDLER(MU_IB_METHOD_DOORBELL_OPEN)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobject = uverbs_attr_get_uobject(attrs, MU_IB_ATTR_DOORBELL_OPEN_FD);
	struct mu_doorbell *doorbell = to_mu_doorbell(uobject);

	doorbell->dev = to_mu_dev(attrs->context->device);
	doorbell->owner = attrs->context;
	doorbell->helpers = to_mu_ucontext(attrs->context)->helpers;
	return 0;
}

/* The file is also a uverbs object, so it stops working when its context is destroyed. */
static void mu_doorbell_destroy(struct ib_uobject *uobject, enum rdma_remove_reason why)
{
	WRITE_ONCE(to_mu_doorbell(uobject)->dev, NULL);
	mu_guard_sync();
}

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_DOORBELL_OPEN,
			    UVERBS_ATTR_FD(MU_IB_ATTR_DOORBELL_OPEN_FD, MU_IB_OBJECT_DOORBELL,
					   UVERBS_ACCESS_NEW, UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(MU_IB_OBJECT_DOORBELL,
			    UVERBS_TYPE_ALLOC_FD(sizeof(struct mu_doorbell), mu_doorbell_destroy,
						 &mu_doorbell_fops, "[mu_doorbell]", O_RDWR),
			    &UVERBS_METHOD(MU_IB_METHOD_DOORBELL_OPEN));

const struct uapi_definition mu_doorbell_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MU_IB_OBJECT_DOORBELL),
	{}
};
