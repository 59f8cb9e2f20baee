/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The reorder queue. The lock of the QP's side that owns a queue (tx or rx) guards it. */
#ifndef MU_WIRE_RC_OOO_QUEUE_H
#define MU_WIRE_RC_OOO_QUEUE_H

#include "wire/rx.h"

/* The most PSNs, and the most bytes, that a requester may have outstanding. */
#define MU_OOO_PSNS		8192
#define MU_OOO_BYTES		SZ_8M
/* The most PSNs that one packet or READ request has. */
#define MU_PACKET_PSNS		256U

/* The memory limits for one reorder queue, and for all queues of a device together. */
#define MU_QP_OOO_MAX		SZ_16M
#define MU_DEVICE_OOO_MAX	SZ_64M

/* A queued payload is kept in pieces, because a larger atomic allocation may well fail. */
#define MU_OOO_PIECE		SZ_8K

/* The bytes that one guard section takes from a queue. */
#define MU_DRAIN_BUDGET		(4 * MU_CHUNK)

/* A copy: an skb would pin a GSO batch, a netdev and a namespace, and defeat the limits. */
struct mu_ooo_pkt {
	struct list_head node;
	struct mu_packet packet;
	struct mu_via via;
	void *pieces[];
};

struct mu_ooo_queue {
	struct list_head list;
	u32 size;
};

/* Return: the number of outstanding PSNs at which a requester begins no further packet. */
static inline u32 mu_window_psns(const struct mu_qp *qp)
{
	return min(MU_OOO_PSNS, MU_OOO_BYTES >> mu_qp_mtu_shift(qp)) - MU_PACKET_PSNS;
}

static inline void mu_ooo_init(struct mu_ooo_queue *queue)
{
	INIT_LIST_HEAD(&queue->list);
	queue->size = 0;
}

static inline struct mu_ooo_pkt *mu_ooo_first(const struct mu_ooo_queue *queue)
{
	return list_empty(&queue->list) ? NULL :
					  list_first_entry(&queue->list, struct mu_ooo_pkt, node);
}

/* Return: the first packet if it begins at or before the expected PSN @psn, or else NULL. */
static inline struct mu_ooo_pkt *mu_ooo_due(const struct mu_ooo_queue *queue, u32 psn)
{
	struct mu_ooo_pkt *pkt = mu_ooo_first(queue);

	return pkt && mu_psn_distance(pkt->packet.psn, psn) <= 0 ? pkt : NULL;
}

void mu_ooo_append(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp,
		   u32 limit);
void mu_ooo_prepend(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp);
const struct mu_ooo_pkt *mu_ooo_insert(struct mu_qp *qp, struct mu_ooo_queue *queue,
				       struct mu_rx_packet *rxp, bool *duplicate);
void mu_ooo_dequeue(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_ooo_pkt *pkt, u32 psn,
		    struct mu_rx_packet *rxp);
void mu_ooo_pkt_free(struct mu_ooo_pkt *pkt);
void mu_ooo_purge(struct mu_qp *qp, struct mu_ooo_queue *queue);

#endif /* MU_WIRE_RC_OOO_QUEUE_H */
