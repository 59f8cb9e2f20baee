// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether the libibverbs that loaded us has the layouts that we were built for.
 * The interface's number, in our file's name, does not settle that: after an
 * upgrade of rdma-core the library could write past our objects.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provider.h"

/* "muctl doctor" looks for this. */
__attribute__((visibility("default"))) bool mu_provider_declined;

/* Under an unchanged number, 44 and 45 grew struct ibv_qp_ex, and 62 the table of entry points. */
static int mu_layouts(long release)
{
	return (release >= 44) + (release >= 45) + (release >= 62);
}

/* Only its file's name tells, as in libibverbs.so.1.14.44.0. Returns 0 for a renamed copy. */
static long mu_loaded_release(void)
{
	static const char stem[] = "/libibverbs.so.1.";
	const char *rest;
	long release;
	Dl_info info;
	char *path;

	path = dladdr((void *)verbs_set_ops, &info) ? realpath(info.dli_fname, NULL) : NULL;
	rest = path ? strstr(path, stem) : NULL;
	rest = rest ? strchr(rest + strlen(stem), '.') : NULL;
	release = rest ? strtol(rest + 1, NULL, 10) : 0;
	free(path);
	return release;
}

/* Says why not. */
bool mu_release_fits(void)
{
	long release = mu_loaded_release();

	if (!release ||
	    (release <= MU_RDMA_CORE_NEWEST && mu_layouts(release) == mu_layouts(MU_RDMA_CORE)))
		return true;

	mu_provider_declined = true;
	fprintf(stderr, "libmu: built for rdma-core %d, which does not fit %ld: build it again.\n",
		MU_RDMA_CORE, release);
	return false;
}
