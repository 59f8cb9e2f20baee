// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. The provider keeps each address vector, and copies it into UD WQEs. */
#include "lid.h"
#include "method.h"
#include "provider.h"

static int mu_path_query(struct ibv_context *context, uint32_t index, union ibv_gid dgid,
			 uint32_t *path)
{
	struct ib_uverbs_attr attrs[] = {
		mu_attr_u32(MU_IB_ATTR_PATH_QUERY_SGID_INDEX, index),
		mu_attr(MU_IB_ATTR_PATH_QUERY_DGID, &dgid, sizeof(dgid)),
		mu_attr(MU_IB_ATTR_PATH_QUERY_PATH, path, sizeof(*path)),
	};

	return mu_method(context, MU_IB_OBJECT_PATH, MU_IB_METHOD_PATH_QUERY, attrs, MU_MAX_ATTRS);
}

/*
 * Prepares @attr, which has a GRH, for the RDMA core: see MU_PLACEHOLDER_GID. Sets *@replaced if
 * the DGID has been replaced by the placeholder. Returns 0 or an errno.
 */
int mu_path_prepare(struct ibv_context *context, struct ibv_ah_attr *attr, bool *replaced)
{
	static const union ibv_gid placeholder = { .raw = MU_PLACEHOLDER_GID };
	uint32_t path = 0;
	int err = mu_path_query(context, attr->grh.sgid_index, attr->grh.dgid, &path);

	*replaced = !err && path != MU_DEST_REMOTE;
	if (!err && path == MU_DEST_ALIASED)
		attr->grh.sgid_index = 0;
	if (*replaced)
		attr->grh.dgid = placeholder;
	return err;
}

/* Whether @entry is one that this context may use, and not another namespace's. */
bool mu_gid_is_ours(struct ibv_context *context, const struct ibv_gid_entry *entry)
{
	uint32_t path = 0;

	return !mu_path_query(context, entry->gid_index, entry->gid, &path) &&
	       path == (entry->gid_index > UINT8_MAX ? MU_DEST_ALIASED : MU_DEST_LOCAL);
}

/* Finds the GID that an address vector's 8-bit @index means to this context. */
bool mu_gid_at(struct ibv_context *context, uint8_t index, struct ibv_gid_entry *entry)
{
	for (uint32_t i = index; i < MU_GID_TABLE; i += UINT8_MAX + 1)
		if (!ibv_query_gid_ex(context, 1, i, entry, 0) && mu_gid_is_ours(context, entry))
			return true;
	return false;
}

struct ibv_ah *mu_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *asked)
{
	struct mu_ah *ah = calloc(1, sizeof(*ah));
	struct ib_uverbs_create_ah_resp resp;
	struct ibv_ah_attr attr = *asked, for_core;
	bool replaced;
	int err;

	if (!ah)
		return NULL;

	err = mu_lid_route(pd->context, &attr) ? EINVAL : 0;
	for_core = attr;
	err = err ?: mu_path_prepare(pd->context, &for_core, &replaced) ?:
	      ibv_cmd_create_ah(pd, &ah->ibv, &for_core, &resp, sizeof(resp));
	if (err) {
		mu_explain_ah(pd->context, asked, err);
		return mu_fail(ah, err);
	}

	memcpy(ah->av.dgid, &attr.grh.dgid, sizeof(ah->av.dgid));
	ah->av.flow_label = attr.grh.flow_label;
	ah->av.sgid_index = attr.grh.sgid_index;
	ah->av.hop_limit = attr.grh.hop_limit;
	ah->av.traffic_class = attr.grh.traffic_class;
	ah->av.sl = attr.sl;
	ah->pd_handle = pd->handle;
	ah->creator = mu_this_process();
	return &ah->ibv;
}

int mu_destroy_ah(struct ibv_ah *ibv)
{
	int err = mu_inherited(to_mu_ah(ibv)->creator) ? 0 : ibv_cmd_destroy_ah(ibv);

	if (!err)
		free(to_mu_ah(ibv));
	return err;
}
