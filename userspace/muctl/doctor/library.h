/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The libibverbs that programs get, and where it looks for providers. */
#ifndef MUCTL_LIBRARY_H
#define MUCTL_LIBRARY_H

#include <limits.h>
#include <stdbool.h>

#define LIBRARY	"libibverbs.so.1"

struct library {
	void *handle;
	const char *path;
	unsigned int version;	/* of the provider interface; 0 if unknown */
	char provider_dir[PATH_MAX];
	char config_dir[PATH_MAX];
};

/* After a failure, dlerror() says why. */
bool library_open(struct library *library);
/* Finds our provider in the environment or the configuration. @name gets "mu", or a path. */
bool library_names_provider(const struct library *library, char name[PATH_MAX]);

#endif /* MUCTL_LIBRARY_H */
