/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * The FIFOs that Soft-MU shares with a process.
 *
 * Indices are free-running 32-bit counters; index i names the slot at
 * (i & (depth - 1)) * stride. Each cache line of a control block has one
 * writer, except for the arm word, a mailbox's end, an SRQ's head and a CQ's backlog.
 *
 * Memory ordering. The kernel and the provider repeat these labels at their barriers.
 *
 * (A) The process fills a WQE and release-stores the producer index.
 * (B) The kernel acquire-loads that index before it reads the WQE.
 *
 * (C) The process stores the producer index, fences, and loads the flags.
 * (D) The kernel sets MU_FIFO_DOORBELL, fences, and loads the producer index.
 *     Without both fences each could miss the other and strand a WQE.
 *
 * (E) The kernel places the data, fills a CQE, and release-stores its generation.
 * (F) The process acquire-loads the generation before it reads the CQE or the data.
 *
 * (G) The process reads a CQE and release-stores the consumer index.
 * (H) The kernel acquire-loads that index before it reuses the slot.
 *
 * (I) The process sets the arm word, fences, and polls.
 * (J) The kernel stores a generation, fences, and loads the arm word.
 *     Without both fences the process could sleep on a CQ that is not empty.
 *
 * (R) The kernel places the data, and then adds to a byte counter with release.
 * (S) The process acquire-loads the counter before it reads the data.
 */
#ifndef MU_FIFO_USER_H
#define MU_FIFO_USER_H

#include <linux/types.h>
#include <rdma/mu-mailbox.h>
#include <rdma/mu-reasons.h>

enum mu_fifo_flags {
	/* The kernel will see new WQEs only if the doorbell is rung. */
	MU_FIFO_DOORBELL	= 1 << 0,
};

/* The control block of an injection FIFO (a send queue) or a reception FIFO (an RQ or SRQ). */
struct mu_fifo_ctrl {
	/* Written by the process. */
	__u32 producer;
	__u32 reserved0;
	__aligned_u64 head;	/* of an SRQ that has had a mailbox; see mu-mailbox.h */
	__u32 reserved1[4];
	struct mu_mailbox_end outbox;

	/* Written by the kernel, which never reads them back. */
	__u32 flags;
	__u32 qp_state;		/* enum ibv_qp_state */
	__u32 consumer;		/* updated only by a flush or a reset */
	__u32 srq_limit;	/* only the kernel may leave fewer receives than this */
	__u32 reserved2[12];
};

struct mu_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* The numbers are those of enum ibv_wr_opcode. */
enum mu_opcode {
	MU_OP_WRITE,
	MU_OP_WRITE_IMM,
	MU_OP_SEND,
	MU_OP_SEND_IMM,
	MU_OP_READ,
	MU_OP_CMP_SWAP,
	MU_OP_FETCH_ADD,
	MU_OP_LOCAL_INV,
	MU_OP_BIND_MW,
	MU_OP_SEND_INV,
	MU_OP_FLUSH = 14,
	MU_OP_ATOMIC_WRITE,	/* takes 8 bytes of inline data */
};

/* The opcodes that each type of QP may send, as masks. */
#define MU_OPS_UD	(1U << MU_OP_SEND | 1U << MU_OP_SEND_IMM)
#define MU_OPS_UC	(MU_OPS_UD | 1U << MU_OP_WRITE | 1U << MU_OP_WRITE_IMM |	\
			 1U << MU_OP_LOCAL_INV | 1U << MU_OP_BIND_MW)
#define MU_OPS_RC	(MU_OPS_UC | 1U << MU_OP_READ | 1U << MU_OP_CMP_SWAP |		\
			 1U << MU_OP_FETCH_ADD | 1U << MU_OP_SEND_INV |			\
			 1U << MU_OP_FLUSH | 1U << MU_OP_ATOMIC_WRITE)

/* The bits are those of enum ibv_send_flags. */
enum mu_desc_flags {
	MU_DESC_FENCE		= 1 << 0,
	MU_DESC_SIGNALED	= 1 << 1,
	MU_DESC_SOLICITED	= 1 << 2,
	MU_DESC_INLINE		= 1 << 3,
	/* These two are not. They mark the second and the first half of a WRITE. */
	MU_DESC_CONTINUES	= 1 << 5,	/* it has no CQE if the first half failed */
	MU_DESC_PARTIAL		= 1 << 6,	/* counters of requests leave it out */
};

/* The most inline data that a QP can ask for, which no attribute of a device reports. */
#define MU_MAX_INLINE	512

/* What a FLUSH asks for. The numbers are those of ibv_placement_type and ibv_selectivity_level. */
struct mu_flush {
	__u8 type;
	__u8 level;
};

#define MU_FLUSH_GLOBAL		1
#define MU_FLUSH_PERSISTENT	2
#define MU_FLUSH_WHOLE_MR	1

