/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Loads and unloads kernel modules. */
#ifndef MUCTL_MODULE_H
#define MUCTL_MODULE_H

#include <stdbool.h>

#define MODULE	"rdma_mu"

/* @option may be NULL. On failure, modprobe has printed the reason. */
bool module_load(const char *name, const char *option);
/* Whether modprobe would find the module for the running kernel. */
bool module_is_installed(const char *name);
/* Returns 0 or an errno. Unlike "modprobe -r", this leaves the module's dependencies loaded. */
int module_unload(const char *name);

#endif /* MUCTL_MODULE_H */
