/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The provider's side of mailboxes, whose protocol is in <rdma/mu-mailbox.h>. A mailbox is
 * an outbox to the sending QP and an inbox to the receiving QP.
 */
#ifndef MU_MAILBOX_H
#define MU_MAILBOX_H

#include <rdma/mu-rules.h>

#include "cq.h"
#include "mailbox_ring.h"
#include "queue.h"

/* The size of a context's pool: one mailbox for each bit of a 64-bit mask. */
#define MU_MAILBOXES 64

/*
 * An entry of the pool. The pool lives as long as its context, so a stale pointer is safe
 * to lock.
 */
struct mu_mailbox {
	/*
	 * Guards the members below. It nests inside a queue's or a CQ's lock. It is this
	 * lock that is held while bytes are copied, because the program may hold those
	 * other two while it deregisters an MR. The lock of a QP's outbox nests inside the
	 * lock of its inbox.
	 */
	struct mu_lock lock;
	struct mu_qp *qp;	/* NULL while the entry is free */
	struct mu_cq *cq;
	bool outgoing;
	/* Whether a poll may find a completion here. It is read without the lock. */
	bool needs_poll;
	struct mu_ring ring;
	struct mu_mkey key;	/* a cache of the last MR used, or zero */

	/* The sender's polls since the receiver last advanced, and when their timing began. */
	uint32_t waits;
	uint64_t waiting_since;
} __attribute__((aligned(64)));

static inline struct mu_context *mu_qp_context(const struct mu_qp *qp)
{
	return to_mu_context(qp->verbs.qp.context);
}

static inline bool mu_opcode_fits_mailbox(uint8_t opcode)
{
	return opcode == MU_OP_SEND || opcode == MU_OP_SEND_IMM;
}

/*
 * Returns the address of the first @length bytes of @sge in its MR's alias. Returns NULL if
 * the MR has no alias, or if the kernel would refuse the access.
 */
static inline char *mu_mailbox_translate(struct mu_mailbox *box, const struct mu_sge *sge,
					 uint32_t length)
{
	struct mu_mkey *key = &box->key;
	char *address;

	if (unlikely(key->lkey != sge->lkey) &&
	    !mu_mr_table_find(&mu_qp_context(box->qp)->mr_table, sge->lkey, key))
		return NULL;

	if (unlikely(key->pd_handle != box->qp->verbs.qp.pd->handle ||
		     !mu_in_bounds(key->iova, key->length, sge->addr, length) ||
		     (!box->outgoing && !key->writable)))
		return NULL;

	address = (char *)((uintptr_t)key->base + (sge->addr - key->iova));
	if (unlikely(key->on_demand) &&
	    !mu_odp_is_present(box->qp->verbs.qp.pd, sge, address, length, !box->outgoing))
		return NULL;
	return address;
}

/* mailbox.c */
int mu_mailboxes_init(struct mu_context *context);
void mu_mailboxes_free(struct mu_context *context);
void mu_mailboxes_forget_key(struct mu_context *context, uint32_t lkey);
void mu_mailboxes_close(struct mu_cq *cq);
void mu_mailboxes_check_room(struct mu_cq *cq);
void mu_inbox_wait(struct mu_qp *qp);
bool mu_mailbox_map(struct mu_qp *qp, bool outgoing);
void mu_mailbox_unmap(struct mu_qp *qp, bool outgoing);

/* inbox.c */
uint32_t mu_inbox_pending(const struct mu_mailbox *box);
bool mu_inbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe);

/* outbox.c */
void mu_outbox_init(struct mu_qp *qp);
bool mu_outbox_submit(struct mu_qp *qp, uint32_t first);
uint32_t mu_outbox_pending(const struct mu_mailbox *box);
bool mu_outbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe);

#endif /* MU_MAILBOX_H */
