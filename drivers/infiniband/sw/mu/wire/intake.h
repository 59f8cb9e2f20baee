/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MU_WIRE_INTAKE_H
#define MU_WIRE_INTAKE_H

#include <linux/skbuff.h>

void mu_intake(struct net *net, struct sk_buff *skb);

#endif /* MU_WIRE_INTAKE_H */
