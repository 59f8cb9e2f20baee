/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An operation, whichever transport carries it, and what each opcode involves. */
#ifndef MU_CORE_OP_H
#define MU_CORE_OP_H

#include <linux/bits.h>
#include <rdma/ib_verbs.h>
#include <rdma/mu-fifo.h>

/* For kernel QPs alone: makes a fast region's staged pages live, as desc.bind says. */
#define MU_OP_REG_MR	11

#define MU_OPS_SEND	(BIT(MU_OP_SEND) | BIT(MU_OP_SEND_IMM) | BIT(MU_OP_SEND_INV))
#define MU_OPS_WRITE	(BIT(MU_OP_WRITE) | BIT(MU_OP_WRITE_IMM))
#define MU_OPS_ATOMIC	(BIT(MU_OP_CMP_SWAP) | BIT(MU_OP_FETCH_ADD) | BIT(MU_OP_ATOMIC_WRITE))
/* Those that a byte counter takes for puts. */
#define MU_OPS_PUT	(MU_OPS_WRITE | BIT(MU_OP_ATOMIC_WRITE))
#define MU_OPS_IMM	(BIT(MU_OP_SEND_IMM) | BIT(MU_OP_WRITE_IMM))
/* Those that take a receive at the target. */
#define MU_OPS_RECEIVE	(MU_OPS_SEND | MU_OPS_IMM)
/* Those that have a response of their own, which most bring data in. */
#define MU_OPS_RD_ATOMIC	(BIT(MU_OP_READ) | MU_OPS_ATOMIC)
/* Those that change a key of our own, and have no target. */
#define MU_OPS_KEY	(BIT(MU_OP_LOCAL_INV) | BIT(MU_OP_BIND_MW) | BIT(MU_OP_REG_MR))

#define MU_OP_LAST	MU_OP_ATOMIC_WRITE

/* What an operation asks of its target, whichever transport carries it. */
struct mu_request {
	u64 addr;
	u64 compare_add;
	u64 swap;
	u32 rkey;
	u32 length;
	union {
		__be32 imm;
		u32 invalidate_key;
	};
	u8 opcode;
	bool solicited;
};

/* A descriptor that has been injected. */
struct mu_op {
	struct mu_request request;
	struct mu_desc *desc;	/* its private copy */
	u32 offset;		/* how many of its bytes have moved */
};

/* @opcode has been checked against MU_OP_LAST. */
static inline bool mu_op_in(u8 opcode, unsigned long ops)
{
	return ops & BIT(opcode);
}

/* The right that @opcode needs at its target. */
static __always_inline u32 mu_remote_access(u8 opcode)
{
	if (mu_op_in(opcode, MU_OPS_SEND))
		return 0;
	if (mu_op_in(opcode, MU_OPS_PUT))
		return IB_ACCESS_REMOTE_WRITE;
	return opcode == MU_OP_READ ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_ATOMIC;
}

/* The right that it needs to its own list. */
static __always_inline u32 mu_local_access(u8 opcode)
{
	return mu_op_in(opcode, MU_OPS_RD_ATOMIC) ? IB_ACCESS_LOCAL_WRITE : 0;
}

#define MU_REMOTE_WRITES	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* The rights that a region needs for @desc to bind a window to it. */
static inline u32 mu_bind_access(const struct mu_desc *desc)
{
	return IB_ACCESS_MW_BIND |
	       (desc->bind.access & MU_REMOTE_WRITES ? IB_ACCESS_LOCAL_WRITE : 0);
}

/* @desc is a private copy, whose counts have been checked. */
static __always_inline u64 mu_desc_length(const struct mu_desc *desc)
{
	u64 length = 0;
	int i;

	if (desc->flags & MU_DESC_INLINE)
		return desc->inline_length;
	for (i = 0; i < desc->num_sge; i++)
		length += desc->sge[i].length;
	return length;
}

#endif /* MU_CORE_OP_H */
