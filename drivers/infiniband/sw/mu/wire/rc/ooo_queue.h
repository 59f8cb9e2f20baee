/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packets that wait their turn at a QP, under the lock of their side. */
#ifndef MU_WIRE_RC_OOO_QUEUE_H
#define MU_WIRE_RC_OOO_QUEUE_H

#include "wire/rx.h"

/* What a requester may have outstanding: PSNs, and the bytes that they could hold. */
#define MU_OOO_PSNS		1024
#define MU_OOO_BYTES	SZ_2M

/* What one side of a QP may hold out of order, and all of a device's together. */
#define MU_QP_OOO_MAX		SZ_4M
#define MU_DEVICE_OOO_MAX	SZ_64M

/* How much of it one section places. */
#define MU_DRAIN_BUDGET		(4 * MU_CHUNK)

/*
 * A copy, since an skb would pin its whole train, a netdev and a namespace, and
 * its memory could not be counted.
 */
struct mu_ooo_pkt {
	struct list_head node;
	struct mu_packet packet;
	void *payload;
	struct mu_via via;
	u32 size;
};

struct mu_ooo_queue {
	struct list_head list;
	u32 size;
};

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

/* Return: the first, if the PSN that is expected, @psn, has come as far as it. */
static inline struct mu_ooo_pkt *mu_ooo_due(const struct mu_ooo_queue *queue, u32 psn)
{
	struct mu_ooo_pkt *pkt = mu_ooo_first(queue);

	return pkt && mu_psn_distance(pkt->packet.psn, psn) <= 0 ? pkt : NULL;
}

void mu_ooo_append(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp,
		   u32 limit);
const struct mu_ooo_pkt *mu_ooo_insert(struct mu_qp *qp, struct mu_ooo_queue *queue,
				       struct mu_rx_packet *rxp, bool *duplicate);
void mu_ooo_dequeue(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_ooo_pkt *pkt, u32 psn,
		    struct mu_rx_packet *rxp);
void mu_ooo_pkt_free(struct mu_ooo_pkt *pkt);
void mu_ooo_purge(struct mu_qp *qp, struct mu_ooo_queue *queue);

#endif /* MU_WIRE_RC_OOO_QUEUE_H */
