// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "wire/rc/ooo_queue.h"

void mu_held_free(struct mu_held *held)
{
	kfree(held->payload);
	kfree(held);
}

/* Copies @arrival to behind @after. Return: the copy; or NULL, with the fault recorded. */
static struct mu_held *mu_hold_add(struct mu_qp *qp, struct mu_hold *hold,
				   struct list_head *after, struct mu_arrival *arrival, u32 limit)
{
	u32 len = arrival->packet.len;
	u32 size = kmalloc_size_roundup(sizeof(struct mu_held)) + kmalloc_size_roundup(len);
	struct mu_held *held;

	if (atomic_add_return(size, &qp->dev->held_size) > MU_DEVICE_HELD_MAX ||
	    hold->size + size > limit)
		goto full;

	held = kmalloc(sizeof(*held), GFP_ATOMIC | __GFP_NOWARN);
	if (!held)
		goto full;
	held->payload = kmalloc(len, GFP_ATOMIC | __GFP_NOWARN);
	if (!held->payload) {
		kfree(held);
		goto full;
	}

	mu_arrival_read(arrival, held->payload);
	held->packet = arrival->packet;
	held->track = arrival->track;
	held->size = size;
	hold->size += size;
	list_add(&held->node, after);
	return held;

full:
	atomic_sub(size, &qp->dev->held_size);
	mu_arrival_drop(qp, &arrival->packet, NULL, MU_REASON_BACKLOG_FULL);
	return NULL;
}

/* Keeps @arrival behind all others, if that leaves at most @limit bytes held. */
void mu_hold_append(struct mu_qp *qp, struct mu_hold *hold, struct mu_arrival *arrival, u32 limit)
{
	mu_hold_add(qp, hold, hold->list.prev, arrival, limit);
}

/* Keeps it by its PSN. Return: what is held there, *@again if it was before; or NULL. */
const struct mu_held *mu_hold_sort(struct mu_qp *qp, struct mu_hold *hold,
				   struct mu_arrival *arrival, bool *again)
{
	struct list_head *after;

	list_for_each_prev(after, &hold->list) {
		struct mu_held *held = list_entry(after, struct mu_held, node);
		int ahead = mu_psn_distance(arrival->packet.psn, held->packet.psn);

		*again = !ahead;
		if (!ahead)
			return held;
		if (ahead > 0)
			break;
	}

	*again = false;
	mu_count(qp->dev, MU_COUNT_REORDERED_PACKETS, 1);
	return mu_hold_add(qp, hold, after, arrival, MU_REORDER_MAX);
}

static void mu_hold_remove(struct mu_qp *qp, struct mu_hold *hold, struct mu_held *held)
{
	list_del(&held->node);
	hold->size -= held->size;
	atomic_sub(held->size, &qp->dev->held_size);
}

/*
 * Makes @arrival of @held, which the caller frees when it is done with both. A
 * frame that was cut anew for a resend may begin before @psn, and loses that part.
 */
void mu_hold_take(struct mu_qp *qp, struct mu_hold *hold, struct mu_held *held, u32 psn,
		  struct mu_arrival *arrival)
{
	struct mu_packet *packet = &arrival->packet;
	int behind = mu_psn_distance(psn, held->packet.psn);
	u32 skip = 0;

	mu_hold_remove(qp, hold, held);
	*packet = held->packet;
	arrival->track = held->track;
	if (packet->flags & MU_PACKET_PAYLOAD && behind > 0 && behind < packet->psns) {
		skip = behind << mu_qp_mtu_shift(qp);
		packet->psn = psn & MU_PSN_MASK;
		packet->psns -= behind;
		packet->len -= skip;
		packet->flags &= ~MU_PACKET_FIRST;
	}
	arrival->segs[1] = mu_seg_linear(held->payload + skip, packet->len);
}

void mu_hold_forget(struct mu_qp *qp, struct mu_hold *hold)
{
	struct mu_held *held;

	while ((held = mu_hold_first(hold))) {
		mu_hold_remove(qp, hold, held);
		mu_held_free(held);
	}
}

/* Lists the lowest PSNs that are held, from @psn on. Return: how many ranges. */
u32 mu_hold_list(const struct mu_hold *hold, u32 psn, struct mu_sack *sacks)
{
	const struct mu_held *held;
	int first = 0, end = -1;
	u32 count = 0;

	list_for_each_entry(held, &hold->list, node) {
		int from = mu_psn_distance(held->packet.psn, psn);
		int to = min_t(s64, (s64)from + held->packet.psns, MU_REORDER_PSNS);

		from = max(from, 0);
		if (to <= max(from, end))
			continue;
		if (from > end) {
			if (count == MU_MAX_SACKS)
				break;
			first = from;
			count++;
		}
		end = to;
		sacks[count - 1] = (struct mu_sack){ htons(first), htons(end - first) };
	}
	return count;
}
