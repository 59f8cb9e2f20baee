/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * A mailbox carries small SENDs one way between two RC QPs of a host, with no
 * system call. It is only a cache of the send queue: the sender posts the usual
 * descriptor and also writes a letter, and when the kernel closes the mailbox
 * it runs the descriptors whose letters were not taken.
 *
 * Each end has a word, which holds the send queue's index of the next request
 * that it will complete. It completes one by a compare-and-swap on that word,
 * and the kernel closes an end by exchanging it for zero. So a request
 * is completed by the process or by the kernel, never by both.
 * The kernel may also close the sender's end just to complete some requests, and
 * then open it again, further on, in the same epoch.
 *
 * The receiver claims a letter before it writes a byte of it, and commits when
 * all have landed. A claimed letter is the receiver's to complete, even if the
 * kernel closes the mailbox. The kernel then holds back the sender's queue, so
 * that no later request is overwritten, until MU_DOORBELL_COMMIT.
 *
 * Both processes copy through aliases of the pinned pages: see MU_ALIAS_OFFSET.
 *
 * (K) The sender fills a letter, publishes the descriptor, and release-stores
 *     the letter's stamp.
 * (L) The receiver acquire-loads the stamp before it reads the letter.
 *
 * (M) The sender stores the producer index, fences, and loads its word.
 * (N) The kernel closes that word, which fences, and loads the producer index.
 *     Without both fences each could miss the other and strand a request.
 *
 * (O) The receiver claims with acquire, copies, and moves its word with release.
 * (P) The sender acquire-loads that word before it completes the send or uses
 *     the letter again. So does the kernel, by closing it.
 *
 * (Q) The kernel counts a mailbox in mu_cq_ctrl, fences, and loads the arm word.
 *     The process loads that count after the fence of (I), and has them closed.
 */
#ifndef MU_MAILBOX_USER_H
#define MU_MAILBOX_USER_H

#include <linux/types.h>

/* A word: the index, above an epoch that differs at each opening, above two flags. */
#define MU_MAILBOX_OPEN		1U
#define MU_MAILBOX_CLAIMED	2U
#define MU_MAILBOX_EPOCH_SHIFT	2
#define MU_MAILBOX_INDEX_SHIFT	32

/* The sender's is in its send queue's control block. */
struct mu_mailbox_end {
	__aligned_u64 word;
	__u32 bytes;		/* a running total, for the port's counters */
	__u32 listening;	/* a receiver has mapped both parts, and will look */
};

#define MU_MAILBOX_DEPTH	32
/* Less than any MTU, so that each letter stands for one PSN. */
#define MU_MAILBOX_MSG_MAX	240

/* The letter for index i is number i % MU_MAILBOX_DEPTH. */
struct mu_mailbox_msg {
	__aligned_u64 seq;	/* the receiver's word when this one is next */
	__be32 imm;
	__u16 length;
	__u8 opcode;		/* MU_OP_SEND or MU_OP_SEND_IMM */
	__u8 reserved;
	__u8 data[MU_MAILBOX_MSG_MAX];
};

#define MU_MAILBOX_RING_SIZE	(MU_MAILBOX_DEPTH * sizeof(struct mu_mailbox_msg))

/*
 * What to mmap() from the doorbell file: shared, and all of it. Each process
 * may write only its own part. Mapping the first of these makes a mailbox, if
 * the QP has none. It lasts until neither process has any of it mapped.
 */
enum mu_mailbox_part {
	MU_INBOX_END,		/* struct mu_mailbox_end; writable */
	MU_INBOX_RING,
	MU_OUTBOX_END,		/* the receiver's */
	MU_OUTBOX_RING,		/* writable */
};

#define MU_MAILBOX_PART_SHIFT	16
#define MU_MAILBOX_QPN_SHIFT	18

/*
 * At this offset, the doorbell file has the pinned pages of the context's region
 * with @lkey. They are mapped shared and all at once, and are writable if they
 * were pinned for writing. Such an alias stays right whatever becomes of the
 * program's own mapping. It keeps the pages pinned, and counted, until it is unmapped.
 */
#define MU_ALIAS_BASE		(1ULL << 48)
#define MU_ALIAS_KEY_SHIFT	16
#define MU_ALIAS_OFFSET(lkey)	(MU_ALIAS_BASE | (__u64)(lkey) << MU_ALIAS_KEY_SHIFT)

/* How many may be open on one CQ. */
#define MU_CQ_MAILBOXES		8

#endif /* MU_MAILBOX_USER_H */
