/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From the socket to a QP. */
#ifndef MU_WIRE_ROCE_RX_H
#define MU_WIRE_ROCE_RX_H

#include <net/sock.h>

int mu_roce_rx(struct sock *sk, struct sk_buff *skb);

#endif /* MU_WIRE_ROCE_RX_H */
