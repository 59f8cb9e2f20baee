// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows. Requests bind and invalidate them: see engine/keys.c. */
#include "verbs/verbs.h"

static struct mu_mkey *mu_mw_mkey(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct mu_mw, ibmw)->mkey;
}

int mu_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mu_mkey *mw = mu_mw_mkey(ibmw);
	int err;

	err = mu_udata_none(udata) ?: mu_quota_take(ibmw->device, MU_OBJECT_MW);
	if (err)
		return err;

	mw->kind = ibmw->type == IB_MW_TYPE_1 ? MU_MKEY_MW_1 : MU_MKEY_MW_2;
	mw->range.pd = ibmw->pd;
	err = mu_bat_insert(&to_mu_dev(ibmw->device)->bat, mw, &ibmw->rkey);
	if (err)
		mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return err;
}

int mu_dealloc_mw(struct ib_mw *ibmw)
{
	struct mu_mkey *mw = mu_mw_mkey(ibmw);

	mu_bat_remove(&to_mu_dev(ibmw->device)->bat, mw);
	mu_mkey_invalidate(mw);
	mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return 0;
}
