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

#define MU_CACHE_LINE	64
/* The sender fills one half of the bulk area while the receiver empties the other. */
#define MU_BULK_HALF	(MU_MAILBOX_BULK_SIZE / 2)

_Static_assert(MU_MAILBOX_MSG_MAX <= MU_BULK_HALF, "any message fits in either half");

/* One process's mapping of a mailbox. */
struct mu_ring {
	struct mu_mailbox_ring *shared;
	struct mu_mailbox_end *receiver;

	/* Only the sender uses these. */
	uint32_t epoch;		/* 0 until first opened */
	uint32_t next;		/* the index of the next message to send */
	uint32_t delivered;	/* the receiver's index, as last seen */
	uint32_t credit;	/* the receiver's credit, as last seen */
	uint32_t half;		/* the offset of the half that is being filled */
	uint32_t filled;	/* the bytes that are in use there */
	uint32_t half_since;	/* the first message in that half */
};

static inline uint32_t mu_word_index(uint64_t word)
{
	return word >> MU_MAILBOX_INDEX_SHIFT;
}

static inline uint64_t mu_word(uint32_t low, uint32_t index)
{
	return (uint64_t)index << MU_MAILBOX_INDEX_SHIFT | low;
}

/* Returns @word after @count more messages, which take @packets PSNs. The PSN wraps by itself. */
static inline uint64_t mu_word_after(uint64_t word, uint32_t count, uint32_t packets)
{
	return mu_word((uint32_t)word + (packets << MU_MAILBOX_PSN_SHIFT),
		       mu_word_index(word) + count);
}

static inline uint64_t mu_end_word(const struct mu_mailbox_end *end)
{
	/* (P), pairs with (O) and with the release by which the kernel opens the end. */
	return __atomic_load_n(&end->word, __ATOMIC_ACQUIRE);
}

static inline uint32_t mu_end_epoch(const struct mu_mailbox_end *end)
{
	return __atomic_load_n(&end->epoch, __ATOMIC_RELAXED);
}

static inline bool mu_end_needs_credit(const struct mu_mailbox_end *end)
{
	return __atomic_load_n(&end->needs_credit, __ATOMIC_RELAXED);
}

/* Returns the PSNs that a message of @length bytes takes. */
static inline uint32_t mu_end_packets(const struct mu_mailbox_end *end, uint32_t length)
{
	return length ? ((length - 1) >> __atomic_load_n(&end->mtu_shift, __ATOMIC_RELAXED)) + 1 : 1;
}

/* Returns false if the word is not @from, because the kernel has closed the end. */
static inline bool mu_end_move(struct mu_mailbox_end *end, __u64 from, uint64_t to)
{
	/* (O), pairs with (P). */
	return __atomic_compare_exchange_n(&end->word, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_RELAXED);
}

static inline void mu_end_count(struct mu_mailbox_end *end, uint32_t bytes)
{
	__atomic_store_n(&end->bytes, end->bytes + bytes, __ATOMIC_RELAXED);
}

static inline struct mu_mailbox_msg *mu_ring_at(const struct mu_ring *ring, uint32_t index)
{
	return &ring->shared->msgs[index % MU_MAILBOX_DEPTH];
}

/* Starts the sender's @epoch, whose first message is at @index. */
static inline void mu_ring_begin(struct mu_ring *ring, uint32_t epoch, uint32_t index)
{
	ring->epoch = epoch;
	ring->next = index;
	ring->delivered = index;
	ring->credit = index;
	ring->filled = 0;
	ring->half_since = index;
}

static inline __u64 *mu_ring_delivered(const struct mu_ring *ring)
{
	return &((struct mu_inbox_page *)ring->receiver)->delivered;
}

/* Updates the sender's @delivered. */
static inline void mu_ring_refresh(struct mu_ring *ring)
{
	/* (P), pairs with (O). */
	uint64_t seq = __atomic_load_n(mu_ring_delivered(ring), __ATOMIC_ACQUIRE);

	/* The receiver is not trusted: ignore an index outside the messages that were sent. */
	if ((uint32_t)seq == ring->epoch &&
	    mu_word_index(seq) - ring->delivered <= ring->next - ring->delivered)
		ring->delivered = mu_word_index(seq);
}

/* Whether the receiver has taken all but the last @count messages before @index. */
static inline bool mu_ring_is_within(struct mu_ring *ring, uint32_t index, uint32_t count)
{
	if (index - ring->delivered > count)
		mu_ring_refresh(ring);
	return index - ring->delivered <= count;
}

/* Whether the receiver has posted a receive for the message at @index. */
static inline bool mu_ring_has_credit(struct mu_ring *ring, uint32_t index)
{
	if ((int32_t)(ring->credit - index) <= 0)
		ring->credit = __atomic_load_n(&ring->receiver->credit, __ATOMIC_RELAXED);
	return (int32_t)(ring->credit - index) > 0;
}

