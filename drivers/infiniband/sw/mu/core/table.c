// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Allocating and removing the IDs of a table, and filling its direct-mapped cache. */
#include "core/table.h"

void mu_table_init(struct mu_table *table, u32 first_id)
{
	xa_init_flags(&table->entries, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&table->fill_lock);
	table->next_id = first_id;
}

void mu_table_cleanup(struct mu_table *table)
{
	xa_destroy(&table->entries);
}

/* IDs are allocated cyclically, so that a stale ID is not reused for a long time. */
static int mu_table_alloc(struct mu_table *table, u32 *id, void *entry, struct xa_limit ids)
{
	int err;

	/* A fixed ID must not move the cursor of the cyclic allocation. */
	if (ids.min == ids.max)
		return xa_alloc(&table->entries, id, entry, ids, GFP_KERNEL);

	err = xa_alloc_cyclic(&table->entries, id, entry, ids, &table->next_id, GFP_KERNEL);
	return min(err, 0);
}

/* Allocates an ID for @entry, and publishes the entry at once. */
int mu_table_insert(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids)
{
	return mu_table_alloc(table, &entry->id, entry, ids);
}

/* Allocates an ID for an object that must know it before mu_table_publish(). */
int mu_table_reserve(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids)
{
	return mu_table_alloc(table, &entry->id, NULL, ids);
}

void mu_table_publish(struct mu_table *table, struct mu_table_entry *entry)
{
	/* The slot is reserved, so this cannot fail. */
	xa_store(&table->entries, entry->id, entry, GFP_KERNEL);
}

/* Unpublishes @entry, and waits for every guard section that may have found it. */
void mu_table_remove(struct mu_table *table, struct mu_table_entry *entry)
{
	struct mu_table_entry **slot = &table->cache[entry->id % MU_TABLE_CACHE];

	xa_erase(&table->entries, entry->id);
	spin_lock_irq(&table->fill_lock);
	entry->removed = true;
	if (*slot == entry)
		WRITE_ONCE(*slot, NULL);
	spin_unlock_irq(&table->fill_lock);
	mu_guard_sync();
}

struct mu_table_entry *mu_table_miss(struct mu_table *table, u32 id)
{
	struct mu_table_entry *entry = xa_load(&table->entries, id);

	/* The cache need not be filled, so a reader in any context can do without the lock. */
	if (!entry || !spin_trylock(&table->fill_lock))
		return entry;
	if (!entry->removed) {
		/* Pairs with the address dependency in mu_table_find(). */
		smp_store_release(&table->cache[id % MU_TABLE_CACHE], entry);
	}
	spin_unlock(&table->fill_lock);
	return entry;
}
