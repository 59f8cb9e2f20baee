/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Loading and unloading modules. */
#ifndef MUCTL_MODULE_H
#define MUCTL_MODULE_H

#include <stdbool.h>

#define MODULE	"rdma_mu"

/* @option may be NULL. If it fails, modprobe has said why. */
bool module_load(const char *name, const char *option);
/* Whether modprobe would find it for the running kernel. */
bool module_is_installed(const char *name);
/* Returns 0 or an errno. Unlike "modprobe -r", it leaves the modules that this one needs. */
int module_unload(const char *name);

#endif /* MUCTL_MODULE_H */
