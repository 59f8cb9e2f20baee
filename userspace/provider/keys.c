// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The process's own table of its regions, since a letter passes no kernel.
 *
 * It never allocates under its lock: libraries hook munmap() to deregister.
 */
#include "keys.h"

static struct mu_mr_list *mu_keys_bucket(struct mu_keys *keys, uint32_t lkey)
{
	/* The low byte is random, and the rest counts up. */
	return &keys->buckets[(lkey >> 8) % MU_KEY_BUCKETS];
}

void mu_keys_add(struct mu_keys *keys, struct mu_mr *mr)
{
	mu_lock(&keys->lock);
	LIST_INSERT_HEAD(mu_keys_bucket(keys, mr->key.lkey), mr, link);
	mu_unlock(&keys->lock);
}

void mu_keys_remove(struct mu_keys *keys, struct mu_mr *mr)
{
	mu_lock(&keys->lock);
	LIST_REMOVE(mr, link);
	mu_unlock(&keys->lock);
}

__attribute__((noinline)) bool mu_keys_find(struct mu_keys *keys, uint32_t lkey, struct mu_key *found)
{
	struct mu_mr_list *bucket = mu_keys_bucket(keys, lkey);
	struct mu_mr *mr;

	mu_lock(&keys->lock);
	mr = LIST_FIRST(bucket);
	while (mr && mr->key.lkey != lkey)
		mr = LIST_NEXT(mr, link);
	if (mr) {
		/* To the front, so that regions which are not in use cost nothing. */
		LIST_REMOVE(mr, link);
		LIST_INSERT_HEAD(bucket, mr, link);
		*found = mr->key;
	}
	mu_unlock(&keys->lock);
	return mr;
}
