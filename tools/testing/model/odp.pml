/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The protocol of core/odp.c for one page of an on-demand MR, for spin. Two walks, two
 * invalidations, two guard sections and the MR's destruction run at once. Memory is sequentially
 * consistent, so the model checks the order of the steps and not the barriers that keep it.
 *
 * Each invalidation replaces the page, as migration does. Each FAULT_* leaves out one
 * precaution, and must be caught.
 */
#define WALKS		2
#define INVALIDATIONS	2
#define SECTIONS	2

/* The core kernel's. */
byte pte = 1;		/* the page that the process has mapped */
byte begun;		/* invalidations that have begun and not ended */
byte returned;		/* those of them whose callback has returned */
bool collided;		/* mmu_interval_read_begin() waits */

/* The driver's. */
byte entry;		/* the page in odp->pages, or 0 */
bool locked, dead, destroyed;
bool listed[WALKS], stale[WALKS];
byte guard;		/* odd inside a section */

/* The kernel may reuse a page as soon as a callback has returned. */
#define IS_VALID(page)	((page) == pte && !returned && !destroyed)

inline lock() { atomic { !locked -> locked = true } }

inline guard_sync()
{
	seen = guard;
	atomic { (seen % 2 == 0 || guard != seen) -> seen = 0 }
}

/* Takes over the lock, and releases it. */
inline zap()
{
#ifndef FAULT_WALKS_NOT_MARKED
	d_step { stale[0] = stale[0] || listed[0]; stale[1] = stale[1] || listed[1] }
#endif
	if
	:: entry ->
#if defined(FAULT_NO_SYNC)
		entry = 0;
		locked = false
#elif defined(FAULT_SYNC_BEFORE_ERASE)
		guard_sync();
		entry = 0;
		locked = false
#elif defined(FAULT_SYNC_AFTER_UNLOCK)
		/* Another invalidation then finds nothing to erase, and does not wait. */
		entry = 0;
		locked = false;
		guard_sync()
#else
		entry = 0;
		guard_sync();
		locked = false
#endif
	:: else -> locked = false
	fi
}

active [WALKS] proctype walk()
{
	byte page;

#ifdef FAULT_LISTED_AFTER_WAIT
	!collided;
#endif
	lock();
	listed[_pid] = true;
	locked = false;
#if !defined(FAULT_NO_WAIT) && !defined(FAULT_LISTED_AFTER_WAIT)
	!collided;
#endif
	page = pte;

#ifndef FAULT_ENTER_UNLOCKED
	lock();
#endif
	if
#ifdef FAULT_DEAD_IGNORED
	:: !stale[_pid] ->
#else
	:: !stale[_pid] && !dead ->
#endif
		d_step { assert(IS_VALID(page)); entry = page }
	:: else
	fi;
#ifndef FAULT_ENTER_UNLOCKED
	locked = false;
#endif

	lock();
	d_step { listed[_pid] = false; stale[_pid] = false; page = 0; locked = false }
}

active [INVALIDATIONS] proctype invalidation()
{
	byte seen;

	begun++;
	lock();
#ifndef FAULT_NO_SET_SEQ
	collided = true;
#endif
	zap();
	returned++;

	pte++;
	d_step { returned--; begun--; collided = collided && begun }
}

active proctype destruction()
{
	byte seen;

	lock();
	dead = true;
	zap();
	destroyed = true
}

active proctype sections()
{
	byte page;

	do
	:: guard < 2 * SECTIONS ->
#ifdef FAULT_LOOKUP_BEFORE_SECTION
		page = entry;
		guard++;
#else
		guard++;
		page = entry;
#endif
		d_step { assert(!page || IS_VALID(page)); page = 0 }
		guard++
	:: else -> break
	od
}
