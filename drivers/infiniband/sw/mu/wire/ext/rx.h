/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The way in for the extended wire's datagrams. */
#ifndef MU_WIRE_EXT_RX_H
#define MU_WIRE_EXT_RX_H

#include <net/sock.h>

bool mu_ext_rx_poll(struct sock *sk);

#endif /* MU_WIRE_EXT_RX_H */
