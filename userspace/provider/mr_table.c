// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The process's own table of its MRs. Mailboxes need it to check keys without the kernel.
 *
 * Libraries hook mmap() and munmap() in order to deregister memory, which takes our locks.
 * So nothing here allocates, and aliases are mapped by raw system calls.
 */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <rdma/mu-mailbox.h>

#include "mr_table.h"

/* Some 32-bit architectures have only mmap2(). They have no aliases, and never make the call. */
#ifndef SYS_mmap
#define SYS_mmap -1
#endif

static struct mu_mr_list *mu_mr_table_bucket(struct mu_mr_table *table, uint32_t lkey)
{
	return &table->buckets[(lkey >> 8) % MU_MR_BUCKETS];
}

void mu_mr_table_add(struct mu_mr_table *table, struct mu_mr *mr)
{
	mu_lock(&table->lock);
	LIST_INSERT_HEAD(mu_mr_table_bucket(table, mr->key.lkey), mr, link);
	mu_unlock(&table->lock);
}

void mu_mr_table_remove(struct mu_mr_table *table, struct mu_mr *mr)
{
	mu_lock(&table->lock);
	LIST_REMOVE(mr, link);
	mu_unlock(&table->lock);
}

static size_t mu_mr_page_offset(const struct mu_mr *mr)
{
	return (uintptr_t)mr->address & (getpagesize() - 1);
}

/* Maps the MR's alias, if that is possible. */
static void mu_mr_table_map(struct mu_mr_table *table, struct mu_mr *mr)
{
	struct mu_mkey *key = &mr->key;
	int protection = PROT_READ | (key->writable ? PROT_WRITE : 0);
	size_t size = mu_mr_page_offset(mr) + key->length;
	long address;

	if (!MU_HAS_ALIASES || table->aliases == MU_MAX_ALIASES)
		return;

	address = syscall(SYS_mmap, NULL, size, protection, MAP_SHARED, table->doorbell,
			  MU_ALIAS_OFFSET(key->lkey));
	if (address == -1)
		return;

	table->aliases++;
	key->base = (char *)address + mu_mr_page_offset(mr);
}

/* The caller has removed @mr from the table, and from every mailbox's cache. */
void mu_mr_table_unmap(struct mu_mr_table *table, struct mu_mr *mr)
{
	size_t offset = mu_mr_page_offset(mr);

	if (!mr->key.base || mr->key.on_demand)
		return;

	syscall(SYS_munmap, mr->key.base - offset, (size_t)(offset + mr->key.length));
	mr->key.base = NULL;
	mu_lock(&table->lock);
	table->aliases--;
	mu_unlock(&table->lock);
}

/* Unmaps the aliases of MRs that were never deregistered, which would keep their pages pinned. */
void mu_mr_table_free(struct mu_mr_table *table)
{
	struct mu_mr *mr;

	for (size_t i = 0; i < MU_MR_BUCKETS && table->aliases; i++)
		LIST_FOREACH(mr, &table->buckets[i], link)
			mu_mr_table_unmap(table, mr);
}

/* Copies out an MR's key and address, or returns false. With @map, it tries to map the alias. */
bool mu_mr_table_describe(struct mu_mr_table *table, uint32_t lkey, bool map, struct mu_mkey *found,
			  char **address)
{
	struct mu_mr_list *bucket = mu_mr_table_bucket(table, lkey);
	struct mu_mr *mr;

	mu_lock(&table->lock);
	mr = LIST_FIRST(bucket);
	while (mr && mr->key.lkey != lkey)
		mr = LIST_NEXT(mr, link);
	if (mr) {
		if (map && !mr->key.base && !mr->key.on_demand)
			mu_mr_table_map(table, mr);
		/* Move to front, so that idle MRs do not slow the search. */
		LIST_REMOVE(mr, link);
		LIST_INSERT_HEAD(bucket, mr, link);
		*found = mr->key;
		*address = mr->address;
	}
	mu_unlock(&table->lock);
	return mr;
}

/* Returns false if there is no such MR, or if its alias cannot be mapped. */
__attribute__((noinline)) bool mu_mr_table_find(struct mu_mr_table *table, uint32_t lkey,
						struct mu_mkey *found)
{
	struct mu_mkey key;
	char *address;

	if (!mu_mr_table_describe(table, lkey, true, &key, &address) || !(key.base || key.on_demand))
		return false;
	*found = key;
	return true;
}
