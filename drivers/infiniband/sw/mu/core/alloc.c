// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A vmalloc() for user-sized allocations, which gives back its pages at once if it fails. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "core/alloc.h"

/*
 * Like __vmalloc(), and freed by vfree(). A failed __vmalloc() leaves its pages to a worker. Until
 * the worker ran, the cgroup would be full and the caller's next page fault would be fatal.
 */
void *mu_vmalloc(size_t size, gfp_t flags)
{
	unsigned long count = DIV_ROUND_UP(size, PAGE_SIZE), got;
	struct page **pages;
	void *base = NULL;

	/* Some older kernels would miscount VM_MAP_PUT_PAGES in /proc/meminfo. */
	if (!MU_VMALLOC_FREES_LATE)
		return __vmalloc(size, MU_GFP_USER | flags);

	pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL | __GFP_NOWARN);
	if (!pages)
		return NULL;

	for (got = 0; got < count && !fatal_signal_pending(current); got++) {
		pages[got] = alloc_page(MU_GFP_USER | flags);
		if (!pages[got])
			break;
		cond_resched();
	}
	if (got == count)
		base = vmap(pages, count, VM_MAP | VM_MAP_PUT_PAGES, PAGE_KERNEL);
	if (base)
		return base;

	while (got--)
		__free_page(pages[got]);
	kvfree(pages);
	return NULL;
}
