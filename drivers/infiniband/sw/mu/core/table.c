// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "core/guard.h"
#include "core/table.h"

void mu_table_init(struct mu_table *table, u32 first_id)
{
	xa_init_flags(&table->entries, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	table->next_id = first_id;
}

void mu_table_cleanup(struct mu_table *table)
{
	xa_destroy(&table->entries);
}

/* Ids are cyclic, so that a stale one stays dead for long. */
static int mu_table_alloc(struct mu_table *table, u32 *id, void *entry, struct xa_limit ids)
{
	int err;

	/* A fixed id must not move the cycle. */
	if (ids.min == ids.max)
		return xa_alloc(&table->entries, id, entry, ids, GFP_KERNEL);

	err = xa_alloc_cyclic(&table->entries, id, entry, ids, &table->next_id, GFP_KERNEL);
	return min(err, 0);
}

/* Gives @entry an id, by which it can be found at once. */
int mu_table_insert(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids)
{
	return mu_table_alloc(table, &entry->id, entry, ids);
}

/* The same in two steps, for an object that has to know its id first. */
int mu_table_reserve(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids)
{
	return mu_table_alloc(table, &entry->id, NULL, ids);
}

void mu_table_publish(struct mu_table *table, struct mu_table_entry *entry)
{
	/* The slot is reserved, so this cannot fail. */
	xa_store(&table->entries, entry->id, entry, GFP_KERNEL);
}

/* Nothing that found @entry in the table is using it once this returns. */
void mu_table_remove(struct mu_table *table, struct mu_table_entry *entry)
{
	/* First wait out those who could still put it in the cache... */
	xa_erase(&table->entries, entry->id);
	mu_guard_sync();

	/* ...and then those who found it there, even if it was evicted since. */
	cmpxchg(&table->cache[entry->id % MU_TABLE_CACHE], entry, NULL);
	mu_guard_sync();
}

struct mu_table_entry *mu_table_miss(struct mu_table *table, u32 id)
{
	struct mu_table_entry *entry = xa_load(&table->entries, id);

	lockdep_assert(mu_guard_held());

	if (entry) {
		/* Pairs with the address dependency in mu_table_find(). */
		smp_store_release(&table->cache[id % MU_TABLE_CACHE], entry);
	}
	return entry;
}
