/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From the socket to a QP. */
#ifndef MU_WIRE_RECEIVE_H
#define MU_WIRE_RECEIVE_H

#include <net/sock.h>

#include "core/qp.h"

int mu_receive(struct sock *sk, struct sk_buff *skb);
void mu_receive_drop(struct mu_dev *dev, const struct in6_addr *from, enum mu_reason reason);

#endif /* MU_WIRE_RECEIVE_H */
