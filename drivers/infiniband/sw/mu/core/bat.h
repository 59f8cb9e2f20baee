/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The base address table (BAT) maps an lkey or rkey to pinned pages and access rights.
 *
 * A key's ID is random, and is drawn again until its low bits index a free slot. Keys are therefore
 * hard to guess, yet a lookup needs no probing.
 */
#ifndef MU_CORE_BAT_H
#define MU_CORE_BAT_H

#include <linux/mutex.h>
#include <rdma/mu-fifo.h>

#include "core/guard.h"
#include "core/range.h"

/* A key is the entry's ID above a low byte, which is random or chosen by the key's owner. */
#define MU_KEY_ID_SHIFT	8

enum mu_mkey_kind {
	MU_MKEY_MR,
	/* Work requests can register, bind or invalidate the remaining kinds. */
	MU_MKEY_FRMR,
	MU_MKEY_MW_1,
	MU_MKEY_MW_2,
};

struct mu_mkey {
	u32 id;
	u32 lkey;	/* 0 while invalid, and always for an MW */
	u32 rkey;	/* 0 while invalid */
	enum mu_mkey_kind kind;
	struct mu_range range;
	struct mu_counter *counter;	/* a plain MR's, or NULL; read under the guard */

	/*
	 * For an MW or FRMR, guards the keys and @range, and is held while bytes move through the
	 * rkey: an invalidation cannot wait for guard sections, and the owner may free the pages as
	 * soon as it completes. Use of the lkey needs no lock, because the owner knows when its own
	 * requests are done. Taken with softirqs off, inside a QP's locks.
	 */
	spinlock_t lock;

	union {
		atomic_t bound_mws;		/* MR: its bound MWs, or -1 to forbid binding */
		struct {
			struct mu_mkey *bound;	/* MW: the MR that it is bound to, or NULL */
			u32 qpn;		/* MW: the QP that bound it */
		};
		struct {
			void **staged;		/* FRMR: the pages for its next registration */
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
	/* Guards changes to @slots and @used. Reclaim may wait for it, so never allocate inside. */
	struct mutex lock;
	u32 used;
};

int mu_bat_init(struct mu_bat *bat);
void mu_bat_cleanup(struct mu_bat *bat);
int mu_bat_insert(struct mu_bat *bat, struct mu_mkey *new, u32 *key);
void mu_bat_remove(struct mu_bat *bat, struct mu_mkey *mkey);
void mu_mkey_set_key(struct mu_mkey *mkey, u32 key);
void mu_mkey_invalidate(struct mu_mkey *mkey);

/* Looks up an entry by the ID in @key, ignoring the key's low byte. */
static __always_inline struct mu_mkey *mu_bat_find(struct mu_bat *bat, u32 key)
{
	const struct mu_bat_slots *slots = READ_ONCE(bat->slots);
	u32 id = key >> MU_KEY_ID_SHIFT;
	struct mu_mkey *mkey = READ_ONCE(slots->entries[id & slots->mask]);

	lockdep_assert(mu_guard_held());
	return likely(mkey && mkey->id == id) ? mkey : NULL;
}

static __always_inline struct mu_mkey *mu_bat_find_lkey(struct mu_bat *bat, u32 lkey)
{
	struct mu_mkey *mkey = mu_bat_find(bat, lkey);

	/* Pairs with the release in mu_mkey_set_key(). */
	return likely(mkey && smp_load_acquire(&mkey->lkey) == lkey) ? mkey : NULL;
}

static __always_inline void mu_mkey_put_rkey(struct mu_mkey *mkey)
	__releases(&mkey->lock)
{
	if (unlikely(mkey->kind != MU_MKEY_MR))
		spin_unlock(&mkey->lock);
	else
		__release(&mkey->lock);
}

/* Keeps the rkey from changing until mu_mkey_put_rkey(). Return: whether it equals @rkey. */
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

/* Return: the byte counter of the MR behind a valid rkey, or NULL. Call before putting the rkey. */
static __always_inline struct mu_counter *mu_mkey_counter(const struct mu_mkey *mkey)
{
	if (unlikely(mkey->kind >= MU_MKEY_MW_1))
		mkey = mkey->bound;
	return READ_ONCE(mkey->counter);
}

/**
 * mu_bat_translate_sgl() - translate part of an SGL into kernel memory
 * @bat: the device's BAT
 * @pd: the protection domain of the access
 * @access: the rights that the access needs
 * @sge: a private copy of the SGL, at least @offset + @len bytes long
 * @offset: where the part starts
 * @len: the part's length
 * @seg: receives one segment for each SGE that the part touches
 *
 * As on hardware, an SGE that no byte passes through is not checked.
 *
 * Return: the first error found, or else MU_KEY_ON_DEMAND or MU_KEY_OK.
 */
static __always_inline enum mu_key_err
mu_bat_translate_sgl(struct mu_bat *bat, const struct ib_pd *pd, u32 access,
		     const struct mu_sge *sge, u32 offset, u32 len, struct mu_seg *seg)
{
	enum mu_key_err result = MU_KEY_OK;

	for (; len; sge++) {
		const struct mu_mkey *mkey;
		enum mu_key_err err;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		mkey = mu_bat_find_lkey(bat, sge->lkey);
		if (unlikely(!mkey))
			return MU_KEY_UNKNOWN;

		part = min(len, sge->length - offset);
		err = mu_range_translate(&mkey->range, pd, access, sge->addr + offset, part, seg++);
		if (unlikely(err)) {
			if (err != MU_KEY_ON_DEMAND)
				return err;
			result = err;
		}
		len -= part;
		offset = 0;
	}
	return result;
}

/* Converts @err to a reason. @unknown is the first of the group of reasons for the key's use. */
static inline enum mu_reason mu_key_reason(enum mu_key_err err, enum mu_reason unknown)
{
	return err ? unknown + (err - MU_KEY_UNKNOWN) : MU_REASON_NONE;
}

#endif /* MU_CORE_BAT_H */