struct mu_av {
	__u8 dgid[16];
	__u32 flow_label;
	__u8 sgid_index;
	__u8 hop_limit;
	__u8 traffic_class;
	__u8 sl;
};

/*
 * A send WQE, or descriptor: one slot of an injection FIFO. With MU_DESC_INLINE,
 * @inline_length bytes of data take the place of the SGEs. Fields that the opcode does not
 * use are ignored. Reserved fields must be zero.
 */
struct mu_desc {
	__u8 opcode;
	__u8 flags;
	__u8 num_sge;
	__u8 reserved0;
	__u16 inline_length;
	__u16 reserved1;
	union {
		__be32 imm;
		__u32 invalidate_key;
		struct mu_flush flush;
	};
	__u32 reserved2;
	union {
		struct {
			__aligned_u64 remote_addr;
			__aligned_u64 compare_add;	/* or the length of a FLUSH */
			__aligned_u64 swap;
			__u32 rkey;
			__u32 srqn;	/* on XRC, for SENDs too */
		} rdma;
		struct {
			struct mu_av av;
			__u32 remote_qpn;
			__u32 remote_qkey;
		} ud;
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 region_key;
			__u32 key;	/* the MW's, with its new low byte */
			__u32 access;	/* enum ibv_access_flags */
			__u32 unused;
		} bind;
	};
	struct mu_sge sge[];
};

/* A receive WQE: one slot of a reception FIFO. */
struct mu_recv_desc {
	__u32 num_sge;
	__u32 tag;		/* in an SRQ: the @index that its CQE is to have */
	__u32 reserved[2];
	struct mu_sge sge[];
};

enum mu_cq_arm {
	MU_CQ_ARM_SOLICITED	= 1 << 0,
	MU_CQ_ARM_NEXT		= 1 << 1,
};

enum mu_cq_flags {
	/* A CQE was lost, and no more will be written. */
	MU_CQ_OVERRUN		= 1 << 0,
};

/* The control block of a CQ. */
struct mu_cq_ctrl {
	/* Written by the process. */
	__u32 consumer;
	__u32 reserved0[15];

	/* The process sets bits in this word, and the kernel exchanges it for zero. */
	__u32 arm;
	__u32 reserved1[15];

	/* Written by the kernel, which relies on none of them. */
	__u32 flags;
	__u32 mailboxes;	/* a bit for each word of @open that is not zero */
	__u32 backlog;		/* a hint, which the process may clear: see MU_DOORBELL_LEND */
	__u32 reserved2[13];
	__aligned_u64 open[MU_CQ_MAILBOXES / 64];	/* a bit for each open end's number */
};

enum mu_cqe_flags {
	MU_CQE_GRH		= 1 << 0,	/* as IBV_WC_GRH */
	MU_CQE_IMM		= 1 << 1,	/* as IBV_WC_WITH_IMM */
	MU_CQE_SOURCE		= 1 << 2,	/* @source is valid, in place of @vlan_id */
	MU_CQE_INV		= 1 << 3,	/* as IBV_WC_WITH_INV */
	MU_CQE_MBOX_REQUEST	= 1 << 4,	/* the sender asks for a mailbox */
	MU_CQE_IPV4		= 1 << 5,	/* the GRH area ends in an IPv4 header */
	MU_CQE_VLAN		= 1 << 6,
	MU_CQE_SOLICITED	= 1 << 7,
};

/* The bit of mu_cqe.opcode that marks a receive, as in enum ibv_wc_opcode. */
#define MU_CQE_OP_RECV		(1 << 7)

/*
 * A CQE: one slot of a CQ. The CQE for index i is valid once @generation equals !(i &
 * depth), which is 1 on the first lap, then 0, and so on.
 */
struct mu_cqe {
	__aligned_u64 cookie;	/* from mu_create_qp_cmd or mu_create_srq_cmd */
	__u32 index;		/* of the WQE in its FIFO; in an SRQ, its tag */
	__u32 byte_len;
	union {
		__be32 imm;
		__u32 invalidated_key;
	};
	__u32 src_qp;		/* for an XRC SRQ, the number of the target QP */
	union {
		__u16 vlan_id;
		__u16 source;	/* the low 16 bits of a datagram's IPv4 source address */
	};
	__u8 opcode;		/* enum ibv_wc_opcode */
	__u8 status;		/* enum ibv_wc_status */
	__u8 reason;		/* enum mu_reason */
	__u8 flags;
	__u8 reserved;
	__u8 generation;
};

/* Follows the CQE in each slot of a CQ with timestamps. Both times are in ns. */
struct mu_cqe_times {
	__aligned_u64 monotonic;
	__aligned_u64 wallclock;
	__aligned_u64 reserved[2];
};

/* A counter. The kernel only adds to these. With MU_COUNTER_REQUESTS, @bytes counts requests. */
struct mu_counts {
	__aligned_u64 bytes;
	__aligned_u64 failures;
};

#endif /* MU_FIFO_USER_H */
