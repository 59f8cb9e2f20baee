/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The address space behind a host's on-demand MRs. */
#ifndef MU_FUZZ_PAGING_H
#define MU_FUZZ_PAGING_H

#include <linux/mm.h>

#include "core/odp.h"
#include "fuzz.h"

#define AREAS		67
#define AREA_PAGES	32
#define AREA_SIZE	(AREA_PAGES * PAGE_SIZE)
#define ALL_PAGES	U32_MAX

/* A block of the heap at a fixed address. Each mask has a bit for each page. */
struct area {
	u8 *first_page;
	u32 mapped;		/* a fault on any other page fails */
	u32 present;
	u32 writable;
};

struct space {
	struct mu_odp odp;
	struct area areas[AREAS];
	struct list_head faults;
	u64 fault_ns;		/* how long each new fault takes */
	bool one_page;		/* a fault makes only its first page present */
};

void space_open(struct space *space);
u64 space_map(struct space *space, unsigned int area, void *memory, u32 size, u32 offset);
void space_invalidate(struct space *space, unsigned int area, u32 pages);
void space_unmap(struct space *space, unsigned int area, u32 pages);
void space_close(struct space *space);

#endif /* MU_FUZZ_PAGING_H */
