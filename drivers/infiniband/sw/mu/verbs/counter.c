// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, binding, waiting for and destroying counters. */
#include <rdma/uverbs_std_types.h>

#include "core/doorbell.h"
#include "core/guard.h"
#include "verbs/verbs.h"

#define UVERBS_MODULE_NAME rdma_mu
#include <rdma/uverbs_named_ioctl.h>

static void mu_counter_free(struct mu_dev *dev, struct mu_counter *counter)
{
	if (counter)
		mu_mapping_destroy(counter->mapping);
	kfree(counter);
	mu_quota_return(&dev->ibdev, MU_OBJECT_COUNTER);
}

static struct mu_counter *mu_counter_create(struct ib_ucontext *ucontext, u32 flags)
{
	struct mu_dev *dev = to_mu_dev(ucontext->device);
	struct mu_counter *counter;

	if (mu_quota_take(&dev->ibdev, MU_OBJECT_COUNTER))
		return NULL;

	counter = kzalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
	if (!counter)
		goto err_free;
	counter->owner = ucontext;
	counter->counts_requests = flags & MU_COUNTER_REQUESTS;
	counter->mapping = mu_mapping_create(ucontext, sizeof(struct mu_counts));
	if (!counter->mapping)
		goto err_free;

	/* A child inherits the mapping, or its inline read of the counter would segfault. */
	counter->mapping->inherited = true;
	mu_counter_init(counter);
	if (!mu_table_insert(&dev->counters, &counter->entry, xa_limit_32b))
		return counter;

err_free:
	mu_counter_free(dev, counter);
	return NULL;
}

static int UVERBS_HANDLER(MU_IB_METHOD_COUNTER_CREATE)(struct uverbs_attr_bundle *attrs)
{
	struct ib_uobject *uobject = uverbs_attr_get_uobject(attrs, MU_IB_ATTR_COUNTER_HANDLE);
	struct mu_create_counter_resp resp = {};
	struct mu_counter *counter;
	u32 flags;
	int err;

	err = uverbs_get_flags32(&flags, attrs, MU_IB_ATTR_COUNTER_FLAGS, MU_COUNTER_REQUESTS);
	if (err)
		return err;
	counter = mu_counter_create(attrs->context, flags);
	if (!counter)
		return -ENOMEM;

	/* From here on, the core destroys the counter if this method fails. */
	uobject->object = counter;
	uverbs_finalize_uobj_create(attrs, MU_IB_ATTR_COUNTER_HANDLE);

	resp.map = mu_mapping_info(counter->mapping);
	resp.id = counter->entry.id;
	return uverbs_copy_to_struct_or_zero(attrs, MU_IB_ATTR_COUNTER_RESP, &resp, sizeof(resp));
}

/* A bound counter is busy. When a context closes, the core retries after the MRs and QPs. */
static int mu_counter_destroy(struct ib_uobject *uobject, enum rdma_remove_reason why,
			      struct uverbs_attr_bundle *attrs)
{
	struct mu_dev *dev = to_mu_dev(uobject->context->device);
	struct mu_counter *counter = uobject->object;

	/* Pairs with the release in mu_counter_unbound(). */
	if (atomic_read_acquire(&counter->bindings))
		return -EBUSY;

	mu_table_remove(&dev->counters, &counter->entry);
	mu_counter_stop(counter);
	mu_counter_free(dev, counter);
	return 0;
}

/* This is not a uverbs method, because removing a device waits for those to return. */
long mu_doorbell_wait(struct file *file, struct mu_counter_wait __user *arg)
{
	const struct mu_doorbell *doorbell = to_mu_doorbell(file->private_data);
	struct mu_counter *counter = NULL;
	struct mu_counter_wait until;
	struct mu_dev *dev;
	int err;

	if (copy_from_user(&until, arg, sizeof(until)))
		return -EFAULT;
	if (until.flags & ~MU_WAIT_DEADLINE)
		return -EOPNOTSUPP;

	mu_guard_enter();
	dev = READ_ONCE(doorbell->dev);
	if (dev)
		counter = mu_counter_get(&dev->counters, until.id, doorbell->owner);
	err = !dev || READ_ONCE(dev->dying) ? -EIO : -ENOENT;
	mu_guard_exit();
	if (!counter)
		return err;

	err = mu_counter_wait(counter, &until);
	mu_counter_put(counter);
	if (err == -ERESTARTNOHAND && copy_to_user(arg, &until, sizeof(until)))
		return -EINTR;
	return err;
}

static struct mu_counter *mu_counter_to_bind(struct uverbs_attr_bundle *attrs)
{
	struct mu_counter *counter = uverbs_attr_get_obj(attrs, MU_IB_ATTR_COUNTER_HANDLE);

	return IS_ERR(counter) ? NULL : counter;
}

