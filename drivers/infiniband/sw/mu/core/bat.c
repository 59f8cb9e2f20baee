// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/random.h>
#include <linux/slab.h>

#include "core/bat.h"
#include "core/guard.h"

#define MU_BAT_FIRST_SLOTS	256

/* All users share the table, so none is charged for it. The device's quotas bound it. */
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

/* Gives @new a key, which is live at once only for a plain region. */
int mu_bat_insert(struct mu_bat *bat, struct mu_mkey *new, u32 *key)
{
	struct mu_mkey **slot;

	spin_lock_init(&new->lock);
	mutex_lock(&bat->lock);
	/* With half of the slots free, two draws find one on average. */
	while (bat->used > bat->slots->mask / 2) {
		u32 count = bat->slots->mask + 1;

		mutex_unlock(&bat->lock);
		if (mu_bat_grow(bat, count))
			return -ENOMEM;
		mutex_lock(&bat->lock);
	}

	/* Id 0 is never given, since programs leave key 0 in unused fields. */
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

/* Nothing that found @mkey in the table is using it once this returns. */
void mu_bat_remove(struct mu_bat *bat, struct mu_mkey *mkey)
{
	mutex_lock(&bat->lock);
	WRITE_ONCE(bat->slots->entries[mkey->id & bat->slots->mask], NULL);
	bat->used--;
	mutex_unlock(&bat->lock);
	mu_guard_sync();
}

/* Makes the entry's region reachable by @key; or with 0, by none. */
void mu_mkey_set_key(struct mu_mkey *mkey, u32 key)
{
	/* Region before key; pairs with the acquire in mu_mkey_get_rkey(). */
	smp_store_release(&mkey->rkey, key);
	if (mkey->kind < MU_MKEY_MW_1) {
		/* The same; pairs with the acquire in mu_bat_find_lkey(). */
		smp_store_release(&mkey->lkey, key);
	}
}

/* Frees a window or a fast region. The caller holds its lock, or has it alone. */
void mu_mkey_invalidate(struct mu_mkey *mkey)
{
	mu_mkey_set_key(mkey, 0);
	if (mkey->kind >= MU_MKEY_MW_1 && mkey->bound) {
		/* Our copies end first; pairs with the exchange in mu_mr_seal(). */
		atomic_dec_return_release(&mkey->bound->bound_mws);
		mkey->bound = NULL;
	}
}
