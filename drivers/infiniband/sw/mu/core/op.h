/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each opcode involves. */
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

#endif /* MU_CORE_OP_H */
