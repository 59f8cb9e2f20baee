/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The memory behind FIFOs and byte counters, which a process can map. */
#ifndef MU_CORE_MAPPING_H
#define MU_CORE_MAPPING_H

#include <rdma/ib_verbs.h>
#include <rdma/mu-abi.h>

#include "core/fifo.h"

struct mu_mapping {
	struct rdma_user_mmap_entry entry;	/* unused by a kernel object */
	void *base;
	size_t size;
	bool inherited;		/* a child keeps the mapping across fork() */
};

struct mu_mapping *mu_mapping_create(struct ib_ucontext *ucontext, size_t size);
void mu_mapping_destroy(struct mu_mapping *mapping);
struct mu_map_info mu_mapping_info(const struct mu_mapping *mapping);

u32 mu_fifo_shape(struct mu_fifo *fifo, u32 depth, u32 header, u32 room, u32 align);
u32 mu_fifo_shape_recv(struct mu_fifo *fifo, u32 depth, u32 sges);
struct mu_fifo_info mu_fifo_info(const struct mu_mapping *mapping, const struct mu_fifo *fifo);

int mu_mmap(struct ib_ucontext *ucontext, struct vm_area_struct *vma);
void mu_mmap_free(struct rdma_user_mmap_entry *entry);

#endif /* MU_CORE_MAPPING_H */
