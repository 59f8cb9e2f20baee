/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Shared copies, for spin. A leader offers two copies in turn, and helpers come and go at any
 * time. Each part is copied once, while the leader's section lasts, and before the last word.
 *
 * Each FAULT_* leaves out one precaution, and must be caught.
 */
#define COPIES	2
#define PARTS	3

/* The crew. @offer stands for the addresses of the copy. */
byte offer, unclaimed, unfinished, back;
/* The copy whose section is running, or 0; and the last copy to write each part. */
byte section, part[PARTS];

inline claim(got) { d_step { got = unclaimed > 0; unclaimed = unclaimed - got } }

inline copy(which, index)
{
	d_step { assert(which == section && part[index] == which - 1); part[index] = which }
}

active proctype leader()
{
	byte front;
	bool got;

	do
	:: offer < COPIES ->
		section = offer + 1;
#ifdef FAULT_OFFER_EARLY
		unclaimed = PARTS;
#endif
		offer++;
		back = PARTS;
		unfinished = PARTS;
#ifndef FAULT_OFFER_EARLY
		unclaimed = PARTS;
#endif
		front = 0;
		do
		:: claim(got);
			if
			:: got -> copy(offer, front); front++; unfinished--
			:: else -> break
			fi
		od;
#ifdef FAULT_NO_WAIT
		skip;
#else
		unfinished == 0;
#endif
		/* The last word is stored here. */
		d_step { assert(part[0] + part[1] + part[2] == PARTS * offer); section = 0 }
	:: else -> break
	od
}

active [2] proctype helper()
{
	byte which, index;
	bool got;

	do
	:: unclaimed > 0 ->
#ifdef FAULT_READ_BEFORE_CLAIM
		which = offer;
#endif
		claim(got);
		if
		:: got ->
#ifndef FAULT_READ_BEFORE_CLAIM
			which = offer;
#endif
			d_step { assert(back); back--; index = back }
			copy(which, index);
			unfinished--
		:: else
		fi;
		d_step { which = 0; index = 0; got = false }
	:: break
	od
}

active proctype final_check()
{
	timeout;
	assert(offer == COPIES && !section)
}
