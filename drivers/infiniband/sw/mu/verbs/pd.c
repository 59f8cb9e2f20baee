// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A protection domain is only an identity, which regions and QPs compare. */
#include "verbs/verbs.h"

int mu_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	container_of(pd, struct mu_pd, ibpd)->user = udata ? mu_current_user() : MU_KERNEL_USER;
	return mu_udata_none(udata) ?: mu_quota_take(pd->device, MU_OBJECT_PD);
}

int mu_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	mu_quota_return(pd->device, MU_OBJECT_PD);
	return 0;
}
