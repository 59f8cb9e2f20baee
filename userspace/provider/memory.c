// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. */
#include "provider.h"

struct ibv_mr *mu_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct { VERBS_CMD(reg_mr); } cmd;
	struct ib_uverbs_reg_mr_resp resp;
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int err;

	if (!mr)
		return NULL;
	err = ibv_cmd_reg_mr(pd, addr, length, iova, access, mr, &cmd, sizeof(cmd), &resp,
			     sizeof(resp));
	return err ? mu_fail(mr, err) : &mr->mr;
}

int mu_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		int access)
{
	struct { VERBS_CMD(rereg_mr); } cmd;
	struct ib_uverbs_rereg_mr_resp resp;

	/* The library would follow a null pointer, or take another context's handle. */
	if (flags & IBV_REREG_MR_CHANGE_PD && (!pd || pd->context != mr->mr.context))
		return errno = EINVAL;
	return ibv_cmd_rereg_mr(mr, flags, addr, length, (uintptr_t)addr, access, pd, &cmd,
				sizeof(cmd), &resp, sizeof(resp));
}

int mu_dereg_mr(struct verbs_mr *mr)
{
	int err = ibv_cmd_dereg_mr(mr);

	if (!err)
		free(mr);
	return err;
}

struct ibv_mw *mu_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct { VERBS_CMD(alloc_mw); } cmd;
	struct ib_uverbs_alloc_mw_resp resp;
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	int err;

	if (!mw)
		return NULL;
	err = ibv_cmd_alloc_mw(pd, type, mw, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? mu_fail(mw, err) : mw;
}

int mu_dealloc_mw(struct ibv_mw *mw)
{
	int err = ibv_cmd_dealloc_mw(mw);

	if (!err)
		free(mw);
	return err;
}
