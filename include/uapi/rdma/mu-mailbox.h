/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * A mailbox carries short SENDs one way between two RC QPs on the same host, with no system
 * call. It is only a cache of the send queue: the sender posts the usual WQE, and also
 * writes a message into a shared ring. When the kernel closes the mailbox, it executes the
 * WQEs whose messages the receiver has not taken.
 *
 * Each end has a word, which holds the send queue index of the next WQE that this end will
 * complete. A process completes a WQE by a compare-and-swap on its word, and the kernel
 * closes an end by exchanging the word for zero. So either the process or the kernel
 * completes a WQE, never both. The kernel may also close the sender's end just to complete
 * some WQEs, and then reopen it at a later index in the same epoch.
 *
 * The receiver claims a message before it places any of it, and commits once it has placed
 * all of it. The receiver completes a claimed message even if the kernel closes the mailbox
 * meanwhile. The kernel then stalls the sender's queue until MU_DOORBELL_COMMIT, so that
 * the late copy cannot overwrite the data of a later WQE.
 *
 * A receiver with an SRQ claims the message, and then takes a receive by a compare-and-swap
 * on the SRQ's head. If that fails it releases the claim, by MU_DOORBELL_RELEASE if the
 * mailbox has closed. The kernel exchanges the head for zero while it takes a receive itself.
 *
 * Both processes copy through aliases of the pinned pages: see MU_ALIAS_OFFSET.
 *
 * Memory ordering, with labels that continue those of mu-fifo.h:
 *
 * (K) The sender fills a message, publishes the WQE, and release-stores the message's seq.
 * (L) The receiver acquire-loads seq before it reads the message.
 *
 * (M) The sender stores the producer index, fences, and loads its word.
 * (N) The kernel closes that word, which is a fence, and loads the producer index. Without
 *     both fences each could miss the other and strand a WQE.
 *
 * (O) The receiver claims with acquire, copies, and advances its word with release. If that
 *     succeeds, it release-stores the delivered index too.
 * (P) The sender acquire-loads that index before it completes the SEND or reuses the slot.
 *     The kernel acquires the word when it closes it.
 *
 * (Q) The kernel marks a mailbox in mu_cq_ctrl, fences, and loads the arm word. The
 *     process loads those marks after the fence of (I), and has any open mailboxes closed.
 *
 * (T) The process copies a receive WQE, and advances the SRQ's head with release.
 * (U) The kernel closes the head, copies a WQE, and reopens the head with release.
 */
#ifndef MU_MAILBOX_USER_H
#define MU_MAILBOX_USER_H

#include <linux/types.h>

/*
 * An end's word, from the top: the index, that WQE's PSN, the PSNs that a claimed message takes
 * (or 0 if there is no claim), and one flag. An SRQ's head has only the index and the flag.
 */
#define MU_MAILBOX_OPEN		1U
#define MU_MAILBOX_CLAIM_SHIFT	1
#define MU_MAILBOX_CLAIM	(0x7fU << MU_MAILBOX_CLAIM_SHIFT)
#define MU_MAILBOX_PSN_SHIFT	8
#define MU_MAILBOX_INDEX_SHIFT	32

/* One end of a mailbox. The sender's end is in its send queue's control block. */
struct mu_mailbox_end {
	__aligned_u64 word;
	__u32 bytes;		/* a running total, for the port's counters */
	__u32 listening;	/* 1 + the end's number in its CQ, once both parts are mapped */

	/* The kernel sets these before it opens the word. */
	__u32 epoch;		/* differs at each opening */
	__u8 mtu_shift;
	__u8 needs_credit;	/* rnr_retry is finite, so a message must not wait for a receive */

	__u8 stalled;		/* sender: a hint that the receiver left a message waiting */
	__u8 reserved0;
	__u32 credit;		/* receiver: the messages before this index have receives */
	__u32 reserved1;
};

/*
 * The receiver's page. A sender that waits for a CQE spins on @delivered, and so leaves the cache
 * line of the word to the receiver. The kernel does not use @delivered.
 */
struct mu_inbox_page {
	struct mu_mailbox_end end;
	__u32 reserved[24];
	__aligned_u64 delivered;	/* the index after the last commit, above the epoch */
};

#define MU_MAILBOX_DEPTH	64
/* Beyond this size, a second copy costs more than the doorbell does. */
#define MU_MAILBOX_MSG_MAX	2048
/* A longer message has its payload in the ring's bulk area. */
#define MU_MAILBOX_INLINE_MAX	112
#define MU_MAILBOX_BULK_SIZE	16384

struct mu_mailbox_header {
	__aligned_u64 seq;	/* the index, above the epoch */
	__be32 imm;
	__u16 length;
	__u8 opcode;		/* MU_OP_SEND or MU_OP_SEND_IMM */
	__u8 reserved;
};

struct mu_mailbox_msg {
	struct mu_mailbox_header header;
	union {
		__u8 data[MU_MAILBOX_INLINE_MAX];
		__u32 offset;	/* in the bulk area */
	};
};

/* The message for send queue index i is in slot i % MU_MAILBOX_DEPTH. */
struct mu_mailbox_ring {
	struct mu_mailbox_msg msgs[MU_MAILBOX_DEPTH];
	__u8 bulk[MU_MAILBOX_BULK_SIZE];
};

#define MU_MAILBOX_RING_SIZE	sizeof(struct mu_mailbox_ring)

/*
 * The parts of a mailbox in the doorbell file. Each must be mapped whole, with MAP_SHARED,
 * and each process may write only its own. Mapping MU_INBOX_END creates a mailbox if the QP
 * has none. The mailbox lasts until neither process has any part mapped.
 */
enum mu_mailbox_part {
	MU_INBOX_END,		/* struct mu_inbox_page; writable */
	MU_INBOX_RING,
	MU_OUTBOX_END,		/* the receiver's struct mu_inbox_page */
	MU_OUTBOX_RING,		/* writable */
};

#define MU_MAILBOX_PART_SHIFT	16
#define MU_MAILBOX_QPN_SHIFT	18

/*
 * At this offset, the doorbell file has the pinned pages of the context's MR with @lkey.
 * They must be mapped whole, with MAP_SHARED, and are writable if they were pinned for
 * writing. Such an alias stays valid whatever happens to the program's own mapping. It
 * keeps the pages pinned, and accounted, until it is unmapped.
 */
#define MU_ALIAS_BASE		(1ULL << 48)
#define MU_ALIAS_KEY_SHIFT	16
#define MU_ALIAS_OFFSET(lkey)	(MU_ALIAS_BASE | (__u64)(lkey) << MU_ALIAS_KEY_SHIFT)

/* The process gives each end that completes to a CQ a different number below this one. */
#define MU_CQ_MAILBOXES		1024

#endif /* MU_MAILBOX_USER_H */
