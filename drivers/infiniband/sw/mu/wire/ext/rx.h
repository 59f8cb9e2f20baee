/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A receive context of the extended wire. Its NAPI runs one poll at a time, so it needs no lock. */
#ifndef MU_WIRE_EXT_RX_H
#define MU_WIRE_EXT_RX_H

#include "wire/ext/conn.h"

/* The segments for the fragments of one GSO batch, and two more for a carry and a remainder. */
#define MU_RX_SEGS	(2 + MU_GSO_FRAMES + 2 * MAX_SKB_FRAGS)

/* Consecutive frames mostly share a peer and a QP, so both are cached during a poll. */
struct mu_ext_rx {
	struct mu_scope scope;
	bool looped;		/* this namespace has sent the skb */
	u32 spent;			/* the poll's work so far, in bytes */

	struct sk_buff *skb;
	struct mu_path_ends back;	/* the skb's addresses in reverse, for a reply */
	u16 sport;
	bool marked;			/* the skb has CE set */
	u32 packets;			/* how many the skb has held so far */
	/* The skb's bytes from @block_from to @block_to are contiguous at @block. */
	struct skb_seq_state reader;
	const u8 *block;
	u32 block_from;
	u32 block_to;

	struct mu_peer *peer;
	u8 path;
	u32 bytes;	/* these two are not yet added to the statistics */
	u32 frames;
	struct mu_packet_frame frame;	/* the latest frame's header, if @frames is not 0 */

	/* If @seg is not NULL, it follows the payload of the fragments that have been gathered. */
	struct mu_seg *seg;
	struct mu_rx_packet rxp;
	struct mu_packet_part part;
	struct mu_seg segs[MU_RX_SEGS];

	struct mu_qp *qp;
	bool has_acked;
	__be32 acked;	/* the last piggybacked ACK, if @has_acked */
	bool flush;	/* the responder may have an ACK to send */
	bool run;	/* the requester may be able to send more */
};

bool mu_ext_rx_poll(struct mu_ext_rx *rx, struct sock *sk);
void mu_ext_rx_deliver(struct mu_ext_rx *rx);
void mu_ext_rx_finish_qp(struct mu_ext_rx *rx);

#endif /* MU_WIRE_EXT_RX_H */
