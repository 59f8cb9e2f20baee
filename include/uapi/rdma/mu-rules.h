/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * Rules of data placement that the kernel and the provider both follow, so that
 * a program cannot tell a mailbox from the kernel's own data path.
 */
#ifndef MU_RULES_USER_H
#define MU_RULES_USER_H

#include <linux/types.h>

/* Whether @len bytes at @addr lie inside an MR or MW of @length bytes at @iova. */
static inline int mu_in_bounds(__u64 iova, __u64 length, __u64 addr, __u64 len)
{
	/* No MR wraps, so an address below @iova gives too large an offset. */
	__u64 offset = addr - iova;

	return offset <= length && len <= length - offset;
}

/*
 * Programs spin on the end of a buffer, so a message's tail is stored last and in one piece.
 * Return: the size of the widest aligned store, up to 8, that ends @len bytes after @addr.
 */
static inline __u32 mu_tail_size(__u64 addr, __u32 len)
{
	__u32 bits = (addr + len) | sizeof(__u64);
	__u32 size = bits & -bits;

	while (size > len)
		size /= 2;
	return size;
}

#endif /* MU_RULES_USER_H */
