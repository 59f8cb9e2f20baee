// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queues of received packets that cannot be processed yet, with limits on their memory. */
#include "wire/rc/ooo_queue.h"

/* Return: the memory that a queued packet with a payload of @len takes. */
static u32 mu_ooo_truesize(u32 len)
{
	return kmalloc_size_roundup(sizeof(struct mu_ooo_pkt)) + kmalloc_size_roundup(len);
}

void mu_ooo_pkt_free(struct mu_ooo_pkt *pkt)
{
	kfree(pkt->payload);
	kfree(pkt);
}

/* Inserts a copy of @rxp after @after. Return: the copy, or NULL after reporting the drop. */
static struct mu_ooo_pkt *mu_ooo_add(struct mu_qp *qp, struct mu_ooo_queue *queue,
				     struct list_head *after, struct mu_rx_packet *rxp, u32 limit)
{
	u32 len = rxp->packet.len;
	u32 size = mu_ooo_truesize(len);
	struct mu_ooo_pkt *pkt;

	if (atomic_add_return(size, &qp->dev->ooo_bytes) > MU_DEVICE_OOO_MAX ||
	    queue->size + size > limit)
		goto full;

	pkt = kmalloc(sizeof(*pkt), GFP_ATOMIC | __GFP_NOWARN);
	if (!pkt)
		goto full;
	pkt->payload = kmalloc(len, GFP_ATOMIC | __GFP_NOWARN);
	if (!pkt->payload) {
		kfree(pkt);
		goto full;
	}

	mu_rxp_read(rxp, pkt->payload);
	pkt->packet = rxp->packet;
	pkt->via = rxp->via;
	queue->size += size;
	list_add(&pkt->node, after);
	return pkt;

full:
	atomic_sub(size, &qp->dev->ooo_bytes);
	mu_rxp_drop(qp, &rxp->packet, NULL, MU_REASON_BACKLOG_FULL);
	return NULL;
}

/* Appends a copy of @rxp, or drops the packet if the queue would exceed @limit bytes. */
void mu_ooo_append(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp,
		   u32 limit)
{
	mu_ooo_add(qp, queue, queue->list.prev, rxp, limit);
}

/* Inserts @rxp in PSN order unless it is a *@duplicate. Return: the entry, or NULL if dropped. */
const struct mu_ooo_pkt *mu_ooo_insert(struct mu_qp *qp, struct mu_ooo_queue *queue,
				       struct mu_rx_packet *rxp, bool *duplicate)
{
	struct list_head *after;

	list_for_each_prev(after, &queue->list) {
		struct mu_ooo_pkt *pkt = list_entry(after, struct mu_ooo_pkt, node);
		int ahead = mu_psn_distance(rxp->packet.psn, pkt->packet.psn);

		*duplicate = !ahead;
		if (!ahead)
			return pkt;
		if (ahead > 0)
			break;
	}

	*duplicate = false;
	mu_stat_add(qp->dev, MU_STAT_REORDERED_PACKETS, 1);
	return mu_ooo_add(qp, queue, after, rxp, MU_QP_OOO_MAX);
}

static void mu_ooo_remove(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_ooo_pkt *pkt)
{
	u32 size = mu_ooo_truesize(pkt->packet.len);

	list_del(&pkt->node);
	queue->size -= size;
	atomic_sub(size, &qp->dev->ooo_bytes);
}

/* Dequeues @pkt into @rxp, less any PSNs before @psn. The caller frees @pkt after using @rxp. */
void mu_ooo_dequeue(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_ooo_pkt *pkt, u32 psn,
		    struct mu_rx_packet *rxp)
{
	struct mu_packet *packet = &rxp->packet;
	int behind = mu_psn_distance(psn, pkt->packet.psn);
	u32 skip = 0;

	mu_ooo_remove(qp, queue, pkt);
	*packet = pkt->packet;
	rxp->via = pkt->via;
	/* A retransmitted frame may be split differently, and overlap what has arrived. */
	if (packet->flags & MU_PACKET_PAYLOAD && behind > 0 && behind < packet->psns) {
		skip = behind << mu_qp_mtu_shift(qp);
		packet->psn = psn & MU_PSN_MASK;
		packet->psns -= behind;
		packet->len -= skip;
		packet->flags &= ~MU_PACKET_FIRST;
	}
	rxp->segs[1] = mu_seg_linear(pkt->payload + skip, packet->len);
}

void mu_ooo_purge(struct mu_qp *qp, struct mu_ooo_queue *queue)
{
	struct mu_ooo_pkt *pkt;

	while ((pkt = mu_ooo_first(queue))) {
		mu_ooo_remove(qp, queue, pkt);
		mu_ooo_pkt_free(pkt);
	}
}
