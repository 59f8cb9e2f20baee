/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building standard packets and handing them to the IP stack, under the guard. */
#ifndef MU_WIRE_ROCE_TX_H
#define MU_WIRE_ROCE_TX_H

#include "wire/flow.h"
#include "wire/packet.h"

/* Serves one burst of packets, to one place. */
struct mu_sender {
	struct mu_qp *qp;
	struct mu_flow flow;
	u32 dest_qpn;
	u32 max_payload;
	bool names_source;
	enum mu_reason fault;	/* why there is no route */
};

void mu_sender_open(struct mu_sender *sender, struct mu_qp *qp, const struct mu_av *av,
		    u32 dest_qpn);

void mu_sender_open_peer(struct mu_sender *sender, struct mu_qp *qp);
struct sk_buff *mu_sender_alloc(const struct mu_sender *sender, const struct mu_packet *packet,
				struct mu_seg *payload);
enum mu_reason mu_sender_transmit(const struct mu_sender *sender, struct mu_packet *packet,
				  struct sk_buff *skb);
enum mu_reason mu_sender_send(const struct mu_sender *sender, struct mu_packet *packet,
			      struct mu_seg *payload);
enum mu_reason mu_sender_unanswered(struct mu_qp *qp, enum mu_reason reason);

static inline void mu_sender_close(struct mu_sender *sender)
{
	mu_flow_close(&sender->flow);
}

#endif /* MU_WIRE_ROCE_TX_H */
