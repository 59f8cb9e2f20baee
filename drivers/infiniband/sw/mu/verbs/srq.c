// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, modifying and destroying SRQs. */
#include "kverbs/kverbs.h"
#include "verbs/verbs.h"

/* An XRC SRQ's ID is its number, which has 24 bits. A request that names none has 0. */
#define MU_SRQ_IDS	XA_LIMIT(1, MU_QPN_MASK)

static int mu_srq_check_init(struct ib_srq *ibsrq, const struct ib_srq_init_attr *init)
{
	const struct ib_srq_attr *attr = &init->attr;

	if (init->srq_type != IB_SRQT_BASIC && init->srq_type != IB_SRQT_XRC)
		return -EOPNOTSUPP;
	if (init->srq_type == IB_SRQT_XRC && !init->ext.xrc.xrcd)
		return -EINVAL;
	if (!attr->max_wr || attr->max_wr > MU_MAX_WR || attr->max_sge > MU_MAX_SGE) {
		ibdev_dbg(ibsrq->device, "asked for %u WRs, %u SGEs; the limits are 1 to %u, %u\n",
			  attr->max_wr, attr->max_sge, MU_MAX_WR, MU_MAX_SGE);
		return -EINVAL;
	}
	return 0;
}

static int mu_srq_alloc(struct mu_srq *srq, struct ib_udata *udata)
{
	struct mu_fifo *fifo = &srq->fifo;

	srq->mapping = mu_mapping_create(mu_udata_context(udata),
					 sizeof(*fifo->ctrl) + fifo->depth * fifo->stride);
	if (!srq->mapping)
		return -ENOMEM;

	fifo->ctrl = srq->mapping->base;
	fifo->slots = fifo->ctrl + 1;
	if (udata)
		return 0;

	srq->kernel = mu_kernel_queue_create(fifo, srq->max_sge, true);
	return srq->kernel ? 0 : -ENOMEM;
}

static struct mu_table *mu_srq_table(const struct mu_srq *srq)
{
	return &to_mu_dev(srq->ibsrq.device)->srqs;
}

/* Gives the SRQ its ID, and sends the response to the process. */
static int mu_srq_publish(struct mu_srq *srq, struct ib_udata *udata)
{
	struct mu_create_srq_resp resp = {
		.map = mu_mapping_info(srq->mapping),
		.fifo = mu_fifo_info(srq->mapping, &srq->fifo),
	};
	int err = mu_table_reserve(mu_srq_table(srq), &srq->entry, MU_SRQ_IDS);

	if (err)
		return err;

	resp.id = srq->entry.id;
	if (srq->ibsrq.srq_type == IB_SRQT_XRC)
		srq->ibsrq.ext.xrc.srq_num = resp.id;
	err = mu_udata_out(udata, &resp,
			   srq->has_doorbell ? sizeof(resp) : offsetof(typeof(resp), id));
	if (err)
		mu_table_remove(mu_srq_table(srq), &srq->entry);
	else
		mu_table_publish(mu_srq_table(srq), &srq->entry);
	return err;
}

static void mu_srq_free(struct mu_srq *srq)
{
	kvfree(srq->kernel);
	mu_mapping_destroy(srq->prepared);
	mu_mapping_destroy(srq->resized);
	mu_mapping_destroy(srq->mapping);
	mu_quota_return(srq->ibsrq.device, MU_OBJECT_SRQ);
}

int mu_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);
	struct mu_create_srq_cmd cmd;
	int err;

	err = mu_udata_in(udata, &cmd, sizeof(cmd)) ?: mu_srq_check_init(ibsrq, init) ?:
	      mu_quota_take(ibsrq->device, MU_OBJECT_SRQ);
	if (err)
		return err;

	mu_srq_init(srq);
	srq->owner = mu_udata_context(udata);
	srq->cookie = cmd.cookie;
	srq->has_doorbell = !udata || udata->outlen >= sizeof(struct mu_create_srq_resp);
	srq->max_sge = mu_fifo_shape_recv(&srq->fifo, init->attr.max_wr, init->attr.max_sge);
	err = mu_srq_alloc(srq, udata) ?: mu_srq_publish(srq, udata);
	if (err) {
		mu_srq_free(srq);
		return err;
	}

	init->attr.max_wr = srq->fifo.depth;
	init->attr.max_sge = srq->max_sge;
	return 0;
}

