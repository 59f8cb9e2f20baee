/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An operation, whichever transport carries it, and what each opcode involves. */
#ifndef MU_CORE_OP_H
#define MU_CORE_OP_H

#include <linux/bits.h>
#include <rdma/ib_verbs.h>
#include <rdma/mu-fifo.h>

#include "compat.h"

/* Kernel QPs only: registers an FRMR's staged pages, with the parameters in desc.bind. */
#define MU_OP_REG_MR	11

#define MU_OPS_SEND	(BIT(MU_OP_SEND) | BIT(MU_OP_SEND_IMM) | BIT(MU_OP_SEND_INV))
#define MU_OPS_WRITE	(BIT(MU_OP_WRITE) | BIT(MU_OP_WRITE_IMM))
#define MU_OPS_ATOMIC	(BIT(MU_OP_CMP_SWAP) | BIT(MU_OP_FETCH_ADD) | BIT(MU_OP_ATOMIC_WRITE))
/* Opcodes that a byte counter counts as puts. */
#define MU_OPS_PUT	(MU_OPS_WRITE | BIT(MU_OP_ATOMIC_WRITE))
#define MU_OPS_IMM	(BIT(MU_OP_SEND_IMM) | BIT(MU_OP_WRITE_IMM))
/* Opcodes that consume a receive at the target. */
#define MU_OPS_RECEIVE	(MU_OPS_SEND | MU_OPS_IMM)
/* Opcodes that get a response rather than a plain ACK. Most such responses carry data. */
#define MU_OPS_RD_ATOMIC	(BIT(MU_OP_READ) | MU_OPS_ATOMIC | BIT(MU_OP_FLUSH))
#define MU_OPS_EMPTY_RESPONSE	(BIT(MU_OP_ATOMIC_WRITE) | BIT(MU_OP_FLUSH))
/* Opcodes that change a local key, and have no target. */
#define MU_OPS_KEY	(BIT(MU_OP_LOCAL_INV) | BIT(MU_OP_BIND_MW) | BIT(MU_OP_REG_MR))

#define MU_OP_LAST	MU_OP_ATOMIC_WRITE

/* What an operation asks of its target, whichever transport carries it. */
struct mu_request {
	u64 addr;
	union {
		u64 compare_add;
		u64 flush_length;	/* @length is 0, since a FLUSH moves no byte */
	};
	u64 swap;
	u32 rkey;
	u32 length;
	u32 srqn;
	union {
		__be32 imm;
		u32 invalidate_key;
		struct mu_flush flush;
	};
	u8 opcode;
	/* Both travel in the BTH's SE bit, which InfiniBand ignores unless a receive completes. */
	union {
		bool solicited;
		bool partial;	/* a READ or plain WRITE is not the last of its work request */
	};
};

/* A send WQE that has been injected. */
struct mu_op {
	struct mu_request request;
	struct mu_desc *desc;	/* the kernel's private copy of the WQE */
	u32 offset;		/* the bytes transferred so far */
};

/* @opcode has been checked against MU_OP_LAST. */
static inline bool mu_op_in(u8 opcode, unsigned long ops)
{
	return ops & BIT(opcode);
}

static inline bool mu_flush_is_valid(struct mu_flush flush)
{
	return flush.type && flush.type <= (MU_FLUSH_GLOBAL | MU_FLUSH_PERSISTENT) &&
	       flush.level <= MU_FLUSH_WHOLE_MR;
}

/* The access rights that @request needs at its target. */
static __always_inline u32 mu_remote_access(const struct mu_request *request)
{
	if (mu_op_in(request->opcode, MU_OPS_SEND))
		return 0;
	if (mu_op_in(request->opcode, MU_OPS_PUT))
		return IB_ACCESS_REMOTE_WRITE;
	if (request->opcode == MU_OP_READ)
		return IB_ACCESS_REMOTE_READ;
	if (request->opcode != MU_OP_FLUSH)
		return IB_ACCESS_REMOTE_ATOMIC;
	return (request->flush.type & MU_FLUSH_GLOBAL ? IB_ACCESS_FLUSH_GLOBAL : 0) |
	       (request->flush.type & MU_FLUSH_PERSISTENT ? IB_ACCESS_FLUSH_PERSISTENT : 0);
}

/* Return: how many work requests end with @request, which is 0 or 1. */
static __always_inline u32 mu_request_count(const struct mu_request *request)
{
	return !request->partial || mu_op_in(request->opcode, MU_OPS_RECEIVE);
}

/* The access right that @opcode needs for the MRs of its own SGL. */
static __always_inline u32 mu_local_access(u8 opcode)
{
	return mu_op_in(opcode, MU_OPS_RD_ATOMIC) ? IB_ACCESS_LOCAL_WRITE : 0;
}

#define MU_REMOTE_WRITES	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* The access rights that an MR needs for @desc to bind an MW to it. */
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
