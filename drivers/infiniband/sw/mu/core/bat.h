/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The base address table: from a key to pinned pages. */
#ifndef MU_CORE_BAT_H
#define MU_CORE_BAT_H

#include <linux/xarray.h>
#include <rdma/mu-fifo.h>

#include "core/region.h"

/* A key is an index into @regions above a random byte. */
#define MU_KEY_INDEX_SHIFT	8

struct mu_bat {
	struct xarray regions;	/* read under the guard */
	u32 next_index;		/* guarded by the xarray's lock */
};

void mu_bat_init(struct mu_bat *bat);
void mu_bat_cleanup(struct mu_bat *bat);
int mu_bat_insert(struct mu_bat *bat, struct mu_region *region);
void mu_bat_remove(struct mu_bat *bat, struct mu_region *region);

/* The caller holds the guard. */
static inline enum mu_key_fault
mu_bat_translate(struct mu_bat *bat, const struct ib_pd *pd, u32 access, u32 key,
		 u64 addr, u32 len, struct mu_seg *seg)
{
	const struct mu_region *region = xa_load(&bat->regions, key >> MU_KEY_INDEX_SHIFT);

	if (unlikely(!region || region->key != key))
		return MU_KEY_UNKNOWN;
	return mu_region_translate(region, pd, access, addr, len, seg);
}

enum mu_key_fault mu_bat_translate_list(struct mu_bat *bat, const struct ib_pd *pd,
					u32 access, const struct mu_sge *sge, u32 offset,
					u32 len, struct mu_seg *seg);

/* @unknown is the first reason of the group that fits the key's use. */
static inline enum mu_reason mu_key_reason(enum mu_key_fault fault, enum mu_reason unknown)
{
	return fault ? unknown + (fault - MU_KEY_UNKNOWN) : MU_REASON_NONE;
}

#endif /* MU_CORE_BAT_H */
