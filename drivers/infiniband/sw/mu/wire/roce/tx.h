/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building standard packets and handing them to the IP stack, under the guard. */
#ifndef MU_WIRE_ROCE_TX_H
#define MU_WIRE_ROCE_TX_H

#include "wire/flow.h"
#include "wire/packet.h"

/* Serves one burst of packets, to one place. */
struct mu_roce_tx {
	struct mu_qp *qp;
	struct mu_flow flow;
	u32 dest_qpn;
	u32 max_payload;
	bool names_source;
	enum mu_reason error;	/* why there is no route */
};

void mu_roce_tx_open(struct mu_roce_tx *tx, struct mu_qp *qp, const struct mu_av *av,
		     u32 dest_qpn);

void mu_roce_tx_open_peer(struct mu_roce_tx *tx, struct mu_qp *qp);
struct sk_buff *mu_roce_tx_alloc(const struct mu_roce_tx *tx, const struct mu_packet *packet,
				 struct mu_seg *payload);
enum mu_reason mu_roce_tx_transmit(const struct mu_roce_tx *tx, struct mu_packet *packet,
				   struct sk_buff *skb);
enum mu_reason mu_roce_tx_send(const struct mu_roce_tx *tx, struct mu_packet *packet,
			       struct mu_seg *payload);
enum mu_reason mu_unacked_sent(struct mu_qp *qp, enum mu_reason reason);

static inline void mu_roce_tx_close(struct mu_roce_tx *tx)
{
	mu_flow_close(&tx->flow);
}

#endif /* MU_WIRE_ROCE_TX_H */
