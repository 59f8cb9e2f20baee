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
			struct mu_bat_entry *entry = unused->entries[i];

			if (entry)
				new->entries[entry->id & new->mask] = entry;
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
int mu_bat_insert(struct mu_bat *bat, struct mu_bat_entry *new, u32 *key)
{
	struct mu_bat_entry **slot;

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

	if (new->kind == MU_KEY_REGION)
		mu_bat_set_key(new, *key);
	return 0;
}

/* Nothing that found @entry in the table is using it once this returns. */
void mu_bat_remove(struct mu_bat *bat, struct mu_bat_entry *entry)
{
	mutex_lock(&bat->lock);
	WRITE_ONCE(bat->slots->entries[entry->id & bat->slots->mask], NULL);
	bat->used--;
	mutex_unlock(&bat->lock);
	mu_guard_sync();
}

/* Makes the entry's region reachable by @key; or with 0, by none. */
void mu_bat_set_key(struct mu_bat_entry *entry, u32 key)
{
	/* Region before key; pairs with the acquire in mu_bat_get_rkey(). */
	smp_store_release(&entry->rkey, key);
	if (entry->kind < MU_KEY_WINDOW_1) {
		/* The same; pairs with the acquire in mu_bat_find_lkey(). */
		smp_store_release(&entry->lkey, key);
	}
}

/* Frees a window or a fast region. The caller holds its lock, or has it alone. */
void mu_bat_invalidate(struct mu_bat_entry *entry)
{
	mu_bat_set_key(entry, 0);
	if (entry->kind >= MU_KEY_WINDOW_1 && entry->bound) {
		/* Our copies end first; pairs with the exchange in mu_mr_seal(). */
		atomic_dec_return_release(&entry->bound->windows);
		entry->bound = NULL;
	}
}
