// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a CQ does with all of its mailboxes: polls them, closes them, and keeps room for them. */
#include "mailbox.h"

/* The most inboxes that one poll looks at, so that its cost does not grow with the peers. */
#define MU_POLL_INBOXES	16

/* The words of the CQ's bitmap, and those that each kind of mailbox has. */
#define MU_WORDS	(MU_CQ_MAILBOXES / 64)
#define MU_KIND_WORDS	(MU_MAILBOXES / 64)
#define MU_OUTBOX_WORDS	(~0U << MU_KIND_WORDS)

_Static_assert(MU_WORDS == 16, "the words rotate within a uint16_t");

/* Sets @box to each open mailbox in those @words of the bitmap. */
#define mu_for_each_open(box, cq, words)							\
	for (uint32_t words_ = (words); words_; words_ &= words_ - 1)			\
		for (uint64_t bits_ = mu_cq_open_bits(cq, __builtin_ctz(words_));		\
		     bits_ && ((box) = &(cq)->mbox.pool[__builtin_ctz(words_) * 64 +		\
							__builtin_ctzll(bits_)]);		\
		     bits_ &= bits_ - 1)

/*
 * Looks at the mailboxes in @words with no lock. Returns false if they need a full poll. Otherwise
 * *@due is the only inbox that has a message, or NULL.
 */
bool mu_mailboxes_peek(const struct mu_cq *cq, uint32_t words, struct mu_mailbox **due)
{
	uint32_t left = MU_POLL_INBOXES;
	struct mu_mailbox *box;

	*due = NULL;
	mu_for_each_open(box, cq, words & MU_OUTBOX_WORDS)
		if (mu_outbox_is_due(box))
			return false;
	mu_for_each_open(box, cq, words & ~MU_OUTBOX_WORDS) {
		if (!left--)
			return false;
		if (!mu_inbox_is_due(box))
			continue;
		if (*due)
			return false;
		*due = box;
	}
	return true;
}

static inline bool mu_poll_one(struct mu_cq *cq, struct mu_mailbox *box, bool outgoing,
			       struct mu_cqe *cqe)
{
	bool found;

	if (!(outgoing ? mu_outbox_is_due(box) : mu_inbox_is_due(box)))
		return false;

	mu_lock(&box->lock);
	found = box->cq == cq && (outgoing ? mu_outbox_poll(box, cqe) : mu_inbox_poll(box, cqe));
	mu_unlock(&box->lock);
	return found;
}

/*
 * Polls the open mailboxes of one word of the bitmap, and counts inboxes off *@left. Returns
 * whether it has stopped early, and then in *@found whether that was for a CQE.
 */
static inline bool mu_poll_word(struct mu_cq *cq, uint32_t word, uint32_t *left, bool *found,
				struct mu_cqe *cqe)
{
	uint32_t start = cq->mbox.next_bit[word];
	uint64_t bits = mu_cq_open_bits(cq, word);

	for (bits = bits >> start | bits << (-start % 64); bits; bits &= bits - 1) {
		uint32_t bit = (start + __builtin_ctzll(bits)) % 64;
		struct mu_mailbox *box = &cq->mbox.pool[word * 64 + bit];

		*found = word < MU_KIND_WORDS ? mu_poll_one(cq, box, false, cqe) :
						mu_poll_one(cq, box, true, cqe);
		if (*found || (word < MU_KIND_WORDS && !--*left)) {
			cq->mbox.next_bit[word] = (bit + 1) % 64;
			return true;
		}
	}
	return false;
}

/*
 * Fills @cqe from one of the mailboxes in @words. It goes round-robin, so that a busy mailbox
 * starves none. The caller holds the CQ's lock.
 */
bool mu_mailboxes_poll(struct mu_cq *cq, uint32_t words, struct mu_cqe *cqe)
{
	uint32_t start = cq->mbox.next_word, left = MU_POLL_INBOXES;
	bool found = false;

	for (words = (uint16_t)(words >> start | words << (MU_WORDS - start)); words;
	     words &= words - 1) {
		uint32_t word = (start + __builtin_ctz(words)) % MU_WORDS;

		/* A signalled send is not idle, so outboxes are polled beyond the limit. */
		if ((left || word >= MU_KIND_WORDS) && mu_poll_word(cq, word, &left, &found, cqe)) {
			/* The next poll owes its turn to the inboxes that this one has skipped. */
			if (left || word < MU_KIND_WORDS)
				cq->mbox.next_word = (word + 1) % MU_WORDS;
			if (found)
				break;
		}
	}
	return found;
}

/*
 * Closes the CQ's mailboxes, so that the kernel writes their CQEs. Only the kernel's CQEs
 * raise an event or take room in the CQ.
 */
void mu_mailboxes_close(struct mu_cq *cq)
{
	struct mu_mailbox *box;

	mu_for_each_open(box, cq, mu_cq_open_words(cq)) {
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
	uint32_t pending = __atomic_load_n(&cq->mbox.max_receives, __ATOMIC_RELAXED);
	struct mu_mailbox *box;

	mu_for_each_open(box, cq, mu_cq_open_words(cq) & MU_OUTBOX_WORDS)
		pending += __atomic_load_n(&box->signalled, __ATOMIC_RELAXED);
	if (mu_cq_has_room(cq, pending))
		return;

	pending = 0;
	mu_for_each_open(box, cq, mu_cq_open_words(cq)) {
		mu_lock(&box->lock);
		if (box->cq == cq)
			pending += box->outgoing ? mu_outbox_pending(box) : mu_inbox_pending(box);
		mu_unlock(&box->lock);
	}
	if (!mu_cq_has_room(cq, pending))
		mu_mailboxes_close(cq);
}

/* Adds @count to the CQEs that @cq, which may be NULL, could be asked to hold at once. */
void mu_cq_add_demand(struct ibv_cq *cq, int64_t count)
{
	if (cq)
		__atomic_fetch_add(&to_mu_cq(cq)->mbox.demand, count, __ATOMIC_RELAXED);
}

/* Adds the queues of a new QP to the demand on its CQs. An SRQ counts once if it is the first. */
void mu_qp_add_demand(struct mu_qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.qp;
	uint32_t first = 0;

	qp->mbox.receives = ibv->recv_cq ? qp->receives->depth : 0;
	if (ibv->srq && ibv->recv_cq) {
		uint32_t id = to_mu_srq(ibv->srq)->id;

		if (__atomic_compare_exchange_n(&to_mu_cq(ibv->recv_cq)->mbox.srq_id, &first, id,
						false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			mu_cq_add_demand(ibv->recv_cq, qp->mbox.receives);
		if (!first || first == id)
			qp->mbox.receives = 0;
	}
	mu_cq_add_demand(ibv->send_cq, qp->sq.depth);
	mu_cq_add_demand(ibv->recv_cq, qp->mbox.receives);
}

void mu_qp_remove_demand(const struct mu_qp *qp)
{
	mu_cq_add_demand(qp->verbs.qp.send_cq, -(int64_t)qp->sq.depth);
	mu_cq_add_demand(qp->verbs.qp.recv_cq, -(int64_t)qp->mbox.receives);
}
