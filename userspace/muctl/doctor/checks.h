/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The doctor's checks. Each reports its findings; one that others depend on returns its result. */
#ifndef MUCTL_CHECKS_H
#define MUCTL_CHECKS_H

#include "system/device.h"

#define ROCE_PORT	4791

/* host.c */
bool check_module(void);
void check_memlock(void);

/* provider.c: check_verbs() needs check_provider() to have passed, and tries @gid if given. */
bool check_provider(void);
void check_verbs(const struct device *device, const struct gid *gid);

/* nodes.c */
bool check_verbs_node(const struct device *device);
bool check_cm_node(void);

/* port.c */
void check_port(const struct device *device, const struct gids *gids);

/* udp.c and peer.c: @own are this network namespace's devices. */
void check_udp(const struct devices *own);
void check_cm(const struct device *device, const struct gid *gid, unsigned int timeout_ms);
void check_peer(const char *name, const struct devices *own, unsigned int timeout_ms);

#endif /* MUCTL_CHECKS_H */
