/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The lock-free ring of a mailbox. The barrier labels are those of <rdma/mu-mailbox.h>. */
#ifndef MU_MAILBOX_RING_H
#define MU_MAILBOX_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <rdma/mu-mailbox.h>
#include <rdma/mu-rules.h>

#include "copy.h"

/* A message is read in whole cache lines. A short one shares a line with its @seq. */
#define MU_CACHE_LINE 64

/* One process's mapping of a mailbox. */
struct mu_ring {
	struct mu_mailbox_msg *msgs;
	struct mu_mailbox_end *receiver;

	/* Only the sender uses these. */
	uint32_t epoch;	/* the low half of both words; 0 until first opened */
	uint32_t next;		/* the index of the next message to send */
	uint32_t delivered;	/* the receiver's index, as last seen */
};

static inline uint32_t mu_word_index(uint64_t word)
{
	return word >> MU_MAILBOX_INDEX_SHIFT;
}

static inline uint64_t mu_word(uint32_t epoch, uint32_t index)
{
	return (uint64_t)index << MU_MAILBOX_INDEX_SHIFT | epoch;
}

static inline uint64_t mu_end_word(const struct mu_mailbox_end *end)
{
	/* (P), pairs with (O) and with the release by which the kernel opens the end. */
	return __atomic_load_n(&end->word, __ATOMIC_ACQUIRE);
}

/* Returns false if the word is not @from, because the kernel has closed the end. */
static inline bool mu_end_move(struct mu_mailbox_end *end, __u64 from, uint64_t to)
{
	/* (O), pairs with (P). */
	return __atomic_compare_exchange_n(&end->word, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

/* Completes @count sends. Returns false if the kernel closed the sender's end first. */
static inline bool mu_end_commit(struct mu_mailbox_end *end, uint64_t word, uint32_t count,
				 uint32_t bytes)
{
	if (!mu_end_move(end, word, word + mu_word(0, count)))
		return false;
	__atomic_store_n(&end->bytes, end->bytes + bytes, __ATOMIC_RELAXED);
	return true;
}

/* Starts a new epoch for the sender, whose own word is @word. */
static inline void mu_ring_begin(struct mu_ring *ring, uint64_t word)
{
	ring->epoch = (uint32_t)word;
	ring->next = mu_word_index(word);
	ring->delivered = ring->next;
}

/* Updates @delivered from the receiver's word. Returns false if the receiver's end has closed. */
static inline bool mu_ring_refresh(struct mu_ring *ring)
{
	uint64_t word = mu_end_word(ring->receiver);

	if (((uint32_t)word & ~MU_MAILBOX_CLAIMED) != ring->epoch)
		return false;
	/* The receiver is not trusted: ignore an index outside the messages that were sent. */
	if (mu_word_index(word) - ring->delivered <= ring->next - ring->delivered)
		ring->delivered = mu_word_index(word);
	return true;
}

/* Returns the slot to fill for @index, or NULL if the receiver has not freed it yet. */
static inline struct mu_mailbox_msg *mu_ring_slot(struct mu_ring *ring, uint32_t index)
{
	if (index - ring->delivered >= MU_MAILBOX_DEPTH) {
		mu_ring_refresh(ring);
		if (index - ring->delivered >= MU_MAILBOX_DEPTH)
			return NULL;
	}
	return &ring->msgs[index % MU_MAILBOX_DEPTH];
}

/* Publishes the next message, which the caller has filled. */
static inline void mu_ring_send(struct mu_ring *ring)
{
	struct mu_mailbox_msg *msg = &ring->msgs[ring->next % MU_MAILBOX_DEPTH];

	/* (K), pairs with (L). */
	__atomic_store_n(&msg->seq, mu_word(ring->epoch, ring->next++), __ATOMIC_RELEASE);
}

/*
 * Copies out the next message, if there is a valid one. Its @seq is the word to claim. The
 * copy may be torn by a later message, but then the claim fails.
 */
static inline bool mu_ring_read(const struct mu_ring *ring, struct mu_mailbox_msg *copy)
{
	uint64_t word = mu_end_word(ring->receiver);
	const struct mu_mailbox_msg *msg = &ring->msgs[mu_word_index(word) % MU_MAILBOX_DEPTH];

	/* (L), pairs with (K). */
	if (__atomic_load_n(&msg->seq, __ATOMIC_ACQUIRE) != word || !(word & MU_MAILBOX_OPEN))
		return false;

	memcpy(copy, msg, MU_CACHE_LINE);
	/* The compiler must not reread the sender's page for fields that it has copied. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (copy->length > MU_MAILBOX_MSG_MAX)
		return false;
	for (size_t at = MU_CACHE_LINE; at < sizeof(*copy); at += MU_CACHE_LINE)
		if (at < offsetof(struct mu_mailbox_msg, data) + copy->length)
			memcpy((char *)copy + at, (const char *)msg + at, MU_CACHE_LINE);
	copy->seq = word;
	return true;
}

/* Returns true if the receiver now owns @msg, and must place and complete it. */
static inline bool mu_ring_claim(const struct mu_ring *ring, const struct mu_mailbox_msg *msg)
{
	struct mu_mailbox_end *end = ring->receiver;

	if (!mu_end_move(end, msg->seq, msg->seq | MU_MAILBOX_CLAIMED))
		return false;
	__atomic_store_n(&end->bytes, end->bytes + msg->length, __ATOMIC_RELAXED);
	return true;
}

/* Commits a claimed message once it is placed. If this fails, ring MU_DOORBELL_COMMIT. */
static inline bool mu_ring_commit(const struct mu_ring *ring, const struct mu_mailbox_msg *msg)
{
	return mu_end_move(ring->receiver, msg->seq | MU_MAILBOX_CLAIMED,
			   msg->seq + mu_word(0, 1));
}

/* Counts the messages that wait for the receiver, up to @max. */
static inline uint32_t mu_ring_waiting(const struct mu_ring *ring, uint32_t max)
{
	uint64_t word = mu_end_word(ring->receiver);
	uint32_t count = 0;

	for (; word & MU_MAILBOX_OPEN && count < max; count++, word += mu_word(0, 1)) {
		const struct mu_mailbox_msg *msg =
			&ring->msgs[mu_word_index(word) % MU_MAILBOX_DEPTH];

		if (__atomic_load_n(&msg->seq, __ATOMIC_RELAXED) != word)
			break;
	}
	return count;
}

#define MU_STORE_TAIL(type, to, from) do {				\
		type tail_;						\
									\
		memcpy(&tail_, from, sizeof(tail_));			\
		__atomic_store_n((type *)(to), tail_, __ATOMIC_RELEASE);	\
	} while (0)

/* Copies the payload to @to. As in the kernel, the last aligned word goes last, in one store. */
static inline void mu_msg_place(const struct mu_mailbox_msg *msg, char *to)
{
	uint32_t tail = mu_tail_size((uintptr_t)to, msg->length), body = msg->length - tail;

	if (body)
		mu_copy(to, msg->data, body);

	if (tail == sizeof(uint64_t))
		MU_STORE_TAIL(uint64_t, to + body, msg->data + body);
	else if (tail == sizeof(uint32_t))
		MU_STORE_TAIL(uint32_t, to + body, msg->data + body);
	else if (tail == sizeof(uint16_t))
		MU_STORE_TAIL(uint16_t, to + body, msg->data + body);
	else if (tail)
		MU_STORE_TAIL(uint8_t, to + body, msg->data + body);
}

#endif /* MU_MAILBOX_RING_H */
