/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's side of mailboxes. <rdma/mu-mailbox.h> has the protocol and barrier labels. */
#ifndef MU_MAILBOX_MAILBOX_H
#define MU_MAILBOX_MAILBOX_H

#include <linux/timer.h>

#include "core/qp.h"

#define MU_MAILBOX_RING_PAGES	DIV_ROUND_UP(MU_MAILBOX_RING_SIZE, PAGE_SIZE)

/* The sender's tx.lock guards the sender's side, and the receiver's rx.lock the receiver's. */
struct mu_mailbox_side {
	struct mu_qp *qp;	/* cleared only when no section can see the mailbox */
	struct mu_mailbox_end *end;
	bool open;
	u16 number;		/* in the QP's CQ, while @open */

	/* The values of @end when the QP's queue was last synchronized with it. */
	u32 index;
	u32 bytes;
};

struct mu_mailbox {
	struct mu_mailbox_side sender;
	struct mu_mailbox_side receiver;

	/* The timer runs while the mailbox is in use. The sender's tx.lock guards the next two. */
	struct timer_list timer;
	unsigned int cpu;	/* the CPU that opened the mailbox */
	u32 tick_index;		/* the receiver's index at the last tick */

	/* The number of mappings of any part, and of MU_INBOX_END. Guarded by mu_mailbox_lock. */
	unsigned int mappings;
	unsigned int receivers;
	struct page *end_page;
	struct page *ring_pages[MU_MAILBOX_RING_PAGES];
};

static inline bool mu_outbox_is_open(const struct mu_qp *qp)
{
	return qp->tx.mbox.outbox && qp->tx.mbox.outbox->sender.open;
}

static inline bool mu_inbox_is_open(const struct mu_qp *qp)
{
	return qp->rx.mbox.inbox && qp->rx.mbox.inbox->receiver.open;
}

/* Return: the QP that fills the inbox, or NULL. The pointer is valid until the section ends. */
static inline struct mu_qp *mu_inbox_sender(const struct mu_qp *qp)
{
	lockdep_assert_held(&qp->rx.lock);
	return qp->rx.mbox.inbox ? qp->rx.mbox.inbox->sender.qp : NULL;
}

/* Return: the number that the process has given @end, or MU_CQ_MAILBOXES if it has none. */
static inline u32 mu_end_number(const struct mu_mailbox_end *end)
{
	return min_t(u32, READ_ONCE(end->listening) - 1, MU_CQ_MAILBOXES);
}

int mu_mailbox_activate(struct mu_mailbox *mailbox);
void mu_outbox_sync(struct mu_qp *qp);
void mu_outbox_pause(struct mu_qp *qp);
void mu_outbox_resume(struct mu_qp *qp);
void mu_outbox_deactivate(struct mu_qp *qp);
void mu_inbox_sync(struct mu_qp *qp);
void mu_inbox_deactivate(struct mu_qp *qp);
bool mu_inbox_end_claim(struct mu_qp *qp, bool placed);
void mu_inbox_cancel_claim(struct mu_qp *qp);
void mu_inbox_close(struct mu_qp *qp);

void mu_mailbox_init(struct mu_mailbox *mailbox);
bool mu_inbox_is_possible(const struct mu_qp *qp);
int mu_outbox_find_peer(struct mu_qp *qp, struct mu_qp **peer);
int mu_outbox_check_peer(const struct mu_qp *qp, const struct mu_qp *peer);
int mu_outbox_open(struct mu_qp *qp);
bool mu_outbox_end_wait(struct mu_qp *qp, bool landed);
void __mu_outbox_close(struct mu_qp *qp);
void __mu_inbox_acknowledge(struct mu_qp *qp);
void mu_inbox_doorbell_recv(struct mu_qp *qp);
void mu_inbox_doorbell_claim(struct mu_qp *qp, bool placed);

int mu_mailbox_mmap(struct file *file, struct vm_area_struct *vma);
void mu_mailboxes_detach(struct mu_qp *qp);
int mu_alias_mmap(struct file *file, struct vm_area_struct *vma);

static inline void mu_inbox_acknowledge(struct mu_qp *qp)
{
	if (unlikely(READ_ONCE(qp->peer_outbox_open)))
		__mu_inbox_acknowledge(qp);
}

/* Whether the WQEs up to tx.fifo.producer must wait for mu_inbox_acknowledge(). */
static inline bool mu_inbox_blocks_sends(const struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	/* Pairs with the release in mu_outbox_close_within(). */
	return unlikely(smp_load_acquire(&qp->peer_outbox_open)) &&
	       qp->tx.mbox.acknowledged != qp->tx.fifo.producer;
}

/* The caller must hold no rx.lock, and must run or schedule the WQEs that remain. */
static inline void mu_outbox_close(struct mu_qp *qp)
{
	lockdep_assert_held(&qp->tx.lock);
	if (unlikely(mu_outbox_is_open(qp)))
		__mu_outbox_close(qp);
}

#endif /* MU_MAILBOX_MAILBOX_H */
