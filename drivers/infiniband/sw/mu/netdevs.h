/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The devices that the module makes by itself, on the netdevs that it is told of. */
#ifndef MU_NETDEVS_H
#define MU_NETDEVS_H

int mu_netdevs_init(void);
void mu_netdevs_exit(void);

#endif /* MU_NETDEVS_H */
