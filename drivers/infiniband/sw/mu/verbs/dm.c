// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, which is kernel memory that the provider maps and copies through. */
#include <rdma/uverbs_std_types.h>

#include "verbs/verbs.h"

#define UVERBS_MODULE_NAME rdma_mu
#include <rdma/uverbs_named_ioctl.h>

static void mu_dm_free(struct ib_device *ibdev, struct mu_dm *dm, u64 length)
{
	if (dm)
		mu_mapping_destroy(dm->mapping);
	kfree(dm);
	atomic_add(PFN_UP(length), &to_mu_dev(ibdev)->objects_left[MU_OBJECT_DM_PAGE]);
}

struct ib_dm *mu_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *ucontext,
			  struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	atomic_t *quota = &to_mu_dev(ibdev)->objects_left[MU_OBJECT_DM_PAGE];
	int left = atomic_read(quota);
	struct mu_dm *dm;

	if (!attr->length || attr->length > MU_DM_SIZE || attr->alignment > PAGE_SHIFT)
		return ERR_PTR(-EINVAL);
	do {
		if (left < PFN_UP(attr->length))
			return ERR_PTR(-ENOMEM);
	} while (!atomic_try_cmpxchg(quota, &left, left - PFN_UP(attr->length)));

	dm = kzalloc(sizeof(*dm), GFP_KERNEL_ACCOUNT);
	if (dm)
		dm->mapping = mu_mapping_create(ucontext, attr->length);
	if (dm && dm->mapping)
		return &dm->ibdm;

	mu_dm_free(ibdev, dm, attr->length);
	return ERR_PTR(-ENOMEM);
}

int mu_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	mu_dm_free(ibdm->device, to_mu_dm(ibdm), ibdm->length);
	return 0;
}

static int UVERBS_HANDLER(MU_IB_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct mu_dm *dm = to_mu_dm(uverbs_attr_get_obj(attrs, MU_IB_ATTR_DM_QUERY_HANDLE));
	struct mu_dm_info info = { mu_mapping_info(dm->mapping), dm->ibdm.length };

	return uverbs_copy_to_struct_or_zero(attrs, MU_IB_ATTR_DM_QUERY_RESP, &info, sizeof(info));
}

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(MU_IB_ATTR_DM_QUERY_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(MU_IB_ATTR_DM_QUERY_RESP,
						UVERBS_ATTR_STRUCT(struct mu_dm_info, length),
						UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(MU_IB_OBJECT_DM_INFO, &UVERBS_METHOD(MU_IB_METHOD_DM_QUERY));

const struct uapi_definition mu_dm_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MU_IB_OBJECT_DM_INFO),
	{}
};
