// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a context to the provider that opened it. */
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

	/* libibverbs keeps it loaded. */
	direct = dlsym(provider, MU_DIRECT_NAME);
	dlclose(provider);
	return direct;
}

bool mudv_is_supported(struct ibv_context *context)
{
	return mu_direct_find(context);
}
