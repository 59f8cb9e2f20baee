/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's counters, which are both libmudv's byte counters and the completion counters. */
#ifndef MU_COUNTER_H
#define MU_COUNTER_H

#include <sys/mman.h>
#include <rdma/mu-fifo.h>

#include "method.h"

struct mu_mapped_counter {
	struct ibv_context *context;
	struct mu_counts *counts;
	size_t map_size;
	uint32_t handle;
	uint32_t id;
};

/* Returns 0 or an errno, as do the others. */
static inline int mu_counter_method(struct ibv_context *context, uint16_t method,
				    struct ib_uverbs_attr *attrs, uint16_t count)
{
	return mu_method(context, MU_IB_OBJECT_COUNTER, method, attrs, count);
}

/* Leaves the mapping. EIO means that the device is gone, and as with verbs, that is a success. */
static inline int mu_counter_destroy(const struct mu_mapped_counter *counter)
{
	struct ib_uverbs_attr handle = mu_attr_handle(MU_IB_ATTR_COUNTER_HANDLE, counter->handle);
	int err = mu_counter_method(counter->context, MU_IB_METHOD_COUNTER_DESTROY, &handle, 1);

	return err == EIO ? 0 : err;
}

/* @flags is an enum mu_counter_flags, and @protection is for mmap(). */
static inline int mu_counter_create(struct mu_mapped_counter *counter, struct ibv_context *context,
				    uint32_t flags, int protection)
{
	struct mu_create_counter_resp resp = {};
	struct ib_uverbs_attr attrs[] = {
		mu_attr_handle(MU_IB_ATTR_COUNTER_HANDLE, 0),
		mu_attr(MU_IB_ATTR_COUNTER_RESP, &resp, sizeof(resp)),
		mu_attr_u32(MU_IB_ATTR_COUNTER_FLAGS, flags),
	};
	int err = mu_counter_method(context, MU_IB_METHOD_COUNTER_CREATE, attrs, flags ? 3 : 2);

	if (err)
		return err;

	*counter = (struct mu_mapped_counter){
		.context = context,
		.counts = mmap(NULL, resp.map.size, protection, MAP_SHARED, context->cmd_fd,
			       (off_t)resp.map.offset),
		.map_size = resp.map.size,
		.handle = attrs[0].data,
		.id = resp.id,
	};
	if (counter->counts != MAP_FAILED)
		return 0;
	err = errno;
	mu_counter_destroy(counter);
	return err;
}

/* @counted has a bit for each enum mu_counted. */
static inline int mu_counter_attach(const struct mu_mapped_counter *counter, const struct ibv_qp *qp,
				    uint32_t counted)
{
	struct ib_uverbs_attr attrs[] = {
		mu_attr_handle(MU_IB_ATTR_COUNTER_HANDLE, counter->handle),
		mu_attr_handle(MU_IB_ATTR_COUNTER_TARGET, qp->handle),
		mu_attr_u32(MU_IB_ATTR_COUNTER_COUNTED, counted),
	};

	/* In another context, the counter's handle would name some other object. */
	if (qp->context != counter->context)
		return EINVAL;
	return mu_counter_method(qp->context, MU_IB_METHOD_COUNTER_ATTACH, attrs, 3);
}

#endif /* MU_COUNTER_H */
