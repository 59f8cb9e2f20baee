// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turns consecutive fragments into a packet of whole PSNs, which is all that RC can place or
 * acknowledge. The start of a PSN that they end in is kept for the next frame on the same path.
 * The end of a PSN whose start is lost is dropped, and SACK recovers that PSN.
 */
#include "wire/ext/conn.h"

/* A remainder expires long before its PSN can be used again. */
#define MU_REMAINDER_TTL	HZ

struct mu_remainder {
	struct hlist_node node;
	unsigned long expires;
	u32 psn;
	u16 len;
	u8 path;
	u8 data[];
};

/* Return: the remainder of @path, unlinked; or NULL. */
static struct mu_remainder *mu_remainder_take(struct hlist_head *list, u8 path)
{
	struct mu_remainder *old;

	hlist_for_each_entry(old, list, node) {
		if (old->path == path) {
			hlist_del(&old->node);
			return old;
		}
	}
	return NULL;
}

/* Keeps @len bytes of @rxp from @offset on, which begin @psn. A failure only loses that PSN. */
static void mu_remainder_keep(struct hlist_head *list, const struct mu_rx_packet *rxp, u32 psn,
			      u32 offset, u32 len)
{
	struct mu_remainder *new = kmalloc(struct_size(new, data, len), GFP_ATOMIC | __GFP_NOWARN);

	if (!new)
		return;
	new->expires = jiffies + MU_REMAINDER_TTL;
	new->psn = psn & MU_PSN_MASK;
	new->len = len;
	new->path = rxp->via.path;
	mu_rxp_read(rxp, offset, new->data, len);
	hlist_add_head(&new->node, list);
}

/* Drops the first @len bytes of the payload of @rxp, which has more than that. */
static void mu_rxp_pull(struct mu_rx_packet *rxp, u32 len)
{
	for (; len >= rxp->segs[1].len; rxp->segs++)
		len -= rxp->segs[1].len;
	rxp->segs[1].pos += len;
	rxp->segs[1].len -= len;
}

/**
 * mu_reassemble() - make @rxp a packet of whole PSNs
 * @list: the remainders of the side of the QP that @rxp is for, whose lock the caller holds
 * @rxp: the headers of a packet and the payload of @part, with a spare segment before rxp->segs
 * @part: which bytes of the packet have arrived, and the sender's path MTU
 *
 * Return: false if there is no whole PSN. In any case the caller must free part->remainder, but not
 * before it has delivered @rxp.
 */
bool mu_reassemble(struct hlist_head *list, struct mu_rx_packet *rxp, struct mu_packet_part *part)
{
	struct mu_remainder *old = mu_remainder_take(list, rxp->via.path);
	u32 from = round_down(part->from, part->mtu), to = part->to;
	u32 psn = rxp->packet.psn;

	part->remainder = old;
	if (old && old->psn == ((psn + from / part->mtu) & MU_PSN_MASK) &&
	    old->len == part->from - from && time_is_after_jiffies(old->expires)) {
		*rxp->segs-- = mu_seg_linear(old->data, old->len);
	} else if (from != part->from) {
		from += part->mtu;
		if (from >= to)
			return false;
		mu_rxp_pull(rxp, from - part->from);
	}

	if (!part->last && !IS_ALIGNED(to, part->mtu)) {
		to = round_down(to, part->mtu);
		mu_remainder_keep(list, rxp, psn + to / part->mtu, to - from, part->to - to);
	}
	mu_packet_slice(&rxp->packet, from / part->mtu, to - from, part->last);
	return to > from;
}

void mu_remainders_free(struct hlist_head *list)
{
	struct mu_remainder *old;
	struct hlist_node *next;

	hlist_for_each_entry_safe(old, next, list, node)
		kfree(old);
}
