// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Maps and unmaps mailboxes. A context has a fixed pool of them, and a CQ may use only a
 * few. To make room, a closed mailbox is evicted.
 *
 * No mailbox lock is held across mmap() or munmap(), because libraries hook those calls in
 * order to deregister memory.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "mailbox.h"

#define mu_for_each_mailbox(box, context, mask)						\
	for (uint64_t left_ = (mask);							\
	     left_ && ((box) = &(context)->mbox.pool[__builtin_ctzll(left_)]);		\
	     left_ &= left_ - 1)

static uint64_t mu_mask_load(const uint64_t *mask)
{
	return __atomic_load_n(mask, __ATOMIC_SEQ_CST);
}

static struct mu_mailbox **mu_qp_mailbox(struct mu_qp *qp, bool outgoing)
{
	return outgoing ? &qp->mbox.outbox : &qp->mbox.inbox;
}

/* Returns 0 or an errno. */
int mu_mailboxes_init(struct mu_context *context)
{
	const char *mode = getenv("MU_MAILBOX") ?: "";
	size_t size = MU_MAILBOXES * sizeof(struct mu_mailbox);

	context->mbox.off = !strcmp(mode, "off");
	context->mbox.always = !strcmp(mode, "always");
	if (*mode && strcmp(mode, "on") != 0 && !context->mbox.off && !context->mbox.always) {
		fprintf(stderr, "libmu: MU_MAILBOX is on, off or always, not \"%s\"\n", mode);
		return EINVAL;
	}

	context->mbox.pool = aligned_alloc(_Alignof(struct mu_mailbox), size);
	if (!context->mbox.pool)
		return ENOMEM;
	memset(context->mbox.pool, 0, size);
	return 0;
}

static void *mu_part_map(const struct mu_qp *qp, enum mu_mailbox_part part, size_t size)
{
	bool writable = part == MU_INBOX_END || part == MU_OUTBOX_RING;
	void *base = mmap64(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
			    qp->doorbell, (off64_t)qp->verbs.qp.qp_num << MU_MAILBOX_QPN_SHIFT |
					  (off64_t)part << MU_MAILBOX_PART_SHIFT);

	return base == MAP_FAILED ? NULL : base;
}

static void mu_ring_unmap(const struct mu_ring *ring)
{
	if (ring->msgs)
		munmap(ring->msgs, MU_MAILBOX_RING_SIZE);
	if (ring->receiver)
		munmap(ring->receiver, sizeof(*ring->receiver));
}

static uint64_t mu_mailbox_bit(const struct mu_context *context, const struct mu_mailbox *box)
{
	return 1ULL << (box - context->mbox.pool);
}

static void mu_mailbox_release(struct mu_context *context, struct mu_mailbox *box,
			       const struct mu_ring *ring)
{
	mu_ring_unmap(ring);
	__atomic_fetch_and(&context->mbox.used, ~mu_mailbox_bit(context, box),
			   __ATOMIC_SEQ_CST);
}

static uint32_t mu_mailbox_max_pending(const struct mu_mailbox *box)
{
	if (box->outgoing)
		return box->qp->sq.depth;
	return box->qp->rq.depth < MU_MAILBOX_DEPTH ? box->qp->rq.depth : MU_MAILBOX_DEPTH;
}

