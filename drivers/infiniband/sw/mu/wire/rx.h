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

struct mu_arrival {
	struct mu_packet packet;
	u8 track;		/* by which it came, or MU_STANDARD */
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
	bool held;
};

static inline bool mu_arrival_is_extended(const struct mu_arrival *arrival)
{
	return arrival->track != MU_STANDARD;
}

/* Counts its PSNs, now that its QP is known. A frame may hold several path MTUs. */
static inline void mu_arrival_count(struct mu_arrival *arrival, const struct mu_qp *qp)
{
	struct mu_packet *packet = &arrival->packet;

	packet->psns = 1;
	if (packet->opcode == IB_OPCODE_RC_RDMA_READ_REQUEST)
		packet->psns = mu_qp_packets(qp, packet->request.length);
	if (!mu_arrival_is_extended(arrival) || !(packet->flags & MU_PACKET_PAYLOAD))
		return;

	if (likely(arrival->path_mtu == qp->attrs.path_mtu))
		packet->psns = mu_qp_packets(qp, packet->len);
	else if ((int)packet->len > ib_mtu_enum_to_int(arrival->path_mtu))
		packet->flags |= MU_PACKET_MISCUT;
}

/* Once what mu_arrival_take() gave is placed. */
static inline void mu_arrival_keep(const struct mu_arrival *arrival, struct mu_carry *carry,
				   bool last)
{
	carry->held = !last;
	if (!last)
		carry->bytes = arrival->tail;
}

struct mu_clues mu_arrival_clues(const struct mu_qp *qp, const struct mu_packet *packet);
void mu_arrival_drop(struct mu_qp *qp, const struct mu_packet *packet, const void *stranger,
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
static __always_inline bool mu_arrival_admit(struct mu_qp *qp, const struct mu_packet *packet,
					     const void *sgid, bool from_peer)
{
	bool answer = packet->flags & MU_PACKET_RESPONSE;

	if (unlikely(answer ? !mu_qp_is_sending(qp) : !mu_target_is_open(qp)))
		mu_arrival_drop(qp, packet, sgid, MU_REASON_PEER_STATE);
	else if (unlikely(!from_peer || !mu_packet_is_from_peer(qp, packet)))
		mu_arrival_drop(qp, packet, sgid, MU_REASON_WRONG_PEER);
	else if (mu_faults_strike(qp, answer ? MU_DIE_DROP_ANSWER : MU_DIE_DROP))
		mu_arrival_drop(qp, packet, NULL, MU_REASON_INJECTED_DROP);
	else
		return true;
	return false;
}

bool mu_arrival_map(struct mu_arrival *arrival, struct sk_buff *skb, u32 offset);
void mu_arrival_read(struct mu_arrival *arrival, void *to);
struct mu_seg *mu_arrival_take(struct mu_arrival *arrival, struct mu_carry *carry, bool last,
			       u32 *len);
enum mu_reason mu_arrival_place(struct mu_qp *qp, struct mu_arrival *arrival,
				struct mu_carry *carry);

#endif /* MU_WIRE_RX_H */
