/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From a local key to the process's own addresses. */
#ifndef MU_KEYS_H
#define MU_KEYS_H

#include <stdint.h>
#include <sys/queue.h>

#include "libibverbs.h"
#include "lock.h"

#define MU_KEY_BUCKETS 1024

struct mu_key {
	uint32_t lkey;
	uint32_t pd_handle;
	uint64_t iova;
	uint64_t length;
	char *base;
	bool writable;
};

struct mu_mr {
	struct verbs_mr verbs;
	struct mu_key key;	/* fixed while it is in the table */
	LIST_ENTRY(mu_mr) link;
};

LIST_HEAD(mu_mr_list, mu_mr);

struct mu_keys {
	/* Guards the lists. Taken inside a mailbox's lock. */
	struct mu_lock lock;
	struct mu_mr_list buckets[MU_KEY_BUCKETS];
};

void mu_keys_add(struct mu_keys *keys, struct mu_mr *mr);
void mu_keys_remove(struct mu_keys *keys, struct mu_mr *mr);
bool mu_keys_find(struct mu_keys *keys, uint32_t lkey, struct mu_key *found);

#endif /* MU_KEYS_H */
