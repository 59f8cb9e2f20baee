// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Allocates and maps mailboxes, and attaches them to QPs. The receiver is charged for the memory.
 *
 * Pages that a process has mapped cannot be revoked, so they never serve another connection. A
 * connection gets no new mailbox while either process still maps the old one.
 */
#include <linux/mm.h>

#include "compat.h"
#include "core/alloc.h"
#include "core/doorbell.h"
#include "core/guard.h"
#include "mailbox/mailbox.h"

/*
 * Guards the links between mailboxes and QPs, and each mailbox's mapping counts. A QP detaches its
 * mailboxes under this lock before it is freed. Nests inside mmap_lock.
 */
static DEFINE_MUTEX(mu_mailbox_lock);

/* @mailbox may be NULL, or only partly allocated. */
static void mu_mailbox_free(struct mu_mailbox *mailbox)
{
	int i;

	if (!mailbox)
		return;

	for (i = 0; i < MU_MAILBOX_RING_PAGES; i++)
		if (mailbox->ring_pages[i])
			put_page(mailbox->ring_pages[i]);
	if (mailbox->end_page)
		put_page(mailbox->end_page);
	kfree(mailbox);
}

static struct mu_mailbox *mu_mailbox_alloc(void)
{
	struct mu_mailbox *mailbox = kzalloc(sizeof(*mailbox), GFP_KERNEL_ACCOUNT);
	int i;

	if (!mailbox)
		return NULL;

	for (i = 0; i < MU_MAILBOX_RING_PAGES; i++) {
		mailbox->ring_pages[i] = alloc_page(MU_GFP_USER | __GFP_ZERO);
		if (!mailbox->ring_pages[i])
			goto err_free;
	}
	mailbox->end_page = alloc_page(MU_GFP_USER | __GFP_ZERO);
	if (!mailbox->end_page)
		goto err_free;

	mailbox->receiver.end = page_address(mailbox->end_page);
	mu_mailbox_init(mailbox);
	return mailbox;

err_free:
	mu_mailbox_free(mailbox);
	return NULL;
}

/* Closes the mailbox, and stops the sender from waiting for the receiver's commit. */
static void mu_mailbox_abandon(struct mu_mailbox *mailbox)
{
	struct mu_qp *qp = mailbox->sender.qp;
	bool was_open = mailbox->sender.open;

	mu_outbox_close(qp);
	if (mu_outbox_end_wait(qp, false) || was_open)
		mu_qp_schedule(qp);
}

/* Closes the mailbox permanently, and detaches it from both QPs. @mailbox may be NULL. */
static void mu_mailbox_detach(struct mu_mailbox *mailbox)
{
	struct mu_qp *qp;

	lockdep_assert_held(&mu_mailbox_lock);
	if (!mailbox || !mailbox->receiver.qp)
		return;

	qp = mailbox->sender.qp;
	if (qp) {
		spin_lock_bh(&qp->tx.lock);
		mu_mailbox_abandon(mailbox);
		qp->tx.mbox.outbox = NULL;
		spin_unlock_bh(&qp->tx.lock);
		timer_delete_sync(&mailbox->timer);
	}

	qp = mailbox->receiver.qp;
	spin_lock_bh(&qp->rx.lock);
	qp->rx.mbox.inbox = NULL;
	spin_unlock_bh(&qp->rx.lock);

	/* A running section may have found the sender through mu_inbox_sender(). */
	mu_guard_sync();
	mailbox->sender.qp = NULL;
	mailbox->receiver.qp = NULL;
}

/* Detaches both mailboxes of a QP whose connection has ended. */
void mu_mailboxes_detach(struct mu_qp *qp)
{
	/* A QP that has lost its mailbox feature to an import may still be attached. */
	if (!qp->is_user)
		return;

	mutex_lock(&mu_mailbox_lock);
	mu_mailbox_detach(qp->tx.mbox.outbox);
	mu_mailbox_detach(qp->rx.mbox.inbox);
	mutex_unlock(&mu_mailbox_lock);
}

/* Return: the QP's inbox, or an error. A QP that has no inbox takes *@spare, if not NULL. */
static struct mu_mailbox *mu_inbox_attach(struct mu_qp *qp, struct mu_mailbox **spare)
{
	spin_lock(&qp->rx.lock);
	if (!qp->rx.mbox.inbox && *spare && mu_inbox_is_possible(qp)) {
		(*spare)->receiver.qp = qp;
		swap(qp->rx.mbox.inbox, *spare);
	}
	spin_unlock(&qp->rx.lock);
	return qp->rx.mbox.inbox ?: ERR_PTR(-EAGAIN);
}

static int mu_outbox_attach_to(struct mu_qp *qp, struct mu_qp *peer)
{
	struct mu_mailbox *mailbox = peer->rx.mbox.inbox;

	if (!mailbox || mailbox->sender.qp)
		return -EAGAIN;

	mailbox->sender.qp = qp;
	mailbox->sender.end = &qp->tx.fifo.ctrl->outbox;
	mailbox->sender.bytes = READ_ONCE(mailbox->sender.end->bytes);
	qp->tx.mbox.outbox = mailbox;
	return 0;
}