/* Returns where the payload of the message at @index goes, or NULL if the ring is full. */
static inline uint8_t *mu_ring_reserve(struct mu_ring *ring, uint32_t index, uint32_t length)
{
	struct mu_mailbox_msg *msg = mu_ring_at(ring, index);
	uint32_t offset;

	if (!mu_ring_is_within(ring, index, MU_MAILBOX_DEPTH - 1))
		return NULL;
	if (length <= MU_MAILBOX_INLINE_MAX)
		return msg->data;

	if (ring->filled + length > MU_BULK_HALF) {
		if (!mu_ring_is_within(ring, index, index - ring->half_since))
			return NULL;
		ring->half = MU_BULK_HALF - ring->half;
		ring->filled = 0;
		ring->half_since = index;
	}
	offset = ring->half + ring->filled;
	ring->filled += (length + MU_CACHE_LINE - 1) & -MU_CACHE_LINE;
	msg->offset = offset;
	return &ring->shared->bulk[offset];
}

/* Publishes the next message, which the caller has filled. */
static inline void mu_ring_send(struct mu_ring *ring)
{
	struct mu_mailbox_msg *msg = mu_ring_at(ring, ring->next);

	/* (K), pairs with (L). */
	__atomic_store_n(&msg->header.seq, mu_word(ring->epoch, ring->next++), __ATOMIC_RELEASE);
}

/* Whether the sender has published the message at @index. */
static inline bool mu_ring_has(const struct mu_ring *ring, uint32_t index)
{
	/* (L), pairs with (K). */
	return __atomic_load_n(&mu_ring_at(ring, index)->header.seq, __ATOMIC_ACQUIRE) ==
	       mu_word(mu_end_epoch(ring->receiver), index);
}

/*
 * Copies out the header of the message at @index, and returns its payload, or NULL if it is
 * malformed. A later message may tear the copy, but then the claim fails.
 */
static inline const uint8_t *mu_ring_read(const struct mu_ring *ring, uint32_t index,
					  struct mu_mailbox_header *header)
{
	const struct mu_mailbox_msg *msg = mu_ring_at(ring, index);
	uint32_t offset = __atomic_load_n(&msg->offset, __ATOMIC_RELAXED);

	/* The sender is not trusted, so each field is read once. */
	header->imm = __atomic_load_n(&msg->header.imm, __ATOMIC_RELAXED);
	header->length = __atomic_load_n(&msg->header.length, __ATOMIC_RELAXED);
	header->opcode = __atomic_load_n(&msg->header.opcode, __ATOMIC_RELAXED);
	if (header->length <= MU_MAILBOX_INLINE_MAX)
		return msg->data;
	if (header->length > MU_MAILBOX_MSG_MAX ||
	    !mu_in_bounds(0, MU_MAILBOX_BULK_SIZE, offset, header->length))
		return NULL;
	return &ring->shared->bulk[offset];
}

/* Ends the @claim of the message that @word named. If this fails, ring MU_DOORBELL_COMMIT. */
static inline bool mu_ring_commit(const struct mu_ring *ring, uint64_t word, uint64_t claim,
				  uint32_t packets)
{
	/* The epoch cannot change while there is a claim. */
	uint64_t seq = mu_word(mu_end_epoch(ring->receiver), mu_word_index(word) + 1);

	if (!mu_end_move(ring->receiver, claim, mu_word_after(word, 1, packets)))
		return false;
	/* (O), pairs with (P). */
	__atomic_store_n(mu_ring_delivered(ring), seq, __ATOMIC_RELEASE);
	return true;
}

/* Counts the messages that wait for the receiver, up to @max. */
static inline uint32_t mu_ring_waiting(const struct mu_ring *ring, uint32_t max)
{
	uint64_t word = mu_end_word(ring->receiver);
	uint32_t count = 0;

	while (word & MU_MAILBOX_OPEN && count < max &&
	       mu_ring_has(ring, mu_word_index(word) + count))
		count++;
	return count;
}

#define MU_STORE_TAIL(type, to, from) do {				\
		type tail_;						\
									\
		memcpy(&tail_, from, sizeof(tail_));			\
		__atomic_store_n((type *)(to), tail_, __ATOMIC_RELEASE);	\
	} while (0)

/* Copies a payload to @to. As in the kernel, the last aligned word goes last, in one store. */
static inline void mu_msg_place(char *to, const uint8_t *from, uint32_t length)
{
	uint32_t tail = mu_tail_size((uintptr_t)to, length), body = length - tail;

	if (body)
		mu_copy(to, from, body);

	if (tail == sizeof(uint64_t))
		MU_STORE_TAIL(uint64_t, to + body, from + body);
	else if (tail == sizeof(uint32_t))
		MU_STORE_TAIL(uint32_t, to + body, from + body);
	else if (tail == sizeof(uint16_t))
		MU_STORE_TAIL(uint16_t, to + body, from + body);
	else if (tail)
		MU_STORE_TAIL(uint8_t, to + body, from + body);
}

#endif /* MU_MAILBOX_RING_H */
