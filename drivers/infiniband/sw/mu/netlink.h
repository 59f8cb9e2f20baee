/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family: listing devices and changing their settings and rails. */
#ifndef MU_NETLINK_H
#define MU_NETLINK_H

int mu_netlink_init(void);
void mu_netlink_exit(void);

#endif /* MU_NETLINK_H */
