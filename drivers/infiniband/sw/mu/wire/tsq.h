/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Back-pressure from this host's own transmit queues, in the manner of TCP Small Queues (TSQ). */
#ifndef MU_WIRE_TSQ_H
#define MU_WIRE_TSQ_H

#include <linux/net.h>

/* How soon a sender that has found no room should ask again. */
#define MU_TSQ_POLL_NS	(500 * NSEC_PER_USEC)

/* Requests and READ responses have a limit each, so that neither can starve the other. */
enum mu_tsq_kind {
	MU_TSQ_REQUESTS,
	MU_TSQ_RESPONSES,
	MU_TSQ_KINDS,
};

struct mu_tsq {
	struct socket *owner;	/* carries no data, and is charged for each skb until it has left */

	/* Guards writes to the other fields, with softirqs off. Nothing nests inside it. */
	spinlock_t lock;
	u32 limit;		/* in bytes of skb truesize */
	u32 stuck;		/* bytes that do not leave, and no longer count */
	u32 full_bytes;		/* what was queued at @full_at */
	ktime_t full_at;	/* when the limit was reached; 0 once half of it is free again */
	u32 least;		/* the least that has been queued since then, first at @fell_at */
	ktime_t fell_at;
};

struct mu_tsq *mu_tsq_create(void);
void mu_tsq_destroy(struct mu_tsq *tsq);
bool mu_tsq_has_room(struct mu_tsq *tsq);

#endif /* MU_WIRE_TSQ_H */
