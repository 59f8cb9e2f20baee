/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each opcode involves. */
#ifndef MU_ENGINE_OPCODE_H
#define MU_ENGINE_OPCODE_H

#include <linux/bits.h>
#include <rdma/mu-fifo.h>

#define MU_OPS_SEND	(BIT(MU_OP_SEND) | BIT(MU_OP_SEND_IMM))
#define MU_OPS_WRITE	(BIT(MU_OP_WRITE) | BIT(MU_OP_WRITE_IMM))
#define MU_OPS_ATOMIC	(BIT(MU_OP_CMP_SWAP) | BIT(MU_OP_FETCH_ADD))
#define MU_OPS_IMM	(BIT(MU_OP_SEND_IMM) | BIT(MU_OP_WRITE_IMM))
/* Those that take a receive at the target. */
#define MU_OPS_RECEIVE	(MU_OPS_SEND | MU_OPS_IMM)
/* Those that bring data back. */
#define MU_OPS_FETCH	(BIT(MU_OP_READ) | MU_OPS_ATOMIC)

#define MU_OP_LAST	MU_OP_FETCH_ADD

/* @opcode has been checked against MU_OP_LAST. */
static inline bool mu_op_in(u8 opcode, unsigned long ops)
{
	return ops & BIT(opcode);
}

#endif /* MU_ENGINE_OPCODE_H */
