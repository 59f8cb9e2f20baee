/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finds the Soft-MU device and GID for one of this host's IP addresses. */
#ifndef MUDV_PORT_H
#define MUDV_PORT_H

#include "address.h"
#include "library.h"

struct mu_port {
	struct ibv_context *context;
	struct ibv_gid_entry gid;
	enum ibv_mtu mtu;
};

/* If @address is NULL, picks any that is not link-local. Returns 0 or an errno. */
int mu_port_open(struct mu_port *port, const union mu_address *address);
bool mu_address_is_ours(const union mu_address *address);

#endif /* MUDV_PORT_H */
