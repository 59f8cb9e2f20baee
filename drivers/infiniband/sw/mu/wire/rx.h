/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A received packet of either format. */
#ifndef MU_WIRE_RX_H
#define MU_WIRE_RX_H

#include <linux/skbuff.h>

#include "engine/target.h"
#include "wire/xmit.h"

/* An skb whose payload has more fragments than this is linearized. */
#define MU_PAYLOAD_SEGS	8

struct mu_rx_packet {
	struct mu_packet packet;
	struct mu_via via;
	const void *sgid;	/* source GID */
	bool dsack;		/* the ACK reports a duplicate (DSACK) */
	bool rnr_release;	/* a duplicate ACK means that a receive has been posted */
	u64 tail;		/* the last bytes of the payload, which become the carry */
	struct mu_seg *segs;	/* room for the carry, and then the payload */
	struct mu_seg own_segs[1 + MU_PAYLOAD_SEGS];
};

/*
 * The carry is the last 8 bytes of a message's latest packet. They are placed with the next packet,
 * so that the message's last word is never split between two stores.
 */
struct mu_carry {
	u64 bytes;
	bool valid;
};

/* Updates the carry, after the data from mu_rxp_payload() has been placed. */
static inline void mu_rxp_save_carry(const struct mu_rx_packet *rxp, struct mu_carry *carry,
				     bool last)
{
	carry->valid = !last;
	if (!last)
		carry->bytes = rxp->tail;
}

struct mu_err_info mu_rxp_err_info(const struct mu_qp *qp, const struct mu_packet *packet);
void mu_rxp_drop(struct mu_qp *qp, const struct mu_packet *packet, const void *sgid,
		 enum mu_reason reason);

/* Return: false if @packet identifies its source QP, and that is not the connected peer. */
static inline bool mu_packet_is_from_peer(const struct mu_qp *qp, const struct mu_packet *packet)
{
	return !packet->src_qpn || packet->src_qpn == qp->attrs.dest_qpn;
}

/* Return: the lock for handling @rxp. ACKs and responses go to the QP's send side. */
static inline spinlock_t *mu_rxp_lock(struct mu_qp *qp, const struct mu_rx_packet *rxp)
{
	return rxp->packet.flags & MU_PACKET_RESPONSE ? &qp->tx.lock : &qp->rx.lock;
}

bool mu_rxp_map(struct mu_rx_packet *rxp, struct sk_buff *skb);
void mu_rxp_read(const struct mu_rx_packet *rxp, u32 offset, void *to, u32 len);
struct mu_seg *mu_rxp_payload(struct mu_rx_packet *rxp, struct mu_carry *carry, bool last,
			      u32 *len);
enum mu_reason mu_rxp_place(struct mu_qp *qp, struct mu_rx_packet *rxp, struct mu_carry *carry);

#endif /* MU_WIRE_RX_H */
