// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls to the kernel for which libibverbs has no command. */
#include <sys/mman.h>

#include "method.h"
#include "provider.h"

int mu_doorbell_open(struct mu_context *context)
{
	struct ib_uverbs_attr fd = mu_attr(MU_IB_ATTR_DOORBELL_OPEN_FD, NULL, 0);
	int err;

	err = mu_method(&context->verbs.context, MU_IB_OBJECT_DOORBELL,
			MU_IB_METHOD_DOORBELL_OPEN, &fd, 1);
	context->doorbell = (int)fd.data_s64;
	return err;
}

/*
 * Makes @attr fit to be given to the RDMA core: see MU_PLACEHOLDER_GID.
 * @replaced tells whether its destination is now the placeholder.
 */
int mu_path_prepare(struct ibv_context *context, struct ibv_ah_attr *attr, bool *replaced)
{
	static const union ibv_gid placeholder = { .raw = MU_PLACEHOLDER_GID };
	uint32_t path = 0;
	struct ib_uverbs_attr attrs[] = {
		mu_attr_u32(MU_IB_ATTR_PATH_QUERY_SGID_INDEX, attr->grh.sgid_index),
		mu_attr(MU_IB_ATTR_PATH_QUERY_DGID, &attr->grh.dgid, sizeof(attr->grh.dgid)),
		mu_attr(MU_IB_ATTR_PATH_QUERY_PATH, &path, sizeof(path)),
	};
	int err;

	/* RoCE has no LIDs. */
	if (!attr->is_global)
		return EINVAL;

	err = mu_method(context, MU_IB_OBJECT_PATH, MU_IB_METHOD_PATH_QUERY, attrs, MU_MAX_ATTRS);

	*replaced = !err && path == MU_PATH_LOCAL;
	if (*replaced)
		attr->grh.dgid = placeholder;
	return err;
}

int mu_map(struct ibv_context *context, const struct mu_map_info *info, struct mu_map *map)
{
	map->size = info->size;
	map->base = mmap(NULL, map->size, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
			 (off_t)info->offset);
	return map->base == MAP_FAILED ? errno : 0;
}

void mu_unmap(const struct mu_map *map)
{
	if (map->base)
		munmap(map->base, map->size);
}
