/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * A mailbox carries small SENDs one way between two RC QPs on the same host, with no system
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
 * (O) The receiver claims with acquire, copies, and advances its word with release.
 * (P) The sender acquire-loads that word before it completes the SEND or reuses the slot.
 *     The kernel does the same when it closes the word.
 *
 * (Q) The kernel counts a mailbox in mu_cq_ctrl, fences, and loads the arm word. The
 *     process loads that count after the fence of (I), and has any open mailboxes closed.
 */
#ifndef MU_MAILBOX_USER_H
#define MU_MAILBOX_USER_H

#include <linux/types.h>

/* An end's word, from the top: the index, an epoch that differs at each opening, and two flags. */
#define MU_MAILBOX_OPEN		1U
#define MU_MAILBOX_CLAIMED	2U
#define MU_MAILBOX_EPOCH_SHIFT	2
#define MU_MAILBOX_INDEX_SHIFT	32

/* One end of a mailbox. The sender's end is in its send queue's control block. */
struct mu_mailbox_end {
	__aligned_u64 word;
	__u32 bytes;		/* a running total, for the port's counters */
	__u32 listening;	/* the receiver has mapped both parts, and polls them */
};

#define MU_MAILBOX_DEPTH	32
/* This is less than any MTU, so that each message takes one PSN. */
#define MU_MAILBOX_MSG_MAX	240

/* The message for send queue index i is in slot i % MU_MAILBOX_DEPTH. */
struct mu_mailbox_msg {
	__aligned_u64 seq;	/* the receiver's word when this message is next */
	__be32 imm;
	__u16 length;
	__u8 opcode;		/* MU_OP_SEND or MU_OP_SEND_IMM */
	__u8 reserved;
	__u8 data[MU_MAILBOX_MSG_MAX];
};

#define MU_MAILBOX_RING_SIZE	(MU_MAILBOX_DEPTH * sizeof(struct mu_mailbox_msg))

/*
 * The parts of a mailbox in the doorbell file. Each must be mapped whole, with MAP_SHARED,
 * and each process may write only its own. Mapping MU_INBOX_END creates a mailbox if the QP
 * has none. The mailbox lasts until neither process has any part mapped.
 */
enum mu_mailbox_part {
	MU_INBOX_END,		/* struct mu_mailbox_end; writable */
	MU_INBOX_RING,
	MU_OUTBOX_END,		/* the receiver's struct mu_mailbox_end */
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

/* The most mailboxes that may be open on one CQ. */
#define MU_CQ_MAILBOXES		8

#endif /* MU_MAILBOX_USER_H */
