/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Allocations whose size a user controls. They charge the cgroup and never cause an OOM kill. */
#ifndef MU_CORE_ALLOC_H
#define MU_CORE_ALLOC_H

#include <linux/slab.h>

#define MU_GFP_CHARGED	(GFP_KERNEL_ACCOUNT | __GFP_NOWARN)
#define MU_GFP_USER	(MU_GFP_CHARGED | __GFP_RETRY_MAYFAIL)

void *mu_vmalloc(size_t size, gfp_t flags);

/* Given MU_GFP_USER, kvmalloc() would compact memory hard before it fell back to vmalloc(). */
static inline void *mu_kvmalloc(size_t size, gfp_t flags)
{
	if (size <= PAGE_SIZE)
		return kmalloc(size, MU_GFP_USER | flags);
	return kmalloc(size, MU_GFP_CHARGED | __GFP_NORETRY | flags) ?: mu_vmalloc(size, flags);
}

#endif /* MU_CORE_ALLOC_H */
