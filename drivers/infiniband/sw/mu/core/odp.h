/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * On-demand paging (ODP). An MR's page table mirrors a part of its process's, as a secondary MMU
 * does, and holds no reference to any page. An MMU notifier removes a page before the kernel
 * reuses it, and waits for the guard sections that may have found it. A section never faults.
 */
#ifndef MU_CORE_ODP_H
#define MU_CORE_ODP_H

#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "core/user.h"

/* An MR's statistics, in pages. */
enum mu_odp_stat {
	MU_ODP_FAULTS,
	MU_ODP_INVALIDATIONS,
	MU_ODP_PREFETCHES,
	MU_ODP_STATS,
};

struct mu_odp {
	/* The kernel address of each present page from @start on. A tag marks it as writable. */
	struct xarray pages;
	/* Changes whenever a page is removed. No two page tables ever have the same. */
	u64 version;
	/* Guards changes to all but the atomics. Reclaim takes it, so allocate outside. */
	struct mutex lock;
	struct list_head walks;		/* the walks of the process's page table that are running */
	bool dead;			/* the MR is gone */
	atomic64_t stats[MU_ODP_STATS];
	atomic_t prefetches;		/* those that are queued */
	refcount_t users;		/* one for the MR, and one for each page fault */

	/* Fixed at creation. */
	struct mmu_interval_notifier notifier;
	unsigned long start;
	unsigned long count;		/* of pages */
	struct mu_user user;
	u64 tenant;
	atomic64_t *epoch;		/* its context's, or NULL; valid until @dead is set */
};

/* Which pages of an MR to make present, and how. */
struct mu_odp_span {
	unsigned long first;
	unsigned long count;
	unsigned int gup_flags;		/* FOLL_WRITE or FOLL_NOFAULT */
	enum mu_odp_stat stat;
};

/* A page fault or a prefetch, which a worker serves. It may outlive its MR and its QP. */
struct mu_page_fault {
	struct delayed_work work;
	struct list_head running;	/* guarded by mu_running_lock */
	struct mu_odp *odp;
	struct mu_odp_span span;
	unsigned int waits;
	bool cancelled;
	/* Called last, and frees the fault. @err is -EFAULT if the first page cannot be had. */
	void (*done)(struct mu_page_fault *fault, int err);
};

/* Return: the pages that hold the @len bytes at @pos of an MR. @len is not 0. */
static inline struct mu_odp_span mu_odp_span(u64 pos, u64 len, unsigned int gup_flags,
					     enum mu_odp_stat stat)
{
	return (struct mu_odp_span){
		.first = pos >> PAGE_SHIFT,
		.count = DIV_ROUND_UP(offset_in_page(pos) + len, PAGE_SIZE),
		.gup_flags = gup_flags,
		.stat = stat,
	};
}

/* odp.c */
struct mu_odp *mu_odp_create(u64 start, u64 length, atomic64_t *epoch);
void mu_odp_destroy(struct mu_odp *odp);
void mu_odp_put(struct mu_odp *odp);
u32 mu_odp_lookup(struct mu_odp *odp, u64 pos, u32 len, bool write, void **pages);
int mu_odp_populate(struct mu_odp *odp, struct mu_odp_span *span);

/* page_fault.c */
void mu_page_fault_queue(struct mu_page_fault *fault);

#endif /* MU_CORE_ODP_H */
