/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A thread that polls a send queue, for spin. It turns the doorbell off and on, while the process
 * posts, and while another of its threads has the kernel open the outbox. No WQE may be stranded.
 *
 * Each FAULT_* leaves out one precaution, and must be caught.
 */
#define REQUESTS	2
#define WATCHES		2

/* Mapped memory. */
byte producer;
bool doorbell = true;
/* The kernel's own. */
byte consumer;
bool locked, outbox_open;

inline lock() { atomic { !locked -> locked = true } }

inline run_queue()
{
	lock();
	outbox_open = false;
	consumer = producer;
	locked = false
}

/* These requests do not fit a mailbox. */
active proctype poster()
{
	do
	:: producer < REQUESTS ->
		producer++;
		if
		:: doorbell -> run_queue()
		:: else
		fi
	:: else -> break
	od
}

active proctype thread()
{
	byte watches;
	bool watched;

	do
	:: watches < WATCHES ->
		watches++;
		lock();
		d_step { doorbell = outbox_open; locked = false }
		do
		:: !doorbell && consumer != producer -> run_queue()
		:: break
		od;
		lock();
		d_step { watched = !doorbell; doorbell = true; locked = false }
#ifndef FAULT_NO_LAST_RUN
		if
		:: watched -> run_queue()
		:: else
		fi
#endif
	:: break
	od
}

/* MU_DOORBELL_MAILBOX. */
active proctype opener()
{
	bool idle;

	run_queue();
	lock();
#ifdef FAULT_OPEN_BEFORE_UNWATCH
	idle = consumer == producer;
	doorbell = true;
#else
	doorbell = true;
	idle = consumer == producer;
#endif
	d_step { outbox_open = idle; locked = false }
#ifndef FAULT_OPENER_DOES_NOT_RUN
	if
	:: !idle -> run_queue()
	:: else
	fi
#endif
}

active proctype final_check()
{
	timeout;
	assert(consumer == REQUESTS)
}
