// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queues of received packets that cannot be processed yet, with limits on their memory. */
#include "wire/rc/ooo_queue.h"

static u32 mu_ooo_pieces(u32 len)
{
	return DIV_ROUND_UP(len, MU_OOO_PIECE);
}

static size_t mu_ooo_pkt_size(u32 len)
{
	return sizeof(struct mu_ooo_pkt) + mu_ooo_pieces(len) * sizeof(void *);
}

/* Return: the memory that a queued packet with a payload of @len takes. */
static u32 mu_ooo_truesize(u32 len)
{
	return kmalloc_size_roundup(mu_ooo_pkt_size(len)) + round_down(len, MU_OOO_PIECE) +
	       kmalloc_size_roundup(len % MU_OOO_PIECE);
}

void mu_ooo_pkt_free(struct mu_ooo_pkt *pkt)
{
	u32 i;

	for (i = 0; i < mu_ooo_pieces(pkt->packet.len); i++)
		kfree(pkt->pieces[i]);
	kfree(pkt);
}

static struct mu_ooo_pkt *mu_ooo_pkt_copy(const struct mu_rx_packet *rxp)
{
	u32 offset, len = rxp->packet.len;
	struct mu_ooo_pkt *pkt = kzalloc(mu_ooo_pkt_size(len), GFP_ATOMIC | __GFP_NOWARN);

	if (!pkt)
		return NULL;

	pkt->packet = rxp->packet;
	pkt->via = rxp->via;
	for (offset = 0; offset < len; offset += MU_OOO_PIECE) {
		u32 part = min_t(u32, len - offset, MU_OOO_PIECE);
		void *piece = kmalloc(part, GFP_ATOMIC | __GFP_NOWARN);

		if (!piece) {
			mu_ooo_pkt_free(pkt);
			return NULL;
		}
		mu_rxp_read(rxp, offset, piece, part);
		pkt->pieces[offset / MU_OOO_PIECE] = piece;
	}
	return pkt;
}

/* Inserts a copy of @rxp after @after. Return: the copy, or NULL after reporting the drop. */
static struct mu_ooo_pkt *mu_ooo_add(struct mu_qp *qp, struct mu_ooo_queue *queue,
				     struct list_head *after, struct mu_rx_packet *rxp, u32 limit)
{
	u32 size = mu_ooo_truesize(rxp->packet.len);
	struct mu_ooo_pkt *pkt = NULL;

	if (atomic_add_return(size, &qp->dev->ooo_bytes) <= MU_DEVICE_OOO_MAX &&
	    queue->size + size <= limit)
		pkt = mu_ooo_pkt_copy(rxp);
	if (!pkt) {
		atomic_sub(size, &qp->dev->ooo_bytes);
		mu_rxp_drop(qp, &rxp->packet, NULL, MU_REASON_BACKLOG_FULL);
		return NULL;
	}

	queue->size += size;
	list_add(&pkt->node, after);
	return pkt;
}

/* Appends a copy of @rxp, or drops the packet if the queue would exceed @limit bytes. */
void mu_ooo_append(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp,
		   u32 limit)
{
	mu_ooo_add(qp, queue, queue->list.prev, rxp, limit);
}

/* Like mu_ooo_append(), but at the front, for a packet that has to be processed again. */
void mu_ooo_prepend(struct mu_qp *qp, struct mu_ooo_queue *queue, struct mu_rx_packet *rxp)
{
	mu_ooo_add(qp, queue, &queue->list, rxp, U32_MAX);
}

/* Inserts @rxp in PSN order unless it is a *@duplicate. Return: the entry, or NULL if dropped. */
const struct mu_ooo_pkt *mu_ooo_insert(struct mu_qp *qp, struct mu_ooo_queue *queue,
				       struct mu_rx_packet *rxp, bool *duplicate)
{
	struct list_head *after;

	list_for_each_prev(after, &queue->list) {
		struct mu_ooo_pkt *pkt = list_entry(after, struct mu_ooo_pkt, node);
		int ahead = mu_psn_distance(rxp->packet.psn, pkt->packet.psn);

		*duplicate = ahead >= 0 && ahead + rxp->packet.psns <= pkt->packet.psns;
		if (*duplicate)
			return pkt;
		if (ahead >= 0)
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
	struct mu_seg *seg = &rxp->own_segs[1];
	u32 offset = 0;

	mu_ooo_remove(qp, queue, pkt);
	*packet = pkt->packet;
	rxp->via = pkt->via;
	rxp->segs = rxp->own_segs;
	/* A retransmission may be split differently, and overlap what has arrived. */
	if (packet->flags & MU_PACKET_PAYLOAD && behind > 0 && behind < packet->psns) {
		offset = behind << mu_qp_mtu_shift(qp);
		packet->psns -= behind;
		mu_packet_slice(packet, behind, packet->len - offset, true);
	}

	for (; offset < pkt->packet.len; offset += seg++->len)
		*seg = mu_seg_linear(pkt->pieces[offset / MU_OOO_PIECE] + offset % MU_OOO_PIECE,
				     min_t(u32, MU_OOO_PIECE - offset % MU_OOO_PIECE,
					   pkt->packet.len - offset));
}

void mu_ooo_purge(struct mu_qp *qp, struct mu_ooo_queue *queue)
{
	struct mu_ooo_pkt *pkt;

	while ((pkt = mu_ooo_first(queue))) {
		mu_ooo_remove(qp, queue, pkt);
		mu_ooo_pkt_free(pkt);
	}
}
