// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The driver's part of a uverbs command. @udata is NULL for a kernel caller. */
#include <linux/uaccess.h>

#include "verbs/verbs.h"

struct ib_ucontext *mu_udata_context(struct ib_udata *udata)
{
	struct mu_ucontext *context;

	context = rdma_udata_to_drv_context(udata, struct mu_ucontext, ibucontext);
	return context ? &context->ibucontext : NULL;
}

/* What the caller left out reads as zero; what we do not know must be zero. */
int mu_udata_in(struct ib_udata *udata, void *cmd, size_t size)
{
	int err;

	if (!udata || !udata->inlen) {
		memset(cmd, 0, size);
		return 0;
	}

	err = copy_struct_from_user(cmd, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

int mu_udata_out(struct ib_udata *udata, const void *resp, size_t size)
{
	if (!udata)
		return 0;
	if (udata->outlen < size)
		return -EINVAL;
	if (copy_to_user(udata->outbuf, resp, size) ||
	    clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return 0;
}

/* For a command that has no driver data yet. */
int mu_udata_none(struct ib_udata *udata)
{
	if (!udata)
		return 0;
	if (udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	return udata->outlen && clear_user(udata->outbuf, udata->outlen) ? -EFAULT : 0;
}
