// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, which the provider maps, and copies to and from with no system call. */
#include <rdma/mu-rules.h>

#include "method.h"
#include "refuse.h"

/* Adapters refuse any other offset or length, and programs that are tested here should too. */
#define MU_DM_ALIGN 4

struct mu_dm {
	struct verbs_dm verbs;
	uint32_t creator;
	struct mu_map map;
	uint64_t length;
};

static struct mu_dm *to_mu_dm(struct ibv_dm *ibv)
{
	return container_of(ibv, struct mu_dm, verbs.dm);
}

/* Returns 0 or an errno. @call is the verb's name. */
static int mu_dm_check(struct mu_dm *dm, const char *call, uint64_t offset, size_t length)
{
	int err = mu_inherited(dm->creator) ? EPERM :
		  mu_in_bounds(0, dm->length, offset, length) &&
		  !((offset | length) % MU_DM_ALIGN) ? 0 : EINVAL;

	if (err)
		mu_refuse_call(dm->verbs.dm.context, call, err,
			       "a range inside the device memory, whose offset and length are multiples of 4");
	return err;
}

static int mu_memcpy_to_dm(struct ibv_dm *ibv, uint64_t offset, const void *from, size_t length)
{
	struct mu_dm *dm = to_mu_dm(ibv);
	int err = mu_dm_check(dm, "ibv_memcpy_to_dm()", offset, length);

	if (!err)
		memcpy(dm->map.base + offset, from, length);
	return err;
}

static int mu_memcpy_from_dm(void *to, struct ibv_dm *ibv, uint64_t offset, size_t length)
{
	struct mu_dm *dm = to_mu_dm(ibv);
	int err = mu_dm_check(dm, "ibv_memcpy_from_dm()", offset, length);

	if (!err)
		memcpy(to, dm->map.base + offset, length);
	return err;
}

/* Finishes @dm, which has its context and handle. Returns 0 or an errno. */
static int mu_dm_map(struct mu_dm *dm)
{
	struct ibv_dm *ibv = &dm->verbs.dm;
	struct mu_dm_info info = {};
	struct ib_uverbs_attr attrs[] = {
		mu_attr_handle(MU_IB_ATTR_DM_QUERY_HANDLE, dm->verbs.handle),
		mu_attr(MU_IB_ATTR_DM_QUERY_RESP, &info, sizeof(info)),
	};
	int err = mu_method(ibv->context, MU_IB_OBJECT_DM_INFO, MU_IB_METHOD_DM_QUERY, attrs, 2);

	dm->creator = mu_this_process();
	dm->length = info.length;
	ibv->memcpy_to_dm = mu_memcpy_to_dm;
	ibv->memcpy_from_dm = mu_memcpy_from_dm;
	return err ?: mu_map(ibv->context, &info.map, &dm->map);
}

struct ibv_dm *mu_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct mu_dm *dm = calloc(1, sizeof(*dm));
	int err = !dm ? ENOMEM : attr->comp_mask ? EINVAL :
		  ibv_cmd_alloc_dm(context, attr, &dm->verbs, NULL);

	if (err)
		return mu_fail(dm, err);
	err = mu_dm_map(dm);
	if (!err)
		return &dm->verbs.dm;
	ibv_cmd_free_dm(&dm->verbs);
	return mu_fail(dm, err);
}

struct ibv_dm *mu_import_dm(struct ibv_context *context, uint32_t handle)
{
	struct mu_dm *dm = calloc(1, sizeof(*dm));
	int err;

	if (!dm)
		return NULL;
	dm->verbs = (struct verbs_dm){
		.dm = { .context = context, .comp_mask = IBV_DM_MASK_HANDLE, .handle = handle },
		.handle = handle,
	};
	err = mu_dm_map(dm);
	return err ? mu_fail(dm, err) : &dm->verbs.dm;
}

void mu_unimport_dm(struct ibv_dm *ibv)
{
	struct mu_dm *dm = to_mu_dm(ibv);

	if (mu_inherited(dm->creator))
		return;
	mu_unmap(&dm->map);
	free(dm);
}

int mu_free_dm(struct ibv_dm *ibv)
{
	int err = mu_inherited(to_mu_dm(ibv)->creator) ? 0 : ibv_cmd_free_dm(&to_mu_dm(ibv)->verbs);

	if (!err)
		mu_unimport_dm(ibv);
	return err;
}

struct ibv_mr *mu_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *ibv, uint64_t offset, size_t length,
			    unsigned int access)
{
	struct mu_mr *mr = mu_mr_alloc();
	/* In another context, the handle would name some other object. */
	int err = !mr ? ENOMEM : ibv->context != pd->context ? EINVAL :
		  ibv_cmd_reg_dm_mr(pd, &to_mu_dm(ibv)->verbs, offset, length, access, &mr->verbs,
				    NULL);

	return err ? mu_fail(mr, err) : &mr->verbs.mr;
}
