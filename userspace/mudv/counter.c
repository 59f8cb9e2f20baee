// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Byte counters: creating them, binding them to MRs and QPs, and sleeping on them. */
#include <unistd.h>

#include "counter.h"
#include "library.h"

_Static_assert(MUDV_COUNT_ARRIVALS == 1 << MU_COUNTED_ARRIVALS &&
	       MUDV_COUNT_PUTS == 1 << MU_COUNTED_PUTS && MUDV_COUNT_GETS == 1 << MU_COUNTED_GETS,
	       "the bits pass unchanged");

struct mu_counter {
	struct mudv_counter public;
	struct mu_mapped_counter mapped;
	int doorbell;
	pid_t creator;	/* a child of fork() may only read the counter */
};

static struct mu_counter *to_mu_counter(struct mudv_counter *counter)
{
	return (struct mu_counter *)counter;
}

struct mudv_counter *mudv_create_counter(struct ibv_context *context)
{
	const struct mu_direct *direct = mu_direct_find(context);
	struct mu_counter *counter;
	int err;

	if (!direct)
		return mu_fail_with(context ? EOPNOTSUPP : EINVAL);
	counter = calloc(1, sizeof(*counter));
	if (!counter)
		return NULL;

	counter->public.context = context;
	counter->creator = getpid();
	counter->doorbell = direct->doorbell(context);
	err = mu_counter_create(&counter->mapped, context, 0, PROT_READ);
	counter->public.counts = (void *)counter->mapped.counts;
	if (!err)
		return &counter->public;
	free(counter);
	return mu_fail_with(err);
}

int mudv_destroy_counter(struct mudv_counter *public)
{
	struct mu_counter *counter = to_mu_counter(public);
	int err;

	if (!counter)
		return EINVAL;

	err = counter->creator == getpid() ? mu_counter_destroy(&counter->mapped) : 0;
	if (err)
		return err;
	munmap(counter->mapped.counts, counter->mapped.map_size);
	free(counter);
	return 0;
}

/* A NULL @counter unbinds. @attrs must have room for @count + 1 entries. */
static int mu_counter_bind(struct ibv_context *context, uint16_t method,
			   struct ib_uverbs_attr *attrs, uint16_t count,
			   struct mudv_counter *counter)
{
	if (!counter)
		return mu_counter_method(context, method, attrs, count);

	/* In another context, the counter's handle would name some other object. */
	if (counter->context != context)
		return EINVAL;
	if (to_mu_counter(counter)->creator != getpid())
		return EPERM;
	attrs[count] = mu_attr_handle(MU_IB_ATTR_COUNTER_HANDLE,
				      to_mu_counter(counter)->mapped.handle);
	return mu_counter_method(context, method, attrs, count + 1);
}

int mudv_bind_mr_counter(struct ibv_mr *mr, struct mudv_counter *counter)
{
	const struct mu_direct *direct = mr ? mu_direct_find(mr->context) : NULL;
	struct ib_uverbs_attr attrs[2];

	if (!direct)
		return mr && !counter ? EOPNOTSUPP : EINVAL;
	if (direct->inherited_mr(mr))
		return EPERM;
	attrs[0] = mu_attr_handle(MU_IB_ATTR_COUNTER_TARGET, mr->handle);
	return mu_counter_bind(mr->context, MU_IB_METHOD_COUNTER_BIND_MR, attrs, 1, counter);
}

int mudv_bind_qp_counter(struct ibv_qp *qp, uint32_t counted, struct mudv_counter *counter)
{
	const struct mu_direct *direct = qp ? mu_direct_find(qp->context) : NULL;
	struct ib_uverbs_attr attrs[3];

	if (!direct)
		return qp && !counter ? EOPNOTSUPP : EINVAL;
	if (direct->inherited_qp(qp))
		return EPERM;
	attrs[0] = mu_attr_handle(MU_IB_ATTR_COUNTER_TARGET, qp->handle);
	attrs[1] = mu_attr_u32(MU_IB_ATTR_COUNTER_COUNTED, counted);
	return mu_counter_bind(qp->context, MU_IB_METHOD_COUNTER_BIND_QP, attrs, 2, counter);
}

int mudv_counter_wait(struct mudv_counter *counter, uint64_t bytes, uint64_t failures,
		      int timeout_ms)
{
	struct mu_counter_wait until = {
		.bytes = bytes,
		.failures = failures,
		.timeout_ns = timeout_ms < 0 ? UINT64_MAX : timeout_ms * UINT64_C(1000000),
	};

	if (!counter)
		return EINVAL;
	if (mudv_counter_bytes(counter) >= bytes)
		return 0;

	until.id = to_mu_counter(counter)->mapped.id;
	return ioctl(to_mu_counter(counter)->doorbell, MU_DOORBELL_WAIT, &until) ? errno : 0;
}
