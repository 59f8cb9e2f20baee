/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An MR, and the pinned pages of one that a process has registered. */
#ifndef MU_CORE_MR_H
#define MU_CORE_MR_H

#include <linux/refcount.h>
#include <rdma/ib_umem.h>

#include "core/bat.h"

/* Entries in a page list for each of the CPU's pages. */
#define MU_PAGE_SPLIT	(PAGE_SIZE / MU_PAGE_SIZE)

/* The region has one reference, and so has each alias. */
struct mu_pinned {
	refcount_t users;
	u32 lkey;		/* the region's, once it has an alias */
	struct ib_umem *umem;
	void *pages[];		/* kernel addresses, in units of MU_PAGE_SIZE */
};

struct mu_mr {
	struct ib_mr ibmr;
	struct mu_mkey mkey;
	const struct ib_ucontext *owner;	/* only compared; NULL for the kernel */
	struct mu_pinned *pinned;	/* a process's; it changes while there is no key */
	u32 max_pages;		/* of a fast region's lists */
};

static inline struct mu_mr *to_mu_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mu_mr, ibmr);
}

struct mu_pinned *mu_pinned_create(struct ib_device *ibdev, u64 start, u64 length, int access);
void mu_pinned_put(struct mu_pinned *pinned);

#endif /* MU_CORE_MR_H */