static int mu_srq_prepare(struct mu_srq *srq, u32 depth, struct ib_ucontext *ucontext,
			  void __user *response)
{
	struct mu_resize_resp resp = { .fifo = { .depth = depth, .stride = srq->fifo.stride } };

	mu_mapping_destroy(srq->prepared);
	srq->prepared = mu_mapping_create(ucontext, depth * resp.fifo.stride);
	if (!srq->prepared)
		return -ENOMEM;

	resp.map = mu_mapping_info(srq->prepared);
	return copy_to_user(response, &resp, sizeof(resp)) ? -EFAULT : 0;
}

static int mu_srq_commit(struct mu_srq *srq, u32 depth)
{
	if (!srq->prepared || srq->prepared->size < depth * srq->fifo.stride)
		return -EINVAL;

	spin_lock_bh(&srq->lock);
	srq->fifo.slots = srq->prepared->base;
	srq->fifo.depth = depth;
	spin_unlock_bh(&srq->lock);

	mu_mapping_destroy(srq->resized);
	srq->resized = srq->prepared;
	srq->prepared = NULL;
	return 0;
}

/* An SRQ never shrinks, since it need only hold at least as much as was asked for. */
static int mu_srq_resize(struct mu_srq *srq, u32 max_wr, const struct mu_modify_srq_cmd *cmd,
			 struct ib_udata *udata)
{
	u32 depth;

	if (!max_wr || max_wr > MU_MAX_WR)
		return -EINVAL;
	depth = roundup_pow_of_two(max_wr);
	if (depth <= srq->fifo.depth)
		return 0;

	/* The poster has to copy the WQEs, and a kernel consumer or an older provider cannot. */
	if (!udata || !udata->inlen || cmd->resize.step > MU_RESIZE_COMMIT || cmd->resize.reserved)
		return -EOPNOTSUPP;
	if (cmd->resize.step == MU_RESIZE_COMMIT)
		return mu_srq_commit(srq, depth);
	return mu_srq_prepare(srq, depth, mu_udata_context(udata), u64_to_user_ptr(cmd->response));
}

static int mu_srq_arm(struct mu_srq *srq, u32 limit)
{
	if (limit > srq->fifo.depth)
		return -EINVAL;

	spin_lock_bh(&srq->lock);
	mu_srq_set_limit(srq, limit);
	spin_unlock_bh(&srq->lock);
	return 0;
}

int mu_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		  struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);
	struct mu_modify_srq_cmd cmd;
	int err = mu_udata_in(udata, &cmd, sizeof(cmd));

	if (err || mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return err ?: -EOPNOTSUPP;

	mutex_lock(&srq->resize_lock);
	if (mask & IB_SRQ_MAX_WR)
		err = mu_srq_resize(srq, attr->max_wr, &cmd, udata);
	if (!err && mask & IB_SRQ_LIMIT)
		err = mu_srq_arm(srq, attr->srq_limit);
	mutex_unlock(&srq->resize_lock);
	return err;
}

int mu_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);

	attr->max_sge = srq->max_sge;
	spin_lock_bh(&srq->lock);
	attr->max_wr = srq->fifo.depth;
	attr->srq_limit = srq->limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

int mu_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);

	mu_table_remove(mu_srq_table(srq), &srq->entry);
	if (ibsrq->srq_type == IB_SRQT_XRC)
		mu_xrcd_forget_srq(srq);
	mu_srq_stop(srq);
	mu_srq_free(srq);
	return 0;
}
