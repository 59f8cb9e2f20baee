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

enum mu_mkey_kind {
	MU_MKEY_MR,
	/* Requests change what the keys of these stand for. */
	MU_MKEY_FRMR,
	MU_MKEY_MW_1,
	MU_MKEY_MW_2,
};

struct mu_counter;

struct mu_mkey {
	u32 id;
	u32 lkey;	/* 0 while it has none; a window never has */
	u32 rkey;	/* 0 while it has none */
	enum mu_mkey_kind kind;
	struct mu_range range;
	struct mu_counter *counter;	/* a plain region's, or NULL; under the guard */

	/*
	 * Unless it is a plain region, guards the keys and @range, and is held
	 * while bytes move through the rkey. An invalidation cannot wait for the
	 * guard, and its owner frees the pages as soon as it completes. The
	 * lkey needs no lock: its owner knows when its own requests are done.
	 * Taken with softirqs off, inside a QP's locks.
	 */
	spinlock_t lock;

	union {
		/* A region: how many are bound to it; -1 while none may be. */
		atomic_t bound_mws;
		/* A window. */
		struct {
			struct mu_mkey *bound;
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
	struct mu_mkey *entries[];
};

struct mu_bat {
	struct mu_bat_slots *slots;	/* read under the guard */
	/* Guards changes to @slots and @used. Reclaim may wait for it, so allocate outside. */
	struct mutex lock;
	u32 used;
};

int mu_bat_init(struct mu_bat *bat);
void mu_bat_cleanup(struct mu_bat *bat);
int mu_bat_insert(struct mu_bat *bat, struct mu_mkey *new, u32 *key);
void mu_bat_remove(struct mu_bat *bat, struct mu_mkey *mkey);
void mu_mkey_set_key(struct mu_mkey *mkey, u32 key);
void mu_mkey_invalidate(struct mu_mkey *mkey);

/* Finds by a key's id alone. The caller holds the guard. */
static __always_inline struct mu_mkey *mu_bat_find(struct mu_bat *bat, u32 key)
{
	const struct mu_bat_slots *slots = READ_ONCE(bat->slots);
	u32 id = key >> MU_KEY_ID_SHIFT;
	struct mu_mkey *mkey = READ_ONCE(slots->entries[id & slots->mask]);

	return likely(mkey && mkey->id == id) ? mkey : NULL;
}

static __always_inline struct mu_mkey *mu_bat_find_lkey(struct mu_bat *bat, u32 lkey)
{
	struct mu_mkey *found = mu_bat_find(bat, lkey);

	/* Pairs with the release in mu_mkey_set_key(). */
	return likely(found && smp_load_acquire(&found->lkey) == lkey) ? found : NULL;
}

static __always_inline void mu_mkey_put_rkey(struct mu_mkey *mkey)
	__releases(&mkey->lock)
{
	if (unlikely(mkey->kind != MU_MKEY_MR))
		spin_unlock(&mkey->lock);
	else
		__release(&mkey->lock);
}

/* Keeps the rkey as it is until mu_mkey_put_rkey(). Return: whether it is @rkey. */
static __always_inline bool mu_mkey_get_rkey(struct mu_mkey *mkey, u32 rkey)
	__acquires(&mkey->lock)
{
	if (unlikely(mkey->kind != MU_MKEY_MR))
		spin_lock(&mkey->lock);
	else
		__acquire(&mkey->lock);
	/* Pairs with the release in mu_mkey_set_key(). */
	return smp_load_acquire(&mkey->rkey) == rkey;
}

/* The counter of the region behind a live rkey, which the caller has got; or NULL. */
static __always_inline struct mu_counter *mu_mkey_counter(const struct mu_mkey *mkey)
{
	if (unlikely(mkey->kind >= MU_MKEY_MW_1))
		mkey = mkey->bound;
	return READ_ONCE(mkey->counter);
}

/**
 * mu_bat_translate_sgl() - translate part of a gather or scatter list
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
static __always_inline enum mu_key_err
mu_bat_translate_sgl(struct mu_bat *bat, const struct ib_pd *pd, u32 access,
		     const struct mu_sge *sge, u32 offset, u32 len, struct mu_seg *seg)
{
	for (; len; sge++) {
		const struct mu_mkey *found;
		enum mu_key_err err;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		found = mu_bat_find_lkey(bat, sge->lkey);
		if (unlikely(!found))
			return MU_KEY_UNKNOWN;

		part = min(len, sge->length - offset);
		err = mu_range_translate(&found->range, pd, access, sge->addr + offset, part,
					 seg++);
		if (unlikely(err))
			return err;
		len -= part;
		offset = 0;
	}
	return MU_KEY_OK;
}

/* @unknown is the first reason of the group that fits the key's use. */
static inline enum mu_reason mu_key_reason(enum mu_key_err err, enum mu_reason unknown)
{
	return err ? unknown + (err - MU_KEY_UNKNOWN) : MU_REASON_NONE;
}

#endif /* MU_CORE_BAT_H */
