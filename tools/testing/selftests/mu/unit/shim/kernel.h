/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Just enough of the kernel to build the driver's arithmetic into a program. */
#ifndef MU_SHIM_KERNEL_H
#define MU_SHIM_KERNEL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <linux/types.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

/* Tiny pages, so that small cases cross many of them. */
#define MU_PAGE_SHIFT		6

#define U64_MAX			(~0ULL)
#define IB_ACCESS_ON_DEMAND	BIT(6)

#define BIT(n)			(1UL << (n))
#define likely(x)		(x)
#define unlikely(x)		(x)
#define array_index_nospec(i, size) (i)
#define min(a, b)		((a) < (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define clamp_t(type, x, lo, hi) min_t(type, (x) < (lo) ? (lo) : (x), hi)
#define NSEC_PER_MSEC		1000000UL

#define READ_ONCE(x)		(x)
#define smp_load_acquire(p)	(*(p))
#define smp_store_release(p, v)	(*(p) = (v))
#define smp_wmb()		((void)0)

/* Lets a test see the single store that ends a message. */
extern void *last_store;
extern size_t last_store_size;
#define WRITE_ONCE(x, v)	(last_store = &(x), last_store_size = sizeof(x), (x) = (v))

#define get_unaligned(p) ({					\
		u64 value_ = 0;					\
								\
		memcpy(&value_, (const char *)(p), sizeof(*(p))); \
		value_;						\
	})

/* The driver's own compat.h has nothing that this code needs. */
#define MU_COMPAT_H

#endif /* MU_SHIM_KERNEL_H */
