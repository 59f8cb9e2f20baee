// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles: an address vector, ready to be copied into descriptors. */
#include "provider.h"

struct ibv_ah *mu_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct mu_ah *ah = calloc(1, sizeof(*ah));
	struct ib_uverbs_create_ah_resp resp;
	struct ibv_ah_attr for_core = *attr;
	bool replaced;
	int err;

	if (!ah)
		return NULL;

	err = mu_path_prepare(pd->context, &for_core, &replaced);
	if (!err)
		err = ibv_cmd_create_ah(pd, &ah->ibv, &for_core, &resp, sizeof(resp));
	if (err)
		return mu_fail(ah, err);

	memcpy(ah->av.dgid, &attr->grh.dgid, sizeof(ah->av.dgid));
	ah->av.flow_label = attr->grh.flow_label;
	ah->av.sgid_index = attr->grh.sgid_index;
	ah->av.hop_limit = attr->grh.hop_limit;
	ah->av.traffic_class = attr->grh.traffic_class;
	ah->av.sl = attr->sl;
	ah->pd_handle = pd->handle;
	ah->maker = mu_this_process();
	return &ah->ibv;
}

int mu_destroy_ah(struct ibv_ah *ibv)
{
	int err = mu_inherited(to_mu_ah(ibv)->maker) ? 0 : ibv_cmd_destroy_ah(ibv);

	if (!err)
		free(to_mu_ah(ibv));
	return err;
}
