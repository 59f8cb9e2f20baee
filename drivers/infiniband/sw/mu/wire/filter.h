/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Keeps a namespace's users from sending what a peer would take for a device's packets. */
#ifndef MU_WIRE_FILTER_H
#define MU_WIRE_FILTER_H

struct net;

int mu_filter_open(struct net *net);
void mu_filter_close(struct net *net);

#endif /* MU_WIRE_FILTER_H */
