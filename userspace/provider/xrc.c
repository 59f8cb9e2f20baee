// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC domains and their target QPs, which have no queues and may be shared between processes. */
#include "provider.h"

struct mu_xrcd {
	struct verbs_xrcd verbs;
	uint32_t creator;
};

static struct mu_xrcd *to_mu_xrcd(struct ibv_xrcd *ibv)
{
	return container_of(ibv, struct mu_xrcd, verbs.xrcd);
}

struct ibv_xrcd *mu_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct { VERBS_CMD(open_xrcd); } cmd;
	struct ib_uverbs_open_xrcd_resp resp;
	struct mu_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	int err;

	if (!xrcd)
		return NULL;
	xrcd->creator = mu_this_process();
	err = ibv_cmd_open_xrcd(context, &xrcd->verbs, sizeof(xrcd->verbs), attr, &cmd, sizeof(cmd),
				&resp, sizeof(resp));
	return err ? mu_fail(xrcd, err) : &xrcd->verbs.xrcd;
}

int mu_close_xrcd(struct ibv_xrcd *ibv)
{
	struct mu_xrcd *xrcd = to_mu_xrcd(ibv);
	int err = mu_inherited(xrcd->creator) ? 0 : ibv_cmd_close_xrcd(&xrcd->verbs);

	if (!err)
		free(xrcd);
	return err;
}

/* libibverbs would follow a null pointer, or use another context's handle. */
int mu_xrcd_check(struct ibv_context *context, struct ibv_xrcd *ibv)
{
	return ibv && ibv->context == context ? 0 : EINVAL;
}

/* Returns a target QP that the kernel does not know of yet, or NULL. */
struct mu_qp *mu_target_alloc(struct ibv_context *context)
{
	struct mu_qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;
	qp->verbs.qp.context = context;
	qp->verbs.qp.qp_type = IBV_QPT_XRC_RECV;
	qp->creator = mu_this_process();
	qp->doorbell = to_mu_context(context)->doorbell;
	qp->receives = &qp->rq;
	mu_queue_init_absent(&qp->sq);
	mu_queue_init_absent(&qp->rq);
	return qp;
}

struct ibv_qp *mu_create_target(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct { VERBS_EX_CMD(create_qp); } cmd = {};
	struct { VERBS_EX_RESP(create_qp); } resp = {};
	struct ibv_qp_init_attr_ex for_kernel = {
		.qp_context = attr->qp_context,
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = attr->comp_mask & IBV_QP_INIT_ATTR_XRCD ? attr->xrcd : NULL,
	};
	struct mu_qp *qp = mu_target_alloc(context);
	int err = qp ? mu_xrcd_check(context, for_kernel.xrcd) : ENOMEM;

	err = err ?: ibv_cmd_create_qp_ex2(context, &qp->verbs, &for_kernel, &cmd, sizeof(cmd),
					   &resp, sizeof(resp));
	return err ? mu_fail(qp, err) : &qp->verbs.qp;
}

struct ibv_qp *mu_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct { VERBS_CMD(open_qp); } cmd = {};
	struct { VERBS_RESP(create_qp); } resp;
	struct mu_qp *qp = mu_target_alloc(context);
	int err = !qp ? ENOMEM :
		  mu_xrcd_check(context, attr->comp_mask & IBV_QP_OPEN_ATTR_XRCD ? attr->xrcd : NULL);

	err = err ?: ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, &cmd, sizeof(cmd),
				     &resp, sizeof(resp));
	return err ? mu_fail(qp, err) : &qp->verbs.qp;
}
