// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/random.h>

#include "core/bat.h"
#include "core/guard.h"

/* Key 0, which programs leave in unused fields, is never valid. */
#define MU_KEY_INDICES	XA_LIMIT(1, U32_MAX >> MU_KEY_INDEX_SHIFT)

void mu_bat_init(struct mu_bat *bat)
{
	xa_init_flags(&bat->regions, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
}

void mu_bat_cleanup(struct mu_bat *bat)
{
	xa_destroy(&bat->regions);
}

/* Gives @region its key. Indices are cyclic, so a stale key stays dead. */
int mu_bat_insert(struct mu_bat *bat, struct mu_region *region)
{
	u32 index;
	int err;

	err = xa_alloc_cyclic(&bat->regions, &index, NULL, MU_KEY_INDICES, &bat->next_index,
			      GFP_KERNEL);
	if (err < 0)
		return err;

	region->key = index << MU_KEY_INDEX_SHIFT | (u8)get_random_u32();
	/* The slot is reserved, so this cannot fail. */
	xa_store(&bat->regions, index, region, GFP_KERNEL);
	return 0;
}

/* No byte moves through the region's key once this returns. */
void mu_bat_remove(struct mu_bat *bat, struct mu_region *region)
{
	xa_erase(&bat->regions, region->key >> MU_KEY_INDEX_SHIFT);
	mu_guard_sync();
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
enum mu_key_fault mu_bat_translate_list(struct mu_bat *bat, const struct ib_pd *pd,
					u32 access, const struct mu_sge *sge, u32 offset,
					u32 len, struct mu_seg *seg)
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
		if (fault)
			return fault;
		len -= part;
		offset = 0;
	}
	return MU_KEY_OK;
}
