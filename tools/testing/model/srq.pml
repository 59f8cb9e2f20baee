/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A mailbox whose receiver has an SRQ, for spin. The process and the kernel both take receives,
 * the kernel also for another QP. mailbox.pml has the sender's side and the order of CQEs.
 *
 * Each FAULT_* leaves out one precaution, and must be caught.
 */
#define MESSAGES	2
#define OTHERS		1
#define RECEIVES	(MESSAGES + OTHERS)

#define WORD(index)	((index) << 2 | 1)
#define INDEX(word)	((word) >> 2)
#define CLAIMED		2
#define IS_OPEN(word)	((word) & 1)

/* Mapped memory. The messages before @sent are in the ring. */
byte head = WORD(0), producer, receiver_word, sent;
/* The kernel's own. @next is the oldest send that has not landed. */
bool srq_locked, qp_locked, opened, copying, scheduled;
byte posted, next, others;
/* What has really happened. */
byte landed, taken;

inline lock(held) { atomic { !held -> held = true } }

/* Receives are taken once each, in order, and only after they are posted. */
inline take(index) { assert(index == taken && index < producer); taken++ }
inline place(index) { d_step { assert(index == landed); landed++ } }

inline kernel_take(got)
{
	lock(srq_locked);
#ifdef FAULT_HEAD_STAYS_OPEN
	at = INDEX(head);
#else
	d_step { at = INDEX(head); head = 0 }
#endif
	d_step {
		got = at < producer;
		if
		:: got -> take(at)
		:: else
		fi
	}
	d_step { head = WORD(at + got); at = 0; srq_locked = false }
}

/* A tick or a doorbell closes the mailbox, and runs the queue. An RNR wait ends at a receive. */
active proctype engine()
{
	byte at;
	bool got;

	do
	:: atomic { !qp_locked && !copying && next < posted && taken < producer &&
		    (opened || scheduled) -> qp_locked = true }
		if
		:: opened ->
			d_step {
				next = INDEX(receiver_word);
				copying = (receiver_word & CLAIMED) != 0;
				receiver_word = 0;
				opened = false
			}
		:: else
		fi;
		do
		:: !copying && next < posted ->
			kernel_take(got);
			if
			:: got -> place(next); next++
			:: else -> break
			fi
		:: else -> break
		od;
		atomic { scheduled = !copying; got = false; qp_locked = false }
	od
}

active proctype other_qp()
{
	byte at;
	bool got;

	do
	:: others < OTHERS && taken < producer -> kernel_take(got); others = others + got
	od
}

active proctype sender()
{
	do
	:: atomic { !qp_locked && !opened && !copying && next == posted && posted < MESSAGES ->
		    opened = true; receiver_word = WORD(next) }
	:: atomic { posted < MESSAGES && opened -> posted++; sent = posted }
	:: atomic { !qp_locked && posted < MESSAGES && !opened -> posted++; scheduled = !copying }
	od
}

active proctype poster()
{
	do
	:: atomic { producer < RECEIVES -> producer++ }
	od
}

/* MU_DOORBELL_COMMIT if @placed, and otherwise MU_DOORBELL_RELEASE. */
inline end_claim(placed)
{
	atomic { !qp_locked -> next = next + placed; copying = false; scheduled = true }
}

inline swap_head(got)
{
	d_step {
		got = head == seen;
		if
		:: got -> take(INDEX(seen)); head = WORD(INDEX(seen) + 1)
		:: else
		fi
	}
}

active proctype receiver()
{
	byte word, seen;
	bool got, closed;

	do
	:: atomic { IS_OPEN(receiver_word) && INDEX(receiver_word) < sent &&
		    IS_OPEN(head) && INDEX(head) < producer -> word = receiver_word }
		seen = head;
		if
		:: !IS_OPEN(seen) || INDEX(seen) >= producer -> goto lost
		:: else
		fi;
#ifdef FAULT_TAKE_BEFORE_CLAIM
		swap_head(got);
#endif
		atomic {
			if
			:: receiver_word == word -> receiver_word = word | CLAIMED
			:: else -> goto lost
			fi
		}
#ifndef FAULT_TAKE_BEFORE_CLAIM
		swap_head(got);
#endif
		if
		:: got -> place(INDEX(word))
		:: else
		fi;
		d_step {
			closed = receiver_word != (word | CLAIMED);
			if
			:: !closed -> receiver_word = WORD(INDEX(word) + got)
			:: else
			fi
		}
		if
#if defined(FAULT_RELEASE_COMMITS)
		:: closed -> end_claim(true)
#elif defined(FAULT_NO_RELEASE_CALL)
		:: closed && got -> end_claim(true)
#else
		:: closed -> end_claim(got)
#endif
		:: else
		fi;
lost:		atomic { word = 0; seen = 0; got = false; closed = false }
	od
}

/* When nothing can move any more, each message has used one receive. */
active proctype final_check()
{
	timeout;
	assert(landed == MESSAGES && others == OTHERS && taken == RECEIVES)
}
