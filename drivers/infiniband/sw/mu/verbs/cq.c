// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, resizing, modifying and destroying CQs. */
#include "verbs/verbs.h"

/*
 * Kernel consumers leave no CQ room for unsignalled requests, but a flush completes those too.
 * After an overrun they would wait for ever to drain a QP, so their CQs are this many times larger.
 */
#define MU_KERNEL_CQ_MARGIN	4

static int mu_cq_respond(const struct mu_cq *cq, struct ib_udata *udata)
{
	struct mu_create_cq_resp resp = {
		.map = mu_mapping_info(cq->mapping),
		.fifo.slots_offset = sizeof(struct mu_cq_ctrl),
		.fifo.depth = cq->fifo.depth,
		.fifo.stride = cq->fifo.stride,
	};

	return mu_udata_out(udata, &resp, sizeof(resp));
}

static int mu_cq_check_size(struct ib_cq *ibcq, u32 entries)
{
	if (entries && entries <= MU_MAX_CQE)
		return 0;

	ibdev_dbg(ibcq->device, "cqe %u is not in 1 to %u\n", entries, MU_MAX_CQE);
	return -EINVAL;
}

int mu_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		 struct mu_create_cq_args *args)
{
	struct ib_udata *udata = mu_create_cq_udata(args);
	struct mu_cq *cq = to_mu_cq(ibcq);
	struct mu_create_cq_cmd cmd;
	u32 depth;
	int err;

	err = mu_udata_in(udata, &cmd, sizeof(cmd));
	if (err)
		return err;
	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION ||
	    cmd.flags & ~(MU_CREATE_CQ_POLL_ONLY | MU_CREATE_CQ_EXACT) || cmd.reserved)
		return -EOPNOTSUPP;

	err = mu_cq_check_size(ibcq, attr->cqe) ?: mu_quota_take(ibcq->device, MU_OBJECT_CQ);
	if (err)
		return err;

	depth = roundup_pow_of_two(attr->cqe);
	cq->exact = cmd.flags & MU_CREATE_CQ_EXACT;
	ibcq->cqe = cq->exact ? attr->cqe : depth;
	cq->fifo.spare = depth - ibcq->cqe;
	if (!udata)
		depth = min_t(u32, depth * MU_KERNEL_CQ_MARGIN, MU_MAX_CQE);
	cq->timestamps = attr->flags;
	cq->fifo.stride = sizeof(struct mu_cqe) + cq->timestamps * sizeof(struct mu_cqe_times);
	cq->mapping = mu_mapping_create(mu_udata_context(udata),
					sizeof(struct mu_cq_ctrl) + depth * cq->fifo.stride);
	if (!cq->mapping) {
		err = -ENOMEM;
		goto err_quota;
	}

	cq->fifo.ctrl = cq->mapping->base;
	cq->fifo.slots = cq->mapping->base + sizeof(struct mu_cq_ctrl);
	cq->fifo.depth = depth;
	cq->is_user = udata;
	if (!udata) {
		cq->cpu = cpumask_local_spread(attr->comp_vector, NUMA_NO_NODE);
		cq->next_cpu = cpumask_local_spread(attr->comp_vector + 1, NUMA_NO_NODE);
	}
	cq->poll_only = cmd.flags & MU_CREATE_CQ_POLL_ONLY;
	mu_cq_init(cq);

	err = mu_cq_respond(cq, udata);
	if (err)
		goto err_mapping;
	return 0;

err_mapping:
	mu_mapping_destroy(cq->mapping);
err_quota:
	mu_quota_return(ibcq->device, MU_OBJECT_CQ);
	return err;
}

static int mu_resize_prepare(struct mu_cq *cq, u32 entries, struct ib_udata *udata)
{
	struct mu_resize_resp resp = {
		.fifo.depth = roundup_pow_of_two(entries),
		.fifo.stride = cq->fifo.stride,
	};

	mu_mapping_destroy(cq->prepared);
	cq->prepared = mu_mapping_create(mu_udata_context(udata),
					 resp.fifo.depth * resp.fifo.stride);
	if (!cq->prepared)
		return -ENOMEM;

	resp.map = mu_mapping_info(cq->prepared);
	return mu_udata_out(udata, &resp, sizeof(resp));
}

static int mu_resize_commit(struct mu_cq *cq, u32 entries)
{
	u32 depth = roundup_pow_of_two(entries);
	struct mu_cq_fifo *fifo = &cq->fifo;
	u32 consumer;
	bool fits;

	if (!cq->prepared || cq->prepared->size < depth * fifo->stride)
		return -EINVAL;

	spin_lock_bh(&cq->lock);
	consumer = READ_ONCE(fifo->ctrl->consumer);
	fits = fifo->producer - consumer <= entries;
	if (fits) {
		fifo->slots = cq->prepared->base;
		fifo->depth = depth;
		fifo->consumer = consumer;
		cq->ibcq.cqe = cq->exact ? entries : depth;
		fifo->spare = depth - cq->ibcq.cqe;
		swap(cq->resized, cq->prepared);
	}
	spin_unlock_bh(&cq->lock);

	mu_mapping_destroy(cq->prepared);
	cq->prepared = NULL;
	return fits ? 0 : -EINVAL;
}

/* Resizing takes two steps, and the process copies the CQEs: too many to copy under a lock. */
int mu_resize_cq(struct ib_cq *ibcq, mu_cq_entries_t entries, struct ib_udata *udata)
{
	struct mu_cq *cq = to_mu_cq(ibcq);
	struct mu_resize_cmd cmd;
	int err = mu_udata_in(udata, &cmd, sizeof(cmd)) ?: mu_cq_check_size(ibcq, entries);

	if (err)
		return err;
	if (!udata || cmd.step > MU_RESIZE_COMMIT || cmd.reserved)
		return -EOPNOTSUPP;

	mutex_lock(&cq->resize_lock);
	if (cmd.step == MU_RESIZE_PREPARE)
		err = mu_resize_prepare(cq, entries, udata);
	else
		err = mu_resize_commit(cq, entries);
	mutex_unlock(&cq->resize_lock);
	return err;
}

int mu_modify_cq(struct ib_cq *ibcq, u16 count, u16 period)
{
	struct mu_cq *cq = to_mu_cq(ibcq);

	/* ib_free_cq() does not expect an interrupt once the last QP is gone. */
	if (!cq->is_user)
		return -EOPNOTSUPP;

	spin_lock_bh(&cq->lock);
	cq->moderation_count = count;
	cq->moderation_us = period;
	spin_unlock_bh(&cq->lock);
	return 0;
}

int mu_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mu_cq *cq = to_mu_cq(ibcq);

	mu_cq_stop(cq);
	mu_mapping_destroy(cq->prepared);
	mu_mapping_destroy(cq->resized);
	mu_mapping_destroy(cq->mapping);
	mu_quota_return(ibcq->device, MU_OBJECT_CQ);
	return 0;
}
