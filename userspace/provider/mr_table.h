/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The MR table, which maps an lkey to an alias: a second mapping of the MR's pinned pages. */
#ifndef MU_MR_TABLE_H
#define MU_MR_TABLE_H

#include <stdint.h>
#include <sys/queue.h>

#include "libibverbs.h"
#include "lock.h"

#define MU_MR_BUCKETS 1024
/* Each alias is a VMA, and a process may have only so many of those. */
#define MU_MAX_ALIASES 1024
/* The file offsets of aliases are too large for a 32-bit process. */
#define MU_HAS_ALIASES (sizeof(long) == 8)

struct mu_mkey {
	uint32_t lkey;
	uint32_t pd_handle;
	uint64_t iova;
	uint64_t length;
	char *base;	/* the MR's first byte in the alias; NULL until that is mapped */
	bool writable;
	bool on_demand;	/* the MR follows the program's mapping, so @base is its own address */
};

struct mu_mr {
	struct verbs_mr verbs;
	uint32_t creator;
	bool listed;		/* the MR is of this process's memory, and so belongs in the table */
	bool zero_based;
	uint64_t iova;		/* as the program gave it */
	struct mu_mkey key;	/* fixed while in the table, except for @base */
	char *address;		/* where the program had the first byte; fixed like @key */
	LIST_ENTRY(mu_mr) link;
};

LIST_HEAD(mu_mr_list, mu_mr);

struct mu_mr_table {
	int doorbell;
	/* Guards the members below, and the mapping of aliases. Nests inside a mailbox's lock. */
	struct mu_lock lock;
	unsigned int aliases;
	struct mu_mr_list buckets[MU_MR_BUCKETS];
};

void mu_mr_table_add(struct mu_mr_table *table, struct mu_mr *mr);
void mu_mr_table_remove(struct mu_mr_table *table, struct mu_mr *mr);
void mu_mr_table_unmap(struct mu_mr_table *table, struct mu_mr *mr);
void mu_mr_table_free(struct mu_mr_table *table);
bool mu_mr_table_find(struct mu_mr_table *table, uint32_t lkey, struct mu_mkey *found);
bool mu_mr_table_describe(struct mu_mr_table *table, uint32_t lkey, bool map, struct mu_mkey *found,
			  char **address);

#endif /* MU_MR_TABLE_H */
