/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The UDP sockets that listen on the wires' ports. */
#ifndef MU_WIRE_LISTEN_H
#define MU_WIRE_LISTEN_H

#include <linux/net.h>

int mu_listen_create(struct net *net, int vrf, bool ipv6, struct socket **socket);
void mu_listen_share(struct socket *socket, bool share);
int mu_listen_bind(struct socket *socket, u16 port);

#endif /* MU_WIRE_LISTEN_H */
