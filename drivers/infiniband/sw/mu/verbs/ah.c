// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles. A descriptor carries its own address vector, so a user's
 * handle only has the core hold on to the source GID.
 */
#include "verbs/verbs.h"

int mu_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct mu_av *av = &to_mu_ah(ibah)->av;
	enum mu_reach reach;
	int err;

	mu_av_from_attr(av, init->ah_attr);
	err = mu_udata_none(udata);
	if (!err && !mu_av_is_placeholder(av))
		err = mu_av_check(to_mu_dev(ibah->device), av, &reach);
	if (err || !udata)
		return err;

	/* The CM makes one for each message, and no user may starve it. */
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
