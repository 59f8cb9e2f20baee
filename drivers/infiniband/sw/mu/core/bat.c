// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/random.h>

#include "core/bat.h"

/* Key 0, which programs leave in unused fields, is never valid. */
#define MU_KEY_IDS	XA_LIMIT(1, U32_MAX >> MU_KEY_ID_SHIFT)

/*
 * Gives @new a key, which is live at once only for a plain region.
 * mu_table_remove() takes it out again.
 */
int mu_bat_insert(struct mu_table *bat, struct mu_bat_entry *new, u32 *key)
{
	int err;

	spin_lock_init(&new->lock);
	err = mu_table_insert_random(bat, &new->entry, MU_KEY_IDS);
	if (err)
		return err;

	*key = new->entry.id << MU_KEY_ID_SHIFT | get_random_u8();
	if (new->kind == MU_KEY_REGION)
		mu_bat_set_key(new, *key);
	return 0;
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