static struct mu_mailbox *mu_outbox_attach(struct mu_qp *qp)
{
	struct mu_qp *peer;
	int err;

	if (qp->tx.mbox.outbox)
		return qp->tx.mbox.outbox;

	spin_lock(&qp->tx.lock);
	err = mu_outbox_find_peer(qp, &peer);
	if (!err) {
		spin_lock(&peer->rx.lock);
		err = mu_outbox_check_peer(qp, peer) ?: mu_outbox_attach_to(qp, peer);
		spin_unlock(&peer->rx.lock);
	}
	spin_unlock(&qp->tx.lock);
	return err ? ERR_PTR(err) : qp->tx.mbox.outbox;
}

static void mu_mailbox_hold(struct mu_mailbox *mailbox, enum mu_mailbox_part part)
{
	lockdep_assert_held(&mu_mailbox_lock);
	mailbox->mappings++;
	mailbox->receivers += part == MU_INBOX_END;
}

/* Return: the mailbox for @part of QP @qpn, with one more mapping counted; or an error. */
static struct mu_mailbox *mu_mailbox_get(struct file *file, unsigned long qpn,
					 enum mu_mailbox_part part)
{
	struct mu_mailbox *mailbox, *spare = NULL;
	struct mu_qp *qp;

	/* Allocate first, so that a cgroup that is short of memory cannot stall the lock. */
	if (part == MU_INBOX_END) {
		spare = mu_mailbox_alloc();
		if (!spare)
			return ERR_PTR(-ENOMEM);
	}

	mutex_lock(&mu_mailbox_lock);
	mu_guard_enter();
	qp = mu_doorbell_find(file, qpn);
	if (IS_ERR(qp))
		mailbox = ERR_CAST(qp);
	else
		mailbox = part < MU_OUTBOX_END ? mu_inbox_attach(qp, &spare) : mu_outbox_attach(qp);
	mu_guard_exit();
	if (!IS_ERR(mailbox))
		mu_mailbox_hold(mailbox, part);
	mutex_unlock(&mu_mailbox_lock);

	mu_mailbox_free(spare);
	return mailbox;
}

static void mu_mailbox_put(struct mu_mailbox *mailbox, enum mu_mailbox_part part)
{
	struct mu_qp *sender;

	mutex_lock(&mu_mailbox_lock);
	sender = mailbox->sender.qp;
	/* A receiver may die with a claim while a child that has the file keeps the QP alive. */
	if (part == MU_INBOX_END && !--mailbox->receivers && sender) {
		spin_lock_bh(&sender->tx.lock);
		mu_mailbox_abandon(mailbox);
		spin_unlock_bh(&sender->tx.lock);
	}
	/* The sender polls the outbox no more, and may give its number to another. */
	if (part == MU_OUTBOX_RING && sender) {
		spin_lock_bh(&sender->tx.lock);
		if (mailbox->sender.open) {
			mu_outbox_close(sender);
			mu_qp_schedule(sender);
		}
		spin_unlock_bh(&sender->tx.lock);
	}
	if (!--mailbox->mappings) {
		mu_mailbox_detach(mailbox);
		mu_mailbox_free(mailbox);
	}
	mutex_unlock(&mu_mailbox_lock);
}

static enum mu_mailbox_part mu_vma_part(const struct vm_area_struct *vma)
{
	return (vma->vm_pgoff << PAGE_SHIFT) % BIT(MU_MAILBOX_QPN_SHIFT) >> MU_MAILBOX_PART_SHIFT;
}

static void mu_mailbox_vm_open(struct vm_area_struct *vma)
{
	mutex_lock(&mu_mailbox_lock);
	mu_mailbox_hold(vma->vm_private_data, mu_vma_part(vma));
	mutex_unlock(&mu_mailbox_lock);
}

static void mu_mailbox_vm_close(struct vm_area_struct *vma)
{
	mu_mailbox_put(vma->vm_private_data, mu_vma_part(vma));
}

static const struct vm_operations_struct mu_mailbox_vm_ops = {
	.open = mu_mailbox_vm_open,
	.close = mu_mailbox_vm_close,
};

int mu_mailbox_mmap(struct file *file, struct vm_area_struct *vma)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	enum mu_mailbox_part part = mu_vma_part(vma);
	bool ring = part == MU_INBOX_RING || part == MU_OUTBOX_RING;
	unsigned long count = ring ? MU_MAILBOX_RING_PAGES : 1;
	struct mu_mailbox *mailbox;
	int err;

	if (offset % BIT(MU_MAILBOX_PART_SHIFT) || vma_pages(vma) != count ||
	    !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (part == MU_INBOX_RING || part == MU_OUTBOX_END) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	mailbox = mu_mailbox_get(file, offset >> MU_MAILBOX_QPN_SHIFT, part);
	if (IS_ERR(mailbox))
		return PTR_ERR(mailbox);

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	err = vm_map_pages_zero(vma, ring ? mailbox->ring_pages : &mailbox->end_page, count);
	if (err) {
		mu_mailbox_put(mailbox, part);
		return err;
	}
	vma->vm_private_data = mailbox;
	vma->vm_ops = &mu_mailbox_vm_ops;
	return 0;
}
