// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/random.h>

#include "core/bat.h"

/* Key 0, which programs leave in unused fields, is never valid. */
#define MU_KEY_IDS	XA_LIMIT(1, U32_MAX >> MU_KEY_ID_SHIFT)

/* Gives @new its key. mu_table_remove() takes it out again. */
int mu_bat_insert(struct mu_table *bat, struct mu_bat_entry *new)
{
	int err = mu_table_reserve(bat, &new->entry, MU_KEY_IDS);

	if (err)
		return err;

	new->key = new->entry.id << MU_KEY_ID_SHIFT | get_random_u8();
	mu_table_publish(bat, &new->entry);
	return 0;
}