/* Detaches @box from its QP and returns it to the pool. Takes @box locked, and unlocks it. */
static void mu_mailbox_drop(struct mu_context *context, struct mu_mailbox *box)
{
	struct mu_ring ring = box->ring;
	struct mu_mailbox *expected = box;

	if (!box->outgoing)
		__atomic_store_n(&ring.receiver->listening, 0, __ATOMIC_RELAXED);
	__atomic_fetch_and(&box->cq->mbox.mask, ~mu_mailbox_bit(context, box), __ATOMIC_SEQ_CST);

	__atomic_fetch_sub(&box->cq->mbox.max_pending, mu_mailbox_max_pending(box),
			   __ATOMIC_RELAXED);
	/* From here on the QP and CQ may be freed. Pairs with the acquire in mu_mailbox_unmap(). */
	__atomic_compare_exchange_n(mu_qp_mailbox(box->qp, box->outgoing), &expected, NULL, false,
				    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	box->qp = NULL;
	box->cq = NULL;
	mu_unlock(&box->lock);
	mu_mailbox_release(context, box, &ring);
}

void mu_mailbox_unmap(struct mu_qp *qp, bool outgoing)
{
	/* Pairs with the release in mu_mailbox_drop(). */
	struct mu_mailbox *box = __atomic_load_n(mu_qp_mailbox(qp, outgoing), __ATOMIC_ACQUIRE);

	if (!box)
		return;

	mu_lock(&box->lock);
	if (box->qp == qp && box->outgoing == outgoing)
		mu_mailbox_drop(mu_qp_context(qp), box);
	else
		mu_unlock(&box->lock);
}

static bool mu_mailbox_is_open(const struct mu_mailbox *box)
{
	return mu_end_word(box->outgoing ? &box->qp->sq.ctrl->outbox : box->ring.receiver) &
	       MU_MAILBOX_OPEN;
}

/* Evicts a closed mailbox in @mask. It goes round-robin, so that a new one has time to open. */
static bool mu_mailbox_evict(struct mu_context *context, uint64_t mask)
{
	for (int tries = 0; tries < MU_MAILBOXES; tries++) {
		unsigned int turn = __atomic_fetch_add(&context->mbox.next_evict, 1,
						       __ATOMIC_RELAXED);
		struct mu_mailbox *box = &context->mbox.pool[turn % MU_MAILBOXES];

		if (!(mask & mu_mailbox_bit(context, box)))
			continue;

		mu_lock(&box->lock);
		if (box->qp && !mu_mailbox_is_open(box)) {
			mu_mailbox_drop(context, box);
			return true;
		}
		mu_unlock(&box->lock);
	}
	return false;
}

static struct mu_mailbox *mu_mailbox_reserve(struct mu_context *context, const struct mu_cq *cq)
{
	uint64_t *used = &context->mbox.used, ours = mu_mask_load(&cq->mbox.mask);
	struct mu_mailbox *box;

	if (__builtin_popcountll(ours) >= MU_CQ_MAILBOXES && !mu_mailbox_evict(context, ours))
		return NULL;
	if (mu_mask_load(used) == UINT64_MAX && !mu_mailbox_evict(context, UINT64_MAX))
		return NULL;

	mu_for_each_mailbox(box, context, ~mu_mask_load(used)) {
		uint64_t bit = mu_mailbox_bit(context, box);

		if (!(__atomic_fetch_or(used, bit, __ATOMIC_SEQ_CST) & bit))
			return box;
	}
	return NULL;
}

/* Maps the QP's outbox or inbox, in place of any that it had. Failure is normal and harmless. */
__attribute__((noinline, cold)) bool mu_mailbox_map(struct mu_qp *qp, bool outgoing)
{
	struct mu_cq *cq = to_mu_cq(outgoing ? qp->verbs.qp.send_cq : qp->verbs.qp.recv_cq);
	struct mu_context *context = mu_qp_context(qp);
	struct mu_mailbox *box, *none = NULL;
	struct mu_ring ring = {};
	bool mapped = false;

	mu_mailbox_unmap(qp, outgoing);
	box = mu_mailbox_reserve(context, cq);
	if (!box)
		return false;

	ring.receiver = mu_part_map(qp, outgoing ? MU_OUTBOX_END : MU_INBOX_END,
				    sizeof(*ring.receiver));
	if (ring.receiver)
		ring.msgs = mu_part_map(qp, outgoing ? MU_OUTBOX_RING : MU_INBOX_RING,
					MU_MAILBOX_RING_SIZE);

	mu_lock(&box->lock);
	if (ring.msgs && __atomic_compare_exchange_n(mu_qp_mailbox(qp, outgoing), &none, box,
						     false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
		box->qp = qp;
		box->cq = cq;
		box->outgoing = outgoing;
		box->ring = ring;
		box->key = (struct mu_mkey){};
		__atomic_store_n(&box->needs_poll, !outgoing, __ATOMIC_RELAXED);

		__atomic_fetch_add(&cq->mbox.max_pending, mu_mailbox_max_pending(box),
				   __ATOMIC_RELAXED);
		/* Set before the mailbox can open, so that a thread which arms the CQ finds it. */
		__atomic_fetch_or(&cq->mbox.mask, mu_mailbox_bit(context, box), __ATOMIC_SEQ_CST);
		if (!outgoing)
			__atomic_store_n(&ring.receiver->listening, 1, __ATOMIC_SEQ_CST);
		mapped = true;
	}
	mu_unlock(&box->lock);

	if (!mapped)
		mu_mailbox_release(context, box, &ring);
	return mapped;
}

/*
 * Closes the CQ's mailboxes, so that the kernel writes their CQEs. Only the kernel's CQEs
 * raise an event or take room in the CQ.
 */
void mu_mailboxes_close(struct mu_cq *cq)
{
	struct mu_context *context = to_mu_context(cq->verbs.cq.context);
	struct mu_mailbox *box;

	mu_for_each_mailbox(box, context, mu_mask_load(&cq->mbox.mask)) {
		mu_lock(&box->lock);
		if (box->cq == cq)
			mu_doorbell(box->qp, box->outgoing ? MU_DOORBELL_SEND : MU_DOORBELL_RECV);
		mu_unlock(&box->lock);
	}
}

/*
 * A CQE that a mailbox holds back takes no room in the CQ, so it could hide an overrun. If
 * the pending CQEs would not fit, this closes the mailboxes. Only a poll makes room, so a
 * check before each poll is enough. The caller holds the CQ's lock.
 */
__attribute__((noinline)) void mu_mailboxes_check_room(struct mu_cq *cq)
{
	struct mu_context *context = to_mu_context(cq->verbs.cq.context);
	struct mu_mailbox *box;
	uint32_t pending = 0;

	mu_for_each_mailbox(box, context, mu_mask_load(&cq->mbox.mask)) {
		if (!__atomic_load_n(&box->needs_poll, __ATOMIC_RELAXED))
			continue;
		mu_lock(&box->lock);
		if (box->cq == cq)
			pending += box->outgoing ? mu_outbox_pending(box) : mu_inbox_pending(box);
		mu_unlock(&box->lock);
	}
	if (!mu_cq_has_room(cq, pending))
		mu_mailboxes_close(cq);
}

/* Waits until a message that another thread has claimed has been placed. */
void mu_inbox_wait(struct mu_qp *qp)
{
	struct mu_mailbox *box = __atomic_load_n(&qp->mbox.inbox, __ATOMIC_RELAXED);

	if (box) {
		mu_lock(&box->lock);
		mu_unlock(&box->lock);
	}
}

/*
 * Drops @lkey, which has left the MR table, from each mailbox's cache. No message is copied
 * through that key once this returns.
 */
void mu_mailboxes_forget_key(struct mu_context *context, uint32_t lkey)
{
	struct mu_mailbox *box;

	mu_for_each_mailbox(box, context, mu_mask_load(&context->mbox.used)) {
		mu_lock(&box->lock);
		if (box->key.lkey == lkey)
			box->key = (struct mu_mkey){};
		mu_unlock(&box->lock);
	}
}

/* Any mailbox that is still mapped belongs to a QP that the program did not destroy. */
void mu_mailboxes_free(struct mu_context *context)
{
	struct mu_mailbox *box;

	mu_for_each_mailbox(box, context, context->mbox.used)
		mu_ring_unmap(&box->ring);
	free(context->mbox.pool);
}
