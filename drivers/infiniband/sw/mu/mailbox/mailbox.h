/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the kernel knows of a mailbox. The protocol is in <rdma/mu-mailbox.h>. */
#ifndef MU_MAILBOX_MAILBOX_H
#define MU_MAILBOX_MAILBOX_H

#include <linux/timer.h>

#include "core/qp.h"

#define MU_MAILBOX_RING_PAGES	DIV_ROUND_UP(MU_MAILBOX_RING_SIZE, PAGE_SIZE)

/* Guarded by its QP's tx.lock if it is the sender, and by rx.lock if not. */
struct mu_mailbox_side {
	struct mu_qp *qp;	/* once set, it stays until no section can see the mailbox */
	struct mu_mailbox_end *end;
	bool open;

	/* What @end held when the QP's queue was last brought up to date. */
	u32 index;
	u32 bytes;
};

struct mu_mailbox {
	struct mu_mailbox_side sender;
	struct mu_mailbox_side receiver;

	/* Runs while the sender's side is open. Its tx.lock guards the next two. */
	struct timer_list timer;
	u32 epoch;
	u32 tick_index;		/* the receiver's index at the last tick */

	/* Guarded by mu_mailbox_lock: how often any part is mapped, and MU_INBOX_END. */
	unsigned int mappings;
	unsigned int receivers;
	struct page *end_page;
	struct page *ring_pages[MU_MAILBOX_RING_PAGES];
};

static inline bool mu_outbox_is_open(const struct mu_qp *qp)
{
	return qp->tx.outbox && qp->tx.outbox->sender.open;
}

static inline bool mu_inbox_is_open(const struct mu_qp *qp)
{
	return qp->rx.inbox && qp->rx.inbox->receiver.open;
}

/* Under rx.lock. Return: the QP that fills the inbox, until the guard is left; or NULL. */
static inline struct mu_qp *mu_inbox_sender(const struct mu_qp *qp)
{
	return qp->rx.inbox ? qp->rx.inbox->sender.qp : NULL;
}

int mu_mailbox_activate(struct mu_mailbox *mailbox);
void mu_outbox_sync(struct mu_qp *qp);
void mu_outbox_pause(struct mu_qp *qp);
void mu_outbox_resume(struct mu_qp *qp);
void mu_outbox_deactivate(struct mu_qp *qp);
void mu_inbox_sync(struct mu_qp *qp);
void mu_inbox_deactivate(struct mu_qp *qp);
bool mu_inbox_commit(struct mu_qp *qp);
void mu_inbox_forget_claim(struct mu_qp *qp);
void mu_inbox_close(struct mu_qp *qp);

#endif /* MU_MAILBOX_MAILBOX_H */
