// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, modifying and destroying SRQs. */
#include "kverbs/kverbs.h"
#include "verbs/verbs.h"

static int mu_srq_check_init(struct ib_srq *ibsrq, const struct ib_srq_init_attr *init)
{
	const struct ib_srq_attr *attr = &init->attr;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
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
	int err = mu_table_reserve(mu_srq_table(srq), &srq->entry, xa_limit_32b);

	if (err)
		return err;

	resp.id = srq->entry.id;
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
	mu_mapping_destroy(srq->mapping);
	mu_quota_return(srq->ibsrq.device, MU_OBJECT_SRQ);
}

int mu_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);
	int err;

	err = mu_udata_none(udata) ?: mu_srq_check_init(ibsrq, init) ?:
	      mu_quota_take(ibsrq->device, MU_OBJECT_SRQ);
	if (err)
		return err;

	mu_srq_init(srq);
	srq->owner = mu_udata_context(udata);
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

int mu_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		  struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);
	int err = mu_udata_none(udata);

	if (err || !mask)
		return err;
	if (mask != IB_SRQ_LIMIT)
		return -EOPNOTSUPP;
	if (attr->srq_limit > srq->fifo.depth)
		return -EINVAL;

	spin_lock_bh(&srq->lock);
	srq->limit = attr->srq_limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

int mu_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);

	attr->max_wr = srq->fifo.depth;
	attr->max_sge = srq->max_sge;
	spin_lock_bh(&srq->lock);
	attr->srq_limit = srq->limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

int mu_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mu_srq *srq = to_mu_srq(ibsrq);

	mu_table_remove(mu_srq_table(srq), &srq->entry);
	mu_srq_stop(srq);
	mu_srq_free(srq);
	return 0;
}
