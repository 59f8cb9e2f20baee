// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Maps and unmaps mailboxes. A context has a fixed pool of them. To make room, a closed
 * mailbox is evicted.
 *
 * No mailbox lock is held across mmap() or munmap(), because libraries hook those calls in
 * order to deregister memory.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mailbox.h"

#define MU_POOL_SIZE	(MU_CQ_MAILBOXES * sizeof(struct mu_mailbox))

/* Calls @fn for each entry of the pool that is in use. @fn gets it locked, and unlocks it. */
static void mu_mailboxes_visit(struct mu_context *context, const void *arg,
			       void (*fn)(struct mu_mailbox *box, const void *arg))
{
	for (unsigned int word = 0; word < MU_CQ_MAILBOXES / 64; word++) {
		uint64_t left = __atomic_load_n(&context->mbox.used[word], __ATOMIC_SEQ_CST);

		for (; left; left &= left - 1) {
			struct mu_mailbox *box =
				&context->mbox.pool[word * 64 + __builtin_ctzll(left)];

			mu_lock(&box->lock);
			fn(box, arg);
		}
	}
}

static struct mu_mailbox **mu_qp_mailbox(struct mu_qp *qp, bool outgoing)
{
	return outgoing ? &qp->mbox.outbox : &qp->mbox.inbox;
}

