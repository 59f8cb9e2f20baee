// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles, address vectors, and the query whether a destination is local. */
#include "verbs/verbs.h"

#define UVERBS_MODULE_NAME rdma_mu
#include <rdma/uverbs_named_ioctl.h>

void mu_av_from_attr(struct mu_av *av, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	memcpy(av->dgid, &grh->dgid, sizeof(av->dgid));
	av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	av->sgid_index = grh->sgid_index;
	av->hop_limit = grh->hop_limit;
	av->traffic_class = grh->traffic_class;
	av->sl = rdma_ah_get_sl(attr);
}

void mu_av_to_attr(const struct mu_av *av, struct rdma_ah_attr *attr)
{
	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(attr, MU_PORT);
	rdma_ah_set_sl(attr, mu_av_sl(av));
	rdma_ah_set_grh(attr, (union ib_gid *)av->dgid, av->flow_label, av->sgid_index,
			av->hop_limit, av->traffic_class);
}

bool mu_av_is_placeholder(const struct mu_av *av)
{
	static const u8 placeholder[sizeof(av->dgid)] = MU_PLACEHOLDER_GID;

	return mu_gid_equal(av->dgid, placeholder);
}

/* Return: 0 if @av is a usable address, even if the port is down at present. */
int mu_av_check(struct mu_dev *dev, u64 home, const struct mu_av *av, u32 qpn,
		struct mu_reach *reach)
{
	const struct in6_addr *dgid = (const struct in6_addr *)av->dgid;

	if (ipv6_addr_any(dgid)) {
		ibdev_dbg(&dev->ibdev, "the destination GID is zero\n");
		return -EINVAL;
	}
	if (mu_route_lacks_source(mu_route_check(dev, home, av, qpn, reach))) {
		ibdev_dbg(&dev->ibdev, "GID %u is empty, another namespace's, or not of the family of %pI6c\n",
			  av->sgid_index, dgid);
		return -EINVAL;
	}
	return 0;
}

/* A WQE carries its own address vector. A user's AH only makes the core hold the source GID. */
int mu_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct mu_av *av = &to_mu_ah(ibah)->av;
	struct mu_reach reach;
	int err;

	mu_av_from_attr(av, init->ah_attr);
	err = mu_udata_none(udata);
	if (!err && !mu_av_is_placeholder(av))
		err = mu_av_check(to_mu_dev(ibah->device), mu_home(mu_udata_context(udata)), av, 0,
				  &reach);
	if (err || !udata)
		return err;

	/* Only user AHs have a quota: the CM needs an AH per message, and must not be starved. */
	to_mu_ah(ibah)->is_user = true;
	return mu_quota_take(ibah->device, MU_OBJECT_AH);
}

int mu_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	mu_av_to_attr(&to_mu_ah(ibah)->av, attr);
	return 0;
}

int mu_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	if (to_mu_ah(ibah)->is_user)
		mu_quota_return(ibah->device, MU_OBJECT_AH);
	return 0;
}

static int UVERBS_HANDLER(MU_IB_METHOD_PATH_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *ucontext = ib_uverbs_get_ucontext(attrs);
	struct mu_av av = {};
	u32 sgid_index, path;
	struct mu_reach reach;
	int err;

	if (IS_ERR(ucontext))
		return PTR_ERR(ucontext);

	err = uverbs_copy_from(&sgid_index, attrs, MU_IB_ATTR_PATH_QUERY_SGID_INDEX) ?:
	      uverbs_copy_from(&av.dgid, attrs, MU_IB_ATTR_PATH_QUERY_DGID);
	if (err)
		return err;
	if (sgid_index >= MU_MAX_GIDS)
		return -EINVAL;
	av.sgid_index = sgid_index;

	err = mu_av_check(to_mu_dev(ucontext->device), mu_home(ucontext), &av, 0, &reach);
	if (err)
		return err;
	if (sgid_index >= MU_GID_INDICES && sgid_index != reach.index)
		return -EINVAL;
	path = reach.aliased ? MU_DEST_ALIASED : reach.same_net ? MU_DEST_LOCAL : MU_DEST_REMOTE;
	return uverbs_copy_to(attrs, MU_IB_ATTR_PATH_QUERY_PATH, &path, sizeof(path));
}

DECLARE_UVERBS_NAMED_METHOD(MU_IB_METHOD_PATH_QUERY,
			    UVERBS_ATTR_PTR_IN(MU_IB_ATTR_PATH_QUERY_SGID_INDEX,
					       UVERBS_ATTR_TYPE(u32), UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(MU_IB_ATTR_PATH_QUERY_DGID,
					       UVERBS_ATTR_TYPE(union ib_gid), UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(MU_IB_ATTR_PATH_QUERY_PATH,
						UVERBS_ATTR_TYPE(u32), UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(MU_IB_OBJECT_PATH, &UVERBS_METHOD(MU_IB_METHOD_PATH_QUERY));

const struct uapi_definition mu_path_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MU_IB_OBJECT_PATH),
	{}
};
