/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The transmit table, through which the responder and go-back-N send without knowing the
 * format. wire/roce/tx.c and wire/ext/tx.c each implement it. All calls run under the guard.
 */
#ifndef MU_WIRE_XMIT_H
#define MU_WIRE_XMIT_H

#include "wire/packet.h"
#include "wire/tsq.h"

/* The format, path and UDP source port with which a packet arrived. Its response uses the same. */
struct mu_via {
	const struct mu_xmit_ops *ops;
	u16 sport;
	u8 path;
};

/* An open transmitter, which sends a run of packets to a QP's peer. */
struct mu_xmit {
	const struct mu_xmit_ops *ops;
	struct mu_qp *qp;
	struct mu_tsq *tsq;	/* is charged for the packets, if any; open() sets the responses' */
	u32 max_payload;	/* bytes per packet; a multiple of the path MTU */
	u32 quantum;		/* bytes of READ responses to send per guard section */
};

/* Storage for the transmitter of any format, like sockaddr_storage for addresses. */
union mu_xmit_storage {
	struct mu_xmit xmit;
	u64 room[28];
};

struct mu_xmit_ops {
	/* The format's packets may be reordered, and its requester recovers by SACK. */
	bool selective;
	/* Opens @xmit, by way of @via if the format has paths. Return: false if it is unusable. */
	bool (*open)(struct mu_xmit *xmit, struct mu_qp *qp, struct mu_via via);
	/* Return: the segments of a buffer for @packet's payload, or NULL if out of memory. */
	struct mu_seg *(*reserve)(struct mu_xmit *xmit, struct mu_packet *packet);
	/* Follows each reserve(), even a failed one. Return: why this host dropped @packet. */
	enum mu_reason (*commit)(struct mu_xmit *xmit, struct mu_packet *packet);
	/* Replaces commit() if the payload could not be read. */
	void (*cancel)(struct mu_xmit *xmit, const struct mu_packet *packet);
	/* Releases the route. */
	void (*close)(struct mu_xmit *xmit);
};

/*
 * Sends @packet with a copy of @payload, which is NULL for an ACK. A page that waited in a
 * qdisc could be read after its MR was deregistered, so no payload is sent by reference.
 */
static inline enum mu_reason mu_xmit_send(struct mu_xmit *xmit, struct mu_packet *packet,
					  struct mu_seg *payload)
{
	struct mu_seg *room = xmit->ops->reserve(xmit, packet);

	if (room && payload && packet->len)
		mu_copy(room, payload, packet->len, false);
	return xmit->ops->commit(xmit, packet);
}

#endif /* MU_WIRE_XMIT_H */
