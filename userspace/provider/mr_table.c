// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The process's own table of its regions, since a letter passes no kernel.
 *
 * Libraries hook mmap() and munmap() in order to deregister memory, which takes our
 * locks. So nothing is allocated here, and aliases are mapped by system calls.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <rdma/mu-mailbox.h>

#include "mr_table.h"

/* Some 32-bit architectures have only mmap2(). They make no such call. */
#ifndef SYS_mmap
#define SYS_mmap -1
#endif

static struct mu_mr_list *mu_keys_bucket(struct mu_keys *keys, uint32_t lkey)
{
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

/* The kernel takes only an iova that is as far into its page as the memory. */
static size_t mu_key_page_offset(const struct mu_key *key)
{
	return key->iova & (getpagesize() - 1);
}

/* Returns whether the region has an alias now. */
static bool mu_keys_map(struct mu_keys *keys, struct mu_key *key)
{
	int protection = PROT_READ | (key->writable ? PROT_WRITE : 0);
	size_t size = mu_key_page_offset(key) + key->length;
	long address;

	if (!MU_HAS_ALIASES || keys->aliases == MU_MAX_ALIASES)
		return false;

	address = syscall(SYS_mmap, NULL, size, protection, MAP_SHARED, keys->doorbell,
			  MU_ALIAS_OFFSET(key->lkey));
	if (address == -1)
		return false;

	keys->aliases++;
	key->base = (char *)address + mu_key_page_offset(key);
	return true;
}

/* @mr has left the table, and no mailbox has its key. */
void mu_keys_unmap(struct mu_keys *keys, struct mu_mr *mr)
{
	size_t offset = mu_key_page_offset(&mr->key);

	if (!mr->key.base)
		return;

	syscall(SYS_munmap, mr->key.base - offset, (size_t)(offset + mr->key.length));
	mr->key.base = NULL;
	mu_lock(&keys->lock);
	keys->aliases--;
	mu_unlock(&keys->lock);
}

/* The aliases of regions that the program did not deregister would keep their pages pinned. */
void mu_keys_free(struct mu_keys *keys)
{
	struct mu_mr *mr;

	for (size_t i = 0; i < MU_KEY_BUCKETS && keys->aliases; i++)
		LIST_FOREACH(mr, &keys->buckets[i], link)
			mu_keys_unmap(keys, mr);
}

/* Returns false if there is no such region, or it can have no alias. */
__attribute__((noinline)) bool mu_keys_find(struct mu_keys *keys, uint32_t lkey, struct mu_key *found)
{
	struct mu_mr_list *bucket = mu_keys_bucket(keys, lkey);
	struct mu_mr *mr;

	mu_lock(&keys->lock);
	mr = LIST_FIRST(bucket);
	while (mr && mr->key.lkey != lkey)
		mr = LIST_NEXT(mr, link);
	if (mr && !mr->key.base && !mu_keys_map(keys, &mr->key))
		mr = NULL;
	if (mr) {
		/* To the front, so that regions which are not in use cost nothing. */
		LIST_REMOVE(mr, link);
		LIST_INSERT_HEAD(bucket, mr, link);
		*found = mr->key;
	}
	mu_unlock(&keys->lock);
	return mr;
}
