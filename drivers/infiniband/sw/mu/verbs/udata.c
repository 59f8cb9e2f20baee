// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Copies the driver's part of a uverbs command in and out. @udata is NULL for a kernel caller. */
#include <linux/uaccess.h>

#include "verbs/verbs.h"

struct ib_ucontext *mu_udata_context(struct ib_udata *udata)
{
	struct mu_ucontext *ctx = rdma_udata_to_drv_context(udata, struct mu_ucontext, ibucontext);

	return ctx ? &ctx->ibucontext : NULL;
}

/* Fields that the caller omits read as zero. Fields unknown to the driver must be zero. */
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

/* For a command with no driver data: checks that any input is zero, and clears any output. */
int mu_udata_none(struct ib_udata *udata)
{
	if (!udata)
		return 0;
	if (udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	return udata->outlen && clear_user(udata->outbuf, udata->outlen) ? -EFAULT : 0;
}
