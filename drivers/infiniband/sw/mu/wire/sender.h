/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building packets and handing them to the IP stack, under the guard. */
#ifndef MU_WIRE_SENDER_H
#define MU_WIRE_SENDER_H

#include "wire/packet.h"

/*
 * Serves one burst of packets, to one place. Its route is looked up anew for
 * each burst, so no QP holds on to a netdev or a namespace, and a change of
 * address, route or MTU needs no notice.
 */
struct mu_sender {
	struct mu_qp *qp;
	const struct mu_gid *src;
	struct dst_entry *dst;
	struct mu_av av;
	u32 dest_qpn;
	u32 max_payload;
	u16 port;
	enum mu_reason fault;	/* why there is no route */
};

void mu_sender_open(struct mu_sender *sender, struct mu_qp *qp, const struct mu_av *av,
		    u32 dest_qpn);
void mu_sender_close(struct mu_sender *sender);

struct sk_buff *mu_sender_alloc(const struct mu_sender *sender, const struct mu_packet *packet,
				struct mu_seg *payload);
enum mu_reason mu_sender_transmit(const struct mu_sender *sender, struct mu_packet *packet,
				  struct sk_buff *skb);
enum mu_reason mu_sender_send(const struct mu_sender *sender, struct mu_packet *packet,
			      struct mu_seg *payload);
enum mu_reason mu_sender_unanswered(struct mu_qp *qp, enum mu_reason reason);

static inline void mu_sender_open_peer(struct mu_sender *sender, struct mu_qp *qp)
{
	mu_sender_open(sender, qp, &qp->attrs.av, qp->attrs.dest_qpn);
}

#endif /* MU_WIRE_SENDER_H */
