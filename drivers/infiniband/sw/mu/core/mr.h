/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A memory region (MR), and the memory behind a user MR. */
#ifndef MU_CORE_MR_H
#define MU_CORE_MR_H

#include <linux/iosys-map.h>
#include <linux/refcount.h>
#include <rdma/ib_umem.h>

#include "core/bat.h"

/* The number of page list entries for each CPU page. */
#define MU_PAGE_SPLIT	(PAGE_SIZE / MU_PAGE_SIZE)

/* The MR holds one reference, and so does each alias (a mailbox's mapping of these pages). */
struct mu_pinned {
	refcount_t users;
	u32 lkey;		/* the MR's lkey, set when an alias is mapped */
	/* Hints, with no lock: the latest fault in an alias, and the pages that it mapped. */
	unsigned long faulted;
	unsigned long window;
	struct ib_umem *umem;
	void *pages[];		/* kernel addresses, in units of MU_PAGE_SIZE */
};

/* A dma-buf, mapped whole. */
struct mu_dmabuf {
	struct dma_buf *buffer;
	struct iosys_map map;
};

/* What holds a user MR's memory. At most one member is set, and none for device memory. */
struct mu_backing {
	struct mu_pinned *pinned;
	struct mu_odp *odp;
	struct mu_dmabuf *dmabuf;
};

struct mu_mr {
	struct ib_mr ibmr;
	struct mu_mkey mkey;
	const struct ib_ucontext *owner;	/* only compared; NULL for a kernel MR */
	struct mu_backing backing;		/* changes only while the MR has no key */
	u64 address;				/* where the process has the first byte */
	u32 max_pages;				/* the capacity of an FRMR's page lists */
};

static inline struct mu_mr *to_mu_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mu_mr, ibmr);
}

struct mu_pinned *mu_pinned_create(struct ib_device *ibdev, u64 start, u64 length, int access);
void mu_pinned_put(struct mu_pinned *pinned);
struct mu_dmabuf *mu_dmabuf_create(int fd, u64 offset, u64 length, bool writable);
void mu_dmabuf_destroy(struct mu_dmabuf *dmabuf);

#endif /* MU_CORE_MR_H */
