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

/* A context's pool has this many inboxes, and then as many outboxes. */
#define MU_MAILBOXES	(MU_CQ_MAILBOXES / 2)
/* The polls between two looks at an outbox whose SENDs are all unsignalled. */
#define MU_LAZY_POLLS	64

/*
 * An entry of the pool. The pool lives as long as its context, so a stale pointer is safe
 * to lock. An inbox also keeps its addresses that long, so a poll may look at it with no lock.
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
	struct mu_queue *queue;	/* the send queue, the receive queue or the SRQ */
	bool outgoing;
	uint16_t number;	/* in the pool, and in the CQ */
	struct mu_ring ring;
	struct mu_mkey key;	/* a cache of the last MR used, or zero */

	/* Only for an outbox. Polls read the first two without the lock, and advance @polls. */
	uint32_t signalled;	/* at least the number of CQEs that are still to come */
	uint32_t polls;		/* 1 + those since the last send or wait; 0 if all is complete */
	uint64_t waiting_since;	/* when a poll first found no progress, or 0 */
	uint32_t waited;	/* the polls since then */
} __attribute__((aligned(64)));

static inline struct mu_context *mu_qp_context(const struct mu_qp *qp)
{
	return to_mu_context(qp->verbs.qp.context);
}

static inline uint32_t mu_first_number(bool outgoing)
{
	return outgoing ? MU_MAILBOXES : 0;
}

/* Returns a bit for each 64 numbers of which the CQ has an open mailbox. */
static inline uint32_t mu_cq_open_words(const struct mu_cq *cq)
{
	/* Pairs with the release in the kernel's mu_cq_mark_mailbox(). */
	return __atomic_load_n(&cq->ctrl->mailboxes, __ATOMIC_ACQUIRE);
}

static inline uint64_t mu_cq_open_bits(const struct mu_cq *cq, uint32_t word)
{
	/* Pairs with the release in the kernel's mu_cq_mark_mailbox(). */
	return __atomic_load_n(&cq->ctrl->open[word], __ATOMIC_ACQUIRE);
}

/* If this is false, the CQ has every CQE that the kernel wrote when it closed the mailbox. */
static inline bool mu_cq_mailbox_is_open(const struct mu_cq *cq, uint32_t number)
{
	return mu_cq_open_bits(cq, number / 64) >> number % 64 & 1;
}

/* Whether the CQ's queues could overrun it. If not, the CQEs that mailboxes hold back fit too. */
static inline bool mu_cq_may_overrun(const struct mu_cq *cq)
{
	return __atomic_load_n(&cq->mbox.demand, __ATOMIC_RELAXED) > cq->slots.depth ||
	       __atomic_load_n(&to_mu_context(cq->verbs.cq.context)->mbox.srq_grown,
			       __ATOMIC_RELAXED);
}

static inline void mu_outbox_set_idle(struct mu_mailbox *box)
{
	__atomic_store_n(&box->signalled, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&box->polls, 0, __ATOMIC_RELAXED);
	box->waiting_since = 0;
}

/* Whether this poll should look at the outbox @box. Unsignalled SENDs need that only seldom. */
static inline bool mu_outbox_is_due(struct mu_mailbox *box)
{
	uint32_t polls = __atomic_load_n(&box->polls, __ATOMIC_RELAXED);

	/* This may overwrite a poster's store, but never with 0. */
	if (polls && polls <= MU_LAZY_POLLS)
		__atomic_store_n(&box->polls, polls + 1, __ATOMIC_RELAXED);
	return polls > MU_LAZY_POLLS || __atomic_load_n(&box->signalled, __ATOMIC_RELAXED);
}

/* Whether the inbox @box, which has been open, may have a message or credits to grant. */
static inline bool mu_inbox_is_due(const struct mu_mailbox *box)
{
	const struct mu_mailbox_end *end = box->ring.receiver;

	return mu_ring_has(&box->ring, mu_word_index(mu_end_word(end))) || mu_end_needs_credit(end);
}

static inline uint64_t mu_desc_length(const struct mu_desc *desc)
{
	uint64_t length = 0;

	if (desc->flags & MU_DESC_INLINE)
		return desc->inline_length;
	for (int i = 0; i < desc->num_sge; i++)
		length += desc->sge[i].length;
	return length;
}

static inline bool mu_desc_is_signalled(const struct mu_qp *qp, const struct mu_desc *desc)
{
	return qp->signal_all || desc->flags & MU_DESC_SIGNALED;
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

	if (unlikely(key->pd_handle != box->queue->pd->handle ||
		     !mu_in_bounds(key->iova, key->length, sge->addr, length) ||
		     (!box->outgoing && !key->writable)))
		return NULL;

	address = (char *)((uintptr_t)key->base + (sge->addr - key->iova));
	if (unlikely(key->on_demand) &&
	    !mu_odp_is_present(box->queue->pd, sge, address, length, !box->outgoing))
		return NULL;
	return address;
}

/* mailbox.c */
int mu_mailboxes_init(struct mu_context *context);
void mu_mailboxes_free(struct mu_context *context);
void mu_mailboxes_forget_key(struct mu_context *context, uint32_t lkey);
void mu_mailboxes_leave_srq(struct mu_srq *srq);
void mu_inbox_wait(struct mu_qp *qp);
bool mu_mailbox_map(struct mu_qp *qp, bool outgoing);
void mu_mailbox_unmap(struct mu_qp *qp, bool outgoing);

/* mailbox_cq.c */
bool mu_mailboxes_peek(const struct mu_cq *cq, uint32_t words, struct mu_mailbox **due);
bool mu_mailboxes_poll(struct mu_cq *cq, uint32_t words, struct mu_cqe *cqe);
void mu_mailboxes_close(struct mu_cq *cq);
void mu_mailboxes_check_room(struct mu_cq *cq);
void mu_cq_add_demand(struct ibv_cq *cq, int64_t count);
void mu_qp_add_demand(struct mu_qp *qp);
void mu_qp_remove_demand(const struct mu_qp *qp);

/* inbox.c */
uint32_t mu_inbox_pending(const struct mu_mailbox *box);
bool mu_inbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe);

/* outbox.c */
void mu_outbox_init(struct mu_qp *qp);
uint32_t mu_outbox_submit(struct mu_qp *qp, uint32_t first);

/* outbox_poll.c */
uint32_t mu_outbox_settle(struct mu_mailbox *box);
uint32_t mu_outbox_pending(const struct mu_mailbox *box);
bool mu_outbox_poll(struct mu_mailbox *box, struct mu_cqe *cqe);
bool mu_outbox_poll_now(struct mu_mailbox *box, struct mu_cqe *cqe);

#endif /* MU_MAILBOX_H */
