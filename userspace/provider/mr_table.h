/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a local key to an alias of its region's pinned pages. */
#ifndef MU_MR_TABLE_H
#define MU_MR_TABLE_H

#include <stdint.h>
#include <sys/queue.h>

#include "libibverbs.h"
#include "lock.h"

#define MU_KEY_BUCKETS 1024
/* Each is a mapping, of which a process may have only so many. */
#define MU_MAX_ALIASES 1024
/* Their offsets are beyond the reach of a 32-bit process. */
#define MU_HAS_ALIASES (sizeof(long) == 8)

struct mu_key {
	uint32_t lkey;
	uint32_t pd_handle;
	uint64_t iova;
	uint64_t length;
	char *base;	/* the first byte, in the alias; NULL until that is mapped */
	bool writable;
};

struct mu_mr {
	struct verbs_mr verbs;
	uint32_t maker;
	struct mu_key key;	/* but for its base, fixed while it is in the table */
	LIST_ENTRY(mu_mr) link;
};

LIST_HEAD(mu_mr_list, mu_mr);

struct mu_keys {
	int doorbell;
	/* Guards the rest, and the mapping of aliases. Taken inside a mailbox's lock. */
	struct mu_lock lock;
	unsigned int aliases;
	struct mu_mr_list buckets[MU_KEY_BUCKETS];
};

void mu_keys_add(struct mu_keys *keys, struct mu_mr *mr);
void mu_keys_remove(struct mu_keys *keys, struct mu_mr *mr);
void mu_keys_unmap(struct mu_keys *keys, struct mu_mr *mr);
void mu_keys_free(struct mu_keys *keys);
bool mu_keys_find(struct mu_keys *keys, uint32_t lkey, struct mu_key *found);

#endif /* MU_MR_TABLE_H */
