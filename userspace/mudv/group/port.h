/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finding the device that has one of this host's addresses. */
#ifndef MUDV_PORT_H
#define MUDV_PORT_H

#include <netinet/in.h>

#include "library.h"

union mu_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct mu_port {
	struct ibv_context *context;
	struct ibv_gid_entry gid;
	enum ibv_mtu mtu;
};

/* With no @address, any that other hosts could reach. Returns 0 or an errno. */
int mu_port_open(struct mu_port *port, const union mu_address *address);
struct in6_addr mu_gid_of(const union mu_address *address);
bool mu_address_is_ours(const union mu_address *address);

#endif /* MUDV_PORT_H */
