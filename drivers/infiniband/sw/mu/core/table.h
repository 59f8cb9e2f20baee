/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A table of numbered objects that the data path looks up under the guard. */
#ifndef MU_CORE_TABLE_H
#define MU_CORE_TABLE_H

#include <linux/xarray.h>

#include "core/guard.h"

#define MU_TABLE_CACHE	512

struct mu_table_entry {
	u32 id;
	bool removed;
};

struct mu_table {
	/* A direct-mapped cache that readers fill: an xarray walk would slow small operations. */
	struct mu_table_entry *cache[MU_TABLE_CACHE];
	spinlock_t fill_lock;	/* guards changes to @cache, and each entry's @removed */
	struct xarray entries;
	u32 next_id;		/* guarded by the xarray's lock */
};

void mu_table_init(struct mu_table *table, u32 first_id);
void mu_table_cleanup(struct mu_table *table);
int mu_table_insert(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids);
int mu_table_reserve(struct mu_table *table, struct mu_table_entry *entry, struct xa_limit ids);
void mu_table_publish(struct mu_table *table, struct mu_table_entry *entry);
void mu_table_remove(struct mu_table *table, struct mu_table_entry *entry);
struct mu_table_entry *mu_table_miss(struct mu_table *table, u32 id);

/* The entry is valid only until the caller's guard section ends. */
static __always_inline struct mu_table_entry *mu_table_find(struct mu_table *table, u32 id)
{
	struct mu_table_entry *entry = READ_ONCE(table->cache[id % MU_TABLE_CACHE]);

	lockdep_assert(mu_guard_held());
	return likely(entry && entry->id == id) ? entry : mu_table_miss(table, id);
}

#endif /* MU_CORE_TABLE_H */
