// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Changes to the base address table (BAT) and to the keys of its entries. */
#include <linux/random.h>
#include <linux/slab.h>

#include "core/bat.h"

#define MU_BAT_FIRST_SLOTS	256

/* All users share the table, so no cgroup is charged for it. The device's quotas bound its size. */
static struct mu_bat_slots *mu_bat_slots_alloc(u32 count)
{
	struct mu_bat_slots *slots;

	slots = kvzalloc(struct_size(slots, entries, count), GFP_KERNEL | __GFP_NOWARN);
	if (slots)
		slots->mask = count - 1;
	return slots;
}

int mu_bat_init(struct mu_bat *bat)
{
	mutex_init(&bat->lock);
	bat->slots = mu_bat_slots_alloc(MU_BAT_FIRST_SLOTS);
	return bat->slots ? 0 : -ENOMEM;
}

void mu_bat_cleanup(struct mu_bat *bat)
{
	kvfree(bat->slots);
}

/* Doubles a table of @count slots. Entries that were in different slots cannot collide. */
static int mu_bat_grow(struct mu_bat *bat, u32 count)
{
	struct mu_bat_slots *new = mu_bat_slots_alloc(2 * count), *unused = new;
	u32 i;

	if (!new)
		return -ENOMEM;

	mutex_lock(&bat->lock);
	if (bat->slots->mask < new->mask) {
		unused = bat->slots;
		for (i = 0; i < count; i++) {
			struct mu_mkey *mkey = unused->entries[i];

			if (mkey)
				new->entries[mkey->id & new->mask] = mkey;
		}
		/* Pairs with the address dependency in mu_bat_find(). */
		smp_store_release(&bat->slots, new);
	}
	mutex_unlock(&bat->lock);

	mu_guard_sync();
	kvfree(unused);
	return 0;
}

/* Allocates a key for @new. A plain MR's key is valid at once; an MW's or FRMR's is not. */
int mu_bat_insert(struct mu_bat *bat, struct mu_mkey *new, u32 *key)
{
	struct mu_mkey **slot;

	spin_lock_init(&new->lock);
	mutex_lock(&bat->lock);
	/* Keep half of the slots free, so that two random draws find a free one on average. */
	while (bat->used > bat->slots->mask / 2) {
		u32 count = bat->slots->mask + 1;

		mutex_unlock(&bat->lock);
		if (mu_bat_grow(bat, count))
			return -ENOMEM;
		mutex_lock(&bat->lock);
	}

	/* ID 0 is never allocated, because programs leave key 0 in unused fields. */
	do {
		*key = get_random_u32();
		new->id = *key >> MU_KEY_ID_SHIFT;
		slot = &bat->slots->entries[new->id & bat->slots->mask];
	} while (!new->id || *slot);

	/* Pairs with the address dependency in mu_bat_find(). */
	smp_store_release(slot, new);
	bat->used++;
	mutex_unlock(&bat->lock);

	if (new->kind == MU_MKEY_MR)
		mu_mkey_set_key(new, *key);
	return 0;
}

/* Unpublishes @mkey, and waits for every guard section that may have found it. */
void mu_bat_remove(struct mu_bat *bat, struct mu_mkey *mkey)
{
	mutex_lock(&bat->lock);
	WRITE_ONCE(bat->slots->entries[mkey->id & bat->slots->mask], NULL);
	bat->used--;
	mutex_unlock(&bat->lock);
	mu_guard_sync();
}

/* Makes @key the valid key for the entry's range. With 0, the entry has no valid key. */
void mu_mkey_set_key(struct mu_mkey *mkey, u32 key)
{
	/* Publish the range before the key. Pairs with the acquire in mu_mkey_get_rkey(). */
	smp_store_release(&mkey->rkey, key);
	if (mkey->kind < MU_MKEY_MW_1) {
		/* Publish the range first. Pairs with the acquire in mu_bat_find_lkey(). */
		smp_store_release(&mkey->lkey, key);
	}
}

/* Invalidates an MW or FRMR. The caller holds mkey->lock, or has removed @mkey from the BAT. */
void mu_mkey_invalidate(struct mu_mkey *mkey)
{
	mu_mkey_set_key(mkey, 0);
	if (mkey->kind >= MU_MKEY_MW_1 && mkey->bound) {
		/* Copies through the MW end first. Pairs with the exchange in mu_mr_seal(). */
		atomic_dec_return_release(&mkey->bound->bound_mws);
		mkey->bound = NULL;
	}
}
