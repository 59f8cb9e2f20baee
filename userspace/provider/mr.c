// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registering MRs, and allocating MWs. */
#include "mailbox.h"

/*
 * Makes @mr usable by mailboxes. A child of fork() may go on using its parent's context,
 * but not that context's MR table or mailboxes.
 */
static void mu_mr_publish(struct mu_context *context, struct mu_mr *mr)
{
	if (!mr->listed || mu_inherited(context->creator))
		return;

	mr->key.iova = mr->zero_based ? 0 : mr->iova;
	mr->key.base = mr->key.on_demand ? mr->address : NULL;
	if (mr->key.on_demand)
		mu_odp_prepare(context);
	mu_mr_table_add(&context->mr_table, mr);
}

/* Until @mr is published again, every WR that uses its key is left to the kernel. */
static void mu_mr_unpublish(struct mu_context *context, struct mu_mr *mr)
{
	if (!mr->listed || mu_inherited(context->creator))
		return;

	mu_mr_table_remove(&context->mr_table, mr);
	/* No mailbox can have used an MR that has no alias. */
	if (mr->key.base || mr->key.on_demand)
		mu_mailboxes_forget_key(context, mr->key.lkey);
	mu_mr_table_unmap(&context->mr_table, mr);
}

struct mu_mr *mu_mr_alloc(void)
{
	struct mu_mr *mr = calloc(1, sizeof(*mr));

	if (mr)
		mr->creator = mu_this_process();
	return mr;
}

static void mu_mr_set_access(struct mu_mr *mr, int access)
{
	mr->key.writable = access & IBV_ACCESS_LOCAL_WRITE;
	mr->key.on_demand = access & IBV_ACCESS_ON_DEMAND;
	mr->zero_based = access & IBV_ACCESS_ZERO_BASED;
}

struct ibv_mr *mu_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct { VERBS_CMD(reg_mr); } cmd;
	struct ib_uverbs_reg_mr_resp resp;
	struct mu_mr *mr = mu_mr_alloc();
	int err;

	if (!mr)
		return NULL;
	/* The RDMA core wants an iova that suits the address, even if the MR will have none. */
	if (access & IBV_ACCESS_ZERO_BASED)
		iova = (uintptr_t)addr;
	err = ibv_cmd_reg_mr(pd, addr, length, iova, access, &mr->verbs, &cmd, sizeof(cmd), &resp,
			     sizeof(resp));
	if (err)
		return mu_fail(mr, err);

	mr->key.lkey = mr->verbs.mr.lkey;
	mr->key.pd_handle = pd->handle;
	mr->key.length = length;
	mu_mr_set_access(mr, access);
	mr->iova = iova;
	mr->address = addr;
	mr->listed = true;
	mu_mr_publish(to_mu_context(pd->context), mr);
	return &mr->verbs.mr;
}

struct ibv_mr *mu_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				int fd, int access)
{
	struct mu_mr *mr = mu_mr_alloc();
	int err = mr ? ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, &mr->verbs) : ENOMEM;

	return err ? mu_fail(mr, err) : &mr->verbs.mr;
}

struct ibv_mr *mu_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct mu_mr *mr = mu_mr_alloc();
	int err = mr ? ibv_cmd_query_mr(pd, &mr->verbs, handle) : ENOMEM;

	return err ? mu_fail(mr, err) : &mr->verbs.mr;
}

/* The process that registered an MR also calls this, if another has deregistered it. */
void mu_unimport_mr(struct ibv_mr *ibv)
{
	struct mu_mr *mr = to_mu_mr(ibv);

	if (mu_inherited(mr->creator))
		return;
	mu_mr_unpublish(to_mu_context(ibv->context), mr);
	free(mr);
}

int mu_rereg_mr(struct verbs_mr *verbs, int flags, struct ibv_pd *pd, void *addr, size_t length,
		int access)
{
	struct mu_context *context = to_mu_context(verbs->mr.context);
	struct { VERBS_CMD(rereg_mr); } cmd;
	struct ib_uverbs_rereg_mr_resp resp;
	struct mu_mr *mr = to_mu_mr(&verbs->mr);
	int err;

	if (mu_inherited(mr->creator))
		return errno = EPERM;
	/* libibverbs would follow a null pointer, or use another context's handle. */
	if (flags & IBV_REREG_MR_CHANGE_PD && (!pd || pd->context != verbs->mr.context))
		return errno = EINVAL;

	mu_mr_unpublish(context, mr);
	err = ibv_cmd_rereg_mr(verbs, flags, addr, length, (uintptr_t)addr, access, pd, &cmd,
			       sizeof(cmd), &resp, sizeof(resp));
	if (!err && flags & IBV_REREG_MR_CHANGE_PD)
		mr->key.pd_handle = pd->handle;
	if (!err && flags & IBV_REREG_MR_CHANGE_ACCESS)
		mu_mr_set_access(mr, access);
	if (!err && flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		mr->iova = (uintptr_t)addr;
		mr->key.length = length;
		mr->address = addr;
	}
	mu_mr_publish(context, mr);
	return err;
}

int mu_dereg_mr(struct verbs_mr *verbs)
{
	struct mu_context *context = to_mu_context(verbs->mr.context);
	struct mu_mr *mr = to_mu_mr(&verbs->mr);
	int err;

	if (mu_inherited(mr->creator))
		return 0;

	mu_mr_unpublish(context, mr);
	err = ibv_cmd_dereg_mr(verbs);
	if (err)
		mu_mr_publish(context, mr);
	else
		free(mr);
	return err;
}

struct ibv_mw *mu_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct { VERBS_CMD(alloc_mw); } cmd;
	struct ib_uverbs_alloc_mw_resp resp;
	struct mu_mw *mw = calloc(1, sizeof(*mw));
	int err;

	if (!mw)
		return NULL;
	mw->creator = mu_this_process();
	err = ibv_cmd_alloc_mw(pd, type, &mw->ibv, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? mu_fail(mw, err) : &mw->ibv;
}

int mu_dealloc_mw(struct ibv_mw *ibv)
{
	struct mu_mw *mw = container_of(ibv, struct mu_mw, ibv);
	int err = mu_inherited(mw->creator) ? 0 : ibv_cmd_dealloc_mw(ibv);

	if (!err)
		free(mw);
	return err;
}
