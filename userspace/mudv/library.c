// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the provider that opened a context, and that provider's table for libmudv. */
#include <dlfcn.h>

#include "library.h"

const struct mu_direct *mu_direct_find(struct ibv_context *context)
{
	const struct mu_direct *direct;
	void *provider;
	Dl_info info;

	if (!context || !dladdr((void *)context->ops.post_send, &info))
		return NULL;
	provider = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!provider)
		return NULL;

	/* The pointer outlives dlclose(), since libibverbs keeps the provider loaded. */
	direct = dlsym(provider, MU_DIRECT_NAME);
	dlclose(provider);
	return direct;
}

bool mudv_is_supported(struct ibv_context *context)
{
	return mu_direct_find(context);
}
