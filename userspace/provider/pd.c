// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PDs, and the thread domains and parent domains that exist only in user space. */
#include "provider.h"

/* Release 65 names the last. It allows unencrypted buffers in a confidential guest; none is needed. */
#define MU_PARENT_ATTRS (IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |	\
			 IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT | (MU_RDMA_CORE >= 65) << 2)

static struct mu_td *to_mu_td(struct ibv_td *td)
{
	return container_of(td, struct mu_td, ibv);
}

struct ibv_td *mu_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct mu_td *td;

	if (attr->comp_mask)
		return mu_fail(NULL, EINVAL);

	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibv.context = context;
	td->creator = mu_this_process();
	return &td->ibv;
}

int mu_dealloc_td(struct ibv_td *ibv)
{
	if (mu_inherited(to_mu_td(ibv)->creator))
		return 0;
	if (__atomic_load_n(&to_mu_td(ibv)->users, __ATOMIC_SEQ_CST))
		return errno = EBUSY;
	free(to_mu_td(ibv));
	return 0;
}

void mu_pd_get(struct ibv_pd *ibv)
{
	__atomic_fetch_add(&to_mu_pd(ibv)->users, 1, __ATOMIC_SEQ_CST);
}

void mu_pd_put(struct ibv_pd *ibv)
{
	__atomic_fetch_sub(&to_mu_pd(ibv)->users, 1, __ATOMIC_SEQ_CST);
}

struct ibv_pd *mu_alloc_pd(struct ibv_context *context)
{
	struct { VERBS_CMD(alloc_pd); } cmd;
	struct ib_uverbs_alloc_pd_resp resp;
	struct mu_pd *pd = calloc(1, sizeof(*pd));
	int err;

	if (!pd)
		return NULL;
	pd->creator = mu_this_process();
	err = ibv_cmd_alloc_pd(context, &pd->ibv, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? mu_fail(pd, err) : &pd->ibv;
}

/* The kernel cannot be asked about a PD, so a wrong @handle shows only when it is used. */
struct ibv_pd *mu_import_pd(struct ibv_context *context, uint32_t handle)
{
	struct mu_pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;
	pd->ibv.context = context;
	pd->ibv.handle = handle;
	pd->creator = mu_this_process();
	return &pd->ibv;
}

/* A PD that still has queues here is left alone, since they refer to it. */
void mu_unimport_pd(struct ibv_pd *ibv)
{
	struct mu_pd *pd = to_mu_pd(ibv);

	if (!mu_inherited(pd->creator) && !pd->parent.pd &&
	    !__atomic_load_n(&pd->users, __ATOMIC_SEQ_CST))
		free(pd);
}

struct ibv_pd *mu_alloc_parent_domain(struct ibv_context *context,
				      struct ibv_parent_domain_init_attr *attr)
{
	bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	struct mu_pd *pd;

	if (attr->comp_mask & ~MU_PARENT_ATTRS || !attr->pd || attr->pd->context != context ||
	    to_mu_pd(attr->pd)->parent.pd || (attr->td && attr->td->context != context) ||
	    (allocates && (!attr->alloc || !attr->free)))
		return mu_fail(NULL, EINVAL);

	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	pd->ibv = *attr->pd;
	pd->creator = mu_this_process();
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (allocates) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;

	mu_pd_get(attr->pd);
	if (attr->td)
		__atomic_fetch_add(&to_mu_td(attr->td)->users, 1, __ATOMIC_SEQ_CST);
	return &pd->ibv;
}

int mu_dealloc_pd(struct ibv_pd *ibv)
{
	struct mu_pd *pd = to_mu_pd(ibv);

	if (mu_inherited(pd->creator))
		return 0;
	if (__atomic_load_n(&pd->users, __ATOMIC_SEQ_CST))
		return errno = EBUSY;

	if (pd->parent.pd) {
		mu_pd_put(pd->parent.pd);
	} else {
		int err = ibv_cmd_dealloc_pd(ibv);

		if (err)
			return err;
	}
	if (pd->parent.td)
		__atomic_fetch_sub(&to_mu_td(pd->parent.td)->users, 1, __ATOMIC_SEQ_CST);
	free(pd);
	return 0;
}
