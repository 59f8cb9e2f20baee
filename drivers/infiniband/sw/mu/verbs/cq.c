// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and destroying completion queues. */
#include "verbs/verbs.h"

static int mu_cq_respond(const struct mu_cq *cq, struct ib_udata *udata)
{
	struct mu_create_cq_resp resp = {
		.map = mu_mapping_info(cq->mapping),
		.fifo.slots_offset = sizeof(struct mu_cq_ctrl),
		.fifo.depth = cq->fifo.depth,
		.fifo.stride = sizeof(struct mu_cqe),
	};

	return mu_udata_out(udata, &resp, sizeof(resp));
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
	if (attr->flags || cmd.flags & ~MU_CREATE_CQ_POLL_ONLY || cmd.reserved)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > MU_MAX_CQE) {
		ibdev_dbg(ibcq->device, "cqe %u is not in 1 to %u\n", attr->cqe, MU_MAX_CQE);
		return -EINVAL;
	}

	err = mu_quota_take(ibcq->device, MU_OBJECT_CQ);
	if (err)
		return err;

	depth = roundup_pow_of_two(attr->cqe);
	cq->mapping = mu_mapping_create(mu_udata_context(udata),
					sizeof(struct mu_cq_ctrl) + depth * sizeof(struct mu_cqe));
	if (!cq->mapping) {
		err = -ENOMEM;
		goto err_quota;
	}

	cq->fifo.ctrl = cq->mapping->base;
	cq->fifo.slots = cq->mapping->base + sizeof(struct mu_cq_ctrl);
	cq->fifo.depth = depth;
	cq->is_user = udata;
	cq->poll_only = cmd.flags & MU_CREATE_CQ_POLL_ONLY;
	ibcq->cqe = depth;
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

/* The core has seen to it that no QP is left, so nothing produces. */
int mu_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mu_cq *cq = to_mu_cq(ibcq);

	cancel_work_sync(&cq->work);
	mu_mapping_destroy(cq->mapping);
	mu_quota_return(ibcq->device, MU_OBJECT_CQ);
	return 0;
}
