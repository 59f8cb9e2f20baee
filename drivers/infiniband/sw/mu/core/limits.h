/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The limits that the device advertises and enforces. */
#ifndef MU_CORE_LIMITS_H
#define MU_CORE_LIMITS_H

#include <linux/sizes.h>

#define MU_PORT			1
#define MU_MAX_GIDS		32

#define MU_MAX_PD		(1 << 20)
#define MU_MAX_MR		(1 << 20)
#define MU_MAX_AH		(1 << 20)
#define MU_MAX_CQ		(1 << 17)
#define MU_MAX_QP		(1 << 17)

#define MU_MAX_CQE		(1 << 22)
#define MU_MAX_WR		(1 << 14)
#define MU_MAX_SGE		32
#define MU_MAX_INLINE		512
#define MU_MAX_RD_ATOMIC	128
#define MU_MAX_MSG_SIZE		SZ_2G
/* Keeps a region's page list within what kvmalloc() will give. */
#define MU_MAX_MR_SIZE		(1ULL << 39)

/* The most that is copied in one piece, with softirqs held off. */
#define MU_CHUNK		SZ_64K

#endif /* MU_CORE_LIMITS_H */