static int UVERBS_HANDLER(MU_IB_METHOD_COUNTER_BIND_MR)(struct uverbs_attr_bundle *attrs)
{
	struct mu_mr *mr = to_mu_mr(uverbs_attr_get_obj(attrs, MU_IB_ATTR_COUNTER_TARGET));
	struct mu_counter *counter = mu_counter_to_bind(attrs);

	mu_counter_bound(counter);
	counter = xchg(&mr->mkey.counter, counter);
	mu_guard_sync();
	mu_counter_unbound(counter);
	return 0;
}

/* Return: a bit for each enum mu_counted that can happen on @qp. */
static u32 mu_qp_countable(const struct mu_qp *qp)
{
	u32 messages = BIT(MU_COUNTED_SENDS) | BIT(MU_COUNTED_RECEIVES);

	switch (qp->ibqp.qp_type) {
	case IB_QPT_RC:
		return BIT(MU_COUNTED_KINDS) - 1;
	case IB_QPT_UC:
		return messages | BIT(MU_COUNTED_PUTS) | BIT(MU_COUNTED_ARRIVALS);
	case IB_QPT_UD:
		return messages;
	case IB_QPT_XRC_INI:
		return BIT(MU_COUNTED_SENDS) | BIT(MU_COUNTED_PUTS) | BIT(MU_COUNTED_GETS);
	default:
		/* An XRC target may outlive the context that has the counter. */
		return 0;
	}
}

static struct mu_qp *mu_counter_target(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, MU_IB_ATTR_COUNTER_TARGET);

	/* The handle of an XRC target leads to a bare ib_qp. */
	return to_mu_qp(ibqp->real_qp);
}

static int UVERBS_HANDLER(MU_IB_METHOD_COUNTER_BIND_QP)(struct uverbs_attr_bundle *attrs)
{
	struct mu_qp *qp = mu_counter_target(attrs);
	u32 counted;
	int err;

	err = uverbs_get_flags32(&counted, attrs, MU_IB_ATTR_COUNTER_COUNTED,
				 BIT(MU_COUNTED_SENDS) - 1);
	if (err)
		return err;
	if (!counted || counted & ~mu_qp_countable(qp))
		return -EINVAL;

	mu_qp_bind_counter(qp, counted, mu_counter_to_bind(attrs));
	return 0;
}

static int UVERBS_HANDLER(MU_IB_METHOD_COUNTER_ATTACH)(struct uverbs_attr_bundle *attrs)
{
	struct mu_qp *qp = mu_counter_target(attrs);
	u32 counted;
	int err;

	err = uverbs_get_flags32(&counted, attrs, MU_IB_ATTR_COUNTER_COUNTED,
				 BIT(MU_COUNTED_KINDS) - 1);
	if (err || !counted)
		return err ?: -EINVAL;
	if (counted & ~mu_qp_countable(qp))
		return -EOPNOTSUPP;
	return mu_qp_attach_counter(qp, counted, mu_counter_to_bind(attrs));
}

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_COUNTER_CREATE,
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_HANDLE, MU_IB_OBJECT_COUNTER,
					    UVERBS_ACCESS_NEW, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(MU_IB_ATTR_COUNTER_RESP,
						UVERBS_ATTR_STRUCT(struct mu_create_counter_resp,
								   reserved), UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(MU_IB_ATTR_COUNTER_FLAGS, enum mu_counter_flags,
						 UA_OPTIONAL));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(MU_IB_METHOD_COUNTER_DESTROY,
				    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_HANDLE, MU_IB_OBJECT_COUNTER,
						    UVERBS_ACCESS_DESTROY, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_COUNTER_BIND_MR,
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_HANDLE, MU_IB_OBJECT_COUNTER,
					    UVERBS_ACCESS_READ, UA_OPTIONAL),
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_TARGET, UVERBS_OBJECT_MR,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_COUNTER_BIND_QP,
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_HANDLE, MU_IB_OBJECT_COUNTER,
					    UVERBS_ACCESS_READ, UA_OPTIONAL),
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_TARGET, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(MU_IB_ATTR_COUNTER_COUNTED, enum mu_counted,
						 UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_COUNTER_ATTACH,
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_HANDLE, MU_IB_OBJECT_COUNTER,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_IDR(MU_IB_ATTR_COUNTER_TARGET, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_FLAGS_IN(MU_IB_ATTR_COUNTER_COUNTED, enum mu_counted,
						 UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(MU_IB_OBJECT_COUNTER, UVERBS_TYPE_ALLOC_IDR(mu_counter_destroy),
			    &UVERBS_METHOD(MU_IB_METHOD_COUNTER_CREATE),
			    &UVERBS_METHOD(MU_IB_METHOD_COUNTER_DESTROY),
			    &UVERBS_METHOD(MU_IB_METHOD_COUNTER_BIND_MR),
			    &UVERBS_METHOD(MU_IB_METHOD_COUNTER_BIND_QP),
			    &UVERBS_METHOD(MU_IB_METHOD_COUNTER_ATTACH));

const struct uapi_definition mu_counter_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MU_IB_OBJECT_COUNTER),
	{}
};
