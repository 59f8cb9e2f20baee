/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A packet that has arrived, in either format. */
#ifndef MU_WIRE_RX_H
#define MU_WIRE_RX_H

#include <linux/skbuff.h>

#include "engine/target.h"
#include "wire/xmit.h"

/* Room for a payload in a few fragments, and for a carry in front of it. */
#define MU_PAYLOAD_SEGS	8

struct mu_rx_packet {
	struct mu_packet packet;
	struct mu_via via;
	const void *sgid;	/* the address that it came from */
	bool dsack;		/* an ACK that tells of a duplicate */
	bool rnr_release;	/* an ACK that, if it is a duplicate, tells of a posted receive */
	u64 tail;		/* the next carry */
	struct mu_seg segs[1 + MU_PAYLOAD_SEGS];	/* from 1 on */
};

/*
 * The last bytes of a message's latest packet. They are placed with the next
 * one, so that the message's last word is never split between two stores.
 */
struct mu_carry {
	u64 bytes;
	bool valid;
};

/* Once what mu_rxp_payload() gave is placed. */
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

/* Whether @packet, which has come from the peer's address, may be from its QP. */
static inline bool mu_packet_is_from_peer(const struct mu_qp *qp, const struct mu_packet *packet)
{
	return !packet->src_qpn || packet->src_qpn == qp->attrs.dest_qpn;
}

/* A response or ACK is for the send side of its QP, and a request for the receive side. */
static inline spinlock_t *mu_rxp_lock(struct mu_qp *qp, const struct mu_rx_packet *rxp)
{
	return rxp->packet.flags & MU_PACKET_RESPONSE ? &qp->tx.lock : &qp->rx.lock;
}

bool mu_rxp_map(struct mu_rx_packet *rxp, struct sk_buff *skb, u32 offset);
void mu_rxp_read(struct mu_rx_packet *rxp, void *to);
struct mu_seg *mu_rxp_payload(struct mu_rx_packet *rxp, struct mu_carry *carry, bool last,
			      u32 *len);
enum mu_reason mu_rxp_place(struct mu_qp *qp, struct mu_rx_packet *rxp,
			    struct mu_carry *carry);

#endif /* MU_WIRE_RX_H */
