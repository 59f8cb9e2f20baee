/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packets that wait their turn at a QP, under the lock of their side. */
#ifndef MU_WIRE_RC_OOO_QUEUE_H
#define MU_WIRE_RC_OOO_QUEUE_H

#include "wire/rx.h"

/* What one side of a QP may hold out of order, and all of a device's together. */
#define MU_REORDER_MAX		SZ_4M
#define MU_DEVICE_HELD_MAX	SZ_64M

/* How much of it one section places. */
#define MU_DRAIN_BUDGET		(4 * MU_CHUNK)

/*
 * A copy, since an skb would pin its whole train, a netdev and a namespace, and
 * its memory could not be counted.
 */
struct mu_held {
	struct list_head node;
	struct mu_packet packet;
	void *payload;
	u32 size;
	u8 track;
};

struct mu_hold {
	struct list_head list;
	u32 size;
};

static inline void mu_hold_init(struct mu_hold *hold)
{
	INIT_LIST_HEAD(&hold->list);
	hold->size = 0;
}

static inline struct mu_held *mu_hold_first(const struct mu_hold *hold)
{
	return list_empty(&hold->list) ? NULL : list_first_entry(&hold->list, struct mu_held, node);
}

/* Return: the first, if the PSN that is expected, @psn, has come as far as it. */
static inline struct mu_held *mu_hold_due(const struct mu_hold *hold, u32 psn)
{
	struct mu_held *held = mu_hold_first(hold);

	return held && mu_psn_distance(held->packet.psn, psn) <= 0 ? held : NULL;
}

void mu_hold_append(struct mu_qp *qp, struct mu_hold *hold, struct mu_arrival *arrival, u32 limit);
const struct mu_held *mu_hold_sort(struct mu_qp *qp, struct mu_hold *hold,
				   struct mu_arrival *arrival, bool *again);
void mu_hold_take(struct mu_qp *qp, struct mu_hold *hold, struct mu_held *held, u32 psn,
		  struct mu_arrival *arrival);
void mu_held_free(struct mu_held *held);
void mu_hold_forget(struct mu_qp *qp, struct mu_hold *hold);
u32 mu_hold_list(const struct mu_hold *hold, u32 psn, struct mu_sack *sacks);

#endif /* MU_WIRE_RC_OOO_QUEUE_H */
