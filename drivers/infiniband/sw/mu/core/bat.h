/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The base address table: from a key to pinned pages. */
#ifndef MU_CORE_BAT_H
#define MU_CORE_BAT_H

#include <rdma/mu-fifo.h>

#include "core/region.h"
#include "core/table.h"

/* A key is the entry's id above a random byte. */
#define MU_KEY_ID_SHIFT	8

/* Fixed while it is in the table. */
struct mu_bat_entry {
	struct mu_table_entry entry;
	u32 key;
	struct mu_region region;
};

int mu_bat_insert(struct mu_table *bat, struct mu_bat_entry *new);

/* The caller holds the guard. */
static __always_inline enum mu_key_fault
mu_bat_translate(struct mu_table *bat, const struct ib_pd *pd, u32 access, u32 key,
		 u64 addr, u32 len, struct mu_seg *seg)
{
	const struct mu_table_entry *entry = mu_table_find(bat, key >> MU_KEY_ID_SHIFT);
	const struct mu_bat_entry *found = container_of(entry, struct mu_bat_entry, entry);

	if (unlikely(!entry || found->key != key))
		return MU_KEY_UNKNOWN;
	return mu_region_translate(&found->region, pd, access, addr, len, seg);
}

/**
 * mu_bat_translate_list() - translate part of a gather or scatter list
 * @bat: the table
 * @pd: the protection domain of the access
 * @access: the rights that it needs
 * @sge: a private copy of the list, at least @offset + @len bytes long
 * @offset: where the part starts
 * @len: its length
 * @seg: takes a segment for each element that the part touches
 *
 * As on hardware, an element that no byte passes through is not checked.
 *
 * Context: under the guard.
 * Return: the first fault found.
 */
static __always_inline enum mu_key_fault
mu_bat_translate_list(struct mu_table *bat, const struct ib_pd *pd, u32 access,
		      const struct mu_sge *sge, u32 offset, u32 len, struct mu_seg *seg)
{
	for (; len; sge++) {
		enum mu_key_fault fault;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		part = min(len, sge->length - offset);
		fault = mu_bat_translate(bat, pd, access, sge->lkey, sge->addr + offset, part,
					 seg++);
		if (unlikely(fault))
			return fault;
		len -= part;
		offset = 0;
	}
	return MU_KEY_OK;
}

/* @unknown is the first reason of the group that fits the key's use. */
static inline enum mu_reason mu_key_reason(enum mu_key_fault fault, enum mu_reason unknown)
{
	return fault ? unknown + (fault - MU_KEY_UNKNOWN) : MU_REASON_NONE;
}

#endif /* MU_CORE_BAT_H */
