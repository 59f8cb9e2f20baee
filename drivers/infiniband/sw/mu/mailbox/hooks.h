/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* When a mailbox may open, and what is left to do when it closes. */
#ifndef MU_MAILBOX_HOOKS_H
#define MU_MAILBOX_HOOKS_H

#include "mailbox/mailbox.h"

void mu_mailbox_init(struct mu_mailbox *mailbox);
bool mu_inbox_is_possible(const struct mu_qp *qp);
int mu_outbox_find_peer(struct mu_qp *qp, struct mu_qp **peer);
int mu_outbox_check_peer(const struct mu_qp *qp, const struct mu_qp *peer);
int mu_outbox_open(struct mu_qp *qp);
bool mu_outbox_end_wait(struct mu_qp *qp, bool landed);
void __mu_outbox_close(struct mu_qp *qp);
void __mu_inbox_acknowledge(struct mu_qp *qp);

static inline void mu_inbox_acknowledge(struct mu_qp *qp)
{
	if (unlikely(READ_ONCE(qp->peer_outbox_open)))
		__mu_inbox_acknowledge(qp);
}

/* Whether the known requests must wait for mu_inbox_acknowledge(). The caller holds tx.lock. */
static inline bool mu_inbox_blocks_sends(const struct mu_qp *qp)
{
	/* Pairs with the release in __mu_outbox_close(). */
	return unlikely(smp_load_acquire(&qp->peer_outbox_open)) &&
	       qp->tx.acknowledged != qp->tx.fifo.producer;
}

/* The caller holds tx.lock and no rx.lock, and sees to the descriptors that are left. */
static inline void mu_outbox_close(struct mu_qp *qp)
{
	if (unlikely(mu_outbox_is_open(qp)))
		__mu_outbox_close(qp);
}

#endif /* MU_MAILBOX_HOOKS_H */
