// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows. Requests bind and invalidate them: see engine/keys.c. */
#include "verbs/verbs.h"

static struct mu_bat_entry *mu_mw_entry(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct mu_mw, ibmw)->bat;
}

int mu_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mu_bat_entry *window = mu_mw_entry(ibmw);
	int err;

	err = mu_udata_none(udata) ?: mu_quota_take(ibmw->device, MU_OBJECT_MW);
	if (err)
		return err;

	window->kind = ibmw->type == IB_MW_TYPE_1 ? MU_KEY_WINDOW_1 : MU_KEY_WINDOW_2;
	window->region.pd = ibmw->pd;
	err = mu_bat_insert(&to_mu_dev(ibmw->device)->bat, window, &ibmw->rkey);
	if (err)
		mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return err;
}

int mu_dealloc_mw(struct ib_mw *ibmw)
{
	struct mu_bat_entry *window = mu_mw_entry(ibmw);

	mu_bat_remove(&to_mu_dev(ibmw->device)->bat, window);
	mu_bat_invalidate(window);
	mu_quota_return(ibmw->device, MU_OBJECT_MW);
	return 0;
}
