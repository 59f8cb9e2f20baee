/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The base address table: from a key to pinned pages.
 *
 * A key's id is random, and drawn again until its low bits name a free slot.
 * So keys are hard to guess, and yet a look-up is one load.
 */
#ifndef MU_CORE_BAT_H
#define MU_CORE_BAT_H

#include <linux/mutex.h>
#include <rdma/mu-fifo.h>

#include "core/range.h"

/* A key is the entry's random id, above a byte that is random too or its owner's choice. */
#define MU_KEY_ID_SHIFT	8

enum mu_key_kind {
	MU_KEY_REGION,
	/* Requests change what the keys of these stand for. */
	MU_KEY_FAST,
	MU_KEY_WINDOW_1,
	MU_KEY_WINDOW_2,
};

struct mu_counter;

struct mu_bat_entry {
	u32 id;
	u32 lkey;	/* 0 while it has none; a window never has */
	u32 rkey;	/* 0 while it has none */
	enum mu_key_kind kind;
	struct mu_region region;
	struct mu_counter *counter;	/* a plain region's, or NULL; under the guard */

	/*
	 * Unless it is a plain region, guards the keys and @region, and is held
	 * while bytes move through the rkey. An invalidation cannot wait for the
	 * guard, and its owner frees the pages as soon as it completes. The
	 * lkey needs no lock: its owner knows when its own requests are done.
	 * Taken with softirqs off, inside a QP's locks.
	 */
	spinlock_t lock;

	union {
		/* A region: how many are bound to it; -1 while none may be. */
		atomic_t windows;
		/* A window. */
		struct {
			struct mu_bat_entry *bound;
			u32 qpn;
		};
		/* A fast region: the pages for its next registration. */
		struct {
			void **staged;
			u32 staged_count;
		};
	};
};

struct mu_bat_slots {
	u32 mask;
	struct mu_bat_entry *entries[];
};

struct mu_bat {
	struct mu_bat_slots *slots;	/* read under the guard */
	/* Guards changes to @slots and @used. Reclaim may wait for it, so allocate outside. */
	struct mutex lock;
	u32 used;
};

int mu_bat_init(struct mu_bat *bat);
void mu_bat_cleanup(struct mu_bat *bat);
int mu_bat_insert(struct mu_bat *bat, struct mu_bat_entry *new, u32 *key);
void mu_bat_remove(struct mu_bat *bat, struct mu_bat_entry *entry);
void mu_bat_set_key(struct mu_bat_entry *entry, u32 key);
void mu_bat_invalidate(struct mu_bat_entry *entry);

/* Finds by a key's id alone. The caller holds the guard. */
static __always_inline struct mu_bat_entry *mu_bat_find(struct mu_bat *bat, u32 key)
{
	const struct mu_bat_slots *slots = READ_ONCE(bat->slots);
	u32 id = key >> MU_KEY_ID_SHIFT;
	struct mu_bat_entry *entry = READ_ONCE(slots->entries[id & slots->mask]);

	return likely(entry && entry->id == id) ? entry : NULL;
}

static __always_inline struct mu_bat_entry *mu_bat_find_lkey(struct mu_bat *bat, u32 lkey)
{
	struct mu_bat_entry *found = mu_bat_find(bat, lkey);

	/* Pairs with the release in mu_bat_set_key(). */
	return likely(found && smp_load_acquire(&found->lkey) == lkey) ? found : NULL;
}

static __always_inline void mu_bat_put_rkey(struct mu_bat_entry *entry)
	__releases(&entry->lock)
{
	if (unlikely(entry->kind != MU_KEY_REGION))
		spin_unlock(&entry->lock);
	else
		__release(&entry->lock);
}

/* Keeps the rkey as it is until mu_bat_put_rkey(). Return: whether it is @rkey. */
static __always_inline bool mu_bat_get_rkey(struct mu_bat_entry *entry, u32 rkey)
	__acquires(&entry->lock)
{
	if (unlikely(entry->kind != MU_KEY_REGION))
		spin_lock(&entry->lock);
	else
		__acquire(&entry->lock);
	/* Pairs with the release in mu_bat_set_key(). */
	return smp_load_acquire(&entry->rkey) == rkey;
}

/* The counter of the region behind a live rkey, which the caller has got; or NULL. */
static __always_inline struct mu_counter *mu_bat_counter(const struct mu_bat_entry *entry)
{
	if (unlikely(entry->kind >= MU_KEY_WINDOW_1))
		entry = entry->bound;
	return READ_ONCE(entry->counter);
}

/**
 * mu_bat_translate_list() - translate part of a gather or scatter list
 * @bat: the table
 * @pd: the protection domain of the access
 * @access: the rights that it needs
 * @sge: a private copy of the list, at least @offset + @len bytes long
 * @offset: where the part starts
 * @len: its length
 * @seg: takes a segment for each element that the part touches
 *
 * As on hardware, an element that no byte passes through is not checked.
 *
 * Context: under the guard.
 * Return: the first fault found.
 */
static __always_inline enum mu_key_fault
mu_bat_translate_list(struct mu_bat *bat, const struct ib_pd *pd, u32 access,
		      const struct mu_sge *sge, u32 offset, u32 len, struct mu_seg *seg)
{
	for (; len; sge++) {
		const struct mu_bat_entry *found;
		enum mu_key_fault fault;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		found = mu_bat_find_lkey(bat, sge->lkey);
		if (unlikely(!found))
			return MU_KEY_UNKNOWN;

		part = min(len, sge->length - offset);
		fault = mu_region_translate(&found->region, pd, access, sge->addr + offset, part,
					    seg++);
		if (unlikely(fault))
			return fault;
		len -= part;
		offset = 0;
	}
	return MU_KEY_OK;
}

/* @unknown is the first reason of the group that fits the key's use. */
static inline enum mu_reason mu_key_reason(enum mu_key_fault fault, enum mu_reason unknown)
{
	return fault ? unknown + (fault - MU_KEY_UNKNOWN) : MU_REASON_NONE;
}

#endif /* MU_CORE_BAT_H */
