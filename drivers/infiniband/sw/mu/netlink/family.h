/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink family, which muctl speaks. */
#ifndef MU_NETLINK_FAMILY_H
#define MU_NETLINK_FAMILY_H

int mu_netlink_init(void);
void mu_netlink_exit(void);

#endif /* MU_NETLINK_FAMILY_H */
