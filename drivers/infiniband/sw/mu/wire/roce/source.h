/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * RoCEv2's RC and UC packets do not say which QP sent them, so any QP of a host
 * could speak on any connection of that host. Ours name their QP, in bits that
 * other receivers ignore, and we drop a packet that names a QP other than the peer.
 * Documentation/security.rst has the layouts.
 */
#ifndef MU_WIRE_ROCE_SOURCE_H
#define MU_WIRE_ROCE_SOURCE_H

#include "wire/flow.h"
#include "wire/ext/frame.h"

/* These return 0 if no QP is named, as by an adapter. */
u32 mu_source_of_packet(const struct sk_buff *skb);
u32 mu_source_of_frame(const void *frame);

void mu_source_name_packet(struct sk_buff *skb, u32 qpn);
void mu_source_name_frame(void *frame, u32 qpn);

#endif /* MU_WIRE_ROCE_SOURCE_H */
