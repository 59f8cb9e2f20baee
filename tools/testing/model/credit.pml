/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The credits of a mailbox, for spin. A sender that may not retry for ever writes a message only
 * if its receive has been posted, so the mailbox never hides an RNR NAK.
 *
 * Each FAULT_* leaves out one precaution, and must be caught.
 */
#define REQUESTS	4
#define RECEIVES	3

/* Mapped memory. @index is the receiver's word, and the messages before @sent are in the ring. */
byte credit, producer, index, sent, unpolled;
bool opened;
/* The receives that messages have taken, and those whose CQEs the receiver has polled. */
byte taken, tail;

active proctype sender()
{
	do
	:: atomic { !opened && sent < REQUESTS ->
		    opened = true; index = sent; credit = sent + producer - taken }
	:: atomic { opened && sent < REQUESTS && sent < credit ->
		    sent++; assert(taken + sent - index <= producer) }
	/* The doorbell closes the mailbox, and runs the messages and then a SEND or a WRITE. */
	:: atomic { sent < REQUESTS ->
		    if
		    :: opened -> taken = taken + sent - index; unpolled = unpolled + sent - index
		    :: else
		    fi;
		    opened = false; sent++;
		    if
		    :: taken < producer -> taken++; unpolled++
		    :: true
		    fi }
	od
}

active proctype receiver()
{
	byte word;

	do
	:: atomic { producer < RECEIVES -> producer++ }
	:: atomic { unpolled -> unpolled--; tail++ }
	:: atomic { opened && !unpolled && index < sent -> index++; taken++; tail++ }
#if defined(FAULT_DRAINED_FIRST)
	:: !unpolled ->
		atomic { opened -> word = index }
#elif defined(FAULT_NOT_DRAINED)
	:: atomic { opened -> word = index }
#else
	:: atomic { opened -> word = index }
		if
		:: unpolled -> goto lost
		:: else
		fi;
#endif
		credit = word + producer - tail;
lost:		word = 0
	od
}