/* Returns 0 or an errno. */
int mu_mailboxes_init(struct mu_context *context)
{
	/* Only the entries that are used take memory. */
	void *pool = mmap(NULL, MU_POOL_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (pool == MAP_FAILED)
		return ENOMEM;
	context->mbox.pool = pool;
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

/* The kernel closes the mailbox, if that is still open. */
static void mu_ring_unmap(const struct mu_ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, MU_MAILBOX_RING_SIZE);
	if (ring->receiver)
		munmap(ring->receiver, sizeof(struct mu_inbox_page));
}

/* Moves a mapping in one step. Some libraries' hooks of mremap() lose its last argument. */
static bool mu_part_move(void *from, void *to, size_t size)
{
	return syscall(SYS_mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) != -1;
}

/* Puts zeros in the place of a mapping. */
static void mu_part_blank(void *part, size_t size)
{
	(void)!mmap(part, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

/* Takes the ring from an entry that no QP has, and returns the entry to the pool. */
static void mu_mailbox_release(struct mu_context *context, struct mu_mailbox *box)
{
	size_t number = box - context->mbox.pool;

	if (number >= MU_MAILBOXES) {
		mu_ring_unmap(&box->ring);
		box->ring = (struct mu_ring){};
	} else if (box->ring.shared) {
		mu_part_blank(box->ring.shared, MU_MAILBOX_RING_SIZE);
		mu_part_blank(box->ring.receiver, sizeof(struct mu_inbox_page));
	}
	__atomic_fetch_and(&context->mbox.used[number / 64], ~(1ULL << number % 64),
			   __ATOMIC_SEQ_CST);
}

/* Maps the QP's ring into the reserved entry @box, at the entry's addresses if it has any. */
static bool mu_mailbox_map_ring(struct mu_mailbox *box, const struct mu_qp *qp, bool outgoing)
{
	struct mu_ring ring = {};

	ring.receiver = mu_part_map(qp, outgoing ? MU_OUTBOX_END : MU_INBOX_END,
				    sizeof(struct mu_inbox_page));
	if (ring.receiver)
		ring.shared = mu_part_map(qp, outgoing ? MU_OUTBOX_RING : MU_INBOX_RING,
					  MU_MAILBOX_RING_SIZE);
	if (ring.shared && !box->ring.shared) {
		box->ring = ring;
		return true;
	}

	if (ring.shared && mu_part_move(ring.shared, box->ring.shared, MU_MAILBOX_RING_SIZE)) {
		ring.shared = NULL;
		if (mu_part_move(ring.receiver, box->ring.receiver, sizeof(struct mu_inbox_page)))
			return true;
	}
	mu_ring_unmap(&ring);
	return false;
}

/* Returns the end that this process writes. */
static struct mu_mailbox_end *mu_mailbox_end(const struct mu_mailbox *box)
{
	return box->outgoing ? &box->queue->ctrl->outbox : box->ring.receiver;
}

static uint32_t mu_mailbox_max_receives(const struct mu_mailbox *box)
{
	if (box->outgoing)
		return 0;
	return box->queue->depth < MU_MAILBOX_DEPTH ? box->queue->depth : MU_MAILBOX_DEPTH;
}

/* Detaches @box from its QP and returns it to the pool. Takes @box locked, and unlocks it. */
static void mu_mailbox_drop(struct mu_mailbox *box)
{
	struct mu_context *context = mu_qp_context(box->qp);
	struct mu_mailbox *expected = box;

	__atomic_store_n(&mu_mailbox_end(box)->listening, 0, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&box->cq->mbox.max_receives, mu_mailbox_max_receives(box),
			   __ATOMIC_RELAXED);
	/* From here on the QP and CQ may be freed. Pairs with the acquire in mu_mailbox_unmap(). */
	__atomic_compare_exchange_n(mu_qp_mailbox(box->qp, box->outgoing), &expected, NULL, false,
				    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
	box->qp = NULL;
	box->cq = NULL;
	box->queue = NULL;
	mu_outbox_set_idle(box);
	mu_unlock(&box->lock);
	mu_mailbox_release(context, box);
}

void mu_mailbox_unmap(struct mu_qp *qp, bool outgoing)
{
	/* Pairs with the release in mu_mailbox_drop(). */
	struct mu_mailbox *box = __atomic_load_n(mu_qp_mailbox(qp, outgoing), __ATOMIC_ACQUIRE);

	if (!box)
		return;

	mu_lock(&box->lock);
	if (box->qp == qp)
		mu_mailbox_drop(box);
	else
		mu_unlock(&box->lock);
}

/* Evicts a closed mailbox of one kind. It goes round-robin, so that a new one has time to open. */
static bool mu_mailbox_evict(struct mu_context *context, bool outgoing)
{
	for (int tries = 0; tries < MU_MAILBOXES; tries++) {
		unsigned int turn = __atomic_fetch_add(&context->mbox.next_evict, 1,
						       __ATOMIC_RELAXED);
		struct mu_mailbox *box =
			&context->mbox.pool[mu_first_number(outgoing) + turn % MU_MAILBOXES];

		mu_lock(&box->lock);
		if (box->qp && !mu_cq_mailbox_is_open(box->cq, box->number)) {
			mu_mailbox_drop(box);
			return true;
		}
		mu_unlock(&box->lock);
	}
	return false;
}

static struct mu_mailbox *mu_mailbox_reserve(struct mu_context *context, bool outgoing)
{
	unsigned int first = mu_first_number(outgoing);

	for (unsigned int number = first; number < first + MU_MAILBOXES; number++) {
		uint64_t *used = &context->mbox.used[number / 64], bit = 1ULL << number % 64;

		if (!(__atomic_load_n(used, __ATOMIC_RELAXED) & bit) &&
		    !(__atomic_fetch_or(used, bit, __ATOMIC_SEQ_CST) & bit)) {
			__atomic_fetch_or(&context->mbox.ever_used[number / 64], bit,
					  __ATOMIC_RELAXED);
			return &context->mbox.pool[number];
		}
	}
	return NULL;
}

static bool mu_qp_srq_has_grown(const struct mu_qp *qp)
{
	return qp->verbs.qp.srq &&
	       __atomic_load_n(&to_mu_srq(qp->verbs.qp.srq)->grown, __ATOMIC_SEQ_CST);
}

/* Makes the locked entry @box the QP's outbox or inbox, unless another thread was quicker. */
static bool mu_mailbox_install(struct mu_mailbox *box, struct mu_qp *qp, bool outgoing)
{
	struct mu_mailbox *none = NULL;

	if ((!outgoing && mu_qp_srq_has_grown(qp)) ||
	    !__atomic_compare_exchange_n(mu_qp_mailbox(qp, outgoing), &none, box, false,
					 __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return false;

	box->qp = qp;
	box->cq = to_mu_cq(outgoing ? qp->verbs.qp.send_cq : qp->verbs.qp.recv_cq);
	box->queue = outgoing ? &qp->sq : qp->receives;
	box->outgoing = outgoing;
	box->number = box - mu_qp_context(qp)->mbox.pool;
	box->key = (struct mu_mkey){};
	__atomic_fetch_add(&box->cq->mbox.max_receives, mu_mailbox_max_receives(box),
			   __ATOMIC_RELAXED);
	__atomic_store_n(&mu_mailbox_end(box)->listening, box->number + 1, __ATOMIC_SEQ_CST);
	return true;
}

/* Maps the QP's outbox or inbox, in place of any that it had. Failure is normal and harmless. */
__attribute__((noinline, cold)) bool mu_mailbox_map(struct mu_qp *qp, bool outgoing)
{
	struct mu_context *context = mu_qp_context(qp);
	struct mu_mailbox *box;
	bool mapped;

	if (!outgoing && mu_qp_srq_has_grown(qp))
		return false;
	mu_mailbox_unmap(qp, outgoing);
	box = mu_mailbox_reserve(context, outgoing);
	if (!box && mu_mailbox_evict(context, outgoing))
		box = mu_mailbox_reserve(context, outgoing);
	if (!box)
		return false;

	mapped = mu_mailbox_map_ring(box, qp, outgoing);
	mu_lock(&box->lock);
	mapped = mapped && mu_mailbox_install(box, qp, outgoing);
	mu_unlock(&box->lock);

	if (!mapped)
		mu_mailbox_release(context, box);
	return mapped;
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

static void mu_mailbox_forget_key(struct mu_mailbox *box, const void *lkey)
{
	if (box->key.lkey == *(const uint32_t *)lkey)
		box->key = (struct mu_mkey){};
	mu_unlock(&box->lock);
}

/*
 * Drops @lkey, which has left the MR table, from each mailbox's cache. No message is copied
 * through that key once this returns.
 */
void mu_mailboxes_forget_key(struct mu_context *context, uint32_t lkey)
{
	mu_mailboxes_visit(context, &lkey, mu_mailbox_forget_key);
}

static void mu_mailbox_leave_queue(struct mu_mailbox *box, const void *queue)
{
	if (box->queue == queue)
		mu_mailbox_drop(box);
	else
		mu_unlock(&box->lock);
}

/* Unmaps for good the inboxes of an SRQ that is about to grow. */
void mu_mailboxes_leave_srq(struct mu_srq *srq)
{
	struct mu_context *context = to_mu_context(srq->verbs.srq.context);

	__atomic_store_n(&context->mbox.srq_grown, true, __ATOMIC_RELAXED);
	/* Set this before the visit. Pairs with the reservation in mu_mailbox_map(). */
	__atomic_store_n(&srq->grown, true, __ATOMIC_SEQ_CST);
	mu_mailboxes_visit(context, &srq->queue, mu_mailbox_leave_queue);
}

/* Unmaps the inboxes' blanks, and the rings of any QP that the program did not destroy. */
void mu_mailboxes_free(struct mu_context *context)
{
	struct mu_mailbox *pool = context->mbox.pool;

	if (!pool)
		return;

	for (unsigned int number = 0; number < MU_CQ_MAILBOXES; number++)
		if (context->mbox.ever_used[number / 64] >> number % 64 & 1)
			mu_ring_unmap(&pool[number].ring);
	munmap(pool, MU_POOL_SIZE);
}
