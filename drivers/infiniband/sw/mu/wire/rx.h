/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A packet that has arrived, in either format. */
#ifndef MU_WIRE_RX_H
#define MU_WIRE_RX_H

#include <linux/skbuff.h>

#include "diag/fault_inject.h"
#include "engine/target.h"
#include "wire/ext/path.h"

/* Room for a payload in a few fragments, and for a carry in front of it. */
#define MU_PAYLOAD_SEGS	8

struct mu_rx_packet {
	struct mu_packet packet;
	u8 path;		/* by which it came, or MU_STANDARD */
	u8 frame_flags;
	u8 path_mtu;		/* its sender's, if it is a frame */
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

static inline bool mu_rxp_is_extended(const struct mu_rx_packet *rxp)
{
	return rxp->path != MU_STANDARD;
}

/* Counts its PSNs, now that its QP is known. A frame may hold several path MTUs. */
static inline void mu_rxp_count_psns(struct mu_rx_packet *rxp, const struct mu_qp *qp)
{
	struct mu_packet *packet = &rxp->packet;

	packet->psns = 1;
	if (packet->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		packet->psns = mu_qp_packets(qp, packet->request.length);
	if (!mu_rxp_is_extended(rxp) || !(packet->flags & MU_PACKET_PAYLOAD))
		return;

	if (likely(rxp->path_mtu == qp->attrs.path_mtu))
		packet->psns = mu_qp_packets(qp, packet->len);
	else if ((int)packet->len > ib_mtu_enum_to_int(rxp->path_mtu))
		packet->flags |= MU_PACKET_BAD_MTU;
}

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

/*
 * Whether the QP takes @packet, which came from @sgid; @from_peer if that is its
 * peer's address. The caller holds tx.lock for an answer, and rx.lock for a request.
 */
static __always_inline bool mu_rxp_admit(struct mu_qp *qp, const struct mu_packet *packet,
					 const void *sgid, bool from_peer)
{
	bool response = packet->flags & MU_PACKET_RESPONSE;

	if (unlikely(response ? !mu_qp_is_sending(qp) : !mu_target_is_open(qp)))
		mu_rxp_drop(qp, packet, sgid, MU_REASON_PEER_STATE);
	else if (unlikely(!from_peer || !mu_packet_is_from_peer(qp, packet)))
		mu_rxp_drop(qp, packet, sgid, MU_REASON_WRONG_PEER);
	else if (mu_fi_should_fail(qp, response ? MU_FI_DROP_ACK : MU_FI_DROP))
		mu_rxp_drop(qp, packet, NULL, MU_REASON_INJECTED_DROP);
	else
		return true;
	return false;
}

bool mu_rxp_map(struct mu_rx_packet *rxp, struct sk_buff *skb, u32 offset);
void mu_rxp_read(struct mu_rx_packet *rxp, void *to);
struct mu_seg *mu_rxp_payload(struct mu_rx_packet *rxp, struct mu_carry *carry, bool last,
			      u32 *len);
enum mu_reason mu_rxp_place(struct mu_qp *qp, struct mu_rx_packet *rxp,
			    struct mu_carry *carry);

#endif /* MU_WIRE_RX_H */
