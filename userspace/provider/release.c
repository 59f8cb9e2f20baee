// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks that the libibverbs which loaded the provider has the structure layouts that the
 * provider was built for. The interface number in the provider's file name does not ensure
 * that: after an upgrade of rdma-core, the library could write past the end of our objects.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provider.h"

/* "muctl doctor" reads this symbol. */
__attribute__((visibility("default"))) bool mu_provider_declined;

/*
 * Equal for releases with the same layouts. Without a new interface number, releases 44 and
 * 45 grew struct ibv_qp_ex, and release 62 grew the table of entry points.
 */
static int mu_layouts(long release)
{
	return (release >= 44) + (release >= 45) + (release >= 62);
}

/*
 * Only the library's file name gives its release, as in libibverbs.so.1.14.44.0. Returns 0
 * for a renamed copy.
 */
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

/* Prints the reason if it returns false. */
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
