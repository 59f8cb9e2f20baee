/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The page fragments into which both wires copy a payload. */
#ifndef MU_WIRE_FRAGS_H
#define MU_WIRE_FRAGS_H

#include <linux/skbuff.h>

/* Up to this many bytes go in the skb's linear area instead. */
#define MU_SKB_LINEAR	512

void *mu_frags_append(struct sk_buff *skb, u32 min_len, u32 *len);
void mu_frags_exit(void);

#endif /* MU_WIRE_FRAGS_H */
